// SPDX-License-Identifier: MIT
/*
 * Softmax in place, then the k most probable experts. One warp; lane i owns the experts
 * i, i + 32 and so on, and keeps the i-th winner.
 */
#include "common.h"

/*
 * Ranks an expert: by probability, whose bits order as integers do, then by lowest index.
 * Keys are distinct and never 0, so even NaN logits give k distinct indices within range.
 */
DEVICE u64 make_key(float probability, u32 expert)
{
	return (u64)as_u32(probability) << 32 | ~expert;
}

template <typename T> DEVICE T larger(T a, T b)
{
	return b > a ? b : a;
}

DEVICE u64 warp_best_key(u64 key)
{
	UNROLL
	for (u32 mask = WARP_LANES / 2; mask; mask /= 2)
		key = larger(key, (u64)shuffle_xor((u32)(key >> 32), mask) << 32 |
					  shuffle_xor((u32)key, mask));
	return key;
}

/* This lane's best key below a limit, or 0. */
DEVICE u64 best_key_below(const float *probability, u32 n, u64 limit)
{
	u64 best = 0;

	for (u32 i = thread_x(); i < n; i += WARP_LANES) {
		u64 key = make_key(probability[i], i);

		if (key < limit)
			best = larger(best, key);
	}
	return best;
}

/* Returns this lane's best key, or 0. */
DEVICE u64 softmax(float *x, u32 n)
{
	float top = -3.40282347e38f, sum = 0;
	u64 best = 0;

	for (u32 i = thread_x(); i < n; i += WARP_LANES)
		top = larger(top, x[i]);
	UNROLL
	for (u32 mask = WARP_LANES / 2; mask; mask /= 2)
		top = larger(top, shuffle_xor_float(top, mask));

	for (u32 i = thread_x(); i < n; i += WARP_LANES)
		sum += fast_exp(x[i] - top);

	float scale = fast_rcp(lane_sum<WARP_LANES>(sum));

	for (u32 i = thread_x(); i < n; i += WARP_LANES) {
		x[i] = fast_exp(x[i] - top) * scale;
		best = larger(best, make_key(x[i], i));
	}
	return best;
}

KERNEL void moe_router(float *logits, u32 *top_index, float *top_weight, u32 n_expert, u32 k,
		       float scale)
{
	u64 candidate = softmax(logits, n_expert), kept = 0;

	for (u32 rank = 0; rank < k; rank++) {
		u64 winner = warp_best_key(candidate);

		if (thread_x() == rank)
			kept = winner;
		if (candidate == winner)
			candidate = best_key_below(logits, n_expert, winner);
	}

	float probability = as_float((u32)(kept >> 32));
	float total = lane_sum<WARP_LANES>(probability);

	if (thread_x() < k) {
		top_index[thread_x()] = ~(u32)kept;
		top_weight[thread_x()] = probability * fast_rcp(total) * scale;
	}
}
