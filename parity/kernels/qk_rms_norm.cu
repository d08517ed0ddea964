// SPDX-License-Identifier: MIT
/* RMS normalisation in place, one warp for each head. A null weight means ones. */
#include "norm.h"

KERNEL void qk_rms_norm(float *data, const float *weight, u32 n_heads, u32 head_dim, float eps)
{
	u32 index = global_thread() / WARP_LANES;
	float *x = data + (u64)index * head_dim;

	if (index < n_heads)
		normalise<false, 2>({ x, weight, nullptr, x, head_dim, eps });
}
