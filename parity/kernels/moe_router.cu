// SPDX-License-Identifier: MIT
/* Softmax in place, then the k most probable experts. Lane i of warp 0 writes the i-th winner. */
#include "common.h"

enum {
	WARPS = ROUTER_THREADS / WARP_LANES,
	JUDGES = 4, /* threads that share the ranking of one finalist */
};

constexpr float LOWEST = -3.40282347e38f;

/* Keeps subnormal results, which still order the least likely experts. */
DEVICE float weight_of(float logit)
{
	return gradual_exp2(logit * LOG2_E);
}

DEVICE float warp_top(float value)
{
	return as_float(lane_reduce<WARP_LANES>(as_u32(value), [](u32 a, u32 b) {
		return as_u32(__builtin_fmaxf(as_float(a), as_float(b)));
	}));
}

/*
 * Ranks an expert: by probability, whose bits order as integers do, then by lowest index.
 * Keys are distinct and never 0, so even NaN logits give k distinct indices within range.
 */
DEVICE u64 make_key(float probability, u32 expert)
{
	return (u64)as_u32(probability) << 32 | ~expert;
}

/* A thread for each expert: one trip to memory, and no step that waits for an earlier winner. */

/* Writes the probability, and leaves in "keys" a multiple of it that was known sooner. */
DEVICE void softmax_in_block(float *logits, u32 n, u64 *keys)
{
	SHARED(float, tops, WARPS);
	SHARED(float, sums, WARPS);
	u32 expert = thread_x(), warp = expert / WARP_LANES;
	bool leads = expert % WARP_LANES == 0;
	float x = expert < n ? logits[expert] : LOWEST, top = warp_top(x);

	if (leads)
		tops[warp] = top;
	barrier();
	UNROLL
	for (u32 i = 0; i < WARPS; i++)
		top = __builtin_fmaxf(top, tops[i]);

	float power = expert < n ? weight_of(x - top) : 0, sum = lane_sum<WARP_LANES>(power);

	keys[expert] = make_key(power, expert);
	if (leads)
		sums[warp] = sum;
	barrier();
	sum = 0;
	UNROLL
	for (u32 i = 0; i < WARPS; i++)
		sum += sums[i];
	if (expert < n)
		logits[expert] = power * fast_rcp(sum);
}

/* A key's rank is how many beat it. Each warp's k best are finalists, and are ranked again. */
DEVICE u64 route_in_block(float *logits, u32 n, u32 k)
{
	SHARED(u64, keys, ROUTER_THREADS);
	SHARED(u64, finalists, ROUTER_THREADS); /* [rank][warp] */
	SHARED(u64, winners, WARP_LANES);
	u32 warp = thread_x() / WARP_LANES, rank = 0;

	softmax_in_block(logits, n, keys);

	u64 key = keys[thread_x()];

	UNROLL
	for (u32 i = 0; i < WARP_LANES; i++)
		rank += keys[warp * WARP_LANES + i] > key;
	finalists[rank * WARPS + warp] = key;
	barrier();

	NO_UNROLL
	for (u32 first = 0; first < k * WARPS; first += ROUTER_THREADS / JUDGES) {
		key = finalists[first + thread_x() / JUDGES];
		rank = 0;
		/* In whole batches: more finalists than needed change no winner's rank. */
		NO_UNROLL
		for (u32 batch = 0; batch < k * WARPS; batch += ROUTER_THREADS / JUDGES) {
			UNROLL
			for (u32 i = 0; i < ROUTER_THREADS / JUDGES; i += JUDGES)
				rank += finalists[batch + i + thread_x() % JUDGES] > key;
		}
		rank = lane_reduce<JUDGES>(rank, [](u32 a, u32 b) { return a + b; });
		if (rank < k && thread_x() % JUDGES == 0)
			winners[rank] = key;
	}
	barrier();
	return thread_x() < k ? winners[thread_x()] : 0;
}

/* For any number of experts, one warp: lane i owns i, i + 32 and so on, and finds them in the cache. */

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
	float top = LOWEST, sum = 0;
	u64 best = 0;

	for (u32 i = thread_x(); i < n; i += WARP_LANES)
		top = larger(top, x[i]);
	top = warp_top(top);

	for (u32 i = thread_x(); i < n; i += WARP_LANES)
		sum += weight_of(x[i] - top);

	float scale = fast_rcp(lane_sum<WARP_LANES>(sum));

	for (u32 i = thread_x(); i < n; i += WARP_LANES) {
		x[i] = weight_of(x[i] - top) * scale;
		best = larger(best, make_key(x[i], i));
	}
	return best;
}

DEVICE u64 route_in_warp(float *logits, u32 n, u32 k)
{
	u64 candidate = softmax(logits, n), kept = 0;

	for (u32 rank = 0; rank < k; rank++) {
		u64 best = warp_best_key(candidate);

		if (thread_x() == rank)
			kept = best;
		if (candidate == best)
			candidate = best_key_below(logits, n, best);
	}
	return kept;
}

KERNEL void moe_router(float *logits, u32 *top_index, float *top_weight, u32 n_expert, u32 k,
		       float scale)
{
	u64 kept = LIKELY(block_dim_x() == ROUTER_THREADS) ? route_in_block(logits, n_expert, k) :
							     route_in_warp(logits, n_expert, k);
	float share = as_float((u32)(kept >> 32));
	float total = lane_sum<WARP_LANES>(share);

	if (thread_x() < k) {
		top_index[thread_x()] = ~(u32)kept;
		top_weight[thread_x()] = share * fast_rcp(total) * scale;
	}
}
