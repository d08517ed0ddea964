// SPDX-License-Identifier: MIT
/* Draws the golden inputs and runs the reference on them. The order of draws is the format's. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "golden.h"
#include "parity/reference/reference.h"
#include "parity/reference/stream.h"

static void fill(void **data, enum golden_id id, uint32_t *stream, float centre, float radius)
{
	draw_floats(stream, data[id], golden_files[id].count, centre, radius);
}

/* For a kernel that works in place. */
static float *copy(void **data, enum golden_id to, enum golden_id from)
{
	return memcpy(data[to], data[from], golden_bytes(from));
}

static void make_q3k(void **data, uint32_t *stream)
{
	uint8_t *w = data[Q3K_MATVEC_WEIGHT], *end = w + golden_bytes(Q3K_MATVEC_WEIGHT);

	for (uint8_t *block = w; block < end; block += Q3K_BYTES) {
		uint16_t d;

		for (int i = 0; i < Q3K_D; i++)
			block[i] = (uint8_t)draw(stream);
		d = ref_float_to_half(0.005f + 0.02f * draw_unit(stream));
		memcpy(block + Q3K_D, &d, sizeof(d));
	}
	fill(data, Q3K_MATVEC_INPUT, stream, 0, 1);

	ref_matvec_q3k(w, data[Q3K_MATVEC_INPUT], data[Q3K_MATVEC_OUTPUT], MATVEC_ROWS, MATVEC_COLS,
		       MATVEC_STRIDE);
	ref_dequantise_q3k(w, data[Q3K_DEQUANT_BLOCK0]);
}

/* The results for each position follow the input in enum golden_id. */
static void make_rope(void **data, uint32_t *stream, enum golden_id input, int n_heads)
{
	static const int positions[] = { 0, 1, 7, 100 };

	fill(data, input, stream, 0, 1);
	for (size_t i = 0; i < sizeof(positions) / sizeof(*positions); i++)
		ref_rope_neox_partial(copy(data, input + 1 + i, input), n_heads, HEAD_DIM, ROPE_DIM,
				      positions[i], ROPE_THETA);
}

static void make_qknorm(void **data, uint32_t *stream)
{
	fill(data, QKNORM_INPUT, stream, 0, 1);
	fill(data, QKNORM_WEIGHT, stream, 1, 0.1f);

	ref_qk_rms_norm(copy(data, QKNORM_OUTPUT, QKNORM_INPUT), data[QKNORM_WEIGHT], Q_HEADS,
			HEAD_DIM, NORM_EPS);
}

static void make_moe(void **data, uint32_t *stream)
{
	float logits[EXPERTS], *gate = data[MOE_SHARED_GATE_SCALAR];

	fill(data, MOE_ROUTER_LOGITS, stream, 0, 3);
	fill(data, MOE_SHARED_GATE_WEIGHT, stream, 0, 1);
	fill(data, MOE_SHARED_GATE_INPUT, stream, 0, 1);

	memcpy(logits, data[MOE_ROUTER_LOGITS], sizeof(logits));
	ref_moe_router_topk(logits, data[MOE_TOPK_INDICES], data[MOE_TOPK_WEIGHTS], EXPERTS, TOP_K,
			    ROUTER_SCALE);
	*gate = ref_sigmoid(
		ref_dot(data[MOE_SHARED_GATE_WEIGHT], data[MOE_SHARED_GATE_INPUT], HIDDEN_SIZE));
}

static void normalise(float *x, int n)
{
	double length = sqrt(ref_dot(x, x, n));

	for (int i = 0; i < n; i++)
		x[i] = x[i] / length;
}

static void make_recurrence(void **data, uint32_t *stream)
{
	float *q = data[SSM_RECUR_Q], *k = data[SSM_RECUR_K], *v = data[SSM_RECUR_V];
	float *g = data[SSM_RECUR_G], *beta = data[SSM_RECUR_BETA];

	for (int head = 0; head < SSM_HEADS; head++) {
		int first = head * SSM_SIZE;

		for (int i = first; i < first + SSM_SIZE; i++) {
			q[i] = draw_signed(stream);
			k[i] = draw_signed(stream);
			v[i] = draw_signed(stream);
		}
		g[head] = -0.05f - 0.1f * draw_unit(stream);
		beta[head] = ref_sigmoid(draw_signed(stream));
		normalise(q + first, SSM_SIZE);
		normalise(k + first, SSM_SIZE);
	}
	fill(data, SSM_RECUR_STATE_IN, stream, 0, 0.1f);

	ref_ssm_recurrence(copy(data, SSM_RECUR_STATE_OUT, SSM_RECUR_STATE_IN), q, k, v, g, beta,
			   data[SSM_RECUR_Y], SSM_HEADS, SSM_SIZE, SSM_SCALE);
}

static void make_conv(void **data, uint32_t *stream)
{
	fill(data, SSM_CONV_QKV, stream, 0, 1);
	fill(data, SSM_CONV_WEIGHT, stream, 0, 0.5f);
	fill(data, SSM_CONV_STATE_IN, stream, 0, 1);

	ref_ssm_conv1d_silu(data[SSM_CONV_QKV], data[SSM_CONV_WEIGHT],
			    copy(data, SSM_CONV_STATE_OUT, SSM_CONV_STATE_IN), data[SSM_CONV_OUT],
			    CONV_CHANNELS, CONV_WIDTH);
}

static void make_gated_norm(void **data, uint32_t *stream)
{
	float *y = data[SSM_GATED_Y], *z = data[SSM_GATED_Z];

	for (int i = 0; i < SSM_ROWS; i++) {
		y[i] = draw_signed(stream);
		z[i] = draw_signed(stream);
	}
	fill(data, SSM_GATED_WEIGHT, stream, 1, 0.1f);

	ref_ssm_gated_norm(y, data[SSM_GATED_WEIGHT], z, data[SSM_GATED_OUT], SSM_HEADS, SSM_SIZE,
			   NORM_EPS);
}

int golden_generate(struct golden *golden, uint32_t *stream)
{
	void **data = golden->data;

	golden_free(golden);
	for (int id = 0; id < GOLDEN_FILES; id++) {
		data[id] = malloc(golden_bytes(id));
		if (!data[id]) {
			snprintf(golden->error, sizeof(golden->error), "out of memory");
			return -1;
		}
	}
	make_q3k(data, stream);
	make_rope(data, stream, ROPE_Q_INPUT, Q_HEADS);
	make_rope(data, stream, ROPE_K_INPUT, K_HEADS);
	make_qknorm(data, stream);
	make_moe(data, stream);
	make_recurrence(data, stream);
	make_conv(data, stream);
	make_gated_norm(data, stream);
	return 0;
}
