// SPDX-License-Identifier: MIT
#include <pthread.h>
#include <sys/wait.h>

#include "tests/unit/api/api.h"

_Static_assert(BS_MAX_DIES == 16 && BS_MAX_SLOTS == 8, "programs size their arrays by these");

#define THREADS 4
#define ROUNDS	50

static void destructors_accept_null(void **state)
{
	struct fixture *f = *state;

	bs_free(NULL);
	bs_release(NULL, NULL);
	bs_release(f->ctx, NULL);
	bs_device_close(NULL);
	assert_ok(bs_buffer_free(f->device, (bs_buffer){ 0 }));
	assert_ok(bs_module_unload(f->device, (bs_module){ 0 }));
	assert_ok(bs_event_free(f->device, (bs_event){ 0 }));
	assert_refused(bs_sync(NULL, 0), EINVAL, "NULL");
	assert_int_equal(bs_num_dies(NULL), 0);
}

static void a_device_describes_itself(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(bs_device_die(f->device), bs_num_dies(f->ctx) - 1);
	assert_true(bs_device_arch(f->device) >= 37);
	assert_true(strlen(bs_device_name(f->device)) > 3);
	assert_string_equal(bs_version(), BARSWAP_VERSION);
}

static void a_die_that_does_not_exist_is_named(void **state)
{
	struct fixture *f = *state;
	bs_device *device = f->device;

	assert_refused(bs_device_open(f->ctx, 99, &device), ENODEV, "there is no die 99");
	assert_null(device);
	assert_refused(bs_device_open(f->ctx, -7, &device), ENODEV, "there is no die -7");
	assert_null(bs_acquire(f->ctx, -1));
	assert_contains(bs_last_error(), "there is no die -1");
	assert_false(bs_is_mapped(f->ctx, 99));
}

static void acquire_pins_until_release(void **state)
{
	struct fixture *f = *state;
	int last = bs_num_dies(f->ctx) - 1;
	bs_gpu *gpu;

	assert_int_equal(bs_active_die(f->ctx), -1);
	gpu = bs_acquire(f->ctx, last);
	assert_non_null(gpu);
	assert_int_equal(gpu->die_id, last);
	assert_true(bs_is_mapped(f->ctx, last));
	assert_int_equal(bs_active_die(f->ctx), last);

	bs_release(f->ctx, gpu);
	assert_int_equal(bs_active_die(f->ctx), -1);
	assert_false(bs_is_mapped(f->ctx, last));

	assert_non_null(bs_acquire(f->ctx, last));
	assert_true(bs_is_mapped(f->ctx, last));
}

static void a_replaced_handle_is_the_callers_to_free(void **state)
{
	struct fixture *f = *state;
	int last = bs_num_dies(f->ctx) - 1;
	bs_gpu *first = bs_acquire(f->ctx, 0), *second = bs_acquire(f->ctx, last);
	bs_gpu *third = bs_acquire(f->ctx, last);

	assert_non_null(first);
	assert_non_null(second);
	assert_non_null(third);
	assert_ptr_not_equal(first, second);
	assert_ptr_not_equal(second, third);
	assert_int_equal(first->die_id, 0);
	assert_int_equal(bs_is_mapped(f->ctx, 0), last == 0);
	free(first);
	free(second);
	assert_int_equal(third->die_id, last);
	bs_release(f->ctx, third);
	assert_int_equal(bs_active_die(f->ctx), -1);
}

static void a_program_that_frees_no_handle_may_release_by_any(void **state)
{
	struct fixture *f = *state;
	bs_gpu *first = bs_acquire(f->ctx, 0), *second = bs_acquire(f->ctx, 0);

	bs_release(f->ctx, first);
	assert_int_equal(bs_active_die(f->ctx), -1);
	bs_release(f->ctx, second);
	assert_int_equal(second->die_id, 0);

	/* So acquiring and releasing in turn takes no more memory. */
	assert_ptr_equal(bs_acquire(f->ctx, 0), second);
}

static void a_second_acquire_gives_up_the_first(void **state)
{
	struct fixture *f = *state;

	if (bs_num_dies(f->ctx) < 2)
		skip();
	assert_non_null(bs_acquire(f->ctx, 0));
	assert_non_null(bs_acquire(f->ctx, 1));
	assert_int_equal(bs_active_die(f->ctx), 1);
}

static void a_refused_acquire_keeps_the_earlier_die(void **state)
{
	struct fixture *f = *state;

	assert_non_null(bs_acquire(f->ctx, 0));
	assert_null(bs_acquire(f->ctx, 99));
	assert_int_equal(bs_active_die(f->ctx), 0);
}

static void any_die_is_the_acquired_one(void **state)
{
	struct fixture *f = *state;
	bs_device *device;

	assert_non_null(bs_acquire(f->ctx, bs_device_die(f->device)));
	assert_ok(bs_device_open(f->ctx, BS_ANY_DIE, &device));
	assert_int_equal(bs_device_die(device), bs_device_die(f->device));
	bs_device_close(device);
}

static void a_device_outlives_its_context(void **state)
{
	struct fixture *f = *state;

	bs_free(f->ctx);
	f->ctx = NULL;
	assert_int_equal(read_word(f->device, new_buffer(f->device, 4), 0), 0);
}

struct job {
	struct fixture *fixture;
	int die; /* to open for itself, or -1 to share the fixture's */
	uint32_t delta, result;
};

static void *count_up(void *data)
{
	struct job *job = data;
	bs_device *device = job->fixture->device;
	bs_module module = job->fixture->module;
	bs_buffer buffer;
	bs_kernel add;

	if (job->die >= 0 && (bs_device_open(job->fixture->ctx, job->die, &device) ||
			      bs_module_load(device, basic_ptx, strlen(basic_ptx), &module)))
		return NULL;
	if (!bs_module_kernel(device, module, "add_u32", &add) &&
	    !bs_buffer_alloc(device, 256, &buffer))
		for (int i = 0; i < ROUNDS; i++)
			if (launch_add(device, add, buffer, job->delta) ||
			    bs_download(device, &job->result, buffer, 252, 4))
				break;
	if (job->die >= 0)
		bs_device_close(device);
	return NULL;
}

static void run_threads(struct fixture *f, int dies)
{
	pthread_t threads[THREADS];
	struct job jobs[THREADS];

	for (int i = 0; i < THREADS; i++) {
		jobs[i] = (struct job){ f, dies ? i % dies : -1, i + 1, 0 };
		assert_int_equal(pthread_create(&threads[i], NULL, count_up, &jobs[i]), 0);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(jobs[i].result, (i + 1) * ROUNDS);
}

static void threads_share_a_device(void **state)
{
	run_threads(*state, 0);
}

static void threads_open_several_dies_from_one_context(void **state)
{
	struct fixture *f = *state;

	run_threads(f, MIN(bs_num_dies(f->ctx), 2));
}

static void *fail_in_thread(void *unused)
{
	bs_sync(NULL, 0);
	return unused;
}

static void each_thread_has_its_own_last_error(void **state)
{
	struct fixture *f = *state;
	pthread_t thread;

	assert_null(bs_acquire(f->ctx, 77));
	assert_int_equal(pthread_create(&thread, NULL, fail_in_thread, NULL), 0);
	pthread_join(thread, NULL);
	assert_contains(bs_last_error(), "no die 77");
}

int run_context_tests(void)
{
	const struct CMUnitTest context[] = {
		DEVICE_TEST(destructors_accept_null),
		DEVICE_TEST(a_device_describes_itself),
		DEVICE_TEST(a_die_that_does_not_exist_is_named),
		DEVICE_TEST(acquire_pins_until_release),
		DEVICE_TEST(a_replaced_handle_is_the_callers_to_free),
		DEVICE_TEST(a_program_that_frees_no_handle_may_release_by_any),
		DEVICE_TEST(a_second_acquire_gives_up_the_first),
		DEVICE_TEST(a_refused_acquire_keeps_the_earlier_die),
		DEVICE_TEST(any_die_is_the_acquired_one),
		DEVICE_TEST(a_device_outlives_its_context),
		DEVICE_TEST(threads_share_a_device),
		DEVICE_TEST(threads_open_several_dies_from_one_context),
		DEVICE_TEST(each_thread_has_its_own_last_error),
	};

	return cmocka_run_group_tests(context, NULL, NULL);
}
