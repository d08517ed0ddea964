// SPDX-License-Identifier: MIT
/*
 * One step of the gated delta rule. Eight lanes share a row of the state, so that each of
 * their vector loads is one 128-byte line. With more, the shuffles would limit the speed.
 */
#include "common.h"

enum {
	LANES = RECURRENCE_LANES_PER_ROW,
	HELD = 4, /* vectors that a lane can keep in registers */
};

struct row_step {
	float *state;
	const float *q, *k;
	u32 size; /* 0 for a spare lane, which only joins the shuffles */
	float decay, beta, v;
};

/* For rows of up to 128 floats in whole vectors: the state is read once and written once. */
DEVICE float step_in_registers(const row_step &row, u32 lane)
{
	vec4 r[HELD] = {}, k[HELD] = {}, q[HELD] = {};
	float recalled = 0, y = 0;

	UNROLL
	for (u32 i = 0; i < HELD; i++) {
		u32 at = lane + i * LANES;

		if (at < row.size / 4) {
			r[i] = load((vec4 *)row.state + at);
			k[i] = load_const((const vec4 *)row.k + at);
			q[i] = load_const((const vec4 *)row.q + at);
		}
	}
	UNROLL
	for (u32 i = 0; i < HELD; i++) {
		r[i] = r[i] * row.decay;
		recalled += dot(r[i], k[i]);
	}

	float delta = row.beta * (row.v - lane_sum<LANES>(recalled));

	UNROLL
	for (u32 i = 0; i < HELD; i++) {
		u32 at = lane + i * LANES;

		if (at < row.size / 4) {
			r[i] = r[i] + k[i] * delta;
			store((vec4 *)row.state + at, r[i]);
			y += dot(r[i], q[i]);
		}
	}
	return lane_sum<LANES>(y);
}

/* For any other row: the second pass finds it in the cache. */
template <typename T> DEVICE float step_in_two_passes(const row_step &row, u32 lane)
{
	u32 count = row.size / (sizeof(T) / sizeof(float));
	const T *k = (const T *)row.k, *q = (const T *)row.q;
	T *state = (T *)row.state;
	float recalled = 0, y = 0;

	for (u32 i = lane; i < count; i += LANES)
		recalled += dot(load(state + i) * row.decay, load_const(k + i));

	float delta = row.beta * (row.v - lane_sum<LANES>(recalled));

	for (u32 i = lane; i < count; i += LANES) {
		T r = load(state + i) * row.decay + load_const(k + i) * delta;

		store(state + i, r);
		y += dot(r, load_const(q + i));
	}
	return lane_sum<LANES>(y);
}

KERNEL void ssm_recurrence(float *state, const float *q, const float *k, const float *v,
			   const float *g, const float *beta, float *y, u32 n_heads, u32 size,
			   float scale)
{
	u32 lane = thread_x() % LANES;
	bool spare = global_thread() / LANES >= n_heads * size;
	u32 index = spare ? 0 : global_thread() / LANES, head = index / size;
	row_step row;
	float sum;

	row.state = state + (u64)index * size;
	row.q = q + head * size;
	row.k = k + head * size;
	row.size = spare ? 0 : size;
	row.decay = fast_exp(load_const(g + head));
	row.beta = load_const(beta + head);
	row.v = load_const(v + index);

	if (size % 4)
		sum = step_in_two_passes<float>(row, lane);
	else if (size > 4 * HELD * LANES)
		sum = step_in_two_passes<vec4>(row, lane);
	else
		sum = step_in_registers(row, lane);

	if (lane == 0 && !spare)
		y[index] = scale * sum;
}
