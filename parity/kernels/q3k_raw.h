/* SPDX-License-Identifier: MIT */
/* Q3_K weights as ggml stores them. A quarter is 16 bytes of qs, and half of each of 16 of hmask. */
#ifndef BARSWAP_KERNELS_Q3K_RAW_H
#define BARSWAP_KERNELS_Q3K_RAW_H

#include "q3k_rows.h"

/* Blocks are aligned to 2 bytes only, so these are whole words that may start 2 bytes early. */
struct raw_quarter {
	u32 hmask[5], qs[5], scales[4], d;
	u32 skew; /* in bits */
};

DEVICE void load_words(u32 *to, const u8 *aligned, u32 count)
{
	UNROLL
	for (u32 i = 0; i < count; i++)
		to[i] = opaque(load_const((const u32 *)aligned + i));
}

DEVICE raw_quarter load_raw_quarter(const u8 *block, u32 q)
{
	u32 skew = (u32)(u64)block & 2;
	const u8 *aligned = block - skew;
	raw_quarter raw;

	load_words(raw.hmask, aligned + Q3K_HMASK + 16 * (q % 2), 5);
	load_words(raw.qs, aligned + Q3K_QS + 16 * q, 5);
	load_words(raw.scales, aligned + Q3K_SCALES, 3);
	/* A fourth whole word could end past the buffer. */
	raw.scales[3] = opaque(load_const((const u16 *)(block + Q3K_D - 2)));
	raw.d = opaque(load_const((const u16 *)(block + Q3K_D)));
	raw.skew = 8 * skew;
	return raw;
}

/* A byte of up to 127, plus 128: it becomes the top of that float's mantissa. */
DEVICE float byte_plus_128(u32 word, u32 byte)
{
	return as_float(permute_bytes(word, 0x43, 0x4055 | byte << 8));
}

/* The quarter's four scales, less 32. */
DEVICE void unpack_scales(float (&scales)[GROUPS], const u32 (&raw)[4], u32 shift)
{
	u32 tops = funnel_right(raw[2], raw[3], shift);

	UNROLL
	for (u32 i = 0; i < 2; i++) {
		u32 pair = (funnel_right(raw[i], raw[i + 1], shift) & 0x000f000f) |
			   (tops << (4 - 2 * i) & 0x00300030);

		scales[2 * i] = byte_plus_128(pair, 0) - 160;
		scales[2 * i + 1] = byte_plus_128(pair, 2) - 160;
	}
}

DEVICE u32 merge_bits(u32 mask, u32 where_set, u32 where_clear)
{
	return opaque(where_clear ^ (opaque(where_set ^ where_clear) & mask));
}

DEVICE quarter unpack_raw_quarter(const raw_quarter &raw, u32 q)
{
	u32 half = q / 2, side = q % 2;
	quarter to;

	unpack_scales(to.scales, raw.scales, raw.skew + 8 * side + 4 * half);
	to.d = half_to_float(raw.d);

	/* Join eight values at once, one in each nibble: groups 0 and 2, then 1 and 3. */
	UNROLL
	for (u32 i = 0; i < 4; i++) {
		u32 hmask = funnel_right(raw.hmask[i], raw.hmask[i + 1], raw.skew + 4 * half);
		u32 qs = funnel_right(raw.qs[i], raw.qs[i + 1], raw.skew);
		u32 tops = merge_bits(0x0f0f0f0f, hmask << 2, hmask << 4);
		u32 *words = to.words + 4 * i;

		words[0] = merge_bits(0x33333333, qs, tops);
		words[1] = merge_bits(0x33333333, qs >> 2, tops >> 1);
		words[2] = opaque(words[0] >> 24);
		words[3] = opaque(words[1] >> 24);
	}
	return to;
}

struct raw_form {
	DEVICE u32 word(u32 group, u32 i)
	{
		return i / 4 * 4 + group % 2 + (i % 4 == 3 ? 2 : 0);
	}

	DEVICE u32 place(u32 group, u32 i)
	{
		return i % 4 % 3 * 8 + group / 2 * 4;
	}

	DEVICE u64 matrix_bytes(const q3k_shape &shape)
	{
		return (u64)shape.rows * shape.row_stride;
	}

	struct tile {
		raw_quarter rows[Q3K_TILE_ROWS];
	};

	DEVICE const u8 *find_block(const share &s, u32 index, u32 r)
	{
		u32 row = smaller(index * Q3K_TILE_ROWS + r, s.shape.rows - 1);

		return s.w + s.block * Q3K_BYTES + (u64)row * s.shape.row_stride;
	}

	DEVICE void prefetch_tile(const share &s, u32 index)
	{
		UNROLL
		for (u32 r = 0; r < Q3K_TILE_ROWS; r++)
			prefetch(find_block(s, index, r) + 32 * s.q);
	}

	DEVICE tile load_tile(const share &s, u32 index)
	{
		tile t;

		UNROLL
		for (u32 r = 0; r < Q3K_TILE_ROWS; r++)
			t.rows[r] = load_raw_quarter(find_block(s, index, r), s.q);
		return t;
	}

	DEVICE quarter unpack(const tile &t, u32 r, u32 q)
	{
		return unpack_raw_quarter(t.rows[r], q);
	}
};

#endif
