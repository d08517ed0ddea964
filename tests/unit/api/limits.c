// SPDX-License-Identifier: MIT
/* A launch is checked against the die and the kernel before it is queued. */
#include "tests/unit/api/api.h"

static const bs_dim one = { .x = 1 };

static bs_kernel find_bounded(struct fixture *f, const char *name)
{
	assert_ok(bs_module_load(f->device, bounds_ptx, strlen(bounds_ptx), &f->module));
	return find_kernel(f, name);
}

static void a_die_tells_its_limits(void **state)
{
	const bs_device_properties k80 = {
		.arch = 37,
		.driver_version = 11040,
		.multiprocessors = 13,
		.max_threads = 1024,
		.max_block = { 1024, 1024, 64 },
		.max_grid = { INT32_MAX, 65535, 65535 },
		.max_shared_bytes = 48 * KIB,
	};
	struct fixture *f = *state;

	assert_int_equal(f->die.arch, bs_device_arch(f->device));
	assert_int_equal(f->die.max_shared_bytes > 48 * KIB, f->die.arch >= 70);
	assert_int_equal(f->die.max_cluster_blocks, f->die.arch >= 90 ? 8 : 0);
	assert_refused(bs_module_load(f->device, "", f->die.max_module_bytes + 1, &f->module),
		       EDQUOT, "MaxModuleSize=");
	if (f->die.arch == k80.arch)
		assert_memory_equal(&f->die, &k80,
				    offsetof(bs_device_properties, max_argument_bytes));
}

static void properties_fit_the_struct_of_any_release(void **state)
{
	struct fixture *f = *state;
	struct {
		bs_device_properties known;
		uint32_t later;
	} longer = { .later = 7 };
	bs_device_properties shorter = { .multiprocessors = 7 };

	assert_ok(bs_device_describe(f->device, (bs_device_properties *)&longer, sizeof(longer)));
	assert_int_equal(longer.known.max_argument_bytes, 4096);
	assert_int_equal(longer.later, 0);
	assert_ok(bs_device_describe(f->device, &shorter, 2 * sizeof(uint32_t)));
	assert_int_equal(shorter.driver_version, f->die.driver_version);
	assert_int_equal(shorter.multiprocessors, 7);

	assert_refused(bs_device_describe(f->device, NULL, 8), EINVAL, "need a place");
	assert_refused(bs_device_describe(NULL, &shorter, 8), EINVAL, "NULL");
	assert_refused(bs_kernel_describe(f->device, (bs_kernel){ 0 }, NULL, 0), EBADF, "empty");
}

static void the_grid_and_the_block_must_fit_the_die(void **state)
{
	static const struct {
		bs_dim grid, block;
		const char *reason;
	} cases[] = {
		{ { 1U << 31, 1, 1 }, { 1, 1, 1 }, "launch of empty: the grid is 2147483648x1x1" },
		{ { 1, 65536, 1 }, { 1, 1, 1 }, "allows at most 2147483647x65535x65535" },
		{ { 1, 1, 65536 }, { 1, 1, 1 }, "the grid is 1x1x65536" },
		{ { 1, 1, 1 }, { 0, 1, 1 }, "the block needs an x of at least 1" },
		{ { 1, 1, 1 }, { 1025, 1, 1 }, "the block is 1025x1x1" },
		{ { 1, 1, 1 }, { 65537, 1, 1 }, "the block is 65537x1x1" },
		{ { 1, 1, 1 }, { 1, 1, 65 }, "allows at most 1024x1024x64" },
		{ { 1, 1, 1 }, { 41, 25, 1 }, "the block is 41x25x1, or 1025 threads, and die" },
		{ { 1, 1, 1 }, { 65536, 65536, 1 }, "the block is 65536x65536x1" },
	};
	struct fixture *f = *state;
	bs_kernel kernel = find_kernel(f, "empty");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(
			bs_launch(f->device, kernel, cases[i].grid, cases[i].block, 0, NULL, 0),
			EINVAL, cases[i].reason);
	assert_ok(bs_launch(f->device, kernel, one, (bs_dim){ 4, 4, 64 }, 0, NULL, 0));
	assert_ok(bs_launch(f->device, kernel, (bs_dim){ 1, 1, 65535 }, one, 0, NULL, 0));
	assert_ok(bs_sync(f->device, BS_FOREVER));
}

static void the_block_must_fit_the_kernels_bound(void **state)
{
	struct fixture *f = *state;
	bs_kernel kernel = find_bounded(f, "at_most_128");
	bs_buffer buffer = new_buffer(f->device, 512);
	bs_arg arg = bs_arg_buffer(buffer);

	assert_refused(
		bs_launch(f->device, kernel, one, (bs_dim){ 43, 3, 1 }, 0, &arg, 1), EINVAL,
		"launch of at_most_128: the block is 43x3x1, or 129 threads, and the kernel's "
		"registers or launch bounds allow at most 128");
	assert_ok(bs_launch(f->device, kernel, one, (bs_dim){ .x = 128 }, 0, &arg, 1));
	assert_int_equal(read_word(f->device, buffer, 127), 128);
}

static void a_required_block_is_the_only_one(void **state)
{
	struct fixture *f = *state;
	bs_kernel kernel = find_bounded(f, "exactly_96");
	bs_buffer buffer = new_buffer(f->device, 512);
	bs_arg arg = bs_arg_buffer(buffer);
	bs_kernel_properties properties;

	assert_refused(bs_launch(f->device, kernel, one, (bs_dim){ .x = 64 }, 0, &arg, 1), EINVAL,
		       "the block is 64x1x1, and the kernel requires 96x1x1");
	assert_refused(bs_launch(f->device, kernel, one, (bs_dim){ 32, 3, 1 }, 0, &arg, 1), EINVAL,
		       "the block is 32x3x1");
	assert_ok(bs_kernel_describe(f->device, kernel, &properties, sizeof(properties)));
	assert_ok(bs_launch(f->device, kernel, one, properties.required_block, 0, &arg, 1));
	assert_int_equal(read_word(f->device, buffer, 95), 96);
}

static void a_kernel_gets_all_of_the_dies_shared_memory_and_no_more(void **state)
{
	struct fixture *f = *state;
	bs_kernel kernel = find_bounded(f, "both_shared");
	bs_buffer buffer = new_buffer(f->device, 8);
	uint32_t most = f->die.max_shared_bytes - 4096;
	bs_arg args[] = { bs_arg_buffer(buffer), bs_arg_u32(most / 4 - 1) };
	bs_kernel_properties properties;
	bs_replay replay;

	assert_ok(bs_kernel_describe(f->device, kernel, &properties, sizeof(properties)));
	assert_int_equal(properties.static_shared_bytes, 4096);
	assert_int_equal(properties.max_dynamic_shared_bytes, most);

	assert_refused(bs_launch(f->device, kernel, one, one, most + 1, args, 2), EINVAL,
		       words("%u bytes of dynamic shared memory and 4096 of static, "
			     "and die %d allows at most %u",
			     most + 1, bs_device_die(f->device), f->die.max_shared_bytes));
	assert_int_equal(!!strstr(bs_last_error(), "Large dynamic shared memory needs sm_70"),
			 f->die.arch < 70);
	assert_refused(bs_launch(f->device, kernel, one, one, UINT32_MAX, args, 2), EINVAL,
		       "4294967295 bytes");

	assert_ok(bs_upload(f->device, buffer, 0, &(uint32_t){ 42 }, 4));
	assert_ok(bs_launch(f->device, kernel, one, one, most, args, 2));
	assert_int_equal(read_word(f->device, buffer, 1), 42);

	assert_ok(bs_replay_begin(f->device));
	assert_ok(bs_launch(f->device, kernel, one, one, most, args, 2));
	assert_ok(bs_replay_end(f->device, &replay));
	assert_ok(bs_upload(f->device, buffer, 0, &(uint32_t){ 43 }, 4));
	assert_ok(bs_replay_run(f->device, replay));
	assert_int_equal(read_word(f->device, buffer, 1), 43);
}

static void arguments_must_have_the_size_of_the_parameters(void **state)
{
	struct fixture *f = *state;
	bs_kernel kernel = find_kernel(f, "add_u32");
	bs_buffer buffer = new_buffer(f->device, 4);
	bs_arg args[] = { bs_arg_buffer(buffer), bs_arg_u32(1), bs_arg_u32(1), bs_arg_u32(1) };
	bs_kernel_properties properties;

	assert_refused(bs_launch(f->device, kernel, one, one, 0, args, 2), EINVAL,
		       "launch of add_u32: it has 12 bytes of arguments (2 given), "
		       "and the kernel takes 16 (3 declared)");
	assert_refused(bs_launch(f->device, kernel, one, one, 0, args, 4), EINVAL,
		       "it has 20 bytes");
	assert_refused(bs_launch(f->device, kernel, one, one, 0, NULL, 0), EINVAL,
		       "it has 0 bytes");
	assert_refused(bs_launch(f->device, find_kernel(f, "empty"), one, one, 0, args, 1), EINVAL,
		       "the kernel takes 0");
	args[2] = bs_arg_u64(1);
	assert_refused(bs_launch(f->device, kernel, one, one, 0, args, 3), EINVAL,
		       "it has 24 bytes");
	assert_int_equal(read_word(f->device, buffer, 0), 0);

	assert_ok(bs_kernel_describe(f->device, find_kernel(f, "mixed_args"), &properties,
				     sizeof(properties)));
	assert_int_equal(properties.argument_bytes, 44);
	assert_int_equal(properties.argument_count, 6);
}

static int add_in_clusters(struct fixture *f, bs_buffer buffer, uint32_t blocks, bs_dim cluster)
{
	bs_arg args[] = { bs_arg_buffer(buffer), bs_arg_u32(blocks), bs_arg_u32(1) };

	return bs_launch_cluster(f->device, find_kernel(f, "add_u32"), (bs_dim){ .x = blocks },
				 cluster, one, 0, args, 3);
}

static void clusters_run_or_are_refused_by_name(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 16);
	const bs_dim pair = { .x = 2 };

	assert_refused(add_in_clusters(f, buffer, 4, (bs_dim){ 0 }), EINVAL,
		       "the cluster needs an x");
	assert_ok(add_in_clusters(f, buffer, 4, one));
	assert_int_equal(read_word(f->device, buffer, 3), 1);

	if (!f->die.max_cluster_blocks) {
		assert_refused(
			add_in_clusters(f, buffer, 4, pair), ENOTSUP,
			words("launch of add_u32: a cluster launch (2x1x1 blocks) needs sm_90 "
			      "or later; die %d is sm_%u",
			      bs_device_die(f->device), f->die.arch));
		assert_ok(bs_replay_begin(f->device));
		assert_refused(add_in_clusters(f, buffer, 4, pair), ENOTSUP, "a cluster launch");
		return;
	}
	assert_refused(add_in_clusters(f, buffer, 3, pair), EINVAL,
		       "the grid is 3x1x1, which is no multiple of the cluster, 2x1x1");
	assert_refused(add_in_clusters(f, buffer, 65538, (bs_dim){ .x = 65538 }), EINVAL,
		       "allows this kernel at most");
	assert_ok(add_in_clusters(f, buffer, 4, pair));
	assert_int_equal(read_word(f->device, buffer, 3), 2);
}

int run_limit_tests(void)
{
	const struct CMUnitTest limits[] = {
		DEVICE_TEST(a_die_tells_its_limits),
		DEVICE_TEST(properties_fit_the_struct_of_any_release),
		DEVICE_TEST(the_grid_and_the_block_must_fit_the_die),
		DEVICE_TEST(the_block_must_fit_the_kernels_bound),
		DEVICE_TEST(a_required_block_is_the_only_one),
		DEVICE_TEST(a_kernel_gets_all_of_the_dies_shared_memory_and_no_more),
		DEVICE_TEST(arguments_must_have_the_size_of_the_parameters),
		DEVICE_TEST(clusters_run_or_are_refused_by_name),
	};

	return cmocka_run_group_tests(limits, NULL, NULL);
}
