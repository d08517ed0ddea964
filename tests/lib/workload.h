/* SPDX-License-Identifier: MIT */
/* A checked job for test clients: counters on a die, which a kernel adds to. */
#pragma once

#include <stdbool.h>

#include "barswap/barswap.h"

#define WORKLOAD_WORDS 64

/* Exit statuses of the programs that use this. */
#define EXIT_WRONG   1 /* a wrong result */
#define EXIT_REFUSED 3 /* the library reported an error */

struct workload {
	bs_device *device;
	bs_module module;
	bs_kernel add;
	bs_buffer counters;
	uint32_t seed, total;
};

/* Exits with EXIT_REFUSED and the library's message unless "result" is 0. */
void must(int result);
bs_context *must_init(void);

void workload_open(struct workload *workload, bs_context *ctx, int die, uint32_t seed);
void workload_launch(struct workload *workload);

/* Reads the counters back, and exits with EXIT_WRONG unless they are as they should be. */
void workload_check(const struct workload *workload);

/* Over all dies, as bar_swap.ko counts them. */
uint64_t count_swaps(void);

/* xorshift32, from a state that is not 0. */
uint32_t next_random(uint32_t *state);
