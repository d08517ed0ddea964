// SPDX-License-Identifier: MIT
/* The list of stages, and those that compare with golden files. */
#include "parity/reference/reference.h"
#include "run.h"

#define NO_FILES GOLDEN_FILES, 0

static bs_buffer room_for(struct run *run, enum golden_id id)
{
	return run_buffer(run, golden_bytes(id));
}

static bs_buffer upload(struct run *run, enum golden_id id)
{
	return run_upload(run, run->golden->data[id], golden_bytes(id));
}

/* Compares a buffer with values of the same type and number as those of file "like". */
static void check_values(struct run *run, const char *name, bs_buffer buffer, const void *expected,
			 enum golden_id like)
{
	if (golden_files[like].type == GOLDEN_I32)
		check_bits(run, name, buffer, expected, golden_files[like].count, sizeof(int32_t));
	else
		check_floats(run, name, buffer, expected, golden_files[like].count);
}

static void check_file(struct run *run, const char *name, bs_buffer buffer, enum golden_id id)
{
	check_values(run, name, buffer, run->golden->data[id], id);
}

static void run_q3k(struct run *run)
{
	bs_buffer w = upload(run, Q3K_MATVEC_WEIGHT), x = upload(run, Q3K_MATVEC_INPUT);
	bs_buffer out = room_for(run, Q3K_MATVEC_OUTPUT);

	kernel_call(run, fc_die_matvec_q3k(run->die, w, x, out, MATVEC_ROWS, MATVEC_COLS,
					   MATVEC_STRIDE));
	check_file(run, "q3k_matvec", out, Q3K_MATVEC_OUTPUT);
}

static void rotate(struct run *run, enum golden_id input, int n_heads, int pos,
		   enum golden_id expected)
{
	bs_buffer data = upload(run, input);

	kernel_call(run, fc_die_rope_neox_partial(run->die, data, n_heads, HEAD_DIM, ROPE_DIM, pos,
						  ROPE_THETA));
	check_file(run, golden_files[expected].name, data, expected);
}

static void run_rope(struct run *run)
{
	rotate(run, ROPE_Q_INPUT, Q_HEADS, 0, ROPE_Q_POS0);
	rotate(run, ROPE_K_INPUT, K_HEADS, 0, ROPE_K_POS0);
	rotate(run, ROPE_Q_INPUT, Q_HEADS, 100, ROPE_Q_POS100);
	rotate(run, ROPE_K_INPUT, K_HEADS, 100, ROPE_K_POS100);
}

static void run_qknorm(struct run *run)
{
	bs_buffer data = upload(run, QKNORM_INPUT), weight = upload(run, QKNORM_WEIGHT);

	kernel_call(run, fc_die_qk_rms_norm(run->die, data, weight, Q_HEADS, HEAD_DIM, NORM_EPS));
	check_file(run, "qk_rms_norm", data, QKNORM_OUTPUT);
}

static void run_router(struct run *run)
{
	bs_buffer logits = upload(run, MOE_ROUTER_LOGITS);
	bs_buffer indices = room_for(run, MOE_TOPK_INDICES);
	bs_buffer weights = room_for(run, MOE_TOPK_WEIGHTS);

	kernel_call(run, fc_die_moe_router_topk(run->die, logits, indices, weights, EXPERTS, TOP_K,
						ROUTER_SCALE));
	check_file(run, "moe_topk_indices", indices, MOE_TOPK_INDICES);
	check_file(run, "moe_topk_weights", weights, MOE_TOPK_WEIGHTS);
}

/* The files hold the gate but no gated vector, so this gates the input. */
static void run_gate(struct run *run)
{
	const float *input = run->golden->data[MOE_SHARED_GATE_INPUT];
	const float *gate = run->golden->data[MOE_SHARED_GATE_SCALAR];
	float logit = ref_dot(run->golden->data[MOE_SHARED_GATE_WEIGHT], input, HIDDEN_SIZE);
	bs_buffer out = upload(run, MOE_SHARED_GATE_INPUT);
	float expected[HIDDEN_SIZE];

	for (int i = 0; i < HIDDEN_SIZE; i++)
		expected[i] = input[i] * *gate;
	kernel_call(run, fc_die_moe_shared_gate(run->die, out, logit, HIDDEN_SIZE));
	check_values(run, "moe_shared_gate", out, expected, MOE_SHARED_GATE_INPUT);
}

static void run_recurrence(struct run *run)
{
	bs_buffer state = upload(run, SSM_RECUR_STATE_IN), q = upload(run, SSM_RECUR_Q);
	bs_buffer k = upload(run, SSM_RECUR_K), v = upload(run, SSM_RECUR_V);
	bs_buffer g = upload(run, SSM_RECUR_G), beta = upload(run, SSM_RECUR_BETA);
	bs_buffer y = room_for(run, SSM_RECUR_Y);

	kernel_call(run, fc_die_ssm_recurrence(run->die, state, q, k, v, g, beta, y, SSM_HEADS,
					       SSM_SIZE, SSM_SCALE));
	check_file(run, "ssm_recur_y", y, SSM_RECUR_Y);
	check_file(run, "ssm_recur_state", state, SSM_RECUR_STATE_OUT);
}

static void run_conv(struct run *run)
{
	bs_buffer input = upload(run, SSM_CONV_QKV), weight = upload(run, SSM_CONV_WEIGHT);
	bs_buffer state = upload(run, SSM_CONV_STATE_IN), out = room_for(run, SSM_CONV_OUT);

	kernel_call(run, fc_die_ssm_conv1d_silu(run->die, input, weight, state, out, CONV_CHANNELS,
						CONV_WIDTH));
	check_file(run, "ssm_conv_out", out, SSM_CONV_OUT);
	check_file(run, "ssm_conv_state", state, SSM_CONV_STATE_OUT);
}

static void run_gated_norm(struct run *run)
{
	bs_buffer y = upload(run, SSM_GATED_Y), weight = upload(run, SSM_GATED_WEIGHT);
	bs_buffer z = upload(run, SSM_GATED_Z), out = room_for(run, SSM_GATED_OUT);

	kernel_call(run, fc_die_ssm_gated_norm(run->die, y, weight, z, out, SSM_HEADS, SSM_SIZE,
					       NORM_EPS));
	check_file(run, "ssm_gated_norm", out, SSM_GATED_OUT);
}

const struct stage stages[STAGES] = {
	{ "q3k", "Q3_K matrix times vector", Q3K_MATVEC_WEIGHT, Q3K_DEQUANT_BLOCK0, run_q3k },
	{ "rope", "rotary position embedding", ROPE_Q_INPUT, ROPE_K_POS100, run_rope },
	{ "qknorm", "RMS norm of queries and keys", QKNORM_INPUT, QKNORM_OUTPUT, run_qknorm },
	{ "moe_router", "softmax and top experts", MOE_ROUTER_LOGITS, MOE_TOPK_WEIGHTS,
	  run_router },
	{ "moe_gate", "shared expert's gate", MOE_SHARED_GATE_WEIGHT, MOE_SHARED_GATE_SCALAR,
	  run_gate },
	{ "ssm", "gated delta recurrence", SSM_RECUR_STATE_IN, SSM_RECUR_STATE_OUT,
	  run_recurrence },
	{ "ssm_conv", "causal convolution", SSM_CONV_QKV, SSM_CONV_STATE_OUT, run_conv },
	{ "ssm_gated", "gated RMS norm", SSM_GATED_Y, SSM_GATED_OUT, run_gated_norm },
	{ "padded_copy", "shifted copy through shared memory", NO_FILES, run_padded_copy },
	{ "cluster_copy", "from one block's shared memory to another's", NO_FILES,
	  run_cluster_copy },
	{ "ternary_linear", "linear layer with 2-bit weights", NO_FILES, run_ternary_linear },
};
