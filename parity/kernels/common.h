/* SPDX-License-Identifier: MIT */
/* Arithmetic that several kernels share. Buffers start on 16-byte boundaries. */
#ifndef BARSWAP_KERNELS_COMMON_H
#define BARSWAP_KERNELS_COMMON_H

#include <device.h>

#include "geometry.h"

/* The launch keeps this below 2^32. */
DEVICE u32 global_thread()
{
	return block_x() * BLOCK_THREADS + thread_x();
}

DEVICE float shuffle_xor_float(float value, u32 mask)
{
	return as_float(shuffle_xor(as_u32(value), mask));
}

/* The sum over each aligned group of lanes, a power of two, in all of them. */
template <u32 lanes> DEVICE float lane_sum(float value)
{
	UNROLL
	for (u32 mask = lanes / 2; mask; mask /= 2)
		value += shuffle_xor_float(value, mask);
	return value;
}

DEVICE float fast_exp(float x)
{
	return fast_exp2(x * 1.44269504f);
}

DEVICE float sigmoid(float x)
{
	return fast_rcp(1 + fast_exp(-x));
}

DEVICE float silu(float x)
{
	return x * sigmoid(x);
}

/* With these, one template serves both float and vec4. */

DEVICE float load(const float *from)
{
	return *from;
}

DEVICE void store(float *to, float value)
{
	*to = value;
}

DEVICE float dot(float a, float b)
{
	return a * b;
}

DEVICE float dot(vec4 a, vec4 b)
{
	return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

DEVICE vec4 operator+(vec4 a, vec4 b)
{
	return { a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w };
}

DEVICE vec4 operator*(vec4 a, vec4 b)
{
	return { a.x * b.x, a.y * b.y, a.z * b.z, a.w * b.w };
}

DEVICE vec4 operator*(vec4 a, float b)
{
	return { a.x * b, a.y * b, a.z * b, a.w * b };
}

DEVICE vec4 silu(vec4 a)
{
	return { silu(a.x), silu(a.y), silu(a.z), silu(a.w) };
}

/* 1 / sqrt(mean(x^2) + eps) over "size" floats, computed by a whole warp. */
template <typename T> DEVICE float warp_inverse_rms(const T *x, u32 size, float eps)
{
	u32 count = size / (sizeof(T) / sizeof(float));
	float squares = 0;

	for (u32 i = thread_x() % WARP_LANES; i < count; i += WARP_LANES) {
		T value = load(x + i);

		squares += dot(value, value);
	}
	return fast_rsqrt(lane_sum<WARP_LANES>(squares) * fast_rcp((float)size) + eps);
}

#endif
