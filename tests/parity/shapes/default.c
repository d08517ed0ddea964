// SPDX-License-Identifier: MIT
/* The calls without a status, used as carelessly as existing programs use them. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "shapes.h"

static const float values[] = { 2, -4, 6 };
static int real_stderr;
static FILE *captured;

static int set_up(__attribute__((unused)) void **unused)
{
	real_stderr = dup(STDERR_FILENO);
	captured = tmpfile();
	if (real_stderr < 0 || !captured || fc_init() < 0)
		return -1;
	return dup2(fileno(captured), STDERR_FILENO) < 0 ? -1 : 0;
}

static int tear_down(__attribute__((unused)) void **unused)
{
	fc_free();
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
	return fclose(captured);
}

static const char *printed(void)
{
	static char text[4096];
	ssize_t length = pread(fileno(captured), text, sizeof(text) - 1, 0);

	text[length > 0 ? length : 0] = '\0';
	return text;
}

static void expect_error(const char *part)
{
	assert_contains(fc_first_error(), part);
	fc_clear_error();
}

static void expect_gate_to_work(fc_buffer *buffer)
{
	float result[COUNT(values)];

	fc_moe_shared_gate(buffer, 0, COUNT(values));
	fc_buffer_to_cpu(buffer, result);
	for (size_t i = 0; i < COUNT(values); i++)
		assert_true(fabsf(result[i] - values[i] / 2) < 1e-5f);
}

static void call_everything_with_null(const char *cause)
{
	fc_matvec_q3k(NULL, NULL, NULL, 1, 256, 110);
	expect_error(cause);
	fc_rope_neox_partial(NULL, 1, 2, 0, 1, 10);
	expect_error(cause);
	fc_qk_rms_norm(NULL, NULL, 1, 1, 0);
	expect_error(cause);
	fc_moe_router_topk(NULL, NULL, NULL, 1, 1, 1);
	expect_error(cause);
	fc_moe_shared_gate(NULL, 0, 1);
	expect_error(cause);
	fc_ssm_recurrence(NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1, 1, 1);
	expect_error(cause);
	fc_ssm_conv1d_silu(NULL, NULL, NULL, NULL, 1, 2);
	expect_error(cause);
	fc_ssm_gated_norm(NULL, NULL, NULL, NULL, 1, 1, 0);
	expect_error(cause);
	fc_buffer_to_cpu(NULL, NULL);
	expect_error("NULL");
	assert_null(fc_buffer_from_ptr(NULL, 4));
	expect_error("NULL");
	fc_buffer_free(NULL);
	assert_null(fc_first_error());
}

TEST(good_calls_are_silent_and_a_second_init_changes_nothing)
{
	fc_buffer *buffer = fc_buffer_from_ptr(values, sizeof(values));

	assert_int_equal(fc_init(), 0);
	assert_true(fc_available());
	expect_gate_to_work(buffer);
	fc_sync();
	fc_buffer_free(buffer);
	assert_null(fc_first_error());
	assert_string_equal(printed(), "");
}

TEST(every_call_accepts_null)
{
	fc_buffer *buffer = fc_buffer_alloc(4);

	call_everything_with_null("NULL");
	fc_buffer_to_cpu(buffer, NULL);
	expect_error("destination is NULL");
	fc_buffer_free(buffer);
}

TEST(every_call_survives_having_no_die)
{
	fc_free();
	fc_free();
	assert_false(fc_available());
	call_everything_with_null("fc_init");
	assert_null(fc_buffer_alloc(4));
	expect_error("fc_init");
	fc_sync();
	expect_error("fc_init");
}

TEST(only_the_first_error_is_printed_and_kept)
{
	fc_buffer *buffer = fc_buffer_from_ptr(values, sizeof(values));

	fc_moe_shared_gate(buffer, 0, 4);
	fc_moe_shared_gate(NULL, 0, 3);
	expect_gate_to_work(buffer);
	fc_buffer_free(buffer);

	assert_string_equal(fc_first_error(),
			    "moe_shared_gate: out holds 12 bytes, and the shape needs 16");
	assert_string_equal(
		printed(),
		"barswap-fc: moe_shared_gate: out holds 12 bytes, and the shape needs 16\n");
}

TEST(a_failed_download_gives_large_finite_values)
{
	fc_buffer *buffer = fc_buffer_from_ptr(values, sizeof(values));
	float result[COUNT(values) + 1] = { 0 };

	fc_free();
	fc_buffer_to_cpu(buffer, result);
	for (size_t i = 0; i < COUNT(values); i++)
		assert_true(isfinite(result[i]) && result[i] > 1e30f);
	assert_true(result[COUNT(values)] == 0);
	fc_buffer_free(buffer);
}

TEST(buffers_do_not_outlive_their_die)
{
	fc_buffer *before = fc_buffer_alloc(sizeof(values)), *after;

	fc_free();
	assert_int_equal(fc_init(), 0);
	after = fc_buffer_from_ptr(values, sizeof(values));
	fc_moe_shared_gate(before, 0, COUNT(values));
	expect_error("fc_free");
	fc_buffer_free(before);
	expect_gate_to_work(after);
	fc_buffer_free(after);
	assert_null(fc_first_error());
}

TEST(too_large_a_buffer_is_null)
{
	assert_null(fc_buffer_alloc((size_t)1 << 45));
	expect_error("fc_buffer_alloc");
}

TEST(an_empty_buffer_is_a_state_for_width_1_but_no_weight)
{
	fc_buffer *empty = fc_buffer_alloc(0), *a = fc_buffer_alloc(4), *b = fc_buffer_alloc(4);

	assert_non_null(empty);
	fc_ssm_conv1d_silu(a, b, empty, a, 1, 1);
	fc_sync();
	assert_null(fc_first_error());
	fc_qk_rms_norm(a, empty, 1, 1, 0);
	expect_error("weight holds 0 bytes");
	fc_buffer_free(empty);
	fc_buffer_free(a);
	fc_buffer_free(b);
	assert_null(fc_first_error());
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int test_default_die(void)
{
	const struct CMUnitTest tests[] = {
		CASE(good_calls_are_silent_and_a_second_init_changes_nothing),
		CASE(every_call_accepts_null),
		CASE(every_call_survives_having_no_die),
		CASE(only_the_first_error_is_printed_and_kept),
		CASE(a_failed_download_gives_large_finite_values),
		CASE(buffers_do_not_outlive_their_die),
		CASE(too_large_a_buffer_is_null),
		CASE(an_empty_buffer_is_a_state_for_width_1_but_no_weight),
	};

	return cmocka_run_group_tests_name("default die", tests, NULL, NULL);
}
