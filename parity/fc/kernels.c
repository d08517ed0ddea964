// SPDX-License-Identifier: MIT
/* For each kernel: which shapes are valid, its parameters in order, and how many threads. */
#include <math.h>

#include "call.h"
#include "parity/kernels/geometry.h"
#include "parity/kernels/q3k.h"

_Static_assert(FC_MAX_TOP_K <= WARP_LANES, "the router keeps one winner in each lane");

static void add_floats(struct call *call, const char *name, bs_buffer buffer, uint64_t count,
		       unsigned int use)
{
	call_buffer(call, name, buffer, count, sizeof(float), use);
}

static void add_size(struct call *call, int size)
{
	call_value(call, bs_arg_u32((uint32_t)size));
}

static void add_eps(struct call *call, float eps)
{
	call_require(call, eps >= 0 && isfinite(eps),
		     "eps is %g, and must be finite and not negative", eps);
	call_value(call, bs_arg_f32(eps));
}

static uint64_t divide_up(uint64_t count, unsigned int by)
{
	return (count + by - 1) / by;
}

static unsigned int vectors_if(bool condition)
{
	return condition ? USE_VECTORS : 0;
}

int fc_die_matvec_q3k(fc_die *die, bs_buffer w, bs_buffer x, bs_buffer out, int rows, int cols,
		      int row_stride)
{
	int blocks = cols / Q3K_WEIGHTS, row_bytes = blocks * Q3K_BYTES;
	int team_log2 = __builtin_ctz(Q3K_LANES_PER_BLOCK);
	struct call call;

	/* Short rows get fewer lanes, so that a warp takes more of them. */
	while (1 << team_log2 < WARP_LANES && 1 << team_log2 < blocks * Q3K_LANES_PER_BLOCK)
		team_log2++;

	call_begin(&call, "matvec_q3k", die);
	call_require_positive(&call, "rows", rows);
	call_require(&call, cols > 0 && cols % Q3K_WEIGHTS == 0,
		     "cols is %d, and must be a positive multiple of %d", cols, Q3K_WEIGHTS);
	call_require(&call, row_stride >= row_bytes && row_stride % 2 == 0,
		     "row_stride is %d, and must be even and at least the %d bytes of a row",
		     row_stride, row_bytes);
	call_buffer(&call, "w", w, (((uint64_t)rows - 1) * row_stride + row_bytes) / 2, 2,
		    USE_READ);
	add_floats(&call, "x", x, cols, USE_READ | USE_VECTORS);
	add_floats(&call, "out", out, rows, USE_WRITE);
	add_size(&call, rows);
	add_size(&call, blocks);
	add_size(&call, row_stride);
	add_size(&call, team_log2);
	return call_launch(&call, FC_Q3K_MATVEC, divide_up(rows, Q3K_ROWS_PER_LANE) << team_log2,
			   BLOCK_THREADS);
}

int fc_die_rope_neox_partial(fc_die *die, bs_buffer data, int n_heads, int head_dim, int rope_dim,
			     int pos, float theta)
{
	int rotated = rope_dim ? rope_dim : head_dim, pairs = rotated / 2;
	struct call call;

	call_begin(&call, "rope_neox_partial", die);
	call_require_positive(&call, "n_heads", n_heads);
	call_require_positive(&call, "head_dim", head_dim);
	call_require(&call, rope_dim >= 0 && rope_dim <= head_dim,
		     "rope_dim is %d, and must be from 0 to head_dim, %d", rope_dim, head_dim);
	call_require(&call, rotated % 2 == 0, "%s is %d, and must be even to be rotated in pairs",
		     rope_dim ? "rope_dim" : "head_dim", rotated);
	call_require(&call, theta > 0 && isfinite(theta),
		     "theta is %g, and must be finite and positive", theta);
	add_floats(&call, "data", data, (uint64_t)n_heads * head_dim, USE_WRITE);
	if (call.status)
		return call.status;

	call_value(&call, bs_arg_f64(pos / (2 * M_PI)));
	call_value(&call, bs_arg_f64(pow(theta, -1.0 / pairs)));
	add_size(&call, n_heads);
	add_size(&call, head_dim);
	add_size(&call, pairs);
	return call_launch(&call, FC_ROPE, (uint64_t)n_heads * pairs, BLOCK_THREADS);
}

int fc_die_qk_rms_norm(fc_die *die, bs_buffer data, bs_buffer weight, int n_heads, int head_dim,
		       float eps)
{
	unsigned int vectors = vectors_if(head_dim % 4 == 0);
	struct call call;

	call_begin(&call, "qk_rms_norm", die);
	call_require_positive(&call, "n_heads", n_heads);
	call_require_positive(&call, "head_dim", head_dim);
	add_floats(&call, "data", data, (uint64_t)n_heads * head_dim, USE_WRITE | vectors);
	add_floats(&call, "weight", weight, head_dim, USE_READ | USE_OPTIONAL | vectors);
	add_size(&call, n_heads);
	add_size(&call, head_dim);
	add_eps(&call, eps);
	return call_launch(&call, FC_QK_RMS_NORM, (uint64_t)n_heads * WARP_LANES, BLOCK_THREADS);
}

int fc_die_moe_router_topk(fc_die *die, bs_buffer logits, bs_buffer top_idx, bs_buffer top_wt,
			   int n_expert, int k, float scale)
{
	struct call call;

	call_begin(&call, "moe_router_topk", die);
	call_require_positive(&call, "n_expert", n_expert);
	call_require(&call, k > 0 && k <= FC_MAX_TOP_K, "k is %d, and must be from 1 to %d", k,
		     FC_MAX_TOP_K);
	call_require(&call, k <= n_expert, "k is %d, but n_expert is only %d", k, n_expert);
	add_floats(&call, "logits", logits, n_expert, USE_WRITE);
	call_buffer(&call, "top_idx", top_idx, k, sizeof(int32_t), USE_WRITE);
	add_floats(&call, "top_wt", top_wt, k, USE_WRITE);
	add_size(&call, n_expert);
	add_size(&call, k);
	call_value(&call, bs_arg_f32(scale));
	return call_launch(&call, FC_MOE_ROUTER, WARP_LANES, WARP_LANES);
}

int fc_die_moe_shared_gate(fc_die *die, bs_buffer out, float gate_logit, int n)
{
	struct call call;

	call_begin(&call, "moe_shared_gate", die);
	call_require_positive(&call, "n", n);
	add_floats(&call, "out", out, n, USE_WRITE | USE_VECTORS);
	call_value(&call, bs_arg_f32(gate_logit));
	add_size(&call, n);
	return call_launch(&call, FC_MOE_SHARED_GATE, divide_up(n, 4), BLOCK_THREADS);
}

int fc_die_ssm_recurrence(fc_die *die, bs_buffer state, bs_buffer q, bs_buffer k, bs_buffer v,
			  bs_buffer g, bs_buffer beta, bs_buffer y, int n_heads, int state_size,
			  float scale)
{
	unsigned int vectors = vectors_if(state_size % 4 == 0);
	uint64_t rows = (uint64_t)n_heads * state_size;
	struct call call;

	call_begin(&call, "ssm_recurrence", die);
	call_require_positive(&call, "n_heads", n_heads);
	call_require_positive(&call, "state_size", state_size);
	call_require(&call, rows <= UINT32_MAX, "a state of %d x %d x %d is too large", n_heads,
		     state_size, state_size);
	add_floats(&call, "state", state, rows * state_size, USE_WRITE | vectors);
	add_floats(&call, "q", q, rows, USE_READ | vectors);
	add_floats(&call, "k", k, rows, USE_READ | vectors);
	add_floats(&call, "v", v, rows, USE_READ);
	add_floats(&call, "g", g, n_heads, USE_READ);
	add_floats(&call, "beta", beta, n_heads, USE_READ);
	add_floats(&call, "y", y, rows, USE_WRITE);
	add_size(&call, n_heads);
	add_size(&call, state_size);
	call_value(&call, bs_arg_f32(scale));
	return call_launch(&call, FC_SSM_RECURRENCE, rows * RECURRENCE_LANES_PER_ROW,
			   BLOCK_THREADS);
}

int fc_die_ssm_conv1d_silu(fc_die *die, bs_buffer input, bs_buffer weight, bs_buffer state,
			   bs_buffer out, int channels, int width)
{
	uint64_t taps = (uint64_t)channels * width;
	struct call call;

	call_begin(&call, "ssm_conv1d_silu", die);
	call_require_positive(&call, "channels", channels);
	call_require_positive(&call, "width", width);
	add_floats(&call, "input", input, channels, USE_READ | USE_IN_PLACE);
	add_floats(&call, "weight", weight, taps, USE_READ | vectors_if(width == 4));
	add_floats(&call, "state", state, taps - channels, width == 1 ? USE_OPTIONAL : USE_WRITE);
	add_floats(&call, "out", out, channels, USE_WRITE | USE_IN_PLACE);
	add_size(&call, channels);
	add_size(&call, width);
	return call_launch(&call, FC_SSM_CONV, channels, BLOCK_THREADS);
}

int fc_die_ssm_gated_norm(fc_die *die, bs_buffer y, bs_buffer weight, bs_buffer z, bs_buffer out,
			  int n_heads, int state_size, float eps)
{
	unsigned int vectors = vectors_if(state_size % 4 == 0);
	uint64_t count = (uint64_t)n_heads * state_size;
	struct call call;

	call_begin(&call, "ssm_gated_norm", die);
	call_require_positive(&call, "n_heads", n_heads);
	call_require_positive(&call, "state_size", state_size);
	add_floats(&call, "y", y, count, USE_READ | USE_IN_PLACE | vectors);
	add_floats(&call, "weight", weight, state_size, USE_READ | vectors);
	add_floats(&call, "z", z, count, USE_READ | USE_IN_PLACE | vectors);
	add_floats(&call, "out", out, count, USE_WRITE | USE_IN_PLACE | vectors);
	add_size(&call, n_heads);
	add_size(&call, state_size);
	add_eps(&call, eps);
	return call_launch(&call, FC_SSM_GATED_NORM, (uint64_t)n_heads * WARP_LANES, BLOCK_THREADS);
}
