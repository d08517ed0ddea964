// SPDX-License-Identifier: MIT
/* The engine as the QEMU device sees it. The bus has one channel's memory, at address 0. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/sim/commands.h"
#include "tests/sim/engine.h"
#include "tests/sim/ranges.h"

#define VRAM_BYTES   (16 << 20)
#define DEADLINE_SEC 300
#define HOUR_NS	     3600000000000

#define await(condition)                                                                           \
	while (!(condition))                                                                       \
	usleep(1000)

extern const char probes_ptx[];

static _Alignas(uint64_t) char memory[SIM_CHANNEL_BYTES];
static volatile struct sim_channel_head *const head = (void *)memory;
static _Atomic uint64_t bus_limit; /* DMA beyond it fails */
static atomic_int interrupts, threads;
static struct sim_engine *engine;
static void *vram;
static uint32_t put, requested;

static bool dma_read(void *opaque, uint64_t address, void *data, size_t size)
{
	(void)opaque;
	return address < bus_limit && size <= bus_limit - address &&
	       memcpy(data, memory + address, size);
}

static bool dma_write(void *opaque, uint64_t address, const void *data, size_t size)
{
	(void)opaque;
	return address < bus_limit && size <= bus_limit - address &&
	       memcpy(memory + address, data, size);
}

static void interrupt(void *opaque, unsigned int channel)
{
	(void)opaque;
	(void)channel;
	interrupts++;
}

static void thread_begin(void *opaque)
{
	(void)opaque;
	threads++;
}

static void thread_end(void *opaque)
{
	(void)opaque;
	threads--;
}

static void start(void)
{
	memset(memory, 0, sizeof(memory));
	put = requested = 0;
	assert_int_equal(sim_engine_ops.start_channel(engine, 0, 0), 0);
}

static void ring(unsigned int kind, uint32_t position)
{
	sim_engine_ops.doorbell(engine, SIM_DOORBELL(kind, 0, 0, position));
}

static void stop(void)
{
	ring(SIM_RING_STOP, 0);
	await(sim_engine_ops.channel_state(engine, 0) == SIM_CHANNEL_FREE);
}

static struct sim_request ask(struct sim_request request)
{
	memcpy(memory + SIM_CHANNEL_MAILBOX, &request, sizeof(request));
	ring(SIM_RING_REQUEST, ++requested);
	await(head->served == requested);
	memcpy(&request, memory + SIM_CHANNEL_MAILBOX, sizeof(request));
	assert_int_equal(request.result, CUDA_SUCCESS);
	return request;
}

static volatile uint32_t *new_word(void)
{
	volatile uint32_t *word =
		to_pointer(ask((struct sim_request){ .op = SIM_REQUEST_ALLOC, .size = 4 }).address);

	*word = 0;
	return word;
}

static void append(const void *data, size_t size)
{
	memcpy(memory + SIM_CHANNEL_RING + put, data, size);
	put += size;
}

static void submit(struct sim_command command)
{
	append(&command, sizeof(command));
	ring(SIM_RING_WORK, put);
}

static void launch_endless(volatile uint32_t *begun)
{
	uint32_t module = ask((struct sim_request){ .op = SIM_REQUEST_MODULE,
						    .hash = sim_hash_ptx(probes_ptx) })
				  .module;
	uint32_t kernel =
		ask((struct sim_request){
			    .op = SIM_REQUEST_KERNEL, .module = module, .name = "loop_for_ever" })
			.kernel;
	struct sim_command command = {
		.op = SIM_OP_LAUNCH,
		.arg_bytes = sizeof(begun),
		.launch = { module, kernel, { 1000, 1, 1 }, { 64, 1, 1 }, 0 },
	};

	append(&command, sizeof(command));
	append(&begun, sizeof(begun));
	ring(SIM_RING_WORK, put);
}

static void work_starts_only_at_a_doorbell(void **state)
{
	volatile uint32_t *word = new_word();
	struct sim_command fill = {
		.op = SIM_OP_FILL, .to = (uintptr_t)word, .size = 4, .pattern = 1
	};
	uint32_t first;

	(void)state;
	append(&fill, sizeof(fill));
	first = put;
	fill.pattern = 2;
	append(&fill, sizeof(fill));

	ring(SIM_RING_WORK, first);
	await(head->done);
	new_word();
	assert_int_equal(head->done, first);
	assert_int_equal(*word, 1);
	ring(SIM_RING_WORK, put);
	await(head->done == put);
	assert_int_equal(*word, 2);
}

static void only_a_waiter_gets_an_interrupt(void **state)
{
	(void)state;
	submit((struct sim_command){ .op = SIM_OP_NOP });
	submit((struct sim_command){ .op = SIM_OP_NOP });
	await(head->done == put);
	assert_int_equal(interrupts, 0);
	head->waiters = 1;
	submit((struct sim_command){ .op = SIM_OP_NOP });
	await(interrupts);
}

static void a_stop_ends_an_endless_kernel_and_frees_its_vram(void **state)
{
	volatile uint32_t *begun = new_word();

	(void)state;
	launch_endless(begun);
	await(*begun);
	assert_int_equal(sim_engine_ops.start_channel(engine, 0, 0), -EBUSY);
	stop();
	assert_int_equal(head->done, 0);
	assert_int_equal(head->fault, 0);
	start();
	assert_int_equal(ask((struct sim_request){ .op = SIM_REQUEST_FREE_VRAM }).size, VRAM_BYTES);
}

static void a_kernel_waits_out_its_duration_first(void **state)
{
	volatile uint32_t *begun = new_word();

	(void)state;
	sim_engine_ops.set_kernel_duration(engine, HOUR_NS);
	launch_endless(begun);
	usleep(50000);
	assert_int_equal(*begun, 0);
	stop();
	assert_int_equal(*begun, 0);
}

static void a_reset_stops_channels_and_loses_vram(void **state)
{
	volatile uint32_t *word = new_word();

	(void)state;
	*word = 0x1234;
	sim_engine_ops.reset(engine);
	await(sim_engine_ops.channel_state(engine, 0) == SIM_CHANNEL_FREE);
	assert_int_not_equal(*word, 0x1234);
}

static void vram_that_was_never_used_is_not_zero(void **state)
{
	uint64_t address = ask((struct sim_request){ .op = SIM_REQUEST_ALLOC, .size = 4 }).address;

	(void)state;
	assert_int_not_equal(*(uint32_t *)to_pointer(address), 0);
}

static void failed_dma_faults_the_channel(void **state)
{
	(void)state;
	bus_limit = SIM_CHANNEL_RING;
	submit((struct sim_command){ .op = SIM_OP_NOP });
	await(head->fault);
	assert_int_equal(head->fault, CUDA_ERROR_LAUNCH_FAILED);
	assert_int_equal(head->done, 0);
}

static void a_malformed_command_faults_the_channel(void **state)
{
	static const struct {
		struct sim_command command;
		CUresult fault;
	} cases[] = {
		{ { .op = 99 }, CUDA_ERROR_ILLEGAL_INSTRUCTION },
		{ { .op = SIM_OP_NOP, .arg_bytes = 8 }, CUDA_ERROR_LAUNCH_FAILED },
		{ { .op = SIM_OP_FILL, .to = 4096, .size = -1ull }, CUDA_ERROR_ILLEGAL_ADDRESS },
		{ { .op = SIM_OP_COPY, .size = 1 }, CUDA_ERROR_ILLEGAL_ADDRESS },
		{ { .op = SIM_OP_TIMESTAMP }, CUDA_ERROR_ILLEGAL_ADDRESS },
		{ { .op = SIM_OP_RELEASE }, CUDA_ERROR_ILLEGAL_ADDRESS },
		{ { .op = SIM_OP_LAUNCH, .launch = { 0, 999, { 1, 1, 1 }, { 1, 1, 1 }, 0 } },
		  CUDA_ERROR_ILLEGAL_INSTRUCTION },
		{ { .op = SIM_OP_LAUNCH, .launch = { 0, 0, { 1, 1, 1 }, { 64, 64, 1 }, 0 } },
		  CUDA_ERROR_ILLEGAL_INSTRUCTION },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		submit(cases[i].command);
		await(head->fault || head->done);
		assert_int_equal(head->fault, cases[i].fault);
		stop();
		start();
	}
}

static int create_engine(void **state)
{
	struct sim_engine_config config = {
		.vram_size = VRAM_BYTES,
		.dma_read = dma_read,
		.dma_write = dma_write,
		.interrupt = interrupt,
		.thread_begin = thread_begin,
		.thread_end = thread_end,
	};

	(void)state;
	alarm(DEADLINE_SEC);
	vram = mmap(NULL, VRAM_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(vram, MAP_FAILED);
	config.vram = vram;
	engine = sim_engine_ops.create(&config);
	bus_limit = sizeof(memory);
	interrupts = 0;
	start();
	return 0;
}

static int destroy_engine(void **state)
{
	(void)state;
	sim_engine_ops.destroy(engine);
	assert_int_equal(threads, 0);
	return munmap(vram, VRAM_BYTES);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, create_engine, destroy_engine)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(work_starts_only_at_a_doorbell),
		TEST(only_a_waiter_gets_an_interrupt),
		TEST(a_stop_ends_an_endless_kernel_and_frees_its_vram),
		TEST(a_kernel_waits_out_its_duration_first),
		TEST(a_reset_stops_channels_and_loses_vram),
		TEST(vram_that_was_never_used_is_not_zero),
		TEST(failed_dma_faults_the_channel),
		TEST(a_malformed_command_faults_the_channel),
	};

	return !!cmocka_run_group_tests_name("engine", tests, NULL, NULL);
}
