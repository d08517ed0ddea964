// SPDX-License-Identifier: MIT
/* RMS normalisation gated by silu(z), one warp for each head. The output may be y or z. */
#include "common.h"

template <typename T>
DEVICE void normalise(const T *y, const T *weight, const T *z, T *out, u32 size, float eps)
{
	u32 count = size / (sizeof(T) / sizeof(float));
	float scale = warp_inverse_rms(y, size, eps);

	for (u32 i = thread_x() % WARP_LANES; i < count; i += WARP_LANES)
		store(out + i, load(y + i) * scale * load_const(weight + i) * silu(load(z + i)));
}

KERNEL void ssm_gated_norm(const float *y, const float *weight, const float *z, float *out,
			   u32 n_heads, u32 size, float eps)
{
	u32 head = global_thread() / WARP_LANES;
	u64 at = (u64)head * size;

	if (head >= n_heads)
		return;
	if (size % 4 == 0)
		normalise((const vec4 *)(y + at), (const vec4 *)weight, (const vec4 *)(z + at),
			  (vec4 *)(out + at), size, eps);
	else
		normalise(y + at, weight, z + at, out + at, size, eps);
}
