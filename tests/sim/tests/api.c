// SPDX-License-Identifier: MIT
/* Devices, contexts, memory and the order of work. */
#include "tests/sim/tests/fixture.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MIB (1024 * 1024)

static size_t free_vram(void)
{
	size_t bytes;

	ok(cuMemGetInfo_v2(&bytes, NULL));
	return bytes;
}

TEST(devices_are_kepler_and_found_by_address)
{
	int count, major, minor, version;
	char address[16];
	CUdevice found;

	ok(cuDriverGetVersion(&version));
	assert_int_equal(version, 11040);
	ok(cuDeviceGetCount(&count));
	assert_true(count >= 2);
	for (CUdevice device = 0; device < count; device++) {
		ok(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
					device));
		ok(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
					device));
		assert_int_equal(major * 10 + minor, 37);
		ok(cuDeviceGetPCIBusId(address, sizeof(address), device));
		ok(cuDeviceGetByPCIBusId(&found, address));
		assert_int_equal(found, device);
		ok(cuDeviceGetByPCIBusId(&found, address + strlen("0000:")));
		assert_int_equal(found, device);
	}
	assert_int_equal(cuDeviceGet(&found, count), CUDA_ERROR_INVALID_DEVICE);
	assert_int_equal(cuDeviceGetByPCIBusId(&found, "0001:00:00.0"), CUDA_ERROR_INVALID_DEVICE);
	assert_int_equal(cuDeviceGetByPCIBusId(&found, "1:2:3:4:5"), CUDA_ERROR_INVALID_VALUE);
}

TEST(errors_have_names)
{
	const char *text;

	ok(cuGetErrorName(700, &text));
	assert_string_equal(text, "CUDA_ERROR_ILLEGAL_ADDRESS");
	assert_int_equal(cuGetErrorString(998, &text), CUDA_ERROR_INVALID_VALUE);
	assert_null(text);
}

TEST(each_die_has_its_own_vram)
{
	size_t before = free_vram();
	CUdeviceptr address;

	new_context(1);
	ok(cuMemAlloc_v2(&address, free_vram()));
	assert_int_equal(free_vram(), 0);
	assert_int_equal(cuMemAlloc_v2(&address, 1), CUDA_ERROR_OUT_OF_MEMORY);
	ok(cuCtxPopCurrent_v2(NULL));
	assert_int_equal(free_vram(), before);
	assert_int_equal(cuMemAlloc_v2(&address, SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
}

TEST(vram_is_not_cleared_for_the_next_owner)
{
	size_t before = free_vram();
	CUcontext first = new_context(0);

	ok(cuMemFree_v2(buffer(&(uint32_t){ 0x5ec2e7 }, 4)));
	for (int round = 0; round < 2; round++) {
		CUdeviceptr address;

		ok(cuMemAlloc_v2(&address, 4));
		assert_int_equal(word_at(address), 0x5ec2e7);
		if (round == 0)
			destroy_context(first);
	}
	assert_int_equal(free_vram(), before - 512);
}

TEST(clearing_all_vram_takes_no_memory)
{
	size_t size = free_vram();
	struct rusage usage;
	CUdeviceptr all;

	ok(cuMemAlloc_v2(&all, size));
	ok(cuMemsetD8_v2(all, 0xff, MIB));
	ok(cuMemsetD8_v2(all + size - MIB, 0xff, MIB));
	ok(cuMemsetD8_v2(all + 1, 0, size - 2));
	assert_int_equal(word_at(all), 0x000000ff);
	assert_int_equal(word_at(all + MIB / 2), 0);
	assert_int_equal(word_at(all + size - 4), 0xff000000);
	getrusage(RUSAGE_SELF, &usage);
	assert_true(usage.ru_maxrss < 1024 * 1024);
}

TEST(fills_have_three_widths)
{
	CUdeviceptr address = buffer(NULL, 16);
	uint8_t bytes[16];

	ok(cuMemsetD8Async(address + 1, 0x11, 1, NULL));
	ok(cuMemsetD16Async(address + 2, 0x3322, 3, NULL));
	ok(cuMemsetD32Async(address + 8, 0x77665544, 1, NULL));
	ok(cuMemcpyDtoH_v2(bytes, address, sizeof(bytes)));
	assert_memory_equal(bytes, "\0\x11\x22\x33\x22\x33\x22\x33\x44\x55\x66\x77\0\0\0\0", 16);
	assert_int_equal(cuMemsetD32Async(address + 2, 0, 1, NULL), CUDA_ERROR_INVALID_VALUE);
	assert_int_equal(cuMemsetD32Async(address, 0, 5, NULL), CUDA_ERROR_INVALID_VALUE);
}

TEST(bad_copies_and_frees_are_refused_without_harm)
{
	CUdeviceptr address = buffer(NULL, 8);
	char bytes[9] = "";

	assert_int_equal(cuMemcpyHtoD_v2(address, bytes, 9), CUDA_ERROR_INVALID_VALUE);
	assert_int_equal(cuMemcpyDtoH_v2(bytes, address + 1, 8), CUDA_ERROR_INVALID_VALUE);
	assert_int_equal(cuMemcpyDtoD_v2(address, 0, 1), CUDA_ERROR_INVALID_VALUE);
	assert_int_equal(cuMemFree_v2(address + 4), CUDA_ERROR_INVALID_VALUE);
	ok(cuMemFree_v2(address));
	assert_int_equal(cuMemFree_v2(address), CUDA_ERROR_INVALID_VALUE);
}

TEST(data_crosses_from_a_memfd_to_unpinned_memory)
{
	const size_t size = MIB + 123;
	int fd = memfd_create("staging", MFD_CLOEXEC);
	CUdeviceptr first = buffer(NULL, size), second = buffer(NULL, size);
	uint8_t *shared, *plain;

	assert_int_equal(ftruncate(fd, 2 * MIB), 0);
	shared = mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	assert_ptr_not_equal(shared, MAP_FAILED);
	for (size_t i = 0; i < 2 * MIB; i++)
		shared[i] = i % 251;
	ok(cuMemHostRegister_v2(shared, 2 * MIB, CU_MEMHOSTREGISTER_DEVICEMAP));
	assert_int_equal(cuMemHostRegister_v2(shared + MIB, 4096, 0),
			 CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
	assert_int_equal(cuMemcpyHtoDAsync_v2(first, shared + MIB, size, NULL),
			 CUDA_ERROR_INVALID_VALUE);

	plain = test_malloc(size);
	ok(cuMemcpyHtoDAsync_v2(first, shared + 77, size, NULL));
	ok(cuMemcpyDtoDAsync_v2(second, first, size, NULL));
	ok(cuMemcpyDtoH_v2(plain, second, size));
	assert_memory_equal(plain, shared + 77, size);
	test_free(plain);

	ok(cuMemHostUnregister(shared));
	assert_int_equal(cuMemHostUnregister(shared), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
	munmap(shared, 2 * MIB);
	close(fd);
}

TEST(queued_work_waits_its_turn)
{
	CUdeviceptr vram = buffer(NULL, 4), mapped;
	volatile uint32_t *words = host_page(&mapped), *go = block_queue();
	CUevent start, end;
	CUstream stream;
	float ms;

	ok(cuStreamCreate(&stream, 0));
	ok(cuEventCreate(&start, 0));
	ok(cuEventCreate(&end, 0));
	assert_int_equal(cuEventElapsedTime(&ms, start, end), CUDA_ERROR_INVALID_HANDLE);
	ok(cuEventRecord(start, stream));
	ok(cuMemcpyHtoDAsync_v2(vram, (void *)words, 4, stream));
	ok(cuMemsetD32Async(mapped + 4, 9, 1, stream));
	ok(cuEventRecord(end, stream));

	assert_int_equal(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
	assert_int_equal(cuEventQuery(end), CUDA_ERROR_NOT_READY);
	assert_int_equal(cuEventElapsedTime(&ms, start, end), CUDA_ERROR_NOT_READY);
	assert_int_equal(words[1], 0);
	words[0] = 0x1a7e;
	*go = 1;

	ok(cuEventSynchronize(end));
	ok(cuStreamQuery(stream));
	assert_int_equal(words[1], 9);
	assert_int_equal(word_at(vram), 0x1a7e);
	ok(cuEventElapsedTime(&ms, start, end));
	assert_true(ms > 0);
}

static void *set_later(void *flag)
{
	usleep(50000);
	*(volatile uint32_t *)flag = 1;
	return NULL;
}

TEST(freeing_and_unloading_wait_for_queued_work)
{
	CUdeviceptr address = buffer(NULL, 4);
	CUmodule module;

	ok(cuModuleLoadData(&module, basic_ptx));
	for (int unload = 0; unload < 2; unload++) {
		volatile uint32_t *go = block_queue();
		pthread_t thread;
		CUresult idle;

		assert_int_equal(pthread_create(&thread, NULL, set_later, (void *)go), 0);
		ok(unload ? cuModuleUnload(module) : cuMemFree_v2(address));
		idle = cuStreamQuery(NULL);
		pthread_join(thread, NULL);
		ok(idle);
	}
}

TEST(an_endless_kernel_blocks_only_its_own_context)
{
	CUdeviceptr data;

	block_queue();
	new_context(0);
	data = buffer(NULL, 4);
	ok(launch("add_u32", 1, 1, (void *[]){ &data, &(uint32_t){ 1 }, &(uint32_t){ 3 } }));
	assert_int_equal(word_at(data), 3);
	ok(cuCtxPopCurrent_v2(NULL));
	assert_int_equal(cuStreamQuery(NULL), CUDA_ERROR_NOT_READY);
}

TEST(no_launch_is_lost_when_the_ring_fills_and_wraps)
{
	CUdeviceptr data = buffer(NULL, 4);
	CUfunction add = kernel("add_u32");
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, set_later, (void *)block_queue()), 0);
	for (uint32_t i = 1; i <= 10000; i++)
		ok(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, NULL,
				  (void *[]){ &data, &(uint32_t){ 1 }, &i }, NULL));
	pthread_join(thread, NULL);
	assert_int_equal(word_at(data), 10000 * 10001 / 2);
}

TEST(the_primary_context_lives_while_it_is_retained)
{
	CUcontext first, second;
	CUdevice device;

	ok(cuDevicePrimaryCtxRetain(&first, 1));
	ok(cuDevicePrimaryCtxRetain(&second, 1));
	assert_ptr_equal(first, second);
	ok(cuCtxSetCurrent(first));
	ok(cuDevicePrimaryCtxRelease_v2(1));
	ok(cuCtxGetDevice(&device));
	assert_int_equal(device, 1);
	ok(cuDevicePrimaryCtxRelease_v2(1));
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_CONTEXT_IS_DESTROYED);
	ok(cuCtxSetCurrent(NULL));
	assert_int_equal(cuCtxSynchronize(), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(a_child_cannot_use_its_parents_driver)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(cuCtxSynchronize() == CUDA_ERROR_NOT_INITIALIZED && cuInit(0) ? 0 : 1);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	ok(launch("empty", 1, 1, NULL));
	ok(cuCtxSynchronize());
}
