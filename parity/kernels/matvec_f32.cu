// SPDX-License-Identifier: MIT
/* out = W x in floats, as for the router's logits. One warp for each row. */
#include "common.h"

template <typename T> DEVICE float lane_dot(const T *row, const T *x, u32 cols)
{
	u32 count = cols / (sizeof(T) / sizeof(float));
	float sum = 0;

	for (u32 i = thread_x() % WARP_LANES; i < count; i += WARP_LANES)
		sum += dot(load_const(row + i), load_const(x + i));
	return sum;
}

KERNEL void matvec_f32(const float *w, const float *x, float *out, u32 rows, u32 cols)
{
	u32 index = global_thread() / WARP_LANES;

	if (index >= rows)
		return;

	const float *row = w + (u64)index * cols;
	float sum =
		lane_sum<WARP_LANES>(cols % 4 ? lane_dot(row, x, cols) :
						lane_dot((const vec4 *)row, (const vec4 *)x, cols));

	if (thread_x() % WARP_LANES == 0)
		out[index] = sum;
}
