// SPDX-License-Identifier: MIT
/* From raw Q3_K blocks to the packed form, one thread for each quarter. */
#include "q3k_packed.h"
#include "q3k_raw.h"

DEVICE void pack_quarter(u32 (&words)[PACKED_WORDS], const u8 *block, u32 q)
{
	u32 sets[8] = {};
	quarter raw = unpack_raw_quarter(load_raw_quarter(block, q), q);

	words[SCALES_WORD] = (u32)block[Q3K_D + q % 2] << 24;
	UNROLL
	for (u32 g = 0; g < GROUPS; g++) {
		words[SCALES_WORD] |= ((int)raw.scales[g] & ((1 << SCALE_BITS) - 1))
				      << SCALE_BITS * g;
		UNROLL
		for (u32 i = 0; i < GROUP_WEIGHTS; i++)
			sets[packed_form::word(g, i)] |= placed_value<raw_form>(raw, g, i) >>
							 raw_form::place(g, i)
								 << packed_form::place(g, i);
	}
	UNROLL
	for (u32 i = 0; i < SCALES_WORD; i++)
		words[i] = sets[i] | sets[6 + i / 3] >> i % 3 * 8 << 24;
}

/* Rows that only fill the last tile repeat the last row. */
KERNEL void q3k_repack(const u8 *w, u32 *packed, u32 rows, u32 blocks, u32 row_stride)
{
	u32 plane = blocks * Q3K_QUARTERS * Q3K_TILE_ROWS;
	u32 tile = global_thread() / plane, at = global_thread() % plane;
	u32 row = smaller(tile * Q3K_TILE_ROWS + at % Q3K_TILE_ROWS, rows - 1);
	u32 own = at / Q3K_TILE_ROWS, words[PACKED_WORDS];

	if (tile > (rows - 1) / Q3K_TILE_ROWS)
		return;
	pack_quarter(words, w + (u64)row * row_stride + own / Q3K_QUARTERS * Q3K_BYTES,
		     own % Q3K_QUARTERS);
	UNROLL
	for (u32 i = 0; i < PACKED_WORDS; i++)
		packed[((u64)tile * PACKED_WORDS + i) * plane + at] = words[i];
}
