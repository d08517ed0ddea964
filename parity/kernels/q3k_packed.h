/* SPDX-License-Identifier: MIT */
/*
 * Q3_K weights, repacked so that every load is a whole vector and next to its neighbour's.
 *
 * A quarter takes 7 words. Its 64 values make 8 sets of 24 bits: six lie in the low bytes of
 * words 0 to 5, and the other two in the top bytes of words 0 to 2 and 3 to 5. Word 6 has the
 * four scales as signed 6-bit numbers, and on top the low byte of d, or in an odd quarter the
 * high one. A matrix is words[tile][7][quarter of the row][row of the tile].
 */
#ifndef BARSWAP_KERNELS_Q3K_PACKED_H
#define BARSWAP_KERNELS_Q3K_PACKED_H

#include "q3k_rows.h"

enum {
	PACKED_WORDS = Q3K_PACKED_BYTES / Q3K_QUARTERS / 4,
	SCALES_WORD = 6,
	SCALE_BITS = 6,
};

DEVICE u32 top_bytes(const u32 *words)
{
	return permute_bytes(permute_bytes(words[0], words[1], 0x73), words[2], 0x710);
}

struct packed_form {
	DEVICE u32 word(u32 group, u32 i)
	{
		return 2 * group + i / 8;
	}

	DEVICE u32 place(u32, u32 i)
	{
		return i % 8 * 3;
	}

	DEVICE u64 matrix_bytes(const q3k_shape &shape)
	{
		return (u64)((shape.rows + Q3K_TILE_ROWS - 1) & -Q3K_TILE_ROWS) * shape.blocks *
		       Q3K_PACKED_BYTES;
	}

	struct tile {
		u32 rows[Q3K_TILE_ROWS][PACKED_WORDS + 1]; /* and word 6 of the quarter beside */
	};

	DEVICE const vec4 *find_words(const share &s, u32 index, u32 word, u32 q)
	{
		u32 plane = s.shape.blocks * Q3K_QUARTERS;

		return (const vec4 *)s.w + (u64)index * (PACKED_WORDS * plane) +
		       (word * plane + s.block * Q3K_QUARTERS + q);
	}

	DEVICE void prefetch_tile(const share &s, u32 index)
	{
		UNROLL
		for (u32 i = 0; i < PACKED_WORDS; i++)
			prefetch(find_words(s, index, i, s.q));
	}

	DEVICE tile load_tile(const share &s, u32 index)
	{
		tile t;

		UNROLL
		for (u32 i = 0; i <= PACKED_WORDS; i++) {
			vec4 v = load_const(i < PACKED_WORDS ?
						    find_words(s, index, i, s.q) :
						    find_words(s, index, SCALES_WORD, s.q ^ 1));

			t.rows[0][i] = opaque(as_u32(v.x));
			t.rows[1][i] = opaque(as_u32(v.y));
			t.rows[2][i] = opaque(as_u32(v.z));
			t.rows[3][i] = opaque(as_u32(v.w));
		}
		return t;
	}

	DEVICE quarter unpack(const tile &t, u32 r, u32 q)
	{
		const u32 *words = t.rows[r];
		u32 scales = words[SCALES_WORD];
		quarter to;

		UNROLL
		for (u32 i = 0; i < SCALES_WORD; i++)
			to.words[i] = words[i];
		to.words[6] = top_bytes(words);
		to.words[7] = top_bytes(words + 3);
		UNROLL
		for (u32 g = 0; g < GROUPS; g++)
			to.scales[g] =
				(int)(scales << (32 - SCALE_BITS * (g + 1))) >> (32 - SCALE_BITS);
		to.d = half_to_float(
			permute_bytes(scales, words[PACKED_WORDS], q % 2 ? 0x37 : 0x73));
		return to;
	}
};

#endif
