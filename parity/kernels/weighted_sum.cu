// SPDX-License-Identifier: MIT
/* The sum of k vectors, each times its weight. One thread for each element. */
#include "common.h"

KERNEL void weighted_sum(const float *vectors, const float *weights, float *out, u32 k, u32 n)
{
	u32 i = global_thread();
	float sum = 0;

	if (i >= n)
		return;
	for (u32 j = 0; j < k; j++)
		sum += load_const(weights + j) * load_const(vectors + (u64)j * n + i);
	out[i] = sum;
}
