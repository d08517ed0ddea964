// SPDX-License-Identifier: MIT
/*
 * usage: legacy-harness [DIE]
 *
 * Behaves as the harnesses written for the earlier tool do, faults included: it checks no
 * buffer or status, lets NaN through, and leaves by _Exit() without freeing anything.
 * Build it from an installed barswap: cc legacy-harness.c $(pkg-config --cflags --libs barswap-fc) -lm
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "barswap/barswap.h"
#include "cuda/fc_cuda.h"

struct tensor {
	void *data;
	size_t count, bytes;
};

static int failures;

static _Noreturn void give_up(const char *what, const char *detail)
{
	fprintf(stderr, "legacy-harness: %s %s\n", what, detail);
	_Exit(1);
}

static struct tensor load(const char *name)
{
	char path[128], line[128], type[8], count[16];
	struct tensor tensor;
	FILE *file;

	snprintf(path, sizeof(path), "tests/golden/%s.bin", name);
	file = fopen(path, "rb");
	if (!file || !fgets(line, sizeof(line), file) ||
	    sscanf(line, "PNGOLDEN1 %*s %7s %15s", type, count) != 2)
		give_up("cannot read", path);
	tensor.count = strtoul(count, NULL, 10);
	tensor.bytes = tensor.count * (strcmp(type, "u8") == 0 ? 1 : 4);
	tensor.data = malloc(tensor.bytes);
	if (!tensor.data || fread(tensor.data, tensor.bytes, 1, file) != 1)
		give_up("cannot read", path);
	fclose(file);
	return tensor;
}

static fc_buffer *upload(const char *name)
{
	struct tensor tensor = load(name);
	fc_buffer *buffer = fc_buffer_from_ptr(tensor.data, tensor.bytes);

	free(tensor.data);
	return buffer;
}

static void compare(const char *name, fc_buffer *buffer, const float *expected, size_t count)
{
	float *actual = calloc(count, sizeof(float)), max_abs = 0, max_rel = 0;
	int passed;

	if (!actual)
		give_up("out of memory for", name);
	fc_sync();
	fc_buffer_to_cpu(buffer, actual);
	for (size_t i = 0; i < count; i++) {
		float absolute = fabsf(actual[i] - expected[i]);
		float relative = absolute / fmaxf(fabsf(expected[i]), 1e-6f);

		if (absolute > max_abs)
			max_abs = absolute;
		if (relative > max_rel)
			max_rel = relative;
	}
	passed = max_rel <= 1e-3f || max_abs <= 1e-5f;
	failures += !passed;
	printf("  [%s] %-22s max_abs_err=%.3e max_rel_err=%.3e\n", passed ? "PASS" : "FAIL", name,
	       max_abs, max_rel);
	free(actual);
}

static void check(const char *name, fc_buffer *buffer, const char *golden)
{
	struct tensor expected = load(golden);

	compare(name, buffer, expected.data, expected.count);
	free(expected.data);
}

static void q3k(void)
{
	fc_buffer *out = fc_buffer_alloc(24 * sizeof(float));

	fc_matvec_q3k(upload("q3k_matvec_weight"), upload("q3k_matvec_input"), out, 24, 1024, 440);
	check("q3k_matvec", out, "q3k_matvec_output");
}

static void rope(const char *input, int n_heads, int pos, const char *golden)
{
	fc_buffer *data = upload(input);

	fc_rope_neox_partial(data, n_heads, 256, 64, pos, 1e7f);
	check(golden, data, golden);
}

static void qknorm(void)
{
	fc_buffer *data = upload("qknorm_input");

	fc_qk_rms_norm(data, upload("qknorm_weight"), 16, 256, 1e-6f);
	check("qk_rms_norm", data, "qknorm_output");
}

static void router(void)
{
	int32_t actual[8] = { 0 }, *expected = load("moe_topk_indices").data;
	fc_buffer *indices = fc_buffer_alloc(sizeof(actual));
	fc_buffer *weights = fc_buffer_alloc(8 * sizeof(float));
	int mismatches = 0;

	fc_moe_router_topk(upload("moe_router_logits"), indices, weights, 256, 8, 1);
	fc_buffer_to_cpu(indices, actual);
	for (int i = 0; i < 8; i++)
		mismatches += actual[i] != expected[i];
	failures += mismatches > 0;
	printf("  [%s] %-22s mismatches=%d/8\n", mismatches ? "FAIL" : "PASS", "moe_topk_indices",
	       mismatches);
	check("moe_topk_weights", weights, "moe_topk_weights");
	free(expected);
}

static void gate(void)
{
	float *weight = load("moe_shared_gate_weight").data;
	float *input = load("moe_shared_gate_input").data;
	float *scalar = load("moe_shared_gate_scalar").data;
	fc_buffer *out = fc_buffer_from_ptr(input, 2048 * sizeof(float));
	float logit = 0;

	for (int i = 0; i < 2048; i++) {
		logit += weight[i] * input[i];
		input[i] *= *scalar;
	}
	fc_moe_shared_gate(out, logit, 2048);
	compare("moe_shared_gate", out, input, 2048);
	free(weight);
	free(input);
	free(scalar);
}

static void recurrence(void)
{
	fc_buffer *state = upload("ssm_recur_state_in"), *y = fc_buffer_alloc(4096 * sizeof(float));

	fc_ssm_recurrence(state, upload("ssm_recur_q"), upload("ssm_recur_k"),
			  upload("ssm_recur_v"), upload("ssm_recur_g"), upload("ssm_recur_beta"), y,
			  32, 128, 1 / sqrtf(128));
	check("ssm_recur_y", y, "ssm_recur_y");
	check("ssm_recur_state", state, "ssm_recur_state_out");
}

static void conv(void)
{
	fc_buffer *state = upload("ssm_conv_state_in"),
		  *out = fc_buffer_alloc(8192 * sizeof(float));

	fc_ssm_conv1d_silu(upload("ssm_conv_qkv"), upload("ssm_conv_weight"), state, out, 8192, 4);
	check("ssm_conv_out", out, "ssm_conv_out");
	check("ssm_conv_state", state, "ssm_conv_state_out");
}

static void gated_norm(void)
{
	fc_buffer *out = fc_buffer_alloc(4096 * sizeof(float));

	fc_ssm_gated_norm(upload("ssm_gated_y"), upload("ssm_gated_weight"), upload("ssm_gated_z"),
			  out, 32, 128, 1e-6f);
	check("ssm_gated_norm", out, "ssm_gated_out");
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IONBF, 0);

	if (argc > 1) {
		bs_context *ctx = bs_init();

		if (!ctx || !bs_acquire(ctx, atoi(argv[1])))
			give_up("cannot acquire die", argv[1]);
	}
	/* An ordinary user's PATH lacks sbin on Debian. */
	if (system("PATH=$PATH:/usr/sbin:/sbin modprobe --ignore-install nvidia") != 0)
		give_up("cannot load", "nvidia");
	if (system("PATH=$PATH:/usr/sbin:/sbin modprobe --ignore-install nvidia_uvm") != 0)
		give_up("cannot load", "nvidia_uvm");
	if (fc_init() != 0)
		give_up("cannot start", "CUDA");

	q3k();
	rope("rope_q_input", 16, 0, "rope_q_pos0");
	rope("rope_k_input", 2, 0, "rope_k_pos0");
	rope("rope_q_input", 16, 100, "rope_q_pos100");
	rope("rope_k_input", 2, 100, "rope_k_pos100");
	qknorm();
	router();
	gate();
	recurrence();
	conv();
	gated_norm();

	printf("=== %s (%d failures) ===\n", failures ? "FAIL" : "PASS", failures);
	_Exit(failures != 0);
}
