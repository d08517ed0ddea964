// SPDX-License-Identifier: MIT
/*
 * out = W x, with W in raw Q3_K blocks.
 *
 * The kernel is bound by instruction count, so a weight costs one byte permutation and one
 * multiply-add, and the rest is done for four weights at once. A 3-bit value v is never
 * converted: as the top of the mantissa of 8.0f it reads 8 + v. The weight is v - 4, so a
 * group's dot product is too large by 12 times the sum of its inputs, which all rows share.
 *
 * Four lanes share a block. Each takes 16 bytes of qs, which hold 4 groups of 16 weights.
 */
#include "common.h"
#include "experts.h"
#include "q3k.h"

enum {
	GROUPS = 4, /* for each lane */
	WORDS = 4,  /* for each group */
};

/* Which quarter of a block a lane takes: elements 128 half + 32 group + 16 side + (0 to 15). */
struct quarter {
	u32 half, side;
};

struct inputs {
	vec4 x[GROUPS][WORDS];
	float excess[GROUPS];
};

DEVICE void load_inputs(inputs &in, const float *x, quarter part)
{
	const vec4 *first = (const vec4 *)(x + 128 * part.half + 16 * part.side);

	UNROLL
	for (u32 g = 0; g < GROUPS; g++) {
		vec4 *v = in.x[g];

		UNROLL
		for (u32 i = 0; i < WORDS; i++)
			v[i] = load_const(first + 8 * g + i);

		vec4 sum = (v[0] + v[1]) + (v[2] + v[3]);

		in.excess[g] = 12 * ((sum.x + sum.y) + (sum.z + sum.w));
	}
}

/* 16 bytes that begin "shift" bits into an aligned word. */
DEVICE void load_shifted(u32 (&words)[WORDS], const u8 *aligned, u32 shift)
{
	u32 raw[WORDS + 1];

	UNROLL
	for (u32 i = 0; i <= WORDS; i++)
		raw[i] = load_const((const u32 *)aligned + i);
	UNROLL
	for (u32 i = 0; i < WORDS; i++)
		words[i] = funnel_right(raw[i], raw[i + 1], shift);
}

/* The float whose top byte is "top" and whose next is the given byte of a word. */
DEVICE float byte_as_float(u32 word, u32 byte, u32 top)
{
	return as_float(permute_bytes(word, top, 0x4055 | byte << 8));
}

/* The lane's four scales, less 32. The 6 bits of each read as 128 + scale. */
DEVICE void load_scales(float (&scales)[GROUPS], const u8 *block, const u8 *aligned, u32 shift)
{
	const u32 *words = (const u32 *)(aligned + Q3K_SCALES);
	u32 raw[3] = { load_const(words), load_const(words + 1), load_const(words + 2) };
	/* A fourth whole word could end past the buffer. */
	u32 last = load_const((const u16 *)(block + Q3K_D - 2));
	u32 tops = funnel_right(raw[2], last, shift);

	UNROLL
	for (u32 i = 0; i < 2; i++) {
		u32 pair = (funnel_right(raw[i], raw[i + 1], shift) & 0x000f000f) |
			   (tops << (4 - 2 * i) & 0x00300030);

		scales[2 * i] = byte_as_float(pair, 0, 0x43) - 160;
		scales[2 * i + 1] = byte_as_float(pair, 2, 0x43) - 160;
	}
}

/* Four values of a group, in bits 4 to 6 of each byte. */
DEVICE u32 unpack(u32 qs, u32 hmask, u32 group)
{
	u32 low = group == 3 ? qs >> 2 : qs << (4 - 2 * group);

	return (low & 0x30303030) | (hmask << (6 - group) & 0x40404040);
}

DEVICE float quarter_dot(const u8 *block, quarter part, const inputs &in)
{
	/* Blocks are aligned to 2 bytes only: read whole words, and shift them into place. */
	u32 skew = (u32)(u64)block & 2;
	const u8 *aligned = block - skew;
	u32 hmask[WORDS], qs[WORDS];
	float scales[GROUPS], total = 0;

	load_shifted(hmask, aligned + Q3K_HMASK + 16 * part.side, 8 * skew + 4 * part.half);
	load_shifted(qs, aligned + Q3K_QS + 32 * part.half + 16 * part.side, 8 * skew);
	load_scales(scales, block, aligned, 8 * skew + 8 * part.side + 4 * part.half);

	UNROLL
	for (u32 g = 0; g < GROUPS; g++) {
		float sum = -in.excess[g];

		UNROLL
		for (u32 i = 0; i < WORDS; i++) {
			u32 values = unpack(qs[i], hmask[i], g);

			sum += byte_as_float(values, 0, 0x41) * in.x[g][i].x;
			sum += byte_as_float(values, 1, 0x41) * in.x[g][i].y;
			sum += byte_as_float(values, 2, 0x41) * in.x[g][i].z;
			sum += byte_as_float(values, 3, 0x41) * in.x[g][i].w;
		}
		total += scales[g] * sum;
	}
	return half_to_float(load_const((const u16 *)(block + Q3K_D))) * total;
}

/* A team of 2^team_log2 lanes, 4 to 32, takes Q3K_ROWS_PER_LANE rows. */
KERNEL void q3k_matvec(const u8 *w, const float *x, float *out, const u32 *choices, u32 first,
		       u32 count, u32 x_stride, u32 rows, u32 row_blocks, u32 row_stride,
		       u32 team_log2)
{
	u32 expert = chosen_expert(choices, first);
	u32 team_lanes = 1u << team_log2;
	u32 lane = thread_x() & (team_lanes - 1);
	u32 first_row = (global_thread() >> team_log2) * Q3K_ROWS_PER_LANE;
	quarter part = { lane >> 1 & 1, lane & 1 };
	const u8 *row[Q3K_ROWS_PER_LANE];
	float sum[Q3K_ROWS_PER_LANE];

	x += (u64)block_y() * x_stride;
	out += (u64)block_y() * rows;
	if (expert < count)
		w += (u64)expert * rows * row_stride;
	else
		row_blocks = 0;

	/* Spare lanes repeat the last row, so that the loop needs no branch. */
	UNROLL
	for (u32 r = 0; r < Q3K_ROWS_PER_LANE; r++) {
		row[r] = w + (u64)(first_row + r < rows ? first_row + r : rows - 1) * row_stride;
		sum[r] = 0;
	}

	for (u32 b = lane / Q3K_LANES_PER_BLOCK; b < row_blocks;
	     b += team_lanes / Q3K_LANES_PER_BLOCK) {
		inputs in;

		load_inputs(in, x + b * Q3K_WEIGHTS, part);
		UNROLL
		for (u32 r = 0; r < Q3K_ROWS_PER_LANE; r++)
			sum[r] += quarter_dot(row[r] + b * Q3K_BYTES, part, in);
	}

	for (u32 mask = team_lanes / 2; mask; mask /= 2) {
		UNROLL
		for (u32 r = 0; r < Q3K_ROWS_PER_LANE; r++)
			sum[r] += shuffle_xor_float(sum[r], mask);
	}

	UNROLL
	for (u32 r = 0; r < Q3K_ROWS_PER_LANE; r++)
		if (lane == 0 && first_row + r < rows)
			out[first_row + r] = sum[r];
}
