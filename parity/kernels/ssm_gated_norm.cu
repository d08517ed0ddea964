// SPDX-License-Identifier: MIT
/* RMS normalisation gated by silu(z), one warp for each head. The output may be y or z. */
#include "norm.h"

KERNEL void ssm_gated_norm(const float *y, const float *weight, const float *z, float *out,
			   u32 n_heads, u32 size, float eps)
{
	u32 index = global_thread() / WARP_LANES;
	u64 at = (u64)index * size;

	if (index < n_heads)
		normalise<true, 1>({ y + at, weight, z + at, out + at, size, eps });
}
