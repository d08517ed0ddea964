/* SPDX-License-Identifier: MIT */
/* RMS normalisation of one head, with an optional weight and an optional gate. */
#ifndef BARSWAP_KERNELS_NORM_H
#define BARSWAP_KERNELS_NORM_H

#include "common.h"

/* out = x / rms(x) weight silu(z). It may be x or z. */
struct head {
	const float *x, *weight, *z;
	float *out;
	u32 size;
	float eps;
};

DEVICE float inverse_rms(const head &h, float lane_squares)
{
	return fast_rsqrt(lane_sum<WARP_LANES>(lane_squares) * fast_rcp((float)h.size) + h.eps);
}

/* All loads are issued before any is used, so the head costs one trip to memory. */
template <bool gated, u32 held> DEVICE void normalise_in_registers(const head &h)
{
	vec4 x[held] = {}, weight[held], z[held] = {};
	u32 lane = thread_x() % WARP_LANES;
	float squares = 0;

	UNROLL
	for (u32 i = 0; i < held; i++) {
		u32 at = lane + i * WARP_LANES;

		weight[i] = { 1, 1, 1, 1 };
		if (at < h.size / 4) {
			x[i] = load((const vec4 *)h.x + at);
			if (gated || h.weight)
				weight[i] = load_const((const vec4 *)h.weight + at);
			if (gated)
				z[i] = load((const vec4 *)h.z + at);
		}
	}
	UNROLL
	for (u32 i = 0; i < held; i++) {
		squares += dot(x[i], x[i]);
		x[i] = gated ? x[i] * weight[i] * silu(z[i]) : x[i] * weight[i];
	}

	float scale = inverse_rms(h, squares);

	UNROLL
	for (u32 i = 0; i < held; i++)
		if (lane + i * WARP_LANES < h.size / 4)
			store((vec4 *)h.out + lane + i * WARP_LANES, x[i] * scale);
}

template <bool gated, typename T> DEVICE void normalise_in_two_passes(const head &h)
{
	u32 lane = thread_x() % WARP_LANES, count = h.size / (sizeof(T) / sizeof(float));
	const T *x = (const T *)h.x;
	float squares = 0;

	for (u32 i = lane; i < count; i += WARP_LANES) {
		T value = load(x + i);

		squares += dot(value, value);
	}

	float scale = inverse_rms(h, squares);

	for (u32 i = lane; i < count; i += WARP_LANES) {
		T value = load(x + i) * scale;

		if (h.weight)
			value = value * load_const((const T *)h.weight + i);
		store((T *)h.out + i, gated ? value * silu(load((const T *)h.z + i)) : value);
	}
}

/* By one warp. "held" is how many vectors a lane keeps, which decides the largest fast head. */
template <bool gated, u32 held> DEVICE void normalise(const head &h)
{
	if (LIKELY(h.size % 4 == 0 && h.size <= 4 * held * WARP_LANES))
		normalise_in_registers<gated, held>(h);
	else if (h.size % 4 == 0)
		normalise_in_two_passes<gated, vec4>(h);
	else
		normalise_in_two_passes<gated, float>(h);
}

/*
 * For a fixed size, with no branch and little work left once the sum is known. Several warps
 * share a head. Each sums all of it, which is quicker than exchanging parts.
 */
template <bool gated, u32 size>
DEVICE void normalise_widely(const float *x, const float *weight, const float *z, float *out,
			     u32 index, float eps)
{
	constexpr u32 VECTORS = size / 4 / WARP_LANES, OWN = size / WIDE_HEAD_THREADS;
	u32 column = thread_x() % WIDE_HEAD_THREADS, at = index * size + column;
	const vec4 *vectors = (const vec4 *)x + (index * (size / 4) + column % WARP_LANES);
	float squares = -0.0f, own[OWN]; /* adding to -0 takes no instruction */

	UNROLL
	for (u32 i = 0; i < VECTORS; i++) {
		vec4 value = load(vectors + i * WARP_LANES);

		squares += dot(value, value);
	}
	UNROLL
	for (u32 i = 0; i < OWN; i++) {
		u32 step = i * WIDE_HEAD_THREADS;

		own[i] = (x + at)[step] * load_const(weight + column + step);
		if (gated)
			own[i] *= silu((z + at)[step]);
	}

	float scale = fast_rsqrt(lane_sum<WARP_LANES>(squares) / size + eps);

	barrier();
	UNROLL
	for (u32 i = 0; i < OWN; i++)
		(out + at)[i * WIDE_HEAD_THREADS] = own[i] * scale;
}

#endif
