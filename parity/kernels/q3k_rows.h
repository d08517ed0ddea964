/* SPDX-License-Identifier: MIT */
/*
 * out = W x, for either form of Q3_K weights.
 *
 * The work is bound by instruction count, so a weight costs one AND and one multiply-add. Its
 * 3-bit value is neither shifted down nor converted: masked where it lies, it is a subnormal
 * float, and its input has been scaled to make up for the place. The weight is the value less
 * 4, so each group's sum starts from -4 times the sum of its inputs.
 *
 * Four lanes share a block. A lane prepares the 64 inputs of its quarter once, and keeps them in
 * registers for several tiles of 4 rows. A form supplies:
 *
 *   matrix_bytes(shape)              the distance from one expert to the next
 *   prefetch_tile(), load_tile()     a lane's share of a tile
 *   unpack(tile, row, q)             one row of that, as a struct quarter
 *   word(group, i), place(group, i)  where unpack() leaves a value: which word, and below bit 24
 */
#ifndef BARSWAP_KERNELS_Q3K_ROWS_H
#define BARSWAP_KERNELS_Q3K_ROWS_H

#include "common.h"
#include "q3k.h"

enum {
	GROUPS = 4, /* in a quarter, each with its own scale */
	GROUP_WEIGHTS = 16,
};

/* Inputs below 2^64 survive LIFT. Sums are times UNIT, so products under 2^-41 lose bits. */
constexpr float LIFT = 0x1p64f, UNIT = LIFT * 0x1p-149f;

/* Quarter q of a block has its elements 128 (q / 2) + 32 group + 16 (q % 2) + (0 to 15). */
struct quarter {
	u32 words[16];
	float scales[GROUPS], d;
};

/* Where a lane works: the same quarter of the same block, in any row of one matrix. */
struct share {
	const u8 *w;
	const q3k_shape &shape;
	u32 block, q;
};

struct inputs {
	float x[GROUPS][GROUP_WEIGHTS];
	float start[GROUPS];
};

template <typename Form> DEVICE void prepare_inputs(inputs &in, const float *x, u32 q)
{
	const vec4 *first = (const vec4 *)(x + 128 * (q / 2) + 16 * (q % 2));

	UNROLL
	for (u32 g = 0; g < GROUPS; g++) {
		float sum = 0;

		UNROLL
		for (u32 i = 0; i < GROUP_WEIGHTS; i += 4) {
			vec4 v = load_const(first + 8 * g + i / 4);

			in.x[g][i] = v.x * (LIFT / (1 << Form::place(g, i)));
			in.x[g][i + 1] = v.y * (LIFT / (1 << Form::place(g, i + 1)));
			in.x[g][i + 2] = v.z * (LIFT / (1 << Form::place(g, i + 2)));
			in.x[g][i + 3] = v.w * (LIFT / (1 << Form::place(g, i + 3)));
			sum += (v.x + v.y) + (v.z + v.w);
		}
		in.start[g] = sum * (-4 * UNIT);
	}
}

/* The value times 2^place. */
template <typename Form> DEVICE u32 placed_value(const quarter &w, u32 group, u32 i)
{
	return w.words[Form::word(group, i)] & 7 << Form::place(group, i);
}

template <typename Form> DEVICE float quarter_dot(const quarter &w, const inputs &in)
{
	float total = 0;

	UNROLL
	for (u32 g = 0; g < GROUPS; g++) {
		float sum = in.start[g];

		UNROLL
		for (u32 i = 0; i < GROUP_WEIGHTS; i++)
			sum = add_subnormal_product(sum, placed_value<Form>(w, g, i), in.x[g][i]);
		total += w.scales[g] * sum;
	}
	return w.d * total;
}

/* Of two sums that a pair of lanes both have a part of, each lane finishes one. */
DEVICE float split_pair(float even, float odd, u32 mask)
{
	bool is_odd = thread_x() & mask;

	return (is_odd ? odd : even) + shuffle_xor_float(is_odd ? even : odd, mask);
}

/* Lane i gets the team's sum for row i % 4. */
DEVICE float team_sum(const float (&sums)[Q3K_TILE_ROWS], u32 team_lanes)
{
	float sum = split_pair(split_pair(sums[0], sums[1], 1), split_pair(sums[2], sums[3], 1), 2);

	UNROLL
	for (u32 mask = Q3K_TILE_ROWS; mask < WARP_LANES; mask *= 2) {
		float other = shuffle_xor_float(sum, mask);

		sum += mask < team_lanes ? other : 0;
	}
	return sum;
}

/* Row y of the grid serves the router's y-th choice. With no choices, there is one matrix. */
template <typename Form>
DEVICE void multiply_rows(const u8 *w, const float *x, float *out, const u32 *choices,
			  const q3k_shape &shape)
{
	/* An expert below the first wraps round, so one comparison rejects it too. */
	u32 expert = choices ? load_const(choices + block_y()) - shape.first : 0;
	u32 team_lanes = 1u << shape.team_log2, lane = thread_x() & (team_lanes - 1);
	u32 first_tile = (global_thread() >> shape.team_log2) * shape.team_tiles;
	u32 end_tile = first_tile + shape.team_tiles, last_tile = (shape.rows - 1) / Q3K_TILE_ROWS;
	u32 q = lane % Q3K_QUARTERS;

	out += (u64)block_y() * shape.rows;
	if (expert >= shape.count) {
		for (u32 row = first_tile * Q3K_TILE_ROWS + lane;
		     row < smaller(end_tile * Q3K_TILE_ROWS, shape.rows); row += team_lanes)
			out[row] = 0;
		return;
	}
	x += (u64)block_y() * shape.x_stride;
	w += expert * Form::matrix_bytes(shape);

	/* Spare lanes repeat the last block or tile, so that all reach the shuffles. */
	u32 done = 0;

	NO_UNROLL
	do {
		u32 wanted = done + lane / Q3K_QUARTERS, block = smaller(wanted, shape.blocks - 1);
		u32 tile = first_tile;
		share s = { w, shape, block, q };
		inputs in;

		Form::prefetch_tile(s, smaller(tile, last_tile));
		prepare_inputs<Form>(in, x + block * Q3K_WEIGHTS, q);
		NO_UNROLL
		do {
			u32 row = tile * Q3K_TILE_ROWS + lane;
			bool writes = lane < Q3K_TILE_ROWS && row < shape.rows;
			float earlier = writes && done ? out[row] : 0, sums[Q3K_TILE_ROWS] = {};
			typename Form::tile loaded = Form::load_tile(s, smaller(tile, last_tile));
			if (tile + 1 < end_tile)
				Form::prefetch_tile(s, smaller(tile + 1, last_tile));
			if (wanted == block) {
				UNROLL
				for (u32 r = 0; r < Q3K_TILE_ROWS; r++)
					sums[r] = quarter_dot<Form>(Form::unpack(loaded, r, q), in);
			}

			float sum = team_sum(sums, team_lanes);

			if (writes)
				out[row] = earlier + sum * (1 / UNIT);
		} while (++tile < end_tile);
		done += team_lanes / Q3K_QUARTERS;
	} while (done < shape.blocks);
}

#endif
