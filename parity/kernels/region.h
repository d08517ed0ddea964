/* SPDX-License-Identifier: MIT */
/*
 * What both forms of the cluster copy share. The sender holds "in" in its shared memory, and the
 * receiver "out". The receiver writes all of its array back, so a stray store shows.
 */
#ifndef BARSWAP_KERNELS_REGION_H
#define BARSWAP_KERNELS_REGION_H

#include "common.h"

DEVICE u32 region_rows(region_shape shape)
{
	return shape.planes * shape.rows;
}

DEVICE u32 region_floats(region_shape shape)
{
	return region_rows(shape) * shape.row;
}

/* Where in the array the region's row starts, and where its float lies. */
DEVICE u32 row_offset(region_shape shape, u32 row)
{
	return shape.first + row / shape.rows * shape.plane_stride +
	       row % shape.rows * shape.row_stride;
}

DEVICE u32 float_offset(region_shape shape, u32 index)
{
	return row_offset(shape, index / shape.row) + index % shape.row;
}

DEVICE void copy_array(float *to, const float *from, region_shape shape)
{
	for (u32 i = thread_x(); i < shape.array; i += BLOCK_THREADS)
		to[i] = from[i];
}

#endif
