// SPDX-License-Identifier: MIT
/* For sm_90: one block of a cluster of two writes a region into the other's shared memory. */
#include "device_sm90.h"
#include "region.h"

/* Returns how many copies it issued. */
DEVICE u32 send_in_bulk(const float *array, region_shape shape, u64 *delivered)
{
	u32 issued = 0;

	for (; issued < region_rows(shape); issued++) {
		const float *row = array + row_offset(shape, issued);

		bulk_copy(in_block(row, RECEIVER), row, shape.row * sizeof(float),
			  in_block(delivered, RECEIVER));
	}
	return issued;
}

DEVICE void send_by_stores(const float *array, region_shape shape)
{
	for (u32 i = thread_x(); i < region_floats(shape); i += BLOCK_THREADS) {
		const float *element = array + float_offset(shape, i);

		store(in_block(element, RECEIVER), *element);
	}
}

/* "bulk" needs "use_mbarrier". bulk_copies starts as zero. */
KERNEL void cluster_copy(const float *in, float *out, u32 *bulk_copies, region_shape shape,
			 u32 use_mbarrier, u32 bulk)
{
	DYNAMIC_SHARED(float, array);
	SHARED(u64, delivered, 1);
	bool sender = cluster_rank() == SENDER;

	copy_array(array, sender ? in : out, shape);
	if (!sender && use_mbarrier && thread_x() == 0) {
		mbarrier_init(delivered, bulk ? 1 : BLOCK_THREADS);
		if (bulk)
			mbarrier_arrive_expecting(delivered, region_floats(shape) * sizeof(float));
	}
	fence_for_bulk_copies();
	cluster_barrier();

	if (sender && bulk) {
		if (thread_x() == 0)
			*bulk_copies = send_in_bulk(array, shape, delivered);
	} else if (sender) {
		send_by_stores(array, shape);
		if (use_mbarrier)
			mbarrier_arrive(in_block(delivered, RECEIVER));
	}

	if (!use_mbarrier)
		cluster_barrier();
	else if (!sender)
		mbarrier_wait(delivered);
	if (!sender)
		copy_array(out, array, shape);

	/* The sender's shared memory must outlast the copies that read it. */
	cluster_barrier();
}
