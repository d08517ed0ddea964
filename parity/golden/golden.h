/* SPDX-License-Identifier: MIT */
/* The golden vectors: their shapes, their files (file.c) and how they are made (generate.c). */
#ifndef BARSWAP_GOLDEN_H
#define BARSWAP_GOLDEN_H

#include <stddef.h>
#include <stdint.h>

#include "parity/kernels/q3k.h"

#define GOLDEN_SEED 0x9E3779B9u

enum {
	MATVEC_ROWS = 24,
	MATVEC_COLS = 1024,
	MATVEC_STRIDE = MATVEC_COLS / Q3K_WEIGHTS * Q3K_BYTES,
	Q_HEADS = 16,
	K_HEADS = 2,
	HEAD_DIM = 256,
	ROPE_DIM = 64,
	EXPERTS = 256,
	TOP_K = 8,
	HIDDEN_SIZE = 2048,
	SSM_HEADS = 32,
	SSM_SIZE = 128,
	SSM_ROWS = SSM_HEADS * SSM_SIZE,
	CONV_CHANNELS = 8192,
	CONV_WIDTH = 4,
	CONV_STATE = CONV_CHANNELS * (CONV_WIDTH - 1),
};

#define ROPE_THETA   1e7f
#define NORM_EPS     1e-6f
#define ROUTER_SCALE 1.0f
#define SSM_SCALE    0.088388348f /* 1 / sqrt(SSM_SIZE) */

/* The files that one stage needs are next to each other. */
enum golden_id {
	Q3K_MATVEC_WEIGHT,
	Q3K_MATVEC_INPUT,
	Q3K_MATVEC_OUTPUT,
	Q3K_DEQUANT_BLOCK0,
	ROPE_Q_INPUT,
	ROPE_Q_POS0,
	ROPE_Q_POS1,
	ROPE_Q_POS7,
	ROPE_Q_POS100,
	ROPE_K_INPUT,
	ROPE_K_POS0,
	ROPE_K_POS1,
	ROPE_K_POS7,
	ROPE_K_POS100,
	QKNORM_INPUT,
	QKNORM_WEIGHT,
	QKNORM_OUTPUT,
	MOE_ROUTER_LOGITS,
	MOE_TOPK_INDICES,
	MOE_TOPK_WEIGHTS,
	MOE_SHARED_GATE_WEIGHT,
	MOE_SHARED_GATE_INPUT,
	MOE_SHARED_GATE_SCALAR,
	SSM_RECUR_STATE_IN,
	SSM_RECUR_Q,
	SSM_RECUR_K,
	SSM_RECUR_V,
	SSM_RECUR_G,
	SSM_RECUR_BETA,
	SSM_RECUR_Y,
	SSM_RECUR_STATE_OUT,
	SSM_CONV_QKV,
	SSM_CONV_WEIGHT,
	SSM_CONV_STATE_IN,
	SSM_CONV_OUT,
	SSM_CONV_STATE_OUT,
	SSM_GATED_Y,
	SSM_GATED_Z,
	SSM_GATED_WEIGHT,
	SSM_GATED_OUT,
	GOLDEN_FILES
};

enum golden_type {
	GOLDEN_F32,
	GOLDEN_I32,
	GOLDEN_U8
};

struct golden_file {
	const char *name;
	enum golden_type type;
	size_t count;
};

extern const struct golden_file golden_files[GOLDEN_FILES];

/* Start with it zeroed. */
struct golden {
	void *data[GOLDEN_FILES];
	char error[4352]; /* after a failure: the path, and what is wrong with it */
};

size_t golden_bytes(enum golden_id id);
void golden_free(struct golden *golden);

/* These return 0 or -1. */
int golden_generate(struct golden *golden, uint32_t *stream);
int golden_read(struct golden *golden, const char *directory, enum golden_id id);
int golden_write(struct golden *golden, const char *directory, enum golden_id id);

#endif
