/* SPDX-License-Identifier: MIT */
/* ggml's Q3_K block, for the kernel and the host alike. */
#ifndef BARSWAP_Q3K_H
#define BARSWAP_Q3K_H

enum {
	Q3K_WEIGHTS = 256,
	Q3K_BYTES = 110,

	Q3K_HMASK = 0,	 /* 32 bytes: the top bit of each 3-bit value */
	Q3K_QS = 32,	 /* 64 bytes: its low two bits */
	Q3K_SCALES = 96, /* 12 bytes: a 6-bit scale for every 16 weights */
	Q3K_D = 108,	 /* an fp16 scale for the block */

	Q3K_PACKED_BYTES = 112, /* for a block, after q3k_repack */
};

#endif
