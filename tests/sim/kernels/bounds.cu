// SPDX-License-Identifier: MIT
/* Kernels that allow less than the die does. */
#include <device.h>

/* The host's build takes a kernel's bound from the PTX. */
#ifdef __CUDA_ARCH__
#define BOUND(threads) __attribute__((launch_bounds(threads)))
#else
#define BOUND(threads)
#endif

KERNEL BOUND(128) void at_most_128(unsigned *data)
{
	data[thread_x()] = block_dim_x();
}

/* The build turns this bound into .reqntid, for which clang has no attribute. */
KERNEL BOUND(96) void exactly_96(unsigned *data)
{
	data[thread_x()] = block_dim_x();
}

/* Passes data[0] to data[1] through 4 KiB of static shared memory, and a dynamic word. */
KERNEL void both_shared(unsigned *data, unsigned last_word)
{
	SHARED(unsigned, fixed, 1024);
	DYNAMIC_SHARED(unsigned, sized);

	fixed[1023 - thread_x()] = data[0];
	barrier();
	sized[last_word] = fixed[1023];
	barrier();
	data[1] = sized[last_word];
}
