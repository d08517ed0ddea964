// SPDX-License-Identifier: MIT
/* A golden file is one line, "PNGOLDEN1 NAME DTYPE COUNT seed=0xSEED", then the values. */
#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "golden.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files and GPUs are little-endian");

#define MAGIC	   "PNGOLDEN1 "
#define HEADER_MAX 128

const struct golden_file golden_files[GOLDEN_FILES] = {
	[Q3K_MATVEC_WEIGHT] = { "q3k_matvec_weight", GOLDEN_U8, MATVEC_ROWS *MATVEC_STRIDE },
	[Q3K_MATVEC_INPUT] = { "q3k_matvec_input", GOLDEN_F32, MATVEC_COLS },
	[Q3K_MATVEC_OUTPUT] = { "q3k_matvec_output", GOLDEN_F32, MATVEC_ROWS },
	[Q3K_DEQUANT_BLOCK0] = { "q3k_dequant_block0", GOLDEN_F32, Q3K_WEIGHTS },
	[ROPE_Q_INPUT] = { "rope_q_input", GOLDEN_F32, Q_HEADS *HEAD_DIM },
	[ROPE_Q_POS0] = { "rope_q_pos0", GOLDEN_F32, Q_HEADS *HEAD_DIM },
	[ROPE_Q_POS1] = { "rope_q_pos1", GOLDEN_F32, Q_HEADS *HEAD_DIM },
	[ROPE_Q_POS7] = { "rope_q_pos7", GOLDEN_F32, Q_HEADS *HEAD_DIM },
	[ROPE_Q_POS100] = { "rope_q_pos100", GOLDEN_F32, Q_HEADS *HEAD_DIM },
	[ROPE_K_INPUT] = { "rope_k_input", GOLDEN_F32, K_HEADS *HEAD_DIM },
	[ROPE_K_POS0] = { "rope_k_pos0", GOLDEN_F32, K_HEADS *HEAD_DIM },
	[ROPE_K_POS1] = { "rope_k_pos1", GOLDEN_F32, K_HEADS *HEAD_DIM },
	[ROPE_K_POS7] = { "rope_k_pos7", GOLDEN_F32, K_HEADS *HEAD_DIM },
	[ROPE_K_POS100] = { "rope_k_pos100", GOLDEN_F32, K_HEADS *HEAD_DIM },
	[QKNORM_INPUT] = { "qknorm_input", GOLDEN_F32, Q_HEADS *HEAD_DIM },
	[QKNORM_WEIGHT] = { "qknorm_weight", GOLDEN_F32, HEAD_DIM },
	[QKNORM_OUTPUT] = { "qknorm_output", GOLDEN_F32, Q_HEADS *HEAD_DIM },
	[MOE_ROUTER_LOGITS] = { "moe_router_logits", GOLDEN_F32, EXPERTS },
	[MOE_TOPK_INDICES] = { "moe_topk_indices", GOLDEN_I32, TOP_K },
	[MOE_TOPK_WEIGHTS] = { "moe_topk_weights", GOLDEN_F32, TOP_K },
	[MOE_SHARED_GATE_WEIGHT] = { "moe_shared_gate_weight", GOLDEN_F32, HIDDEN_SIZE },
	[MOE_SHARED_GATE_INPUT] = { "moe_shared_gate_input", GOLDEN_F32, HIDDEN_SIZE },
	[MOE_SHARED_GATE_SCALAR] = { "moe_shared_gate_scalar", GOLDEN_F32, 1 },
	[SSM_RECUR_STATE_IN] = { "ssm_recur_state_in", GOLDEN_F32, SSM_ROWS *SSM_SIZE },
	[SSM_RECUR_Q] = { "ssm_recur_q", GOLDEN_F32, SSM_ROWS },
	[SSM_RECUR_K] = { "ssm_recur_k", GOLDEN_F32, SSM_ROWS },
	[SSM_RECUR_V] = { "ssm_recur_v", GOLDEN_F32, SSM_ROWS },
	[SSM_RECUR_G] = { "ssm_recur_g", GOLDEN_F32, SSM_HEADS },
	[SSM_RECUR_BETA] = { "ssm_recur_beta", GOLDEN_F32, SSM_HEADS },
	[SSM_RECUR_Y] = { "ssm_recur_y", GOLDEN_F32, SSM_ROWS },
	[SSM_RECUR_STATE_OUT] = { "ssm_recur_state_out", GOLDEN_F32, SSM_ROWS *SSM_SIZE },
	[SSM_CONV_QKV] = { "ssm_conv_qkv", GOLDEN_F32, CONV_CHANNELS },
	[SSM_CONV_WEIGHT] = { "ssm_conv_weight", GOLDEN_F32, CONV_CHANNELS *CONV_WIDTH },
	[SSM_CONV_STATE_IN] = { "ssm_conv_state_in", GOLDEN_F32, CONV_STATE },
	[SSM_CONV_OUT] = { "ssm_conv_out", GOLDEN_F32, CONV_CHANNELS },
	[SSM_CONV_STATE_OUT] = { "ssm_conv_state_out", GOLDEN_F32, CONV_STATE },
	[SSM_GATED_Y] = { "ssm_gated_y", GOLDEN_F32, SSM_ROWS },
	[SSM_GATED_Z] = { "ssm_gated_z", GOLDEN_F32, SSM_ROWS },
	[SSM_GATED_WEIGHT] = { "ssm_gated_weight", GOLDEN_F32, SSM_SIZE },
	[SSM_GATED_OUT] = { "ssm_gated_out", GOLDEN_F32, SSM_ROWS },
};

static const struct {
	const char *name;
	size_t size;
} types[] = {
	[GOLDEN_F32] = { "f32", sizeof(float) },
	[GOLDEN_I32] = { "i32", sizeof(int32_t) },
	[GOLDEN_U8] = { "u8", sizeof(uint8_t) },
};

size_t golden_bytes(enum golden_id id)
{
	return golden_files[id].count * types[golden_files[id].type].size;
}

void golden_free(struct golden *golden)
{
	for (int id = 0; id < GOLDEN_FILES; id++) {
		free(golden->data[id]);
		golden->data[id] = NULL;
	}
}

__attribute__((format(printf, 2, 3))) static int fail(struct golden *golden, const char *format,
						      ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(golden->error, sizeof(golden->error), format, args);
	va_end(args);
	return -1;
}

static int make_path(struct golden *golden, char path[PATH_MAX], const char *directory,
		     enum golden_id id)
{
	if (snprintf(path, PATH_MAX, "%s/%s.bin", directory, golden_files[id].name) >= PATH_MAX)
		return fail(golden, "the path of %s.bin is too long", golden_files[id].name);
	return 0;
}

/* Without the newline. */
static void make_header(char header[HEADER_MAX], enum golden_id id)
{
	const struct golden_file *file = &golden_files[id];

	snprintf(header, HEADER_MAX, MAGIC "%s %s %zu seed=0x%08X", file->name,
		 types[file->type].name, file->count, GOLDEN_SEED);
}

static int read_header(struct golden *golden, FILE *file, const char *path, enum golden_id id)
{
	char expected[HEADER_MAX], found[HEADER_MAX];
	size_t length = 0;
	int c;

	while ((c = getc(file)) != EOF && c != '\n' && length < HEADER_MAX - 1)
		found[length++] = isprint(c) ? (char)c : '?';
	found[length] = '\0';

	if (ferror(file))
		return fail(golden, "%s: %m", path);
	if (c == EOF)
		return fail(golden, "%s is short: it ends before its first line does", path);
	if (strncmp(found, MAGIC, strlen(MAGIC)) != 0)
		return fail(golden, "%s is not a golden file", path);
	make_header(expected, id);
	if (strcmp(found, expected) != 0)
		return fail(golden, "%s has the wrong name, shape or seed: \"%s\", not \"%s\"",
			    path, found, expected);
	return 0;
}

static int read_values(struct golden *golden, FILE *file, const char *path, enum golden_id id)
{
	size_t bytes = golden_bytes(id), got;

	free(golden->data[id]);
	golden->data[id] = malloc(bytes);
	if (!golden->data[id])
		return fail(golden, "%s: %m", path);

	got = fread(golden->data[id], 1, bytes, file);
	if (ferror(file))
		return fail(golden, "%s: %m", path);
	if (got < bytes)
		return fail(golden, "%s is short: %zu bytes of values, not %zu", path, got, bytes);
	if (getc(file) != EOF)
		return fail(golden, "%s is too long: more than %zu bytes of values", path, bytes);
	return 0;
}

int golden_read(struct golden *golden, const char *directory, enum golden_id id)
{
	char path[PATH_MAX];
	FILE *file;
	int status;

	if (make_path(golden, path, directory, id) < 0)
		return -1;
	file = fopen(path, "rbe");
	if (!file)
		return fail(golden, "%s: %m", path);
	status = read_header(golden, file, path, id);
	if (status == 0)
		status = read_values(golden, file, path, id);
	fclose(file);
	return status;
}

/* A reader sees the old file or the new one, never a part. */
int golden_write(struct golden *golden, const char *directory, enum golden_id id)
{
	char path[PATH_MAX], draft[PATH_MAX + 16], header[HEADER_MAX];
	bool written;
	FILE *file;

	if (make_path(golden, path, directory, id) < 0)
		return -1;
	snprintf(draft, sizeof(draft), "%s.%d", path, getpid());
	file = fopen(draft, "wbe");
	if (!file)
		return fail(golden, "%s: %m", path);

	make_header(header, id);
	written = fprintf(file, "%s\n", header) > 0 &&
		  fwrite(golden->data[id], golden_bytes(id), 1, file) == 1;
	if (fclose(file) == 0 && written && rename(draft, path) == 0)
		return 0;

	fail(golden, "%s: %m", path);
	unlink(draft);
	return -1;
}
