// SPDX-License-Identifier: MIT
/* The scheduler of a launch: fibers, warps, shuffles and barriers. */
#include "tests/sim/engine/grid.h"

#include <stdlib.h>
#include <sys/mman.h>

#ifndef __x86_64__
#error "fibers are written for x86-64 only"
#endif

#define MAPPING_BYTES  ((size_t)(SIM_MAX_THREADS + 2) * STACK_BYTES)
#define STACK_RESERVE  (24 * 1024)
#define SAVED_WORDS    6
#define TICKS_PER_TURN 65536
#define SPIN_NAP_NS    4000000

_Static_assert(sizeof(struct fiber) <= 64, "fiber_of_stack() leaves 64 bytes");

/* swapcontext() makes a system call for the signal mask, and is a hundred times slower. */
void switch_stack(void **save, void *resume);
__asm__(".pushsection .text\n"
	".type switch_stack, @function\n"
	"switch_stack:\n"
	"	push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"	mov %rsp, (%rdi)\n"
	"	mov %rsi, %rsp\n"
	"	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
	"	ret\n"
	".popsection");

static void fiber_main(void);

static void assign_lane(struct fiber *fiber, struct warp *warp, uint32_t lane)
{
	const uint32_t *block = fiber->grid->launch.block;
	uint32_t thread = (uint32_t)(warp - fiber->grid->warps) * WARP_LANES + lane;
	uint32_t row = thread / block[0];

	fiber->warp = warp;
	fiber->lane = lane;
	fiber->index[0] = thread - row * block[0];
	fiber->index[2] = row / block[1];
	fiber->index[1] = row - fiber->index[2] * block[1];
	warp->fibers[lane] = fiber;
}

static struct fiber *take_fiber(struct grid *grid)
{
	struct fiber *fiber = grid->free_fibers;
	uintptr_t *frame;

	if (fiber) {
		grid->free_fibers = fiber->next_free;
		return fiber;
	}
	fiber = fiber_of_stack((uintptr_t)grid->unused_stack);
	grid->unused_stack += STACK_BYTES;

	frame = (uintptr_t *)fiber - 2;
	frame[0] = (uintptr_t)fiber_main;
	frame[1] = 0;
	fiber->sp = frame - SAVED_WORDS;
	fiber->grid = grid;
	return fiber;
}

/* Takes the lane that runs next, or gives -1 when the warp has to wait. */
static int next_lane(struct warp *warp)
{
	int lane;

	if (!warp->ready) {
		if (!warp->live || warp->shuffling != warp->live)
			return -1;
		warp->ready = warp->shuffled = warp->shuffling;
		warp->shuffling = 0;
		warp->round ^= 1;
	}
	lane = __builtin_ctz(warp->ready);
	warp->ready &= warp->ready - 1;
	return lane;
}

static void *stack_of_lane(struct grid *grid, struct warp *warp, int lane)
{
	if (lane < 0)
		return grid->thread_sp;
	if (!warp->fibers[lane])
		assign_lane(take_fiber(grid), warp, lane);
	return warp->fibers[lane]->sp;
}

/* Lanes hand over to one another directly. */
static void fiber_wait(struct fiber *self)
{
	int lane = next_lane(self->warp);

	if (lane != (int)self->lane)
		switch_stack(&self->sp, stack_of_lane(self->grid, self->warp, lane));
}

/* A fiber whose thread has ended runs the next one too, so most kernels need a single stack. */
static void fiber_main(void)
{
	struct fiber *self = fiber_self();
	struct grid *grid = self->grid;

	for (;;) {
		struct warp *warp = self->warp;
		void *resume;
		int lane;

		grid->kernel->run_thread(grid->args);
		grid->progress++;
		warp->live &= ~(1u << self->lane);
		warp->fibers[self->lane] = NULL;

		lane = next_lane(warp);
		if (lane >= 0 && !warp->fibers[lane]) {
			assign_lane(self, warp, lane);
			continue;
		}
		resume = stack_of_lane(grid, warp, lane);
		self->next_free = grid->free_fibers;
		grid->free_fibers = self;
		switch_stack(&self->sp, resume);
	}
}

void fiber_call(struct fiber *self, CUresult (*function)(struct grid *grid))
{
	self->grid->caller = self;
	self->grid->call = function;
	switch_stack(&self->sp, self->grid->thread_sp);
}

void fiber_fault(struct fiber *self, CUresult fault)
{
	self->grid->fault = fault;
	switch_stack(&self->sp, self->grid->thread_sp);
	abort();
}

unsigned int sim_index(enum sim_index which, unsigned int axis)
{
	const struct fiber *self = fiber_self();

	switch (which) {
	case SIM_THREAD_INDEX:
		return self->index[axis];
	case SIM_BLOCK_INDEX:
		return self->grid->block_index[axis];
	case SIM_BLOCK_DIM:
		return self->grid->launch.block[axis];
	default:
		return self->grid->launch.grid[axis];
	}
}

unsigned int sim_lane(void)
{
	return fiber_self()->lane;
}

void sim_barrier(void)
{
	fiber_wait(fiber_self());
}

unsigned int sim_shuffle(unsigned int value, unsigned int from_lane)
{
	struct fiber *self = fiber_self();
	struct warp *warp = self->warp;
	uint32_t *values = warp->values[warp->round];

	values[self->lane] = value;
	warp->shuffling |= 1u << self->lane;
	fiber_wait(self);
	from_lane %= WARP_LANES;
	return warp->shuffled >> from_lane & 1 ? values[from_lane] : RUBBISH;
}

void sim_trap(void)
{
	fiber_fault(fiber_self(), CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

/* A kernel that has ended no thread and touched nothing new for a whole turn gets a nap. */
static CUresult end_turn(struct grid *grid)
{
	uint64_t progress = grid->progress + grid->last_address;
	CUresult result = access_flush(grid);

	if (progress == grid->last_progress)
		channel_sleep(grid->channel, SPIN_NAP_NS);
	grid->last_progress = progress;
	grid->budget = TICKS_PER_TURN;
	return channel_stopping(grid->channel) ? CUDA_ERROR_LAUNCH_FAILED : result;
}

/* The compiler calls this in every basic block, so even an empty loop can be stopped. */
void sim_tick(void);
void sim_tick(void)
{
	struct fiber *self = fiber_self();

	if (stack_pointer() % STACK_BYTES < STACK_RESERVE)
		fiber_fault(self, CUDA_ERROR_HARDWARE_STACK_ERROR);
	if (--self->grid->budget > 0)
		return;
	fiber_call(self, end_turn);
	self->warp->preempted |= 1u << self->lane;
	fiber_wait(self);
}

static void run_warp(struct grid *grid, struct warp *warp)
{
	switch_stack(&grid->thread_sp, stack_of_lane(grid, warp, next_lane(warp)));
	while (grid->call) {
		grid->fault = grid->call(grid);
		grid->call = NULL;
		if (!grid->fault)
			switch_stack(&grid->thread_sp, grid->caller->sp);
	}
}

/* Once no warp can go on: resumes the preempted, or else opens the barrier. False at the end. */
static bool next_phase(struct grid *grid, uint32_t n_warps)
{
	uint32_t live = 0, shuffling = 0, preempted = 0;
	struct warp *end = grid->warps + n_warps;

	for (struct warp *warp = grid->warps; warp < end; warp++) {
		live |= warp->live;
		shuffling |= warp->shuffling;
		preempted |= warp->preempted;
	}
	/* Part of a warp is in a shuffle, and the rest at the barrier. */
	if (shuffling && !preempted)
		grid->fault = CUDA_ERROR_LAUNCH_FAILED;

	for (struct warp *warp = grid->warps; warp < end; warp++) {
		warp->ready = preempted ? warp->preempted : warp->live;
		warp->preempted = 0;
	}
	return live;
}

static void run_block(struct grid *grid, uint32_t threads)
{
	uint32_t n_warps = (threads + WARP_LANES - 1) / WARP_LANES;

	for (uint32_t i = 0; i < n_warps; i++)
		grid->warps[i].live = (1ull << smaller(threads - i * WARP_LANES, WARP_LANES)) - 1;
	access_begin_block(grid);

	while (!grid->fault && next_phase(grid, n_warps))
		for (uint32_t i = 0; i < n_warps && !grid->fault; i++)
			if (grid->warps[i].ready)
				run_warp(grid, &grid->warps[i]);
}

static struct grid *grid_new(struct channel *channel)
{
	struct grid *grid = aligned_alloc(_Alignof(struct grid), sizeof(*grid));

	if (!grid)
		return NULL;
	memset(grid, 0, sizeof(*grid));
	grid->mapping = mmap(NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (grid->mapping == MAP_FAILED) {
		free(grid);
		return NULL;
	}
	madvise(grid->mapping, MAPPING_BYTES, MADV_NOHUGEPAGE);
	grid->unused_stack = to_pointer(align_up((uintptr_t)grid->mapping + 1, STACK_BYTES));
	grid->channel = channel;
	return grid;
}

void grid_free(struct grid *grid)
{
	if (!grid)
		return;
	munmap(grid->mapping, MAPPING_BYTES);
	free(grid);
}

/* A fault leaves the fibers as they were: the channel runs nothing after it. */
CUresult grid_run(struct channel *channel, const struct sim_kernel *kernel,
		  const struct sim_launch *launch, const void *args, uint32_t arg_bytes)
{
	uint32_t threads = launch->block[0] * launch->block[1] * launch->block[2];
	struct grid *grid;
	uint32_t *at;

	if (!channel->grid)
		channel->grid = grid_new(channel);
	grid = channel->grid;
	if (!grid)
		return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
	grid->kernel = kernel;
	grid->launch = *launch;
	grid->budget = TICKS_PER_TURN;
	memcpy(grid->args, args, arg_bytes);
	access_begin_launch(grid);

	at = grid->block_index;
	for (at[2] = 0; at[2] < launch->grid[2] && !grid->fault; at[2]++)
		for (at[1] = 0; at[1] < launch->grid[1] && !grid->fault; at[1]++)
			for (at[0] = 0; at[0] < launch->grid[0] && !grid->fault; at[0]++)
				run_block(grid, threads);
	return grid->fault ? grid->fault : access_flush(grid);
}
