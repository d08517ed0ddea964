/* SPDX-License-Identifier: MIT */
/* How the kernels divide their work among threads. The code that launches them reads it too. */
#ifndef BARSWAP_GEOMETRY_H
#define BARSWAP_GEOMETRY_H

enum {
	WARP_LANES = 32,
	/* Every kernel but the router, which is one warp, runs in blocks of this many threads. */
	BLOCK_THREADS = 128,

	Q3K_LANES_PER_BLOCK = 4, /* lanes that share one block of 256 weights */
	Q3K_ROWS_PER_LANE = 4,	 /* rows that share one load of the input vector */

	RECURRENCE_LANES_PER_ROW = 8,
};

#endif
