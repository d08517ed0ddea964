/* SPDX-License-Identifier: MIT */
/* Primitives for kernels that need sm_90. The stand-in driver is a K80, and has none of them. */
#ifndef BARSWAP_DEVICE_SM90_H
#define BARSWAP_DEVICE_SM90_H

#include <device.h>

/* An address in the shared memory of any block of the cluster. */
struct remote {
	u32 address;
};

DEVICE u32 cluster_rank()
{
	u32 rank;

	asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
	return rank;
}

/* Waits for every thread of the cluster, and sees all that they wrote. */
DEVICE void cluster_barrier()
{
	asm volatile("barrier.cluster.arrive.release;\n\tbarrier.cluster.wait.acquire;" ::
			     : "memory");
}

DEVICE u32 shared_address(const void *pointer)
{
	u64 address;

	asm("cvta.to.shared.u64 %0, %1;" : "=l"(address) : "l"(pointer));
	return address;
}

/* The same place in the block of that rank, which must be running when it is used. */
DEVICE remote in_block(const void *shared, u32 rank)
{
	u32 address;

	asm("mapa.shared::cluster.u32 %0, %1, %2;"
	    : "=r"(address)
	    : "r"(shared_address(shared)), "r"(rank));
	return { address };
}

DEVICE void store(remote to, float value)
{
	asm volatile("st.shared::cluster.f32 [%0], %1;" : : "r"(to.address), "f"(value) : "memory");
}

/* An mbarrier opens once it has had all its arrivals, and all the bytes that it expects. */
DEVICE void mbarrier_init(u64 *mbarrier, u32 arrivals)
{
	asm volatile(
		"mbarrier.init.shared::cta.b64 [%0], %1;\n\tfence.mbarrier_init.release.cluster;"
		:
		: "r"(shared_address(mbarrier)), "r"(arrivals)
		: "memory");
}

DEVICE void mbarrier_arrive_expecting(u64 *mbarrier, u32 bytes)
{
	asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
		     :
		     : "r"(shared_address(mbarrier)), "r"(bytes)
		     : "memory");
}

DEVICE void mbarrier_arrive(remote mbarrier)
{
	asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];"
		     :
		     : "r"(mbarrier.address)
		     : "memory");
}

/* Waits until it has opened for the first time. */
DEVICE void mbarrier_wait(u64 *mbarrier)
{
	u32 open;

	do {
		asm volatile(
			"{ .reg .pred open;\n\t"
			"mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 open, [%1], 0;\n\t"
			"selp.u32 %0, 1, 0, open; }"
			: "=r"(open)
			: "r"(shared_address(mbarrier))
			: "memory");
	} while (!open);
}

/* Puts this thread's stores before any bulk copy that is issued after the next barrier. */
DEVICE void fence_for_bulk_copies()
{
	asm volatile("fence.proxy.async;" ::: "memory");
}

/* The addresses and the size are multiples of 16. The mbarrier is in the same block as "to". */
DEVICE void bulk_copy(remote to, const void *shared, u32 bytes, remote mbarrier)
{
	asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes "
		     "[%0], [%1], %2, [%3];"
		     :
		     : "r"(to.address), "r"(shared_address(shared)), "r"(bytes),
		       "r"(mbarrier.address)
		     : "memory");
}

#endif
