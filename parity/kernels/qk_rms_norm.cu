// SPDX-License-Identifier: MIT
/* RMS normalisation in place, one warp for each head. A null weight means ones. */
#include "common.h"

template <typename T> DEVICE void normalise(T *x, const T *weight, u32 size, float eps)
{
	u32 count = size / (sizeof(T) / sizeof(float));
	float scale = warp_inverse_rms(x, size, eps);

	for (u32 i = thread_x() % WARP_LANES; i < count; i += WARP_LANES) {
		T value = load(x + i) * scale;

		store(x + i, weight ? value * load_const(weight + i) : value);
	}
}

KERNEL void qk_rms_norm(float *data, const float *weight, u32 n_heads, u32 head_dim, float eps)
{
	u32 head = global_thread() / WARP_LANES;

	if (head >= n_heads)
		return;

	float *x = data + (u64)head * head_dim;

	if (head_dim % 4 == 0)
		normalise((vec4 *)x, (const vec4 *)weight, head_dim, eps);
	else
		normalise(x, weight, head_dim, eps);
}
