/* SPDX-License-Identifier: MIT */
/*
 * The kernels on the CPU, written to be read. Arguments are those of cuda/fc_cuda.h, and must
 * be valid. Arithmetic is in double precision and rounded once, so a kernel's distance from
 * these results is its own error.
 */
#ifndef BARSWAP_REFERENCE_H
#define BARSWAP_REFERENCE_H

#include <stddef.h>
#include <stdint.h>

#include "parity/kernels/q3k.h"

float ref_half_to_float(uint16_t half);

/* Rounds to nearest, ties to even. */
uint16_t ref_float_to_half(float value);

double ref_sigmoid(double x);
double ref_dot(const float *a, const float *b, int n);
void ref_dequantise_q3k(const uint8_t block[Q3K_BYTES], float weights[Q3K_WEIGHTS]);

void ref_matvec_q3k(const uint8_t *w, const float *x, float *out, int rows, int cols,
		    int row_stride);
void ref_rope_neox_partial(float *data, int n_heads, int head_dim, int rope_dim, int pos,
			   float theta);
void ref_qk_rms_norm(float *data, const float *weight, int n_heads, int head_dim, float eps);
void ref_moe_router_topk(float *logits, int32_t *top_idx, float *top_wt, int n_expert, int k,
			 float scale);
void ref_moe_shared_gate(float *out, float gate_logit, int n);
void ref_ssm_recurrence(float *state, const float *q, const float *k, const float *v,
			const float *g, const float *beta, float *y, int n_heads, int state_size,
			float scale);
void ref_ssm_conv1d_silu(const float *input, const float *weight, float *state, float *out,
			 int channels, int width);
void ref_ssm_gated_norm(const float *y, const float *weight, const float *z, float *out,
			int n_heads, int state_size, float eps);

void ref_matvec_q3k_experts(const uint8_t *w, int first, int count, int rows, int cols,
			    const int32_t *top_idx, const float *x, float *out, int k,
			    int x_stride);
void ref_matvec_f32(const float *w, const float *x, float *out, int rows, int cols);
void ref_swiglu(const float *gate, const float *up, float *out, int n);
void ref_weighted_sum(const float *vectors, const float *weights, float *out, int k, int n);

/* In copies.c. The pad is one element. */
void ref_padded_copy(const void *a, void *b, size_t element_size, int rows, int cols, int shift,
		     const void *pad);
void ref_cluster_copy(const float *in, float *out, int axes, const int *array, const int *size,
		      const int *start);

/* In ternary.c. The group is never 0. Where the API fixes each rounding, these follow it. */
struct ref_ternary {
	uint32_t *packed;
	float *scales;
	int outputs, inputs, group;
};

void ref_ternary_pack(const struct ref_ternary *w, const float *latent);
void ref_ternary_linear(const struct ref_ternary *w, const float *x, float *y, int batch);
void ref_ternary_linear_f16(const struct ref_ternary *w, const uint16_t *x, uint16_t *y, int batch);
void ref_ternary_grad_input(const struct ref_ternary *w, const float *dy, float *dx, int batch);
void ref_ternary_grad_weight(const struct ref_ternary *w, const float *x, const float *dy,
			     float *dw, int batch);
void ref_ternary_update(const struct ref_ternary *w, float *latent, const float *dw, float rate);

#endif
