// SPDX-License-Identifier: MIT
/*
 * The guard. A victim uses die 0 as libcuda would, and then ends in one way or
 * another while die 2 has the slot, with die 3 waiting to take it the moment that
 * the victim's lease ends. Any ring that comes too early or too late is a finding.
 */
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "harness.h"
#include "tests/sim/protocol.h"

#define DYING	BAR_SWAP_LEASE_DYING
#define WAITING BAR_SWAP_LEASE_WAITING
#define KILLED	(128 + SIGKILL)

/* The victim's own view. */
static struct {
	int device, guard, control, node, uvm, orders, replies;
} self;

struct victim {
	pid_t pid;
	int orders, replies;
};

static void must(bool condition)
{
	if (!condition)
		_exit(99);
}

/* Tells the test that the victim is ready, and waits to be told to go on. */
static void await_order(void)
{
	char byte = 0;

	must(write(self.replies, &byte, 1) == 1);
	must(read(self.orders, &byte, 1) == 1);
}

static void give_up_lease(void)
{
	must(!unlease(self.device, 0, 0));
}

static void take_guard(void)
{
	self.guard = dup(self.device);
	close(self.guard);
	must(!on_die(self.device, BAR_SWAP_IOC_GUARD, 0));
}

static void open_driver(int minor)
{
	char path[32];

	snprintf(path, sizeof(path), NODE, minor);
	self.control = open("/dev/nvidiactl", O_RDWR | O_CLOEXEC);
	self.node = open(path, O_RDWR | O_CLOEXEC);
	self.uvm = open("/dev/nvidia-uvm", O_RDWR | O_CLOEXEC);
	must(!ioctl(self.control, SIM_IOC_ATTACH, minor));
	must(ioctl(self.node, SIM_IOC_CHANNEL) >= 0);
	must(!ioctl(self.uvm, SIM_IOC_UVM_REGISTER, self.node));
	must(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self.uvm, 0) != MAP_FAILED);
	must(mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, self.node, SIM_MMAP_DOORBELL) != MAP_FAILED);
}

/* @life starts under the lease with the driver open, and calls await_order(). */
static struct victim start_with(void (*guard)(void), void (*life)(void))
{
	int orders[2], replies[2], minor;
	struct victim victim;
	char byte;

	assert_ok(wake(0));
	minor = nvidia_minor(0);
	assert_ok(pipe2(orders, O_CLOEXEC));
	assert_ok(pipe2(replies, O_CLOEXEC));
	victim = (struct victim){ fork_child(), orders[1], replies[0] };
	if (!victim.pid) {
		self.orders = orders[0];
		self.replies = replies[1];
		self.device = open(BAR_SWAP_DEVICE, O_RDWR | O_CLOEXEC);
		guard();
		must(!lease(self.device, 0, 0));
		open_driver(minor);
		life();
		_exit(0);
	}
	close(orders[0]);
	close(replies[1]);
	assert_int_equal(read(victim.replies, &byte, 1), 1);
	return victim;
}

static struct victim start(void (*life)(void))
{
	return start_with(take_guard, life);
}

static void order(struct victim victim)
{
	assert_int_equal(write(victim.orders, "", 1), 1);
}

static void murder(struct victim victim)
{
	assert_ok(kill(victim.pid, SIGKILL));
}

/* The victim must wait for @rival to let go of die 2, and must then close the die. */
static void assert_waits_then_closes(int rival, uint32_t flags)
{
	struct pending *next;
	int fd = open_device();

	eventually(count_leases(DYING | WAITING, DYING | WAITING) == 1);
	assert_int_equal(rig_die(0, "open="), 1);
	next = start_waiting(fd, 3, 0);
	assert_ok(unlease(rival, 2, flags));
	assert_ok(finish(next));
	assert_int_equal(rig_die(0, "open="), 0);
	close(fd);
}

static void assert_ends_safely(struct victim victim, void (*end)(struct victim), int status)
{
	int rival = holding(2, 0);

	end(victim);
	assert_waits_then_closes(rival, 0);
	assert_int_equal(reap(victim.pid), status);
}

static void assert_ends_safely_as_holder(struct victim victim, void (*end)(struct victim))
{
	struct pending *next = start_waiting(open_device(), 2, 0);

	end(victim);
	assert_ok(finish(next));
	assert_int_equal(rig_die(0, "open="), 0);
}

static void idle(void)
{
	give_up_lease();
	await_order();
}

TEST(exit_without_the_lease)
{
	assert_ends_safely(start(idle), order, 0);
}

TEST(sigkill_without_the_lease)
{
	assert_ends_safely(start(idle), murder, KILLED);
}

TEST(exit_with_the_lease)
{
	assert_ends_safely_as_holder(start(await_order), order);
}

TEST(sigkill_with_the_lease)
{
	assert_ends_safely_as_holder(start(await_order), murder);
}

static void wait_for_lease(void)
{
	idle();
	lease(self.device, 0, 0);
	must(false);
}

TEST(sigkill_while_waiting_for_the_lease)
{
	struct victim victim = start(wait_for_lease);
	int rival = holding(2, 0);

	order(victim);
	eventually(count_leases(WAITING, WAITING) == 1);
	murder(victim);
	assert_waits_then_closes(rival, 0);
}

TEST(sigkill_while_stopped)
{
	struct victim victim = start(idle);

	assert_ok(kill(victim.pid, SIGSTOP));
	assert_int_equal(waitpid(victim.pid, NULL, WUNTRACED), victim.pid);
	assert_ends_safely(victim, murder, KILLED);
}

TEST(a_dying_process_waits_behind_a_pin_and_is_listed)
{
	struct bar_swap_lease_info leases[2] = { 0 };
	struct victim victim = start(idle);
	int pin = holding(2, PIN), worker = open_device();

	murder(victim);
	eventually(list_leases(leases, 2) == 2);
	assert_int_equal(leases[1].pid, victim.pid);
	assert_int_equal(leases[1].flags, DYING | WAITING | TEARDOWN);
	murder(victim);
	assert_ok(lease(worker, 2, TRY));
	assert_int_equal(waitpid(victim.pid, NULL, WNOHANG), 0);
	assert_ok(unlease(worker, 2, 0));
	assert_waits_then_closes(pin, PIN);
}

static void become_cat(void)
{
	must(dup2(self.orders, STDIN_FILENO) == STDIN_FILENO);
	execlp("cat", "cat", NULL);
	must(false);
}

static void idle_then_exec(void)
{
	idle();
	become_cat();
}

static void hold_then_exec(void)
{
	await_order();
	become_cat();
}

TEST(exec_without_the_lease)
{
	struct victim victim = start(idle_then_exec);
	int rival = holding(2, 0);

	order(victim);
	assert_waits_then_closes(rival, 0);
	eventually(!strcmp(read_file("/proc/%d/comm", victim.pid), "cat"));
}

TEST(exec_with_the_lease)
{
	assert_ends_safely_as_holder(start(hold_then_exec), order);
}

static void fail_to_exec(void)
{
	give_up_lease();
	execl("/etc/passwd", "passwd", NULL);
	await_order();
}

TEST(a_failed_exec_keeps_the_guard)
{
	assert_ends_safely(start(fail_to_exec), murder, KILLED);
}

static void *wait_for_ever(void *unused)
{
	(void)unused;
	for (;;)
		pause();
	return NULL;
}

static void start_thread(void *(*run)(void *))
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, run, NULL));
}

static void idle_with_threads(void)
{
	for (int i = 0; i < 4; i++)
		start_thread(wait_for_ever);
	idle();
}

TEST(sigkill_with_many_threads)
{
	assert_ends_safely(start(idle_with_threads), murder, KILLED);
}

static void *exec_in_thread(void *unused)
{
	(void)unused;
	idle_then_exec();
	return NULL;
}

static void exec_from_second_thread(void)
{
	start_thread(exec_in_thread);
	wait_for_ever(NULL);
}

TEST(exec_by_a_thread_that_is_not_the_leader)
{
	struct victim victim = start(exec_from_second_thread);
	int rival = holding(2, 0);

	order(victim);
	assert_waits_then_closes(rival, 0);
}

static void *leave_with_own_table(void *unused)
{
	(void)unused;
	must(!unshare(CLONE_FILES));
	return NULL;
}

static void lose_a_thread(void)
{
	pthread_t thread;

	must(!pthread_create(&thread, NULL, leave_with_own_table, NULL));
	pthread_join(thread, NULL);
	idle();
}

TEST(a_thread_that_ends_alone_does_not_spend_the_guard)
{
	assert_ends_safely(start(lose_a_thread), murder, KILLED);
}

static void *idle_in_thread(void *unused)
{
	(void)unused;
	idle();
	_exit(0);
}

static void lose_the_leader(void)
{
	start_thread(idle_in_thread);
	pthread_exit(NULL);
}

TEST(exit_after_the_leader_has_become_a_zombie)
{
	struct victim victim = start(lose_the_leader);

	eventually(strstr(read_file("/proc/%d/status", victim.pid), "zombie"));
	assert_ends_safely(victim, order, 0);
}

TEST(an_unreaped_zombie_holds_nothing)
{
	struct victim victim = start(await_order);

	murder(victim);
	assert_ok(waitid(P_PID, victim.pid, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
	assert_int_equal(count_leases(0, 0), 0);
	assert_int_equal(rig_die(0, "open="), 0);
}

static void outlive_a_child(void)
{
	pid_t child = fork();

	if (!child)
		_exit(0);
	must(waitpid(child, NULL, 0) == child);
	child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
	if (!child) {
		execl("/bin/true", "true", NULL);
		_exit(1);
	}
	must(waitpid(child, NULL, 0) == child);
	idle();
}

TEST(a_childs_exit_or_exec_does_not_spend_the_guard)
{
	assert_ends_safely(start(outlive_a_child), murder, KILLED);
}

/* The child inherits the driver's files, takes a guard of its own, and is the last to end. */
static void leave_a_guarded_child(void)
{
	int done[2];
	char byte;

	give_up_lease();
	must(!pipe(done));
	if (fork()) {
		must(read(done[0], &byte, 1) == 1);
		_exit(0);
	}
	take_guard();
	must(write(done[1], "", 1) == 1);
	await_order();
}

TEST(a_child_with_its_own_guard_outlives_its_parent)
{
	struct victim victim = start(leave_a_guarded_child);
	int rival;

	assert_ok(reap(victim.pid));
	rival = holding(2, 0);
	order(victim);
	assert_waits_then_closes(rival, 0);
}

TEST(a_tracer_that_holds_up_the_exit_does_not_hold_up_the_slot)
{
	struct victim victim = start(idle);
	int status, rival;

	assert_ok(ptrace(PTRACE_SEIZE, victim.pid, NULL, PTRACE_O_TRACEEXIT));
	order(victim);
	assert_int_equal(waitpid(victim.pid, &status, 0), victim.pid);
	assert_int_equal(status >> 16, PTRACE_EVENT_EXIT);
	rival = open_device();
	assert_ok(lease(rival, 2, TRY));
	assert_ok(ptrace(PTRACE_CONT, victim.pid, NULL, NULL));
	assert_waits_then_closes(rival, 0);
}

/* Shares the victim's memory and none of its files, until the victim has let go of that. */
static int borrow_address_space(void *path)
{
	char size = 0;
	int fd;

	closefrom(STDERR_FILENO + 1);
	fd = open(path, O_RDONLY);
	while (pread(fd, &size, 1, 0) == 1 && size != '0')
		usleep(1000);
	return 0;
}

static void lend_address_space(void)
{
	static char stack[64 * 1024], path[32];

	snprintf(path, sizeof(path), "/proc/%d/statm", getpid());
	must(clone(borrow_address_space, stack + sizeof(stack), CLONE_VM, path) > 0);
	idle();
}

TEST(a_brief_outside_reference_to_the_address_space_is_waited_for)
{
	assert_ends_safely(start(lend_address_space), murder, KILLED);
}

static void move_guard_last(void)
{
	must(dup3(self.guard, 200, O_CLOEXEC) == 200);
	close(self.guard);
	idle();
}

TEST(the_guard_may_follow_the_drivers_descriptors)
{
	assert_ends_safely(start(move_guard_last), murder, KILLED);
}

/* The die's file is then released by UVM's release, one batch of task work later. */
static void leave_the_die_to_uvm(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[256];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "/dev/nvidia") && !strstr(line, "uvm"))
			munmap((void *)strtoul(line, NULL, 16), PAGE);
	close(self.node);
	close(self.control);
	idle();
}

TEST(a_file_that_only_another_file_holds_is_covered)
{
	assert_ends_safely(start(leave_the_die_to_uvm), murder, KILLED);
}

static void guard_elsewhere_first(void)
{
	int next;

	must(!on_die(self.device, BAR_SWAP_IOC_GUARD, 1));
	next = dup(self.device);
	close(next);
	must(!on_die(self.device, BAR_SWAP_IOC_GUARD, BAR_SWAP_NONE));
	must(!on_die(self.device, BAR_SWAP_IOC_GUARD, 0));
	must(fcntl(next, F_GETFD) < 0);
}

TEST(a_later_call_points_the_same_guard_at_another_die)
{
	assert_ends_safely(start_with(guard_elsewhere_first, idle), murder, KILLED);
}

static void guard_by_acquire(void)
{
	must(!acquire(self.device, 0, 0));
	must(!on_die(self.device, BAR_SWAP_IOC_RELEASE, 0));
}

TEST(acquire_guards_its_caller_even_after_release)
{
	assert_ends_safely(start_with(guard_by_acquire, idle), murder, KILLED);
}

static void hold_another_die(void)
{
	give_up_lease();
	must(!lease(self.device, 1, 0));
	await_order();
}

TEST(a_process_that_holds_another_die_does_not_wait_for_itself)
{
	struct victim victim = start(hold_another_die);

	murder(victim);
	assert_int_equal(reap(victim.pid), KILLED);
	assert_int_equal(rig_die(0, "open="), 0);
}

/* The victim inherits the last descriptor of a file that holds die 2, and closes it late. */
static void assert_does_not_wait_for_itself(void (*life)(void))
{
	int fd = open_device(), last = fcntl(fd, F_DUPFD_CLOEXEC, 300);
	struct victim victim;

	close(fd);
	victim = start(life);
	assert_ok(lease(last, 2, PIN));
	murder(victim);
	eventually(count_leases(DYING | WAITING, DYING | WAITING) == 1);
	close(last);
	assert_int_equal(reap(victim.pid), KILLED);
	assert_int_equal(rig_die(0, "open="), 0);
}

TEST(a_process_does_not_wait_for_a_lease_that_only_it_keeps_open)
{
	assert_does_not_wait_for_itself(idle);
}

static void copy_guard_last(void)
{
	must(dup3(self.guard, 400, O_CLOEXEC) == 400);
	idle();
}

TEST(a_second_descriptor_of_the_guard_hides_no_lease)
{
	assert_does_not_wait_for_itself(copy_guard_last);
}

/* The victim inherits the rival's file, and has closed it by the time it reaches its guard. */
static void assert_spares_a_shared_file(void (*life)(void))
{
	int rival = open_device();
	struct victim victim = start(life);

	assert_ok(lease(rival, 2, 0));
	order(victim);
	assert_waits_then_closes(rival, 0);
}

TEST(exit_spares_the_lease_on_a_file_that_it_has_closed)
{
	assert_spares_a_shared_file(idle);
}

TEST(exec_spares_the_lease_on_a_file_that_it_has_closed)
{
	assert_spares_a_shared_file(idle_then_exec);
}

/* Only KASAN sees this fail, and only once an RCU grace period has followed the last close. */
TEST(a_file_that_a_dying_process_has_closed_may_be_freed_while_it_waits)
{
	int shared = open("/dev/null", O_RDONLY | O_CLOEXEC);
	struct victim victim = start(idle);
	int rival = holding(2, 0);

	murder(victim);
	eventually(count_leases(DYING | WAITING, DYING | WAITING) == 1);
	assert_ok(close(shared));
	usleep(500000);
	assert_waits_then_closes(rival, 0);
}

/* A child pins die 2 on the victim's file and goes. A mapping keeps that file open too. */
static void inherit_a_pin(void)
{
	pid_t child;

	give_up_lease();
	must(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self.device, 0) != MAP_FAILED);
	child = fork();
	if (!child)
		_exit(lease(self.device, 2, PIN));
	must(!waitid(P_PID, child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT));
	await_order();
}

TEST(a_process_does_not_wait_for_a_pin_that_its_child_left_on_its_file)
{
	struct victim victim = start(inherit_a_pin);

	assert_true(die_info(2)->flags & BAR_SWAP_DIE_PINNED);
	murder(victim);
	assert_int_equal(reap(victim.pid), KILLED);
	assert_int_equal(rig_die(0, "open="), 0);
}

TEST(a_guard_on_a_parked_die_takes_no_lease)
{
	int fd = open_device();
	pid_t pid;

	holding(2, PIN);
	pid = fork_child();
	if (!pid)
		_exit(on_die(fd, BAR_SWAP_IOC_GUARD, 0));
	assert_ok(reap(pid));
}

TEST(a_failed_die_is_still_closed_under_its_lease)
{
	struct victim victim = start(idle);

	assert_ok(fail_die(0, "a test"));
	assert_ends_safely(victim, murder, KILLED);
}

TEST(a_wedged_teardown_fails_the_slot_until_it_ends)
{
	struct victim victim = start(idle);
	int fd = open_device(), error;

	rig("fault 0 wedge");
	murder(victim);
	eventually(count_leases(DYING | WAITING, DYING) == 1);
	assert_ok(write_file("1", PARAMETERS "/teardown_timeout"));
	error = lease(fd, 2, 0);
	assert_ok(write_file("20", PARAMETERS "/teardown_timeout"));
	assert_errno(error, EIO);
	assert_errno(lease(fd, 1, TEARDOWN), EIO);
	assert_contains(die_info(2)->reason, "is stuck closing die 0");
	assert_int_equal(die_info(0)->state, BAR_SWAP_STATE_FAILED);
	assert_int_equal(rig_die(0, "mapped="), 1);

	rig("fault 0 none");
	assert_int_equal(reap(victim.pid), KILLED);
	assert_string_equal(die_info(2)->reason, "");
	assert_ok(lease(fd, 2, 0));
}

TEST(sigkill_at_random_moments_while_the_slot_is_busy)
{
	unsigned int seed = 1;
	int fd = open_device();

	for (int round = 0; round < 20; round++) {
		struct victim victim = start(round % 2 ? idle_with_threads : idle_then_exec);

		if (round % 4 == 0)
			order(victim);
		for (int swaps = rand_r(&seed) % 4; swaps >= -4; swaps--) {
			if (!swaps)
				murder(victim);
			assert_ok(lease(fd, 1 + (swaps & 1), 0));
			assert_ok(unlease(fd, 1 + (swaps & 1), 0));
		}
		assert_int_equal(reap(victim.pid), KILLED);
		assert_int_equal(rig_die(0, "open="), 0);
		close(victim.orders);
		close(victim.replies);
	}
}

/* The control: the same death hangs, and the referee sees why. */
TEST(without_the_guard_the_doorbell_is_lost)
{
	struct victim victim;
	volatile uint64_t *doorbell;
	int fd;

	assert_ok(insert_module("test/bar_swap", "guard=0"));
	load_nvidia();
	victim = start(idle);
	fd = holding(2, 0);
	murder(victim);
	eventually(strstr(rig("findings"), "doorbell-lost"));
	assert_int_equal(waitpid(victim.pid, NULL, WNOHANG), 0);

	/* Free the victim by ringing in its place. */
	assert_ok(unlease(fd, 2, 0));
	assert_ok(lease(fd, 0, 0));
	doorbell = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			BAR_SWAP_MMAP_BAR1(0) + SIM_BAR1_DOORBELL);
	assert_true(doorbell != MAP_FAILED);
	*doorbell = SIM_DOORBELL(SIM_RING_STOP, rig_die(0, "serial="), 0, 0);
	assert_int_equal(reap(victim.pid), KILLED);
	rig("clear");
}

GROUP(test_exit, "exit", SHARED(exit_without_the_lease), SHARED(sigkill_without_the_lease),
      SHARED(exit_with_the_lease), SHARED(sigkill_with_the_lease),
      SHARED(sigkill_while_waiting_for_the_lease), SHARED(sigkill_while_stopped),
      SHARED(a_dying_process_waits_behind_a_pin_and_is_listed), SHARED(exec_without_the_lease),
      SHARED(exec_with_the_lease), SHARED(a_failed_exec_keeps_the_guard),
      SHARED(sigkill_with_many_threads), SHARED(exec_by_a_thread_that_is_not_the_leader),
      SHARED(a_thread_that_ends_alone_does_not_spend_the_guard),
      SHARED(exit_after_the_leader_has_become_a_zombie), SHARED(an_unreaped_zombie_holds_nothing),
      SHARED(a_childs_exit_or_exec_does_not_spend_the_guard),
      SHARED(a_child_with_its_own_guard_outlives_its_parent),
      SHARED(a_tracer_that_holds_up_the_exit_does_not_hold_up_the_slot),
      SHARED(a_brief_outside_reference_to_the_address_space_is_waited_for),
      SHARED(the_guard_may_follow_the_drivers_descriptors),
      SHARED(a_file_that_only_another_file_holds_is_covered),
      SHARED(a_later_call_points_the_same_guard_at_another_die),
      SHARED(acquire_guards_its_caller_even_after_release),
      SHARED(a_process_that_holds_another_die_does_not_wait_for_itself),
      SHARED(a_process_does_not_wait_for_a_lease_that_only_it_keeps_open),
      SHARED(a_second_descriptor_of_the_guard_hides_no_lease),
      SHARED(exit_spares_the_lease_on_a_file_that_it_has_closed),
      SHARED(exec_spares_the_lease_on_a_file_that_it_has_closed),
      SHARED(a_file_that_a_dying_process_has_closed_may_be_freed_while_it_waits),
      SHARED(a_process_does_not_wait_for_a_pin_that_its_child_left_on_its_file),
      SHARED(a_guard_on_a_parked_die_takes_no_lease),
      SHARED(a_failed_die_is_still_closed_under_its_lease),
      SHARED(a_wedged_teardown_fails_the_slot_until_it_ends),
      SHARED(sigkill_at_random_moments_while_the_slot_is_busy),
      FRESH(without_the_guard_the_doorbell_is_lost))
