// SPDX-License-Identifier: MIT
/* The stages padded_copy and cluster_copy. Their results must be exact. */
#include <string.h>

#include "parity/reference/reference.h"
#include "parity/reference/stream.h"
#include "run.h"

#define CLUSTER_ARCH 90

static const struct padded_case {
	const char *name;
	fc_padded_copy copy;
} padded_cases[] = {
	{ "padded_f16", { FC_F16, 1024, 1024, 128, 128, 10, 10 } },
	{ "padded_f32", { FC_F32, 1024, 1024, 128, 128, 10, 10 } },
	{ "padded_ragged_f16", { FC_F16, 301, 203, 128, 128, 10, 10 } },
	{ "padded_ragged_f32", { FC_F32, 203, 301, 128, 128, 10, 10 } },
	{ "padded_negative_shift", { FC_F16, 300, 200, 128, 128, -137, -0.1f } },
};

/* Any bits at all, so there are NaNs and subnormals among them, which a copy must keep. */
static void *draw_bits(struct run *run, size_t bytes)
{
	size_t count = (bytes + sizeof(uint32_t) - 1) / sizeof(uint32_t);
	uint32_t *words = run_memory(run, count * sizeof(uint32_t));

	for (size_t i = 0; i < count; i++)
		words[i] = draw(&run->stream);
	return words;
}

static void check_padded(struct run *run, const char *name, const fc_padded_copy *copy)
{
	uint16_t half_pad = ref_float_to_half(copy->pad);
	size_t size = copy->type == FC_F16 ? sizeof(half_pad) : sizeof(copy->pad);
	size_t count = (size_t)copy->rows * copy->cols;
	void *input = draw_bits(run, count * size), *expected = run_memory(run, count * size);
	bs_buffer a = run_upload(run, input, count * size), b = run_buffer(run, count * size);

	kernel_call(run, fc_die_padded_copy(run->die, copy, a, b));
	ref_padded_copy(input, expected, size, copy->rows, copy->cols, copy->shift,
			copy->type == FC_F16 ? (const void *)&half_pad : &copy->pad);
	check_bits(run, name, b, expected, count, size);
}

void run_padded_copy(struct run *run)
{
	for (size_t i = 0; i < ARRAY_SIZE(padded_cases); i++) {
		check_padded(run, padded_cases[i].name, &padded_cases[i].copy);
		run_end_case(run);
	}
}

static const struct cluster_case {
	const char *name;
	fc_region region;
	bool barrier;
	fc_copy_report on_sm_90; /* with a part of the reason */
} cluster_cases[] = {
	{ "cluster_128", { 1, { 128 }, { 128 }, { 0 } }, true, { FC_COPY_BULK, 1, "" } },
	{ "cluster_127", { 1, { 128 }, { 127 }, { 0 } }, true, { FC_COPY_STORES, 0, "508 bytes" } },
	{ "cluster_128_no_barrier",
	  { 1, { 128 }, { 128 }, { 0 } },
	  false,
	  { FC_COPY_STORES, 0, "barrier" } },
	{ "cluster_4x32", { 2, { 4, 64 }, { 4, 32 }, { 0 } }, true, { FC_COPY_BULK, 4, "" } },
	{ "cluster_4x31",
	  { 2, { 4, 64 }, { 4, 31 }, { 0 } },
	  true,
	  { FC_COPY_STORES, 0, "124-byte row" } },
	{ "cluster_2x4x16",
	  { 3, { 2, 4, 32 }, { 2, 4, 16 }, { 0 } },
	  true,
	  { FC_COPY_BULK, 8, "" } },
};

static const fc_copy_report below_sm_90 = { FC_COPY_GLOBAL, 0, "sm_90" };

static const char *const path_names[] = {
	[FC_COPY_BULK] = "bulk",
	[FC_COPY_STORES] = "stores",
	[FC_COPY_GLOBAL] = "global",
};

static void check_path(struct run *run, const fc_copy_report *report, const fc_copy_report *wanted)
{
	run_note(run, "path=%s bulk_copies=%d%s%s", path_names[report->path], report->bulk_copies,
		 report->reason[0] ? ": " : "", report->reason);
	if (report->path != wanted->path || report->bulk_copies != wanted->bulk_copies)
		run_fail(run, "expected path=%s bulk_copies=%d, not", path_names[wanted->path],
			 wanted->bulk_copies);
	if (!strstr(report->reason, wanted->reason))
		run_fail(run, "the reason does not name '%s':", wanted->reason);
}

static void check_cluster(struct run *run, const struct cluster_case *test)
{
	const fc_region *region = &test->region;
	fc_copy_report report;
	float *input, *expected;
	bs_buffer in, out;
	size_t count = 1;
	int status;

	for (int axis = 0; axis < region->axes; axis++)
		count *= region->array[axis];
	input = draw_bits(run, count * sizeof(float));
	expected = draw_bits(run, count * sizeof(float));
	in = run_upload(run, input, count * sizeof(float));
	out = run_upload(run, expected, count * sizeof(float));

	status = fc_die_cluster_copy(run->die, region, in, out, test->barrier, &report);
	kernel_call(run, status);
	if (status == 0)
		check_path(run, &report,
			   fc_die_arch(run->die) >= CLUSTER_ARCH ? &test->on_sm_90 : &below_sm_90);
	ref_cluster_copy(input, expected, region->axes, region->array, region->size, region->start);
	check_bits(run, test->name, out, expected, count, sizeof(float));
}

void run_cluster_copy(struct run *run)
{
	for (size_t i = 0; i < ARRAY_SIZE(cluster_cases); i++) {
		check_cluster(run, &cluster_cases[i]);
		run_end_case(run);
	}
}
