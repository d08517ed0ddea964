/* SPDX-License-Identifier: MIT */
/* How the kernels divide their work among threads. The code that launches them reads it too. */
#ifndef BARSWAP_GEOMETRY_H
#define BARSWAP_GEOMETRY_H

enum {
	WARP_LANES = 32,
	BLOCK_THREADS = 128,
	/* The router is one block: of this size if that covers the experts, else one warp. */
	ROUTER_THREADS = 256,

	Q3K_QUARTERS = 4,  /* lanes that share one block of 256 weights */
	Q3K_TILE_ROWS = 4, /* rows that a lane takes at once */

	RECURRENCE_LANES_PER_ROW = 8,

	/* For the norms of a fixed size. */
	WIDE_HEAD_THREADS = 128,
	GATED_BLOCK_HEADS = 2,
};

/* The last parameter of both Q3_K mat-vecs. */
struct q3k_shape {
	unsigned int rows, blocks; /* of one matrix, and of one row */
	unsigned int row_stride;   /* in bytes, for raw blocks */
	unsigned int first, count; /* the experts that are held */
	unsigned int x_stride;	   /* in floats, from one choice's input to the next */
	unsigned int team_log2;	   /* a team of 4 to 32 lanes works along the same rows */
	unsigned int team_tiles;   /* and takes this many tiles of them */
};

#endif
