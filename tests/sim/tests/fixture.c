// SPDX-License-Identifier: MIT
#include "tests/sim/tests/fixture.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_TESTS    64
#define MAX_CONTEXTS 8
#define DEADLINE_SEC 300

struct test {
	void (*body)(void);
};

static struct test bodies[MAX_TESTS];
static struct CMUnitTest tests[MAX_TESTS];
static size_t n_tests;

static struct open_context {
	CUcontext context;
	CUmodule basic, probes;
	volatile uint32_t *blocker;
} contexts[MAX_CONTEXTS];

static struct open_context *find(CUcontext context)
{
	for (size_t i = 0; i < MAX_CONTEXTS; i++)
		if (contexts[i].context == context)
			return &contexts[i];
	abort();
}

static struct open_context *current(void)
{
	CUcontext context;

	ok(cuCtxGetCurrent(&context));
	return find(context);
}

CUcontext new_context(CUdevice device)
{
	struct open_context *open = find(NULL);

	ok(cuCtxCreate_v2(&open->context, 0, device));
	ok(cuModuleLoadData(&open->basic, basic_ptx));
	ok(cuModuleLoadData(&open->probes, probes_ptx));
	return open->context;
}

void destroy_context(CUcontext context)
{
	struct open_context *open = find(context);

	if (open->blocker)
		*open->blocker = 1;
	*open = (struct open_context){ 0 };
	ok(cuCtxDestroy_v2(context));
}

CUfunction kernel(const char *name)
{
	CUfunction function;

	if (cuModuleGetFunction(&function, current()->basic, name))
		ok(cuModuleGetFunction(&function, current()->probes, name));
	return function;
}

CUresult launch(const char *name, unsigned int blocks, unsigned int threads, void **params)
{
	return cuLaunchKernel(kernel(name), blocks, 1, 1, threads, 1, 1, 0, NULL, params, NULL);
}

CUdeviceptr buffer(const void *data, size_t size)
{
	CUdeviceptr address;

	ok(cuMemAlloc_v2(&address, size));
	ok(data ? cuMemcpyHtoD_v2(address, data, size) : cuMemsetD8_v2(address, 0, size));
	return address;
}

uint32_t word_at(CUdeviceptr address)
{
	uint32_t word;

	ok(cuMemcpyDtoH_v2(&word, address, sizeof(word)));
	return word;
}

void *host_page(CUdeviceptr *address)
{
	void *page;

	ok(cuMemHostAlloc(&page, 4096, CU_MEMHOSTALLOC_DEVICEMAP));
	ok(cuMemHostGetDevicePointer_v2(address, page, 0));
	return memset(page, 0, 4096);
}

volatile uint32_t *block_queue(void)
{
	CUdeviceptr flag;

	current()->blocker = host_page(&flag);
	ok(launch("spin_until", 2, 64, (void *[]){ &flag }));
	return current()->blocker;
}

static void run_body(void **state)
{
	const struct test *test = *state;

	alarm(DEADLINE_SEC);
	ok(cuInit(0));
	new_context(0);
	test->body();
}

static int destroy_contexts(void **state)
{
	(void)state;
	for (size_t i = 0; i < MAX_CONTEXTS; i++)
		if (contexts[i].context)
			destroy_context(contexts[i].context);
	while (cuCtxPopCurrent_v2(NULL) == CUDA_SUCCESS)
		;
	return 0;
}

void add_test(const char *name, void (*body)(void))
{
	if (n_tests == MAX_TESTS)
		abort();
	bodies[n_tests].body = body;
	tests[n_tests] =
		(struct CMUnitTest){ name, run_body, NULL, destroy_contexts, &bodies[n_tests] };
	n_tests++;
}

int main(void)
{
	return !!_cmocka_run_group_tests("libcuda", tests, n_tests, NULL, NULL);
}
