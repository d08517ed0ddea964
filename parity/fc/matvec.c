// SPDX-License-Identifier: MIT
/* The mat-vec calls. For Q3_K, a plain matrix is launched as one expert that is always chosen. */
#include <limits.h>

#include "call.h"
#include "parity/kernels/geometry.h"
#include "parity/kernels/q3k.h"

/* Threads that keep a die busy to the end: more than it runs at once. */
#define KEPLER_THREADS (1 << 15)
#define LATER_THREADS  (1 << 16)
#define MAX_TEAM_TILES 16

struct choices {
	bs_buffer indices;
	unsigned int use;
	int k, x_stride;
};

static const struct choices no_choices = { .use = USE_OPTIONAL, .k = 1 };

static int row_bytes(int cols)
{
	return cols / Q3K_WEIGHTS * Q3K_BYTES;
}

static void require_matrix(struct call *call, int rows, int cols)
{
	call_require_positive(call, "rows", rows);
	call_require(call, cols > 0 && cols % Q3K_WEIGHTS == 0,
		     "cols is %d, and must be a positive multiple of %d", cols, Q3K_WEIGHTS);
}

/* Saturates, so that a size which would wrap round fits no buffer. */
static uint64_t product(uint64_t a, uint64_t b)
{
	uint64_t result;

	return __builtin_mul_overflow(a, b, &result) ? UINT64_MAX : result;
}

/* The last row needs no padding. */
static void add_raw(struct call *call, bs_buffer w, uint64_t rows, int cols, int row_stride)
{
	call_buffer(call, "w", w,
		    product(rows, row_stride / 2) - (row_stride - row_bytes(cols)) / 2, 2,
		    USE_READ);
}

uint64_t fc_q3k_packed_bytes(int rows, int cols)
{
	if (rows <= 0 || cols <= 0 || cols % Q3K_WEIGHTS)
		return 0;
	return divide_up(rows, Q3K_TILE_ROWS) * Q3K_TILE_ROWS * (cols / Q3K_WEIGHTS) *
	       Q3K_PACKED_BYTES;
}

/* Short rows get fewer lanes, so that a warp takes more of them. */
static int team_log2(int blocks)
{
	return log2_up(blocks < WARP_LANES / Q3K_QUARTERS ? blocks * Q3K_QUARTERS : WARP_LANES);
}

/* More tiles share the cost of preparing the inputs, while enough threads are left to fill the die. */
static unsigned int team_tiles(const fc_die *die, uint64_t threads)
{
	uint64_t enough = bs_device_arch(fc_die_device(die)) < 50 ? KEPLER_THREADS : LATER_THREADS;
	unsigned int tiles = 1;

	while (tiles < MAX_TEAM_TILES && threads >= enough * tiles * 2)
		tiles *= 2;
	return tiles;
}

static int launch_q3k(struct call *call, const fc_experts *w, int row_stride,
		      const struct choices *choices, bs_buffer x, bs_buffer out)
{
	struct q3k_shape shape = {
		.rows = w->rows,
		.blocks = w->cols / Q3K_WEIGHTS,
		.row_stride = row_stride,
		.first = w->first,
		.count = w->count,
		.x_stride = choices->x_stride,
		.team_log2 = team_log2(w->cols / Q3K_WEIGHTS),
	};
	uint64_t tiles = divide_up(w->rows, Q3K_TILE_ROWS);

	if (call->status)
		return call->status;
	shape.team_tiles = team_tiles(call->die, tiles << shape.team_log2);

	if (w->packed)
		call_buffer(call, "w", w->weights,
			    product(w->count, fc_q3k_packed_bytes(w->rows, w->cols)), 1,
			    USE_READ | USE_VECTORS);
	else
		add_raw(call, w->weights, (uint64_t)w->count * w->rows, w->cols, row_stride);
	call_floats(call, "x", x, ((uint64_t)choices->k - 1) * choices->x_stride + w->cols,
		    USE_READ | USE_VECTORS);
	call_floats(call, "out", out, (uint64_t)choices->k * w->rows, USE_WRITE);
	call_buffer(call, "top_idx", choices->indices, choices->k, sizeof(int32_t), choices->use);
	call_value(call, bs_arg_bytes(&shape, sizeof(shape), _Alignof(struct q3k_shape)));
	call->copies = choices->k;
	return call_launch(call, w->packed ? FC_Q3K_MATVEC_PACKED : FC_Q3K_MATVEC,
			   divide_up(tiles, shape.team_tiles) << shape.team_log2, BLOCK_THREADS);
}

static void require_stride(struct call *call, int cols, int row_stride)
{
	call_require(call, row_stride >= row_bytes(cols) && row_stride % 2 == 0,
		     "row_stride is %d, and must be even and at least the %d bytes of a row",
		     row_stride, row_bytes(cols));
}

int fc_die_matvec_q3k(fc_die *die, bs_buffer w, bs_buffer x, bs_buffer out, int rows, int cols,
		      int row_stride)
{
	const fc_experts matrix = { .weights = w, .count = 1, .rows = rows, .cols = cols };
	struct call call;

	call_begin(&call, "matvec_q3k", die);
	require_matrix(&call, rows, cols);
	require_stride(&call, cols, row_stride);
	return launch_q3k(&call, &matrix, row_stride, &no_choices, x, out);
}

int fc_die_repack_q3k(fc_die *die, bs_buffer w, bs_buffer packed, int rows, int cols,
		      int row_stride)
{
	uint64_t bytes = fc_q3k_packed_bytes(rows, cols);
	struct call call;

	call_begin(&call, "repack_q3k", die);
	require_matrix(&call, rows, cols);
	require_stride(&call, cols, row_stride);
	if (call.status)
		return call.status;

	add_raw(&call, w, rows, cols, row_stride);
	call_buffer(&call, "packed", packed, bytes, 1, USE_WRITE | USE_VECTORS);
	call_size(&call, rows);
	call_size(&call, cols / Q3K_WEIGHTS);
	call_size(&call, row_stride);
	return call_launch(&call, FC_Q3K_REPACK, bytes / Q3K_PACKED_BYTES * Q3K_QUARTERS,
			   BLOCK_THREADS);
}

int fc_die_matvec_q3k_packed(fc_die *die, bs_buffer w, bs_buffer x, bs_buffer out, int rows,
			     int cols)
{
	const fc_experts matrix = {
		.weights = w, .count = 1, .rows = rows, .cols = cols, .packed = true
	};
	struct call call;

	call_begin(&call, "matvec_q3k_packed", die);
	require_matrix(&call, rows, cols);
	return launch_q3k(&call, &matrix, 0, &no_choices, x, out);
}

int fc_die_matvec_q3k_experts(fc_die *die, const fc_experts *w, bs_buffer top_idx, bs_buffer x,
			      bs_buffer out, int k, int x_stride)
{
	const struct choices choices = { top_idx, USE_READ, k, x_stride };
	struct call call;

	call_begin(&call, "matvec_q3k_experts", die);
	call_require(&call, w, "w is NULL");
	if (!w)
		return call.status;
	require_matrix(&call, w->rows, w->cols);
	call_require_positive(&call, "count", w->count);
	call_require(&call, w->first >= 0 && (int64_t)w->first + w->count - 1 <= INT_MAX,
		     "first is %d, and the %d experts from there must be numbered from 0 to %d",
		     w->first, w->count, INT_MAX);
	call_require_top_k(&call, k);
	call_require(&call, x_stride >= 0 && x_stride % 4 == 0,
		     "x_stride is %d, and must be 0 or a positive multiple of 4", x_stride);
	return launch_q3k(&call, w, row_bytes(w->cols), &choices, x, out);
}

int fc_die_matvec_f32(fc_die *die, bs_buffer w, bs_buffer x, bs_buffer out, int rows, int cols)
{
	unsigned int vectors = vectors_if(cols % 4 == 0);
	struct call call;

	call_begin(&call, "matvec_f32", die);
	call_require_positive(&call, "rows", rows);
	call_require_positive(&call, "cols", cols);
	call_floats(&call, "w", w, (uint64_t)rows * cols, USE_READ | vectors);
	call_floats(&call, "x", x, cols, USE_READ | vectors);
	call_floats(&call, "out", out, rows, USE_WRITE);
	call_size(&call, rows);
	call_size(&call, cols);
	return call_launch(&call, FC_MATVEC_F32, (uint64_t)rows * WARP_LANES, BLOCK_THREADS);
}
