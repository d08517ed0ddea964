// SPDX-License-Identifier: MIT
/* The padded copy and the cluster copy. */
#include <errno.h>
#include <limits.h>
#include <math.h>

#include "arrays.h"
#include "parity/fc/region.h"

static struct array *random_bytes(size_t bytes)
{
	struct array *array = new_array(bytes, 0);

	for (size_t i = 0; i < bytes; i++)
		((uint8_t *)array->host)[i] = draw(&stream);
	return send(array);
}

static void check_padded(fc_padded_copy copy)
{
	uint16_t half = ref_float_to_half(copy.pad);
	size_t size = copy.type == FC_F16 ? 2 : 4;
	struct array *a, *b;

	begin("%d x %d of %zu bytes, tiles %d x %d, shift %d, pad %g", copy.rows, copy.cols, size,
	      copy.tile_rows, copy.tile_cols, copy.shift, copy.pad);
	a = random_bytes(size * copy.rows * copy.cols);
	b = new_array(a->bytes, 0);
	launched(fc_die_padded_copy(die, &copy, a->view, b->view));
	ref_padded_copy(a->host, b->host, size, copy.rows, copy.cols, copy.shift,
			size == 2 ? (void *)&half : &copy.pad);
	expect_exact(b);
}

TEST(padded_copy_takes_any_matrix_and_tile)
{
	static const int shapes[][4] = {
		{ 1, 1, 1, 1 },		{ 7, 5, 2, 3 },		{ 9, 24, 4, 16 },
		{ 9, 24, 4, 7 },	{ 9, 25, 4, 8 },	{ 5, 12, INT_MAX, INT_MAX },
		{ 257, 136, 256, 128 }, { 200, 131, 199, 129 }, { 3, 12292, 2, 12288 },
	};

	for (fc_type type = FC_F32; type <= FC_F16; type++)
		for (size_t i = 0; i < COUNT(shapes); i++)
			check_padded((fc_padded_copy){ type, shapes[i][0], shapes[i][1],
						       shapes[i][2], shapes[i][3], i % 2 ? 2 : -1,
						       3.5f });
}

TEST(padded_copy_takes_any_shift)
{
	static const int shifts[] = { 0, 1, 4, 9, 10, 11, -4, -9, -10, INT_MAX, INT_MIN };

	for (size_t i = 0; i < COUNT(shifts); i++)
		check_padded((fc_padded_copy){ FC_F32, 10, 6, 4, 4, shifts[i], -7 });
}

TEST(the_pad_is_rounded_to_the_type)
{
	static const float pads[] = { -0.0f, 0.1f, 2049, 2051, 65519, 1e-7f, 6.1e-5f, -INFINITY };

	for (fc_type type = FC_F32; type <= FC_F16; type++)
		for (size_t i = 0; i < COUNT(pads); i++)
			check_padded((fc_padded_copy){ type, 3, 8, 2, 8, 2, pads[i] });
}

TEST(bad_padded_copies_are_named)
{
	static const struct {
		fc_padded_copy copy;
		const char *cause;
	} cases[] = {
		{ { FC_F16 + 1, 2, 2, 2, 2, 0, 0 }, "type is 2" },
		{ { FC_F32, 0, 2, 2, 2, 0, 0 }, ": rows is 0" },
		{ { FC_F32, 2, -2, 2, 2, 0, 0 }, ": cols is -2" },
		{ { FC_F32, 2, 2, 0, 2, 0, 0 }, "tile_rows is 0" },
		{ { FC_F32, 2, 2, 2, 0, 0, 0 }, "tile_cols is 0" },
		{ { FC_F32, 1, 20000, 1, 12289, 0, 0 }, "a row of at most 12288" },
		{ { FC_F16, 2, 2, 2, 2, 0, -65520 }, "pad is -65520" },
		{ { FC_F16, 2, 2, 2, 2, 0, 0 }, "b overlaps a" },
	};
	const fc_padded_copy huge = { FC_F32, INT_MAX, INT_MAX, 1, 1, 0, 0 };
	bs_buffer a = floats(4, 0, 1)->view;

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_refused(fc_die_padded_copy(die, &cases[i].copy, a, a), EINVAL,
			       cases[i].cause);
	assert_refused(fc_die_padded_copy(die, NULL, a, a), EINVAL, "copy is NULL");
	assert_refused(fc_die_padded_copy(die, &huge, a, a), ERANGE, ": a holds 16 bytes");
}

/* With a barrier on sm_90: the number of bulk copies, or else a part of the reason. */
static const struct region_case {
	fc_region region;
	int bulk_copies;
	const char *reason;
} regions[] = {
	{ { 1, { 128 }, { 128 }, { 0 } }, 1, "" },
	{ { 1, { 128 }, { 127 }, { 0 } }, 0, "508 bytes" },
	{ { 2, { 4, 64 }, { 4, 32 }, { 0 } }, 4, "" },
	{ { 2, { 4, 64 }, { 4, 31 }, { 0 } }, 0, "124-byte row" },
	{ { 3, { 2, 4, 32 }, { 2, 4, 16 }, { 0 } }, 8, "" },
	{ { 1, { 1 }, { 1 }, { 0 } }, 0, "is 4 bytes" },
	{ { 1, { 13 }, { 4 }, { 8 } }, 1, "" },
	{ { 1, { 13 }, { 4 }, { 9 } }, 0, "starts at byte 36" },
	{ { 2, { 3, 33 }, { 3, 32 }, { 0 } }, 0, "starts at byte 132" },
	{ { 2, { 5, 33 }, { 1, 32 }, { 4, 0 } }, 1, "" },
	{ { 2, { 4, 31 }, { 4, 31 }, { 0 } }, 1, "" },
	{ { 3, { 3, 5, 6 }, { 2, 2, 6 }, { 0 } }, 0, "starts at byte 120" },
	{ { 3, { 3, 4, 6 }, { 2, 2, 6 }, { 1, 2, 0 } }, 2, "" },
	{ { 3, { 4, 2, 6 }, { 3, 2, 6 }, { 1, 0, 0 } }, 1, "" },
	{ { 3, { 5, 7, 12 }, { 3, 4, 8 }, { 2, 1, 4 } }, 12, "" },
	{ { 3, { 5, 7, 9 }, { 3, 4, 5 }, { 1, 2, 3 } }, 0, "20-byte row" },
	{ { 1, { FC_REGION_MAX_FLOATS }, { FC_REGION_MAX_FLOATS }, { 0 } }, 1, "" },
	{ { 2, { 1536, 8 }, { 1536, 4 }, { 0, 4 } }, 1536, "" },
};

static void expect_path(const fc_copy_report *report, const struct region_case *test, bool barrier)
{
	bool bulk = barrier && test->bulk_copies;

	assert_int_equal(report->path, bulk ? FC_COPY_BULK : FC_COPY_STORES);
	assert_int_equal(report->reason[0] == '\0', bulk);
	assert_contains(report->reason, barrier ? test->reason : "needs a barrier");
}

/* The choice alone, which any machine can test. */
TEST(bulk_copies_need_a_barrier_and_aligned_rows)
{
	for (const struct region_case *test = regions; test < regions + COUNT(regions); test++) {
		struct region_shape shape = region_rows(&test->region);

		for (int barrier = 0; barrier < 2; barrier++) {
			fc_copy_report report = region_path(&shape, barrier);

			expect_path(&report, test, barrier);
		}
		if (test->bulk_copies)
			assert_int_equal(shape.planes * shape.rows, test->bulk_copies);
	}
}

static fc_copy_report check_cluster(const struct region_case *test, bool barrier)
{
	const fc_region *region = &test->region;
	size_t bytes = sizeof(float);
	struct array *in, *out;
	fc_copy_report report;

	begin("region %td, barrier %d, sm_%d", test - regions, barrier, fc_die_arch(die));
	for (int axis = 0; axis < region->axes; axis++)
		bytes *= region->array[axis];
	in = random_bytes(bytes);
	out = random_bytes(bytes);
	launched(fc_die_cluster_copy(die, region, in->view, out->view, barrier, &report));
	ref_cluster_copy(in->host, out->host, region->axes, region->array, region->size,
			 region->start);
	expect_exact(out);
	return report;
}

TEST(a_cluster_copies_any_region)
{
	if (fc_die_arch(die) < 90)
		skip();
	for (const struct region_case *test = regions; test < regions + COUNT(regions); test++) {
		for (int barrier = 0; barrier < 2; barrier++) {
			fc_copy_report report = check_cluster(test, barrier);

			expect_path(&report, test, barrier);
			assert_int_equal(report.bulk_copies, barrier ? test->bulk_copies : 0);
		}
	}
}

TEST(sm_37_copies_any_region_through_global_memory)
{
	launched(fc_die_limit_arch(die, 37));
	for (size_t i = 0; i < COUNT(regions); i++) {
		fc_copy_report report = check_cluster(&regions[i], i % 2);

		assert_int_equal(report.path, FC_COPY_GLOBAL);
		assert_int_equal(report.bulk_copies, 0);
		assert_contains(report.reason, "needs sm_90");
		assert_contains(report.reason, "sm_37");
	}
}

TEST(bad_regions_are_named)
{
	static const struct region_case cases[] = {
		{ { 0, { 4 }, { 4 }, { 0 } }, 0, "axes is 0" },
		{ { 4, { 4 }, { 4 }, { 0 } }, 0, "axes is 4" },
		{ { 2, { 4, 0 }, { 4, 1 }, { 0 } }, 0, "array[1] is 0" },
		{ { 1, { 4 }, { -1 }, { 0 } }, 0, "size[0] is -1" },
		{ { 1, { 4 }, { 4 }, { 1 } }, 0, "on axis 0, 4 floats from 1" },
		{ { 1, { 4 }, { 2 }, { -1 } }, 0, "2 floats from -1" },
		{ { 1, { 4 }, { 2 }, { INT_MAX } }, 0, "2 floats from 2147483647" },
		{ { 1, { 12289 }, { 1 }, { 0 } }, 0, "12288 floats" },
		{ { 3, { 2, INT_MAX, INT_MAX }, { 1, 1, 1 }, { 0 } }, 0, "12288 floats" },
		{ { 1, { 4 }, { 4 }, { 0 } }, 0, "out overlaps in" },
	};
	fc_copy_report report = { .bulk_copies = -1 };
	bs_buffer a = floats(4, 0, 1)->view;

	for (size_t i = 0; i < COUNT(cases); i++)
		assert_refused(fc_die_cluster_copy(die, &cases[i].region, a, a, true, &report),
			       EINVAL, cases[i].reason);
	assert_refused(fc_die_cluster_copy(die, NULL, a, a, true, &report), EINVAL,
		       "region is NULL");
	assert_int_equal(report.bulk_copies, -1);
}

int test_copies(fc_die *open_die)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(padded_copy_takes_any_matrix_and_tile),
		cmocka_unit_test(padded_copy_takes_any_shift),
		cmocka_unit_test(the_pad_is_rounded_to_the_type),
		cmocka_unit_test(bad_padded_copies_are_named),
		cmocka_unit_test(bulk_copies_need_a_barrier_and_aligned_rows),
		cmocka_unit_test(a_cluster_copies_any_region),
		cmocka_unit_test_teardown(sm_37_copies_any_region_through_global_memory,
					  lift_limit),
		cmocka_unit_test(bad_regions_are_named),
	};

	use_die(open_die);
	return cmocka_run_group_tests_name("copies", tests, NULL, free_arrays);
}
