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

	/* The shared memory that a block may have on every GPU. */
	SHARED_BYTES = 48 * 1024,

	/* A block's part of a ternary layer's result. */
	PRODUCT_ROWS = 32,
	PRODUCT_COLS = 64,

	TERNARY_PER_WORD = 16,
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

/* Widths are in units: an element, or 16 bytes if rows and tiles are made of those. */
struct padded_shape {
	unsigned int element_bytes, unit_bytes;
	unsigned int rows, cols, tile_rows, tile_cols;
	unsigned int band_rows; /* of a tile, that are in shared memory at once */
	int shift;
	float pad;
};

/* A region of an array, as planes of contiguous rows. Offsets and lengths are in floats. */
struct region_shape {
	unsigned int array, first;
	unsigned int planes, plane_stride;
	unsigned int rows, row_stride; /* of one plane */
	unsigned int row;
};

/* The two blocks of a cluster copy. */
enum {
	SENDER,
	RECEIVER,
	CLUSTER_BLOCKS
};

struct ternary_shape {
	unsigned int outputs, inputs, group;
	unsigned int words, groups; /* of one row */
};

/* What the fp16 kernel says of its results. It starts as zeros. */
struct non_finite {
	unsigned long long count;
	unsigned long long first_inverted; /* ~index, so that the greatest is the first */
};

#endif
