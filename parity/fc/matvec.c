// SPDX-License-Identifier: MIT
/* The mat-vec calls. For Q3_K, a plain matrix is launched as one expert that is always chosen. */
#include <limits.h>

#include "call.h"
#include "parity/kernels/geometry.h"
#include "parity/kernels/q3k.h"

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

/* The parameters that follow the weights. */
static void add_operands(struct call *call, const fc_experts *w, const struct choices *choices,
			 bs_buffer x, bs_buffer out)
{
	call_floats(call, "x", x, ((uint64_t)choices->k - 1) * choices->x_stride + w->cols,
		    USE_READ | USE_VECTORS);
	call_floats(call, "out", out, (uint64_t)choices->k * w->rows, USE_WRITE);
	call_buffer(call, "top_idx", choices->indices, choices->k, sizeof(int32_t), choices->use);
	call_size(call, w->first);
	call_size(call, w->count);
	call_size(call, choices->x_stride);
	call_size(call, w->rows);
	call_size(call, w->cols / Q3K_WEIGHTS);
	call->copies = choices->k;
}

static int launch_raw(struct call *call, const fc_experts *w, int row_stride,
		      const struct choices *choices, bs_buffer x, bs_buffer out)
{
	uint64_t halfwords = product((uint64_t)w->count * w->rows, row_stride / 2);
	int team_log2 = __builtin_ctz(Q3K_LANES_PER_BLOCK);

	if (call->status)
		return call->status;

	/* Short rows get fewer lanes, so that a warp takes more of them. */
	while (1 << team_log2 < WARP_LANES &&
	       1 << team_log2 < w->cols / Q3K_WEIGHTS * Q3K_LANES_PER_BLOCK)
		team_log2++;

	/* The last row needs no padding. */
	call_buffer(call, "w", w->weights, halfwords - (row_stride - row_bytes(w->cols)) / 2, 2,
		    USE_READ);
	add_operands(call, w, choices, x, out);
	call_size(call, row_stride);
	call_size(call, team_log2);
	return call_launch(call, FC_Q3K_MATVEC, divide_up(w->rows, Q3K_ROWS_PER_LANE) << team_log2,
			   BLOCK_THREADS);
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
	return launch_raw(&call, &matrix, row_stride, &no_choices, x, out);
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
	return launch_raw(&call, w, row_bytes(w->cols), &choices, x, out);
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
