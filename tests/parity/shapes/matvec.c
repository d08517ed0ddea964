// SPDX-License-Identifier: MIT
/* The mat-vecs, Q3_K in both forms, and the rest of a MoE layer, against the reference. */
#include <limits.h>
#include <math.h>

#include "arrays.h"

static struct array *q3k_rows(int rows, int blocks, int padding, int misalignment, float d)
{
	size_t stride = blocks * Q3K_BYTES + padding;
	struct array *w = new_array(rows * stride - padding, misalignment);
	uint8_t *bytes = w->host;

	for (size_t i = 0; i < w->bytes; i++)
		bytes[i] = (uint8_t)draw(&stream);
	for (int i = 0; i < rows * blocks; i++) {
		uint16_t half = ref_float_to_half(d * draw_signed(&stream));

		memcpy(bytes + i / blocks * stride + i % blocks * Q3K_BYTES + Q3K_D, &half, 2);
	}
	return send(w);
}

/* Inputs are scaled to give outputs near 1, the size that the absolute tolerance is meant for. */
static struct array *inputs(int count, int cols, float d)
{
	return floats(count, 0, 1 / (20 * d * sqrtf(cols)));
}

/* Each of "count" matrices, one after another. */
static struct array *repack(const struct array *w, int count, int rows, int cols, int stride)
{
	uint64_t bytes = fc_q3k_packed_bytes(rows, cols), raw_bytes = w->bytes / count;
	struct array *packed = new_array(count * bytes, 0);
	bs_device *device = fc_die_device(die);

	for (int i = 0; i < count; i++) {
		bs_buffer from, to;

		assert_int_equal(bs_buffer_view(device, w->view, i * raw_bytes, raw_bytes, &from),
				 0);
		assert_int_equal(bs_buffer_view(device, packed->view, i * bytes, bytes, &to), 0);
		launched(fc_die_repack_q3k(die, from, to, rows, cols, stride));
	}
	test_free(fetch(packed));
	return packed;
}

/* Fills the die's copy with NaN, and keeps what the host expects. */
static void spoil(const struct array *array)
{
	const float nan = NAN;

	assert_int_equal(bs_fill(fc_die_device(die), array->view, &nan, sizeof(nan)), 0);
}

static void check_matvec(int rows, int blocks, int padding, int misalignment, float d)
{
	int cols = blocks * Q3K_WEIGHTS, stride = blocks * Q3K_BYTES + padding;
	struct array *w, *x, *out;

	begin("%d x %d, stride %d, at +%d, d %g", rows, cols, stride, misalignment, d);
	w = q3k_rows(rows, blocks, padding, misalignment, d);
	x = inputs(cols, cols, d);
	out = floats(rows, 9, 1);

	launched(fc_die_matvec_q3k(die, w->view, x->view, out->view, rows, cols, stride));
	ref_matvec_q3k(w->host, x->host, out->host, rows, cols, stride);
	expect_floats(out);

	spoil(out);
	launched(fc_die_matvec_q3k_packed(die, repack(w, 1, rows, cols, stride)->view, x->view,
					  out->view, rows, cols));
	expect_floats(out);
}

TEST(matvec_takes_any_number_of_rows_and_blocks)
{
	static const int shapes[][2] = { { 1, 1 }, { 3, 2 },  { 5, 3 },	 { 131, 1 }, { 33, 4 },
					 { 7, 5 }, { 17, 8 }, { 18, 9 }, { 2, 57 },  { 515, 2 } };

	for (size_t i = 0; i < COUNT(shapes); i++)
		check_matvec(shapes[i][0], shapes[i][1], 0, 0, 0.02f);
}

/* Enough rows for a team to take several tiles, which is fewer on a K80. */
TEST(matvec_takes_tall_matrices)
{
	check_matvec(bs_device_arch(fc_die_device(die)) < 50 ? 8197 : 32773, 9, 0, 0, 0.02f);
}

TEST(matvec_takes_padded_rows_at_any_even_address)
{
	check_matvec(9, 3, 2, 0, 0.02f);
	check_matvec(9, 2, 6, 2, 0.02f);
	check_matvec(6, 1, 1000, 14, 0.02f);
}

TEST(matvec_takes_subnormal_and_huge_block_scales)
{
	check_matvec(8, 2, 0, 0, 3e-5f);
	check_matvec(8, 2, 0, 0, 60000);
}

static void check_experts(fc_experts held, const int32_t *choices, int k, int x_stride)
{
	struct array *w, *indices, *x, *out;

	begin("%d of %d experts from %d, %d x %d, x_stride %d", k, held.count, held.first,
	      held.rows, held.cols, x_stride);
	w = q3k_rows(held.count * held.rows, held.cols / Q3K_WEIGHTS, 0, 0, 0.02f);
	indices = new_array(k * sizeof(*choices), 0);
	memcpy(indices->host, choices, indices->bytes);
	send(indices);
	x = inputs((k - 1) * x_stride + held.cols, held.cols, 0.02f);
	out = floats(k * held.rows, 9, 1);
	ref_matvec_q3k_experts(w->host, held.first, held.count, held.rows, held.cols, choices,
			       x->host, out->host, k, x_stride);

	held.weights = w->view;
	launched(fc_die_matvec_q3k_experts(die, &held, indices->view, x->view, out->view, k,
					   x_stride));
	expect_floats(out);

	spoil(out);
	held.weights =
		repack(w, held.count, held.rows, held.cols, held.cols / Q3K_WEIGHTS * Q3K_BYTES)
			->view;
	held.packed = true;
	launched(fc_die_matvec_q3k_experts(die, &held, indices->view, x->view, out->view, k,
					   x_stride));
	expect_floats(out);
}

TEST(experts_take_any_shape_with_shared_or_separate_inputs)
{
	static const int shapes[][2] = { { 1, 256 }, { 3, 768 }, { 131, 512 }, { 18, 2304 } };
	static const int32_t choices[] = { 6, 4, 5, 6, 7 };

	for (size_t i = 0; i < COUNT(shapes); i++) {
		fc_experts held = {
			.first = 4, .count = 4, .rows = shapes[i][0], .cols = shapes[i][1]
		};

		check_experts(held, choices, 1, 0);
		check_experts(held, choices, 5, 0);
		check_experts(held, choices, 5, held.cols);
		check_experts(held, choices, 3, held.cols + 12);
	}
}

TEST(experts_that_are_not_held_give_zeros)
{
	static const int32_t choices[FC_MAX_TOP_K] = { 9, 10, 12, 13, -1, INT_MIN, INT_MAX, 11 };
	fc_experts held = { .first = 10, .count = 3, .rows = 37, .cols = 512 };

	check_experts(held, choices, FC_MAX_TOP_K, 0);
	held.first = 0;
	check_experts(held, choices, FC_MAX_TOP_K, held.cols);
	held.first = INT_MAX - 2;
	check_experts(held, choices, 8, 0);
}

TEST(float_matvec_takes_any_shape)
{
	static const int shapes[][2] = { { 1, 1 },     { 3, 4 },    { 5, 33 },
					 { 130, 132 }, { 2, 4099 }, { 9, 2048 } };

	for (size_t i = 0; i < COUNT(shapes); i++) {
		int rows = shapes[i][0], cols = shapes[i][1];
		struct array *w, *x, *out;

		begin("%d x %d floats", rows, cols);
		w = floats(rows * cols, 0, 1);
		x = floats(cols, 0, 1 / sqrtf(cols));
		out = floats(rows, 9, 1);
		launched(fc_die_matvec_f32(die, w->view, x->view, out->view, rows, cols));
		ref_matvec_f32(w->host, x->host, out->host, rows, cols);
		expect_floats(out);
	}
}

TEST(swiglu_takes_any_length_saturates_and_works_in_place)
{
	static const int lengths[] = { 1, 127, 129, 4099 };

	for (size_t i = 0; i < COUNT(lengths); i++) {
		for (int to = 0; to < 3; to++) {
			struct array *a[3];
			int n = lengths[i];

			begin("%d elements, into buffer %d", n, to);
			a[0] = floats(n, 0, i == 1 ? 500 : 3);
			a[1] = floats(n, 0, 2);
			a[2] = floats(n, 9, 1);
			launched(fc_die_swiglu(die, a[0]->view, a[1]->view, a[to]->view, n));
			ref_swiglu(a[0]->host, a[1]->host, a[to]->host, n);
			expect_floats(a[to]);
		}
	}
}

TEST(weighted_sum_takes_any_shape)
{
	static const int shapes[][2] = { { 1, 1 }, { 3, 129 }, { 8, 2048 }, { 41, 7 } };

	for (size_t i = 0; i < COUNT(shapes); i++) {
		int k = shapes[i][0], n = shapes[i][1];
		struct array *vectors, *weights, *out;

		begin("%d vectors of %d", k, n);
		vectors = floats(k * n, 0, 1);
		weights = floats(k, 0, 1);
		out = floats(n, 9, 1);
		launched(fc_die_weighted_sum(die, vectors->view, weights->view, out->view, k, n));
		ref_weighted_sum(vectors->host, weights->host, out->host, k, n);
		expect_floats(out);
	}
}

int test_matvec(fc_die *open_die)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(matvec_takes_any_number_of_rows_and_blocks),
		cmocka_unit_test(matvec_takes_tall_matrices),
		cmocka_unit_test(matvec_takes_padded_rows_at_any_even_address),
		cmocka_unit_test(matvec_takes_subnormal_and_huge_block_scales),
		cmocka_unit_test(experts_take_any_shape_with_shared_or_separate_inputs),
		cmocka_unit_test(experts_that_are_not_held_give_zeros),
		cmocka_unit_test(float_matvec_takes_any_shape),
		cmocka_unit_test(swiglu_takes_any_length_saturates_and_works_in_place),
		cmocka_unit_test(weighted_sum_takes_any_shape),
	};

	use_die(open_die);
	return cmocka_run_group_tests_name("matvec", tests, NULL, free_arrays);
}
