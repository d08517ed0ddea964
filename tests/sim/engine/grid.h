/* SPDX-License-Identifier: MIT */
/*
 * A running launch. Blocks run one after another on the ring's thread, and each GPU thread
 * that has to wait for others is a fiber. Code that runs on a fiber's small stack stays inside
 * grid.c and access.c; for anything else it goes back to the thread's stack with fiber_call().
 */
#ifndef SIM_ENGINE_GRID_H
#define SIM_ENGINE_GRID_H

#include "tests/sim/engine/internal.h"

#define WARP_LANES	  32
#define STACK_BYTES	  0x10000
#define WINDOW_SLOTS	  256
#define MAX_SHARED_ARRAYS 32
#define RUBBISH		  0x7fa5a5a5 /* a NaN */

/* Sits above its stack, so the stack pointer finds it. */
struct fiber {
	void *sp;
	struct grid *grid;
	struct warp *warp;
	struct fiber *next_free;
	uint32_t lane;
	uint32_t index[3];
};

/* A live lane that is in none of the three other masks waits at the barrier. */
struct warp {
	uint32_t live, ready, shuffling, preempted;
	uint32_t shuffled; /* the lanes that joined the last shuffle */
	uint32_t round;	   /* a lane may offer its next value before all have taken the last */
	uint32_t values[2][WARP_LANES];
	struct fiber *fibers[WARP_LANES]; /* NULL: not started */
};

/* Memory that is known to be the kernel's. */
struct window {
	uint64_t base, size;
};

struct shared_array {
	const void *key;
	struct window window;
};

struct grid {
	struct channel *channel;
	const struct sim_kernel *kernel;
	struct sim_launch launch;
	uint32_t block_index[3];
	CUresult fault;

	/* grid.c */
	void *thread_sp;
	char *mapping;
	char *unused_stack;
	struct fiber *free_fibers;
	struct fiber *caller;
	CUresult (*call)(struct grid *grid);
	int budget;
	uint64_t progress, last_progress; /* the same twice: the kernel is spinning */
	uint64_t last_address;
	struct warp warps[SIM_MAX_THREADS / WARP_LANES];

	/* access.c */
	struct {
		uint64_t address, size;
		bool write;
		struct window *slot;
	} access;
	struct window unwritten; /* a store to host memory that is still in the shadow */
	struct window windows[2][WINDOW_SLOTS]; /* by direction, then by instruction */
	struct shared_array arrays[MAX_SHARED_ARRAYS];
	unsigned int n_arrays;
	uint32_t shared_used;
	_Alignas(16) char shared[SIM_MAX_SHARED + 16 * (MAX_SHARED_ARRAYS + 1)];
	_Alignas(256) char args[SIM_MAX_ARG_BYTES];
};

/* The offset differs between neighbours, which would otherwise share the same cache sets. */
static inline struct fiber *fiber_of_stack(uintptr_t address)
{
	uintptr_t stagger = address / STACK_BYTES * 320 & 0xfc0;

	return to_pointer((address | (STACK_BYTES - 1)) - 63 - stagger);
}

static inline uintptr_t stack_pointer(void)
{
	uintptr_t sp;

	__asm__("mov %%rsp, %0" : "=r"(sp));
	return sp;
}

static inline struct fiber *fiber_self(void)
{
	return fiber_of_stack(stack_pointer());
}

/* Runs the function on the thread's stack. If it fails, the launch faults with its result. */
void fiber_call(struct fiber *self, CUresult (*function)(struct grid *grid));
_Noreturn void fiber_fault(struct fiber *self, CUresult fault);

void access_begin_launch(struct grid *grid);
void access_begin_block(struct grid *grid);
CUresult access_flush(struct grid *grid);

#endif
