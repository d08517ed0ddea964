// SPDX-License-Identifier: MIT
/* ssm_gated_norm with the least latency, for a few heads of 128. One block for every two. */
#include "norm.h"

KERNEL void ssm_gated_norm_128(const float *y, const float *weight, const float *z, float *out,
			       u32 n_heads, u32, float eps)
{
	/* A spare head repeats the last, which is in the same block. */
	u32 index = smaller(block_x() * GATED_BLOCK_HEADS + thread_x() / WIDE_HEAD_THREADS,
			    n_heads - 1);

	normalise_widely<true, 128>(y, weight, z, out, index, eps);
}
