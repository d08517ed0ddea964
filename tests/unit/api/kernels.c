// SPDX-License-Identifier: MIT
#include "tests/unit/api/api.h"

static const bs_dim one = { .x = 1 };

static void launches_run_in_order(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 160), view;
	bs_kernel add = find_kernel(f, "add_u32");

	/* More than a worker keeps in flight. */
	assert_ok(bs_buffer_view(f->device, buffer, 4, 152, &view));
	for (uint32_t i = 1; i <= 600; i++)
		assert_ok(launch_add(f->device, add, view, i));
	assert_int_equal(read_word(f->device, buffer, 0), 0);
	assert_int_equal(read_word(f->device, buffer, 38), 600 * 601 / 2);
	assert_int_equal(read_word(f->device, buffer, 39), 0);
}

static void arguments_keep_their_types_and_alignment(void **state)
{
	struct fixture *f = *state;
	bs_buffer out = new_buffer(f->device, 24);
	bs_arg args[] = {
		bs_arg_buffer(out),
		bs_arg_bytes(&(uint8_t){ 7 }, 1, 1),
		bs_arg_f64(2.5),
		bs_arg_bytes(&(uint16_t){ 600 }, 2, 2),
		bs_arg_u64(UINT64_C(1) << 40),
		bs_arg_f32(-0.75F),
	};
	struct {
		double b;
		uint64_t d;
		float e;
		uint16_t c;
		uint8_t a;
	} back;

	assert_ok(bs_launch(f->device, find_kernel(f, "mixed_args"), one, one, 0, args, 6));
	assert_ok(bs_download(f->device, &back, out, 0, sizeof(back)));
	assert_true(back.a == 7 && back.b == 2.5 && back.c == 600 && back.d == UINT64_C(1) << 40 &&
		    back.e == -0.75F);
}

static void a_kernel_gets_its_shared_memory(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 512);
	bs_arg arg = bs_arg_buffer(buffer);

	assert_ok(bs_upload(f->device, buffer, 256, &(uint32_t){ 42 }, 4));
	assert_ok(bs_launch(f->device, find_kernel(f, "reverse_block"), (bs_dim){ .x = 2 },
			    (bs_dim){ .x = 64 }, 256, &arg, 1));
	assert_int_equal(read_word(f->device, buffer, 127), 42);
}

static void a_missing_kernel_is_named_as_text(void **state)
{
	struct fixture *f = *state;
	bs_kernel kernel;

	assert_refused(bs_module_kernel(f->device, f->module, "no\033[2Jsuch", &kernel), ENOENT,
		       "no kernel named 'no\\x1b[2Jsuch'");
	assert_int_equal(find_kernel(f, "empty").id, find_kernel(f, "empty").id);
}

static void unloading_ends_a_modules_kernels(void **state)
{
	struct fixture *f = *state;
	bs_kernel kernel = find_kernel(f, "empty");

	assert_ok(bs_launch(f->device, kernel, one, one, 0, NULL, 0));
	assert_ok(bs_module_unload(f->device, f->module));
	assert_refused(bs_launch(f->device, kernel, one, one, 0, NULL, 0), EBADF, "has been freed");

	assert_ok(bs_module_load(f->device, basic_ptx, strlen(basic_ptx), &f->module));
	assert_ok(bs_launch(f->device, find_kernel(f, "empty"), one, one, 0, NULL, 0));
	assert_ok(bs_sync(f->device, BS_FOREVER));
}

static void bad_arguments_are_refused_at_once(void **state)
{
	static const char large[4097];
	struct fixture *f = *state;
	bs_kernel kernel = find_kernel(f, "add_u32");
	bs_buffer freed = new_buffer(f->device, 4);
	bs_arg arg = bs_arg_bytes(large, sizeof(large), 1);

	assert_refused(bs_launch(f->device, kernel, one, one, 0, &arg, 1), EINVAL,
		       "more than 4096");
	assert_refused(bs_launch(f->device, kernel, (bs_dim){ 0 }, one, 0, NULL, 0), EINVAL,
		       "grid");
	assert_refused(bs_launch(f->device, kernel, one, one, 0, &(bs_arg){ 0 }, 1), EINVAL,
		       "argument 0");
	assert_ok(bs_buffer_free(f->device, freed));
	assert_refused(launch_add(f->device, kernel, freed, 1), EBADF,
		       "launch of add_u32: argument 0");
}

static void a_fault_names_the_kernel_and_a_new_device_works(void **state)
{
	struct fixture *f = *state;
	bs_arg args[] = { bs_arg_buffer(new_buffer(f->device, 4)), bs_arg_u64(UINT64_C(1) << 38) };
	int die = bs_device_die(f->device);

	assert_ok(bs_launch(f->device, find_kernel(f, "write_at"), one, one, 0, args, 2));
	assert_refused(bs_sync(f->device, BS_FOREVER), EIO, "launch of write_at failed");
	assert_refused(bs_memory_info(f->device, NULL, NULL), EIO, "ILLEGAL_ADDRESS");

	bs_device_close(f->device);
	assert_ok(bs_device_open(f->ctx, die, &f->device));
	assert_int_equal(read_word(f->device, new_buffer(f->device, 4), 0), 0);
}

static void an_endless_kernel_times_out(void **state)
{
	struct fixture *f = *state;
	bs_buffer flag = new_buffer(f->device, 4);
	bs_arg arg = bs_arg_buffer(flag);
	uint32_t word;

	assert_ok(bs_launch(f->device, find_kernel(f, "spin_until"), one, one, 0, &arg, 1));
	assert_refused(bs_sync(f->device, 0), ETIMEDOUT, "has not finished");
	assert_refused(bs_sync(f->device, 50), ETIMEDOUT, "after 50 ms");
	assert_ok(bs_device_set_timeout(f->device, 20));
	assert_refused(bs_download(f->device, &word, flag, 0, 4), ETIMEDOUT, "after 20 ms");
}

static void events_measure_the_time_between_them(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 64 * KIB);
	double forward, backward;
	bs_event start, end;

	assert_ok(bs_event_create(f->device, &start));
	assert_ok(bs_event_create(f->device, &end));
	assert_refused(bs_event_elapsed(f->device, start, end, &forward), EINVAL, "recorded");

	assert_ok(bs_event_record(f->device, start));
	assert_ok(launch_add(f->device, find_kernel(f, "add_u32"), buffer, 1));
	assert_ok(bs_event_record(f->device, end));
	assert_ok(bs_event_elapsed(f->device, start, end, &forward));
	assert_ok(bs_event_elapsed(f->device, end, start, &backward));
	assert_true(forward > 0 && backward < 0);

	assert_ok(bs_event_free(f->device, end));
	assert_refused(bs_event_record(f->device, end), EBADF, "has been freed");
}

int run_kernel_tests(void)
{
	const struct CMUnitTest kernels[] = {
		DEVICE_TEST(launches_run_in_order),
		DEVICE_TEST(arguments_keep_their_types_and_alignment),
		DEVICE_TEST(a_kernel_gets_its_shared_memory),
		DEVICE_TEST(a_missing_kernel_is_named_as_text),
		DEVICE_TEST(unloading_ends_a_modules_kernels),
		DEVICE_TEST(bad_arguments_are_refused_at_once),
		DEVICE_TEST(a_fault_names_the_kernel_and_a_new_device_works),
		DEVICE_TEST(an_endless_kernel_times_out),
		DEVICE_TEST(events_measure_the_time_between_them),
	};

	return cmocka_run_group_tests(kernels, NULL, NULL);
}
