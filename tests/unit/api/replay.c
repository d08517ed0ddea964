// SPDX-License-Identifier: MIT
#include "tests/unit/api/api.h"

/* Adds 1, 2, ... "count" to the buffer. */
static bs_replay record_adds(struct fixture *f, bs_buffer buffer, uint32_t count)
{
	bs_kernel add = find_kernel(f, "add_u32");
	bs_replay replay;

	assert_ok(bs_replay_begin(f->device));
	for (uint32_t i = 1; i <= count; i++)
		assert_ok(launch_add(f->device, add, buffer, i));
	assert_ok(bs_replay_end(f->device, &replay));
	return replay;
}

static void recording_runs_nothing_and_each_replay_runs_all(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 4);
	bs_replay replay = record_adds(f, buffer, 200);

	assert_int_equal(read_word(f->device, buffer, 0), 0);
	for (int i = 0; i < 3; i++)
		assert_ok(bs_replay_run(f->device, replay));
	assert_int_equal(read_word(f->device, buffer, 0), 3 * 200 * 201 / 2);

	assert_ok(bs_replay_free(f->device, replay));
	assert_refused(bs_replay_run(f->device, replay), EBADF, "replay has been freed");
}

static void an_update_changes_later_runs_only(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 4), other = new_buffer(f->device, 4);
	bs_arg args[] = { bs_arg_buffer(other), bs_arg_u32(1), bs_arg_u32(500) };
	bs_replay replay = record_adds(f, buffer, 3);

	assert_ok(bs_replay_run(f->device, replay));
	assert_ok(bs_replay_update(f->device, replay, 1, args, 3));
	assert_ok(bs_replay_run(f->device, replay));
	assert_int_equal(read_word(f->device, buffer, 0), 6 + 4);
	assert_int_equal(read_word(f->device, other, 0), 500);

	assert_refused(bs_replay_update(f->device, replay, 3, args, 3), ERANGE, "the replay has 3");
	assert_refused(bs_replay_update(f->device, replay, 0, args, 2), EINVAL,
		       "launch 0, of add_u32, has 16 bytes of arguments, not 12");
}

static void a_replay_with_a_freed_handle_is_refused_until_it_is_mended(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 4), other = new_buffer(f->device, 4);
	bs_arg args[] = { bs_arg_buffer(other), bs_arg_u32(1), bs_arg_u32(7) };
	bs_replay replay = record_adds(f, buffer, 1);

	assert_ok(bs_buffer_free(f->device, buffer));
	assert_refused(bs_replay_run(f->device, replay), EBADF,
		       "launch 0 of the replay: the buffer has been freed");
	assert_ok(bs_replay_update(f->device, replay, 0, args, 3));
	assert_ok(bs_replay_run(f->device, replay));
	assert_int_equal(read_word(f->device, other, 0), 7);

	assert_ok(bs_module_unload(f->device, f->module));
	assert_refused(bs_replay_run(f->device, replay), EBADF, "the kernel has been freed");
}

static void only_launches_can_be_recorded(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 4);
	bs_replay replay;

	assert_refused(bs_replay_end(f->device, &replay), EINVAL, "no replay is being recorded");
	assert_ok(bs_replay_begin(f->device));
	assert_refused(bs_replay_begin(f->device), EINVAL, "being recorded");
	assert_refused(bs_upload(f->device, buffer, 0, "abcd", 4), EINVAL, "only launches");
	assert_refused(bs_fill(f->device, buffer, "a", 1), EINVAL, "only launches");
	assert_refused(bs_replay_end(f->device, &replay), EINVAL, "no launch");
	assert_int_equal(read_word(f->device, buffer, 0), 0);
}

static void a_bad_launch_is_refused_at_once_and_the_recording_goes_on(void **state)
{
	struct fixture *f = *state;
	bs_kernel empty = find_kernel(f, "empty"), add = find_kernel(f, "add_u32");
	bs_buffer buffer = new_buffer(f->device, 4);
	bs_replay replay;

	assert_ok(bs_replay_begin(f->device));
	assert_refused(
		bs_launch(f->device, empty, (bs_dim){ .x = 1 }, (bs_dim){ .x = 4096 }, 0, NULL, 0),
		EINVAL, "launch of empty: the block is 4096x1x1");
	assert_ok(launch_add(f->device, add, buffer, 5));
	assert_ok(bs_replay_end(f->device, &replay));
	assert_ok(bs_replay_run(f->device, replay));
	assert_int_equal(read_word(f->device, buffer, 0), 5);
}

int run_replay_tests(void)
{
	const struct CMUnitTest replays[] = {
		DEVICE_TEST(recording_runs_nothing_and_each_replay_runs_all),
		DEVICE_TEST(an_update_changes_later_runs_only),
		DEVICE_TEST(a_replay_with_a_freed_handle_is_refused_until_it_is_mended),
		DEVICE_TEST(only_launches_can_be_recorded),
		DEVICE_TEST(a_bad_launch_is_refused_at_once_and_the_recording_goes_on),
	};

	return cmocka_run_group_tests(replays, NULL, NULL);
}
