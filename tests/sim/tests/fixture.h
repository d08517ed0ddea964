/* SPDX-License-Identifier: MIT */
/* For tests through libcuda.so.1. Each gets a new context on device 0, with both modules loaded. */
#ifndef SIM_TESTS_FIXTURE_H
#define SIM_TESTS_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "tests/sim/cuda_api.h"

#define ok(call) assert_int_equal(call, CUDA_SUCCESS)

/* Declares a test, and adds it to the program. */
#define TEST(name)                                                                                 \
	static void name(void);                                                                    \
	__attribute__((constructor)) static void add_##name(void)                                  \
	{                                                                                          \
		add_test(#name, name);                                                             \
	}                                                                                          \
	static void name(void)

void add_test(const char *name, void (*body)(void));

extern const char basic_ptx[], probes_ptx[];

/* Makes it current. The fixture destroys it. */
CUcontext new_context(CUdevice device);
void destroy_context(CUcontext context);

CUfunction kernel(const char *name);
CUresult launch(const char *name, unsigned int blocks, unsigned int threads, void **params);

/* Holds a copy of data, or zeros if that is NULL. */
CUdeviceptr buffer(const void *data, size_t size);
uint32_t word_at(CUdeviceptr address);

/* A zeroed page of pinned memory. */
void *host_page(CUdeviceptr *address);

/* Queues a kernel that runs until the word returned is set. */
volatile uint32_t *block_queue(void);

#endif
