// SPDX-License-Identifier: MIT
/* The linear layer with ternary weights. */
#include <errno.h>
#include <limits.h>
#include <math.h>

#include "arrays.h"

#define HALF_ONE      0x3c00
#define HALF_GREATEST 0x7bff
#define HALF_NAN      0x7e00

/* Batch, inputs, outputs and group: on both sides of a word, a group and a tile. */
static const int shapes[][4] = {
	{ 1, 1, 1, 0 },	   { 2, 8, 4, 0 },	    { 3, 15, 5, 1 },  { 32, 16, 64, 16 },
	{ 33, 17, 65, 7 }, { 5, 33, 3, 0 },	    { 65, 64, 2, 0 }, { 4, 65, 33, 100 },
	{ 1, 2100, 3, 5 }, { 2, 40, 130, INT_MAX },
};

struct layer {
	fc_ternary die;
	struct ref_ternary cpu;
	struct array *packed, *scales, *latent;
};

static void pack(const struct layer *layer)
{
	launched(fc_die_ternary_pack(die, &layer->die, layer->latent->view));
	ref_ternary_pack(&layer->cpu, layer->latent->host);
}

static struct layer new_layer(const int shape[4])
{
	struct layer layer = {
		.die = { .inputs = shape[1], .outputs = shape[2], .group = shape[3] }
	};

	begin("%d x %d to %d, group %d", shape[0], shape[1], shape[2], shape[3]);
	layer.packed = new_array(fc_ternary_packed_bytes(&layer.die), 0);
	layer.scales = new_array(fc_ternary_scale_bytes(&layer.die), 0);
	layer.latent = floats(shape[2] * shape[1], 0, 0.1f);
	layer.die.packed = layer.packed->view;
	layer.die.scales = layer.scales->view;
	layer.cpu = (struct ref_ternary){ layer.packed->host, layer.scales->host, shape[2],
					  shape[1], shape[3] ? shape[3] : 32 };
	pack(&layer);
	return layer;
}

static void expect_weights(const struct layer *layer)
{
	expect_exact(layer->latent);
	expect_exact(layer->scales);
	expect_exact(layer->packed);
}

TEST(packing_and_updates_are_exact)
{
	for (size_t i = 0; i < COUNT(shapes); i++) {
		struct layer layer = new_layer(shapes[i]);
		struct array *dw = floats(shapes[i][1] * shapes[i][2], 0, 1);

		expect_weights(&layer);
		launched(fc_die_ternary_update(die, &layer.die, layer.latent->view, dw->view,
					       0.07f));
		ref_ternary_update(&layer.cpu, layer.latent->host, dw->host, 0.07f);
		expect_weights(&layer);
	}
}

TEST(zeros_and_weights_at_half_the_scale_become_0)
{
	const float latent[] = { 0, -0.0f, 1, -3, -1, 3 };
	struct layer layer = new_layer((int[]){ 1, 6, 1, 2 });

	memcpy(layer.latent->host, latent, sizeof(latent));
	send(layer.latent);
	pack(&layer);
	assert_int_equal(layer.cpu.packed[0], 0x4c0);
	expect_weights(&layer);
}

TEST(the_three_products_take_any_shape)
{
	for (size_t i = 0; i < COUNT(shapes); i++) {
		int batch = shapes[i][0], inputs = shapes[i][1], outputs = shapes[i][2];
		struct layer layer = new_layer(shapes[i]);
		struct array *x = floats(batch * inputs, 0, 1), *dy = floats(batch * outputs, 0, 1);
		struct array *y = new_array(dy->bytes, 4), *dx = new_array(x->bytes, 4);
		struct array *dw = new_array(layer.latent->bytes, 4);

		launched(fc_die_ternary_linear(die, &layer.die, x->view, y->view, batch));
		launched(fc_die_ternary_grad_input(die, &layer.die, dy->view, dx->view, batch));
		launched(fc_die_ternary_grad_weight(die, &layer.die, x->view, dy->view, dw->view,
						    batch));
		ref_ternary_linear(&layer.cpu, x->host, y->host, batch);
		ref_ternary_grad_input(&layer.cpu, dy->host, dx->host, batch);
		ref_ternary_grad_weight(&layer.cpu, x->host, dy->host, dw->host, batch);
		expect_floats(y);
		expect_floats(dx);
		expect_floats(dw);
	}
}

TEST(a_latent_nan_shows_in_its_own_output_alone)
{
	struct layer layer = new_layer((int[]){ 1, 40, 2, 0 });
	struct array *x = floats(40, 0, 1), *y = floats(2, 0, 1);
	float *result;

	((float *)layer.latent->host)[79] = NAN;
	send(layer.latent);
	pack(&layer);
	launched(fc_die_ternary_linear(die, &layer.die, x->view, y->view, 1));
	result = fetch(y);
	assert_true(isfinite(result[0]) && isnan(result[1]));
	test_free(result);
}

static struct array *halves(size_t count, float radius)
{
	struct array *array = new_array(count * sizeof(uint16_t), 2);

	for (size_t i = 0; i < count; i++)
		((uint16_t *)array->host)[i] = ref_float_to_half(radius * draw_signed(&stream));
	return send(array);
}

TEST(fp16_is_exact_at_any_shape_and_keeps_subnormals)
{
	if (fc_die_arch(die) < 53)
		skip();
	for (size_t i = 0; i < COUNT(shapes); i++) {
		int batch = shapes[i][0];
		struct layer layer = new_layer(shapes[i]);
		struct array *x = halves(batch * shapes[i][1], i % 2 ? 100 : 1e-4f);
		struct array *y = halves(batch * shapes[i][2], 1);

		launched(fc_die_ternary_linear_f16(die, &layer.die, x->view, y->view, batch));
		ref_ternary_linear_f16(&layer.cpu, x->host, y->host, batch);
		expect_exact(y);
	}
}

TEST(fp16_reports_infinity_and_nan_and_goes_on_working)
{
	struct array *x, *y;
	struct layer layer;
	uint16_t *input;

	if (fc_die_arch(die) < 53)
		skip();
	layer = new_layer((int[]){ 40, 2, 70, 0 });
	draw_floats(&stream, layer.latent->host, 140, 1, 0);
	send(layer.latent);
	pack(&layer);
	x = halves(80, 1);
	y = halves(40 * 70, 1);
	input = x->host;

	input[70] = input[71] = HALF_GREATEST;
	assert_refused(fc_die_ternary_linear_f16(die, &layer.die, send(x)->view, y->view, 40),
		       EOVERFLOW, "70 of 2800 results are not finite, first y[35][0]");
	ref_ternary_linear_f16(&layer.cpu, input, y->host, 40);
	expect_exact(y);

	input[7] = HALF_NAN;
	assert_refused(fc_die_ternary_linear_f16(die, &layer.die, send(x)->view, y->view, 40),
		       EOVERFLOW, "140 of 2800 results are not finite, first y[3][0]");

	input[7] = input[70] = HALF_ONE;
	launched(fc_die_ternary_linear_f16(die, &layer.die, send(x)->view, y->view, 40));
}

TEST(fp16_is_refused_below_sm_53_and_writes_nothing)
{
	struct layer layer = new_layer(shapes[1]);
	struct array *x = halves(16, 1), *y = halves(8, 1);

	launched(fc_die_limit_arch(die, fc_die_arch(die) < 52 ? 37 : 52));
	assert_refused(fc_die_ternary_linear_f16(die, &layer.die, x->view, y->view, 2), ENOTSUP,
		       "needs sm_53 or later");
	assert_contains(fc_last_error(), fc_die_arch(die) == 52 ? "sm_52" : "sm_37");
	expect_exact(y);
}

TEST(bad_layers_are_named)
{
	struct layer layer = new_layer(shapes[1]);
	bs_buffer a = layer.latent->view, b = floats(32, 0, 1)->view;
	fc_ternary w = layer.die;

	assert_refused(fc_die_ternary_linear(die, NULL, a, b, 1), EINVAL, "w is NULL");
	assert_refused(fc_die_ternary_linear(die, &w, a, b, 0), EINVAL, "batch is 0");
	assert_refused(fc_die_ternary_linear(die, &w, a, a, 1), EINVAL, "y overlaps x");
	assert_refused(fc_die_ternary_linear(die, &w, a, b, INT_MAX), ERANGE, ": x holds");
	assert_refused(fc_die_ternary_linear_f16(NULL, &w, a, b, 1), EINVAL, "no die");
	assert_refused(fc_die_ternary_linear_f16(die, &w, a, b, 9), ERANGE, "needs 144");
	assert_refused(fc_die_ternary_update(die, &w, a, b, NAN), EINVAL, "rate is");
	assert_refused(fc_die_ternary_update(die, &w, a, a, 1), EINVAL, "dw overlaps latent");
	w.group = -1;
	assert_refused(fc_die_ternary_pack(die, &w, a), EINVAL, "group is -1");
	assert_int_equal(fc_ternary_scale_bytes(&w), 0);
	w = (fc_ternary){ .outputs = 1, .inputs = -3 };
	assert_refused(fc_die_ternary_grad_input(die, &w, a, b, 1), EINVAL, "inputs is -3");
	w = (fc_ternary){ .inputs = 1 };
	assert_refused(fc_die_ternary_grad_weight(die, &w, a, a, b, 1), EINVAL, "outputs is 0");
	assert_int_equal(fc_ternary_packed_bytes(&w), 0);
	assert_int_equal(fc_ternary_packed_bytes(NULL), 0);
	expect_weights(&layer);
}

int test_ternary(fc_die *open_die)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packing_and_updates_are_exact),
		cmocka_unit_test(zeros_and_weights_at_half_the_scale_become_0),
		cmocka_unit_test(the_three_products_take_any_shape),
		cmocka_unit_test(a_latent_nan_shows_in_its_own_output_alone),
		cmocka_unit_test(fp16_is_exact_at_any_shape_and_keeps_subnormals),
		cmocka_unit_test(fp16_reports_infinity_and_nan_and_goes_on_working),
		cmocka_unit_test_teardown(fp16_is_refused_below_sm_53_and_writes_nothing,
					  lift_limit),
		cmocka_unit_test(bad_layers_are_named),
	};

	use_die(open_die);
	return cmocka_run_group_tests_name("ternary", tests, NULL, free_arrays);
}
