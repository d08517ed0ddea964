// SPDX-License-Identifier: MIT
/* Each step stands alone, so that a run can resume at any of them. */
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>

#include "common/lease.h"
#include "common/marker.h"
#include "common/names.h"
#include "common/process.h"
#include "common/risk.h"
#include "daemon/nodes.h"
#include "daemon/selftest/selftest.h"

#define NO_DIE BAR_SWAP_NONE

#define TIMED_SWAPS 201
#define ROUNDS	    20
#define LEASE_WAIT  (30 * SEC)
#define EXIT_WAIT   (30 * SEC)

/* Long enough for the driver's timer, which fires each second, to have fired several times. */
#define SWAPPED_OUT_TIME (4 * SEC)

extern const char stamp_ptx[];

int planned_shrunk;

static uint32_t count_placed(const struct board *board, enum bar_swap_placement placement)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < board->info.n_dies; i++)
		count += board->dies[i].placement == placement;
	return count;
}

static uint32_t first_placed(const struct board *board, enum bar_swap_placement placement)
{
	for (uint32_t i = 0; i < board->info.n_dies; i++)
		if (board->dies[i].placement == placement)
			return i;
	return NO_DIE;
}

/* The die that most steps use: a swapped one, if there is any. */
static uint32_t first_die(struct board *board)
{
	uint32_t die;

	board_read(board);
	die = first_placed(board, BAR_SWAP_PLACEMENT_SWAPPED);
	if (die == NO_DIE)
		die = first_placed(board, BAR_SWAP_PLACEMENT_FIXED);
	if (die == NO_DIE)
		step_fail("the board has no room for a die: %s\nSee: barswapctl doctor",
			  board->dies[0].reason);
	return die;
}

/* The last die that is placed as "first" is, which is the likeliest to be on another card. */
static uint32_t second_die(const struct board *board, uint32_t first)
{
	for (uint32_t i = board->info.n_dies; i-- > 0;)
		if (i != first && board->dies[i].placement == board->dies[first].placement &&
		    board->dies[i].slot == board->dies[first].slot)
			return i;
	return NO_DIE;
}

static uint32_t any_second_die(const struct board *board, uint32_t first)
{
	uint32_t die = second_die(board, first);

	if (die == NO_DIE)
		step_skip("there is no second die like the first");
	return die;
}

static uint32_t rival_for_slot(const struct board *board, uint32_t first)
{
	uint32_t die = second_die(board, first);

	if (die == NO_DIE || board->dies[first].slot == BAR_SWAP_NONE)
		step_skip("no two dies share a slot");
	return die;
}

static void take(const struct board *board, uint32_t die)
{
	struct error error;

	if (lease_take(board->fd, die, 0, LEASE_WAIT, &error) < 0)
		step_fail("%s", error.text);
}

static pid_t start_parity(uint32_t die)
{
	char number[16];

	snprintf(number, sizeof(number), "%u", die);
	return run_start((const char *[]){ "barswap-parity", number, NULL });
}

static void await_parity(pid_t pid, uint32_t die)
{
	if (run_wait(pid) != 0)
		step_fail("barswap-parity has failed on die %u", die);
}

static void step_board(void)
{
	struct board board;
	struct error error;

	first_die(&board);
	printf("%u dies: %u fixed, %u swapped, %u with no room\n", board.info.n_dies,
	       count_placed(&board, BAR_SWAP_PLACEMENT_FIXED),
	       count_placed(&board, BAR_SWAP_PLACEMENT_SWAPPED),
	       count_placed(&board, BAR_SWAP_PLACEMENT_NONE));
	for (uint32_t i = 0; i < board.info.n_dies; i++) {
		if (board.dies[i].state != BAR_SWAP_STATE_FAILED)
			continue;
		lease_explain(board.fd, i, EIO, "use", &error);
		step_fail("%s", error.text);
	}
}

/* If the range that a slot was given proves dead, the module tries another. */
static void step_chip_id(void)
{
	struct board board;
	struct error error;
	uint32_t die, id = 0;
	int r;

	do {
		die = first_die(&board);
		r = risk_first_lease(board.fd, die, &error);
		if (r == 0)
			r = lease_take(board.fd, die, 0, LEASE_WAIT, &error);
		if (r == 0)
			r = risk_prepare(board.fd, die, &id, &error);
		marker_clear();
	} while (r == -EAGAIN);
	if (r < 0)
		step_fail("%s", error.text);

	board_read(&board);
	printf("die %u (%s) has chip ID %#010x, and its BAR1 answers at %#llx\n", die,
	       board.dies[die].address, id, (unsigned long long)board.dies[die].bar1_addr);
	lease_die_call(board.fd, BAR_SWAP_IOC_SLEEP, die);
}

static void step_start(void)
{
	struct board board;
	uint32_t die = first_die(&board);

	call_daemon("Hold", die);
	printf("the NVIDIA driver has started die %u\n", die);
}

static void step_parity(void)
{
	struct board board;
	uint32_t die = first_die(&board);

	await_parity(start_parity(die), die);
}

static void step_ptx(void)
{
	const uint32_t value = 74;
	struct board board;
	struct probe probe;
	bs_module module;
	bs_kernel kernel;
	uint32_t found = 0;

	probe_open(&probe, first_die(&board));
	if (bs_module_load(probe.device, stamp_ptx, strlen(stamp_ptx), &module) < 0 ||
	    bs_module_kernel(probe.device, module, "stamp", &kernel) < 0 ||
	    bs_launch(probe.device, kernel, (bs_dim){ .x = 1 }, (bs_dim){ .x = 1 }, 0,
		      (bs_arg[]){ bs_arg_buffer(probe.buffer), bs_arg_u32(value) }, 2) < 0 ||
	    bs_download(probe.device, &found, probe.buffer, 0, sizeof(found)) < 0)
		step_fail("%s", bs_last_error());
	if (found != value)
		step_fail("the kernel has written %u, not %u", found, value);
	printf("die %u, a %s (sm_%d), runs PTX 7.4\n", probe.die, bs_device_name(probe.device),
	       bs_device_arch(probe.device));
}

static void step_sleep(void)
{
	struct board board;
	struct probe probe;

	probe_open(&probe, first_die(&board));
	bs_device_close(probe.device);
	call_daemon("Sleep", probe.die);
	probe_open(&probe, probe.die);
	probe_verify(&probe);
	printf("die %u has been closed and unbound, and has started again\n", probe.die);
}

static int by_time(const void *a, const void *b)
{
	return (*(const usec_t *)a > *(const usec_t *)b) -
	       (*(const usec_t *)a < *(const usec_t *)b);
}

static void step_swap(void)
{
	struct board board, after;
	struct probe probe;
	usec_t times[TIMED_SWAPS];
	uint32_t dies[2];
	uint64_t swaps;

	dies[1] = first_die(&board);
	dies[0] = rival_for_slot(&board, dies[1]);
	probe_open(&probe, dies[1]);
	board_read(&board);
	for (size_t i = 0; i < TIMED_SWAPS; i++) {
		times[i] = now();
		take(&board, dies[i % 2]);
		times[i] = now() - times[i];
		lease_give(board.fd, dies[i % 2], 0);
	}
	board_read(&after);
	swaps = after.dies[dies[0]].swaps - board.dies[dies[0]].swaps + after.dies[dies[1]].swaps -
		board.dies[dies[1]].swaps;
	if (swaps < TIMED_SWAPS)
		step_fail("%d leases made only %u swaps", TIMED_SWAPS, (unsigned int)swaps);

	qsort(times, TIMED_SWAPS, sizeof(*times), by_time);
	printf("%d swaps between dies %u and %u: least %u us, median %u us, most %u us\n",
	       TIMED_SWAPS, dies[1], dies[0], (unsigned int)times[0],
	       (unsigned int)times[TIMED_SWAPS / 2], (unsigned int)times[TIMED_SWAPS - 1]);
	probe_verify(&probe);
	printf("die %u has kept its context and its memory\n", probe.die);
}

static void step_swapped_out(void)
{
	struct timespec span = to_timespec(SWAPPED_OUT_TIME);
	struct board board;
	struct probe probe;
	struct error error;
	uint32_t die = first_die(&board), rival = rival_for_slot(&board, die);

	probe_open(&probe, die);
	take(&board, rival);
	nanosleep(&span, NULL);
	if (lease_die_call(board.fd, BAR_SWAP_IOC_CHECK, die) < 0) {
		lease_explain(board.fd, die, errno, "check", &error);
		step_fail("%s", error.text);
	}
	lease_give(board.fd, rival, 0);
	probe_verify(&probe);
	printf("die %u works after %u s without the slot\n", die, (unsigned int)span.tv_sec);
}

static void open_two(struct board *board, struct probe probes[2])
{
	uint32_t first = first_die(board), second = any_second_die(board, first);

	probe_open(&probes[0], first);
	probe_open(&probes[1], second);
}

static void step_two_dies(void)
{
	struct board board;
	struct probe probes[2];
	pid_t pids[2];

	open_two(&board, probes);
	for (int i = 0; i < 2 * ROUNDS; i++)
		probe_verify(&probes[i % 2]);
	for (int i = 0; i < 2; i++)
		pids[i] = start_parity(probes[i].die);
	for (int i = 0; i < 2; i++)
		await_parity(pids[i], probes[i].die);
	printf("dies %u and %u work side by side\n", probes[0].die, probes[1].die);
}

static int minor_of(const struct board *board, uint32_t die)
{
	int minor = node_find_minor(board->dies[die].address);

	if (minor < 0)
		step_fail("the driver gives no node for die %u", die);
	return minor;
}

/* Returns how many workers have the die open. */
static size_t find_workers(const struct board *board, uint32_t die, pid_t *pids, size_t room)
{
	CLEANUP(closedirp) DIR *proc = opendir("/proc");
	int minor = minor_of(board, die);
	struct process process;
	size_t count = 0;

	while (count < room && process_next(proc, &process))
		if (strcmp(process.name, WORKER_NAME) == 0 &&
		    process_uses_nvidia(process.pid, minor))
			pids[count++] = process.pid;
	if (!count)
		step_fail("no worker has die %u open", die);
	return count;
}

static void step_nodes(void)
{
	struct board board;
	struct probe probes[2];
	pid_t pids[16];

	open_two(&board, probes);
	for (int i = 0; i < 2; i++)
		for (size_t n = find_workers(&board, probes[i].die, pids, ARRAY_SIZE(pids));
		     n-- > 0;)
			if (process_uses_nvidia(pids[n], minor_of(&board, probes[!i].die)))
				step_fail("one worker (pid %d) has both die %u and die %u open",
					  pids[n], probes[0].die, probes[1].die);
	puts("each worker has opened its own die, and not the other");
}

static void step_guard(void)
{
	struct board board;
	struct outcome outcome;
	uint32_t die = first_die(&board);
	char number[16];

	if (board.dies[die].slot == BAR_SWAP_NONE)
		step_skip("no die is swapped");
	snprintf(number, sizeof(number), "%u", die);
	outcome = run_command((const char *[]){ "barswapctl", "run", number, "--", "env", "ls",
						"-l", "/proc/self/fd/", NULL },
			      NEVER);
	if (outcome.status != 0 || !outcome.output || !strstr(outcome.output, "[bar_swap_guard]"))
		step_fail("%sthe command has no guard", outcome.output ? outcome.output : "");
	puts("a command under 'barswapctl run' still has a guard after an exec");
}

static void kill_and_await(pid_t pid)
{
	CLEANUP(closep) int fd = pidfd_open(pid, 0);

	if (fd >= 0 && pidfd_send_signal(fd, SIGKILL, NULL, 0) == 0 &&
	    poll_until(&(struct pollfd){ fd, POLLIN, 0 }, 1, deadline_in(EXIT_WAIT)) <= 0)
		step_fail("the worker (pid %d) has not ended %u s after SIGKILL; see dmesg", pid,
			  (unsigned int)(EXIT_WAIT / SEC));
}

static void step_kill_worker(void)
{
	struct board board;
	struct probe victim, other;
	uint32_t die = first_die(&board), second = second_die(&board, die);
	pid_t pids[16];

	probe_open(&victim, die);
	if (second != NO_DIE)
		probe_open(&other, second);
	/* The other die has the slot now, so only the guard can make this safe. */
	for (size_t n = find_workers(&board, die, pids, ARRAY_SIZE(pids)); n-- > 0;)
		kill_and_await(pids[n]);

	if (second != NO_DIE)
		probe_verify(&other);
	probe_open(&victim, die);
	probe_verify(&victim);
	printf("the worker of die %u has ended, and the die works with a new one\n", die);
}

/* The module falls back to swapping by itself, but then the board has not passed. */
static void expect_still_shrunk(void)
{
	int count = board_count_shrunk();

	if (count >= 0 && count < planned_shrunk)
		step_fail(
			"the strap that shrinks BAR1 has not held: %d of %d dies are still shrunk\n"
			"Set Mode=swap to do without it; dmesg has the details.",
			count, planned_shrunk);
}

static uint32_t shrunk_die(struct board *board)
{
	uint32_t die;

	expect_still_shrunk();
	board_read(board);
	die = first_placed(board, BAR_SWAP_PLACEMENT_SHRUNK);
	if (!(board->info.config & BAR_SWAP_CONFIG_SHRINK))
		step_skip("Mode=swap is set");
	if (die == NO_DIE)
		step_skip("the plan shrinks no die");
	return die;
}

static void step_shrink(void)
{
	struct board board;
	uint32_t die = shrunk_die(&board);

	call_daemon("Hold", die);
	expect_still_shrunk();
	printf("%u dies take the strap, and die %u keeps it when the driver starts\n",
	       count_placed(&board, BAR_SWAP_PLACEMENT_SHRUNK), die);
	await_parity(start_parity(die), die);
}

static void step_strap_reset(void)
{
	struct board board;
	struct probe probe;
	uint32_t die = shrunk_die(&board);

	call_daemon("Reset", die);
	expect_still_shrunk();
	probe_open(&probe, die);
	probe_verify(&probe);
	printf("die %u is shrunk again after a reset\n", die);
}

static void step_all_dies(void)
{
	struct board board;

	board_read(&board);
	if (count_placed(&board, BAR_SWAP_PLACEMENT_NONE)) {
		puts("some dies have no room, so the others are tried in turn; see barswapctl doctor");
		for (uint32_t i = 0; i < board.info.n_dies; i++)
			if (board.dies[i].placement != BAR_SWAP_PLACEMENT_NONE)
				await_parity(start_parity(i), i);
	} else if (run_wait(run_start((const char *[]){ "barswap-parity", "all", NULL })) != 0) {
		step_fail("barswap-parity has failed");
	}
	expect_still_shrunk();
}

void put_all_to_sleep(void)
{
	struct board board;

	board_read(&board);
	for (uint32_t i = 0; i < board.info.n_dies; i++)
		if (board.dies[i].flags & BAR_SWAP_DIE_BOUND)
			call_daemon("Sleep", i);
}

const struct step steps[] = {
	{ "board", "look at the plan, and touch nothing", "swap", step_board, { NULL } },
	{ "chip-id",
	  "write to PCI, reset one die and read its chip ID",
	  "swap",
	  step_chip_id,
	  { NULL } },
	{ "start", "have the NVIDIA driver start one die", "swap", step_start, { NULL } },
	{ "parity", "run the kernels on that die", "swap", step_parity, { NULL } },
	{ "ptx", "run the newest PTX that driver 470 should take", "swap", step_ptx, { NULL } },
	{ "sleep", "stop that die, and start it again", "swap", step_sleep, { NULL } },
	{ "swap",
	  "turn the slot away from that die and back, and time it",
	  "swap",
	  step_swap,
	  { NULL } },
	{ "swapped-out",
	  "leave that die live without the slot",
	  "swap",
	  step_swapped_out,
	  { NULL } },
	{ "two-dies", "work on two live dies at once", "swap", step_two_dies, { NULL } },
	{ "nodes", "see that a worker opens one die only", "swap", step_nodes, { NULL } },
	{ "guard", "see that a command under 'run' is guarded", "swap", step_guard, { NULL } },
	{ "kill-worker",
	  "kill a worker while another die has the slot",
	  "swap",
	  step_kill_worker,
	  { "swapped-out", "two-dies" } },
	{ "shrink",
	  "shrink BAR1 by the strap, and run the kernels",
	  "auto",
	  step_shrink,
	  { NULL } },
	{ "strap-reset", "reset a shrunk die", "auto", step_strap_reset, { NULL } },
	{ "all-dies",
	  "run the kernels on all dies at once",
	  "auto",
	  step_all_dies,
	  { "shrink", "strap-reset" } },
};

const size_t n_steps = ARRAY_SIZE(steps);
