// SPDX-License-Identifier: MIT
/* Kernels: their results, their limits and their faults. */
#include "tests/sim/tests/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUBBISH 0x7fa5a5a5

static CUdeviceptr counting(uint32_t count)
{
	uint32_t *data = calloc(count, sizeof(*data));
	CUdeviceptr address;

	assert_non_null(data);
	for (uint32_t i = 0; i < count; i++)
		data[i] = i;
	address = buffer(data, count * sizeof(*data));
	free(data);
	return address;
}

static CUresult write_at(CUdeviceptr base, uint64_t index)
{
	ok(launch("write_at", 1, 1, (void *[]){ &base, &index }));
	return cuCtxSynchronize();
}

TEST(saxpy_stops_at_its_count)
{
	float x[] = { 1, 2, 3 }, y[] = { 10, 20, 30 }, a = 0.5f;
	CUdeviceptr on_x = buffer(x, sizeof(x)), on_y = buffer(y, sizeof(y));

	ok(launch("saxpy", 2, 33, (void *[]){ &on_y, &on_x, &a, &(uint32_t){ 2 } }));
	ok(cuMemcpyDtoH_v2(y, on_y, sizeof(y)));
	assert_memory_equal(y, ((float[]){ 10.5f, 21, 30 }), sizeof(y));
}

TEST(every_thread_has_its_own_coordinates)
{
	enum {
		THREADS = 5 * 4 * 3,
		BLOCKS = 2 * 3 * 4
	};
	uint32_t out[BLOCKS][THREADS];
	CUdeviceptr address = buffer(NULL, sizeof(out));

	ok(cuLaunchKernel(kernel("coordinates"), 2, 3, 4, 5, 4, 3, 0, NULL, (void *[]){ &address },
			  NULL));
	ok(cuMemcpyDtoH_v2(out, address, sizeof(out)));
	for (uint32_t b = 0; b < BLOCKS; b++)
		for (uint32_t t = 0; t < THREADS; t++)
			assert_int_equal(out[b][t], b / 6 << 20 | b / 2 % 3 << 16 | b % 2 << 12 |
							    t / 20 << 8 | t / 5 % 4 << 4 | t % 5);
}

TEST(a_barrier_holds_the_whole_block)
{
	static const uint32_t sizes[] = { 1, 31, 100, 1024 };
	uint32_t out[3 * 1024];

	for (size_t s = 0; s < sizeof(sizes) / sizeof(*sizes); s++) {
		uint32_t n = sizes[s];
		CUdeviceptr data = counting(3 * n);

		ok(cuLaunchKernel(kernel("reverse_block"), 3, 1, 1, n, 1, 1, 4 * n, NULL,
				  (void *[]){ &data }, NULL));
		ok(cuMemcpyDtoH_v2(out, data, 3 * n * sizeof(*out)));
		for (uint32_t i = 0; i < 3 * n; i++)
			assert_int_equal(out[i], i / n * n + n - 1 - i % n);
	}
}

TEST(shuffles_and_barriers_work_after_warps_have_ended)
{
	uint32_t out[2][256];
	CUdeviceptr data = counting(2 * 256);

	ok(launch("block_sum", 2, 256, (void *[]){ &data, &(uint32_t){ 3 } }));
	ok(cuMemcpyDtoH_v2(out, data, sizeof(out)));
	for (uint32_t b = 0; b < 2; b++)
		for (uint32_t t = 0; t < 256; t++)
			assert_int_equal(out[b][t],
					 t < 96 ? 95 * 96 / 2 + b * 256 * 96 : b * 256 + t);
}

TEST(a_shuffle_from_a_missing_lane_gives_rubbish)
{
	CUdeviceptr data = counting(40);

	ok(launch("take_from_lane", 1, 40, (void *[]){ &data, &(uint32_t){ 20 } }));
	assert_int_equal(word_at(data + 4 * 31), 20);
	assert_int_equal(word_at(data + 4 * 32), RUBBISH);
}

TEST(a_warp_split_between_a_shuffle_and_a_barrier_faults)
{
	CUdeviceptr out = buffer(NULL, 4);

	ok(launch("split_warp", 1, 32, (void *[]){ &out }));
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_FAILED);
}

TEST(a_spinning_thread_lets_the_rest_of_its_block_run)
{
	CUdeviceptr flag = buffer(NULL, 4), out = buffer(NULL, 4);

	ok(launch("wait_for_last", 1, 200, (void *[]){ &flag, &out }));
	assert_int_equal(word_at(out), 7);
}

TEST(half_floats_convert_exactly)
{
	uint32_t data[] = { 0x3c00, 0xc500, 0x0001, 0x8000, 0x7bff, 0xfc00 };
	const float expected[] = { 1, -5, 0x1p-24f, -0.0f, 65504, -__builtin_inff() };
	CUdeviceptr address = buffer(data, sizeof(data));

	ok(launch("halves_to_floats", 1, 6, (void *[]){ &address }));
	ok(cuMemcpyDtoH_v2(data, address, sizeof(data)));
	assert_memory_equal(data, expected, sizeof(data));
}

struct mixed {
	CUdeviceptr out;
	uint8_t a;
	double b;
	uint16_t c;
	uint64_t d;
	float e;
};

static CUresult launch_packed(struct mixed *args, size_t size)
{
	void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, args, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
			  CU_LAUNCH_PARAM_END };

	return cuLaunchKernel(kernel("mixed_args"), 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra);
}

static void expect_mixed(const struct mixed *args)
{
	char out[23];

	ok(cuMemcpyDtoH_v2(out, args->out, sizeof(out)));
	assert_memory_equal(out, &args->b, 8);
	assert_memory_equal(out + 8, &args->d, 8);
	assert_memory_equal(out + 16, &args->e, 4);
	assert_memory_equal(out + 20, &args->c, 2);
	assert_memory_equal(out + 22, &args->a, 1);
}

TEST(arguments_arrive_packed_or_by_pointer)
{
	struct mixed args = { buffer(NULL, 23), 0xab, 1.0 / 3, 0xcdef, 0x0123456789abcdef, -2.5f };

	ok(launch_packed(&args, 44));
	expect_mixed(&args);
	args.out = buffer(NULL, 23);
	ok(launch("mixed_args", 1, 1,
		  (void *[]){ &args.out, &args.a, &args.b, &args.c, &args.d, &args.e }));
	expect_mixed(&args);

	assert_int_equal(launch_packed(&args, 40), CUDA_ERROR_INVALID_VALUE);
	assert_int_equal(launch_packed(&args, sizeof(args)), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
	assert_int_equal(launch("mixed_args", 1, 1, NULL), CUDA_ERROR_INVALID_VALUE);
}

TEST(launch_limits_are_checked)
{
	static const uint32_t refused[][7] = {
		{ 0, 1, 1, 1, 1, 1, 0 },	{ 1, 1, 1, 1, 0, 1, 0 },
		{ 1u << 31, 1, 1, 1, 1, 1, 0 }, { 1, 65536, 1, 1, 1, 1, 0 },
		{ 1, 1, 1, 1025, 1, 1, 0 },	{ 1, 1, 1, 1, 1, 65, 0 },
		{ 1, 1, 1, 33, 32, 1, 0 },	{ 1, 1, 1, 1, 1, 1, 49153 },
	};
	CUfunction empty = kernel("empty");
	int bytes;

	for (size_t i = 0; i < sizeof(refused) / sizeof(*refused); i++) {
		const uint32_t *n = refused[i];

		assert_int_equal(cuLaunchKernel(empty, n[0], n[1], n[2], n[3], n[4], n[5], n[6],
						NULL, NULL, NULL),
				 CUDA_ERROR_INVALID_VALUE);
	}
	ok(cuLaunchKernel(empty, 1, 1, 1, 4, 4, 64, 49152, NULL, NULL, NULL));
	ok(cuCtxSynchronize());
	ok(cuFuncGetAttribute(&bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
			      kernel("block_sum")));
	assert_int_equal(bytes, 49152 - 128);
}

TEST(there_is_no_shared_memory_to_opt_in_to)
{
	const CUfunction_attribute most = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
	CUfunction empty = kernel("empty");

	assert_int_equal(cuFuncSetAttribute(empty, most, 49153), CUDA_ERROR_INVALID_VALUE);
	ok(cuFuncSetAttribute(empty, most, 1024));
	assert_int_equal(cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 1025, NULL, NULL, NULL),
			 CUDA_ERROR_INVALID_VALUE);
	ok(cuLaunchKernel(empty, 1, 1, 1, 1, 1, 1, 1024, NULL, NULL, NULL));
}

TEST(ptx_may_have_any_comment_that_is_ascii)
{
	CUmodule module;
	char *ptx;

	assert_true(asprintf(&ptx, "// cafe\r\n%s", basic_ptx) > 0);
	ok(cuModuleLoadData(&module, ptx));
	ptx[strlen("// caf")] = '\xe9';
	assert_int_equal(cuModuleLoadData(&module, ptx), CUDA_ERROR_INVALID_PTX);
	free(ptx);
}

TEST(unknown_ptx_is_refused_with_a_log)
{
	CUjit_option options[] = { CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES };
	char log[200], *changed = strdup(basic_ptx);
	void *values[] = { log, (void *)sizeof(log) };
	CUmodule module;

	assert_non_null(changed);
	*strstr(changed, "add.s") = 'm';
	assert_int_equal(cuModuleLoadDataEx(&module, changed, 2, options, values),
			 CUDA_ERROR_INVALID_PTX);
	free(changed);
	assert_non_null(strstr(log, "no host build"));
	assert_int_equal((uintptr_t)values[1], strlen(log));
	ok(launch("empty", 1, 1, NULL));
}

TEST(a_function_belongs_to_its_module)
{
	CUfunction function;
	CUmodule module;

	ok(cuModuleLoadData(&module, basic_ptx));
	assert_int_equal(cuModuleGetFunction(&function, module, "block_sum"), CUDA_ERROR_NOT_FOUND);
	ok(cuModuleGetFunction(&function, module, "empty"));
	ok(cuModuleUnload(module));
	assert_int_equal(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL),
			 CUDA_ERROR_INVALID_HANDLE);
}

TEST(a_store_one_past_the_end_faults_for_good)
{
	CUdeviceptr data = buffer(NULL, 40), other;

	ok(write_at(data, 9));
	assert_int_equal(word_at(data + 36), 1);
	assert_int_equal(write_at(data, 10), CUDA_ERROR_ILLEGAL_ADDRESS);
	assert_int_equal(cuMemAlloc_v2(&other, 4), CUDA_ERROR_ILLEGAL_ADDRESS);
	assert_int_equal(cuStreamQuery(NULL), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST(a_kernel_reaches_no_memory_but_its_contexts)
{
	static uint32_t unpinned;
	CUdeviceptr foreign = buffer(NULL, 4), freed = buffer(NULL, 4);
	const CUdeviceptr wild[] = { foreign, freed, 0, -4ull, 1ull << 46, (uintptr_t)&unpinned };

	ok(cuMemFree_v2(freed));
	for (size_t i = 0; i < sizeof(wild) / sizeof(*wild); i++) {
		CUcontext context = new_context(0);

		assert_int_equal(write_at(wild[i], 0), CUDA_ERROR_ILLEGAL_ADDRESS);
		destroy_context(context);
	}
	assert_int_equal(unpinned, 0);
	assert_int_equal(word_at(foreign), 0);
}

TEST(nothing_runs_after_a_fault)
{
	CUdeviceptr marks, null = 0;
	volatile uint32_t *seen = host_page(&marks), *go = block_queue();

	ok(cuMemsetD32Async(marks, 1, 1, NULL));
	ok(launch("write_at", 1, 1, (void *[]){ &null, &null }));
	ok(cuMemsetD32Async(marks + 4, 1, 1, NULL));
	*go = 1;
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
	assert_int_equal(seen[0], 1);
	assert_int_equal(seen[1], 0);
}

TEST(a_misaligned_vector_faults)
{
	CUdeviceptr from = counting(8), to = buffer(NULL, 16);

	ok(launch("copy_vec4", 1, 1, (void *[]){ &to, &(CUdeviceptr){ from + 16 } }));
	assert_int_equal(word_at(to + 12), 7);
	ok(launch("copy_vec4", 1, 1, (void *[]){ &to, &(CUdeviceptr){ from + 8 } }));
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_MISALIGNED_ADDRESS);
}

TEST(static_shared_memory_starts_as_rubbish_and_has_an_end)
{
	CUdeviceptr out = buffer(NULL, 4);

	ok(launch("read_shared", 1, 1, (void *[]){ &out, &(uint32_t){ 7 } }));
	assert_int_equal(word_at(out), RUBBISH);
	ok(launch("read_shared", 1, 1, (void *[]){ &out, &(uint32_t){ 8 } }));
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST(too_little_dynamic_shared_memory_faults)
{
	CUdeviceptr data = counting(64);

	ok(cuLaunchKernel(kernel("reverse_block"), 1, 1, 1, 64, 1, 1, 252, NULL,
			  (void *[]){ &data }, NULL));
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST(a_constant_table_can_be_read)
{
	CUdeviceptr out = buffer(NULL, 4);

	ok(launch("read_table", 1, 1, (void *[]){ &out, &(uint32_t){ 5 } }));
	assert_int_equal(word_at(out), 13);
}

TEST(division_by_zero_does_not_kill_the_process)
{
	CUdeviceptr out = buffer(NULL, 4);

	ok(launch("divide", 1, 1, (void *[]){ &out, &(int){ 42 }, &(int){ 6 } }));
	assert_int_equal(word_at(out), 7);
	ok(launch("divide", 1, 1, (void *[]){ &out, &(int){ 42 }, &(int){ 0 } }));
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

TEST(dividing_the_lowest_integer_by_minus_one_does_not_kill_the_process)
{
	CUdeviceptr out = buffer(NULL, 4);

	ok(launch("divide", 1, 1, (void *[]){ &out, &(int){ INT32_MIN }, &(int){ -1 } }));
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

TEST(a_kernel_reads_and_writes_pinned_memory)
{
	CUdeviceptr address;
	uint32_t *data = host_page(&address);

	for (uint32_t i = 0; i < 100; i++)
		data[i] = i;
	ok(launch("add_u32", 2, 64, (void *[]){ &address, &(uint32_t){ 100 }, &(uint32_t){ 5 } }));
	ok(cuCtxSynchronize());
	for (uint32_t i = 0; i < 128; i++)
		assert_int_equal(data[i], i < 100 ? i + 5 : 0);
}
