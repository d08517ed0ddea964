/* SPDX-License-Identifier: MIT */
/* Arithmetic that several kernels share. Buffers start on 16-byte boundaries. */
#ifndef BARSWAP_KERNELS_COMMON_H
#define BARSWAP_KERNELS_COMMON_H

#include <device.h>

#include "geometry.h"

#define LIKELY(condition) __builtin_expect(condition, true)
#define NO_UNROLL	  _Pragma("nounroll")

constexpr float LOG2_E = 1.44269504f;

/* The launch keeps this below 2^32. */
DEVICE u32 global_thread()
{
	return block_x() * BLOCK_THREADS + thread_x();
}

template <typename T> DEVICE T smaller(T a, T b)
{
	return b < a ? b : a;
}

template <typename T> DEVICE T larger(T a, T b)
{
	return b > a ? b : a;
}

DEVICE float shuffle_xor_float(float value, u32 mask)
{
	return as_float(shuffle_xor(as_u32(value), mask));
}

/*
 * Combines the values of each aligned group of lanes, a power of two, in all of them. Shuffles
 * that do not wait for one another overlap, so a step takes in up to three other lanes.
 */
template <u32 lanes, typename Combine> DEVICE u32 lane_reduce(u32 value, Combine combine)
{
	UNROLL
	for (u32 mask = 1; mask < lanes; mask *= 4) {
		u32 near = combine(value, shuffle_xor(value, mask));

		if (2 * mask < lanes)
			near = combine(near, combine(shuffle_xor(value, 2 * mask),
						     shuffle_xor(value, 3 * mask)));
		value = near;
	}
	return value;
}

template <u32 lanes> DEVICE float lane_sum(float value)
{
	return as_float(lane_reduce<lanes>(
		as_u32(value), [](u32 a, u32 b) { return as_u32(as_float(a) + as_float(b)); }));
}

DEVICE float fast_exp(float x)
{
	return fast_exp2(x * LOG2_E);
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

#endif
