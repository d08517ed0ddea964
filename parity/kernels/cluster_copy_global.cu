// SPDX-License-Identifier: MIT
/*
 * The cluster copy for a GPU with no clusters: the region goes through global memory. Nothing
 * promises there that two blocks run at once, so each is a launch of its own, the sender first.
 */
#include "region.h"

KERNEL void cluster_copy_global(const float *in, float *out, float *mail, region_shape shape,
				u32 rank)
{
	DYNAMIC_SHARED(float, array);

	copy_array(array, rank == SENDER ? in : out, shape);
	barrier();

	if (rank == SENDER) {
		for (u32 i = thread_x(); i < region_floats(shape); i += BLOCK_THREADS)
			mail[i] = array[float_offset(shape, i)];
		return;
	}
	for (u32 i = thread_x(); i < region_floats(shape); i += BLOCK_THREADS)
		array[float_offset(shape, i)] = load_const(mail + i);
	barrier();
	copy_array(out, array, shape);
}
