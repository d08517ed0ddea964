// SPDX-License-Identifier: MIT
/* Leases. Dies 0 and 1 are one card, and 2 and 3 another; all share one slot. */
#include <time.h>

#include "harness.h"

/* Config accesses, as QEMU counts them, to lease a die and give it up. */
static long cost_of(int fd, unsigned int die)
{
	long before = rig_count("accesses");

	assert_ok(lease(fd, die, 0));
	assert_ok(unlease(fd, die, 0));
	return rig_count("accesses") - before;
}

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

TEST(a_lease_maps_its_die_and_no_other)
{
	for (unsigned int die = 0; die < 4; die++)
		assert_ok(wake(die));
	for (unsigned int die = 0; die < 4; die++) {
		int fd = holding(die, 0);

		for (unsigned int other = 0; other < 4; other++)
			assert_int_equal(rig_die(other, "mapped="), other == die);
		close(fd);
	}
}

TEST(a_swap_between_cards_costs_four_accesses)
{
	int fd = open_device();

	cost_of(fd, 0);
	assert_int_equal(cost_of(fd, 3), 4);
}

TEST(a_swap_within_a_card_costs_two_accesses)
{
	int fd = open_device();

	cost_of(fd, 0);
	assert_int_equal(cost_of(fd, 1), 2);
}

TEST(taking_the_same_die_again_costs_nothing)
{
	cost_of(open_device(), 1);
	assert_int_equal(cost_of(open_device(), 1), 0);
}

TEST(holders_of_one_die_share)
{
	holding(0, 0);
	assert_ok(lease(open_device(), 0, TRY));
}

TEST(try_fails_while_another_die_is_held)
{
	holding(0, 0);
	assert_errno(lease(open_device(), 1, TRY), EBUSY);
	assert_int_equal(count_leases(0, 0), 1);
}

TEST(try_swaps_when_the_slot_is_free)
{
	close(holding(0, 0));
	assert_ok(lease(open_device(), 2, TRY));
}

TEST(waiters_are_served_in_order)
{
	static const unsigned int dies[] = { 3, 1, 3, 2, 0 };
	struct pending *waiters[COUNT(dies)];
	int holder = holding(0, 0), fds[COUNT(dies)];

	for (size_t i = 0; i < COUNT(dies); i++) {
		fds[i] = open_device();
		waiters[i] = start_waiting(fds[i], dies[i], 0);
	}
	for (size_t i = 0; i < COUNT(dies); i++) {
		close(i ? fds[i - 1] : holder);
		assert_ok(finish(waiters[i]));
		assert_int_equal(count_leases(BAR_SWAP_LEASE_WAITING, 0), 1);
	}
}

TEST(neighbours_in_the_queue_share_a_turn)
{
	int holder = holding(0, 0);
	struct pending *first = start_waiting(open_device(), 1, 0);
	struct pending *second = start_waiting(open_device(), 1, 0);

	close(holder);
	assert_ok(finish(first));
	assert_ok(finish(second));
}

TEST(a_newcomer_queues_while_another_die_waits)
{
	holding(0, 0);
	start_waiting(open_device(), 1, 0);
	assert_errno(lease(open_device(), 0, TRY), EBUSY);
}

TEST(teardown_joins_its_dies_holders_at_once)
{
	holding(0, 0);
	start_waiting(open_device(), 1, 0);
	assert_ok(lease(open_device(), 0, TRY | TEARDOWN));
}

TEST(teardown_waits_for_another_dies_holders)
{
	holding(0, 0);
	assert_errno(lease(open_device(), 1, TRY | TEARDOWN), EBUSY);
}

TEST(work_on_a_pinned_die_joins_at_once)
{
	holding(0, PIN);
	start_waiting(open_device(), 1, 0);
	assert_ok(lease(open_device(), 0, TRY));
}

TEST(a_new_pin_lets_in_those_queued_for_its_die)
{
	int holder = holding(0, 0);
	struct pending *queued;

	start_waiting(open_device(), 1, 0);
	queued = start_waiting(open_device(), 0, 0);
	assert_ok(lease(holder, 0, PIN));
	assert_ok(finish(queued));
}

TEST(a_file_may_lease_its_die_again_while_another_waits)
{
	int holder = holding(0, 0);

	start_waiting(open_device(), 1, 0);
	assert_ok(lease(holder, 0, TRY));
}

TEST(a_file_cannot_wait_for_itself)
{
	assert_errno(lease(holding(0, 0), 1, 0), EDEADLK);
}

TEST(a_timed_lease_waits_for_its_time_and_leaves_the_queue)
{
	struct bar_swap_lease request = { .die = 1, .timeout_ms = 100 };
	int64_t start = now_ms();

	holding(0, 0);
	assert_errno(call(open_device(), BAR_SWAP_IOC_LEASE, &request), ETIMEDOUT);
	assert_true(now_ms() - start >= 100);
	assert_int_equal(count_leases(0, 0), 1);
}

TEST(a_signal_ends_the_wait)
{
	struct pending *waiter;

	holding(0, 0);
	waiter = start_waiting(open_device(), 1, 0);
	interrupt(waiter);
	assert_errno(finish(waiter), EINTR);
}

TEST(a_waiter_that_gives_up_lets_in_those_behind)
{
	struct pending *first, *second;

	holding(0, 0);
	first = start_waiting(open_device(), 1, 0);
	second = start_waiting(open_device(), 0, 0);
	interrupt(first);
	assert_ok(finish(second));
}

TEST(leases_are_counted)
{
	int fd = holding(0, 0), rival = open_device();

	assert_ok(lease(fd, 0, 0));
	assert_ok(unlease(fd, 0, 0));
	assert_errno(lease(rival, 1, TRY), EBUSY);
	assert_ok(unlease(fd, 0, 0));
	assert_errno(unlease(fd, 0, 0), ENOLCK);
	assert_ok(lease(rival, 1, TRY));
}

TEST(unlease_tells_pins_from_other_leases)
{
	assert_errno(unlease(holding(0, 0), 0, PIN), ENOLCK);
	assert_errno(unlease(holding(0, PIN), 0, 0), ENOLCK);
}

TEST(unlease_spares_other_files)
{
	holding(0, 0);
	assert_errno(unlease(open_device(), 0, 0), ENOLCK);
}

TEST(leases_end_with_the_files_last_descriptor)
{
	int fd = holding(0, PIN), copy = dup(fd);

	assert_ok(lease(fd, 0, 0));
	close(fd);
	assert_int_equal(count_leases(0, 0), 2);
	close(copy);
	assert_int_equal(count_leases(0, 0), 0);
}

TEST(a_narrowed_file_has_one_die_for_good)
{
	int fd = open_device();

	assert_ok(on_die(fd, BAR_SWAP_IOC_NARROW, 1));
	assert_errno(lease(fd, 0, 0), EACCES);
	assert_errno(on_die(fd, BAR_SWAP_IOC_GUARD, 0), EACCES);
	assert_errno(on_die(fd, BAR_SWAP_IOC_NARROW, 0), EACCES);
	assert_ok(lease(fd, 1, 0));
}

TEST(a_narrowed_file_can_neither_pin_nor_administer)
{
	int fd = holding(1, 0);

	assert_ok(on_die(fd, BAR_SWAP_IOC_NARROW, 1));
	assert_errno(lease(fd, 1, PIN), EPERM);
	assert_errno(acquire(fd, 1, 0), EPERM);
	assert_errno(on_die(fd, BAR_SWAP_IOC_WAKE, 1), EPERM);
}

TEST(a_file_that_holds_or_wants_another_die_cannot_be_narrowed)
{
	int waiting = open_device();

	assert_errno(on_die(holding(0, 0), BAR_SWAP_IOC_NARROW, 1), EBUSY);
	start_waiting(waiting, 2, 0);
	assert_errno(on_die(waiting, BAR_SWAP_IOC_NARROW, 1), EBUSY);
}

TEST(the_list_has_holders_and_then_waiters)
{
	struct bar_swap_lease_info leases[4] = { 0 };

	holding(2, PIN);
	become_member();
	start_waiting(open_device(), 3, 0);
	start_waiting(open_device(), 0, TEARDOWN);

	assert_int_equal(list_leases(leases, COUNT(leases)), 3);
	assert_int_equal(leases[0].die, 2);
	assert_int_equal(leases[0].flags, PIN);
	assert_int_equal(leases[0].pid, getpid());
	assert_string_equal(leases[0].comm, "module-tests");
	assert_true(leases[0].age_ns > leases[2].age_ns);
	assert_int_equal(leases[1].die, 3);
	assert_int_equal(leases[2].flags, BAR_SWAP_LEASE_WAITING | TEARDOWN);
	assert_int_equal(leases[2].uid, geteuid());
}

TEST(a_short_list_is_not_overrun)
{
	struct bar_swap_lease_info leases[2] = { [1].die = 99 };

	holding(2, 0);
	holding(2, 0);
	assert_int_equal(list_leases(leases, 1), 2);
	assert_int_equal(leases[1].die, 99);
	assert_int_equal(list_leases(NULL, 0), 2);
}

TEST(sysfs_shows_state_and_counters)
{
	struct bar_swap_die_info before;

	assert_ok(wake(1));
	close(holding(0, 0));
	before = *die_info(1);
	holding(1, PIN);
	holding(1, 0);
	start_waiting(open_device(), 2, 0);

	assert_string_equal(read_file(SYSFS "/dies"), "4");
	assert_string_equal(read_file(SYSFS "/slots"), "1");
	assert_string_equal(read_file(SYSFS "/die1/address"), pci_address(1));
	assert_string_equal(read_file(SYSFS "/die1/placement"), "swapped");
	assert_string_equal(read_file(SYSFS "/die1/state"), "live");
	assert_string_equal(read_file(SYSFS "/die2/state"), "parked");
	assert_string_equal(read_file(SYSFS "/die1/bar1"), "0xc00000000");
	assert_string_equal(read_file(SYSFS "/die1/mapped"), "1");
	assert_string_equal(read_file(SYSFS "/die1/pinned"), "1");
	assert_string_equal(read_file(SYSFS "/die1/holders"), "2");
	assert_string_equal(read_file(SYSFS "/die2/waiters"), "1");
	assert_int_equal(strtoul(read_file(SYSFS "/die1/swaps"), NULL, 10), before.swaps + 1);
	assert_int_equal(strtoul(read_file(SYSFS "/die1/leases"), NULL, 10), before.leases + 2);
}

TEST(the_longest_wait_is_recorded)
{
	uint64_t longest = die_info(3)->longest_wait_ns;
	struct bar_swap_lease_info leases[2] = { 0 };
	int holder = holding(0, 0);
	struct pending *waiter = start_waiting(open_device(), 3, 0);

	eventually(list_leases(leases, 2) == 2 && leases[1].age_ns > longest);
	close(holder);
	assert_ok(finish(waiter));
	assert_true(die_info(3)->longest_wait_ns >= leases[1].age_ns);
}

GROUP(test_leases, "leases", SHARED(a_lease_maps_its_die_and_no_other),
      SHARED(a_swap_between_cards_costs_four_accesses),
      SHARED(a_swap_within_a_card_costs_two_accesses),
      SHARED(taking_the_same_die_again_costs_nothing), SHARED(holders_of_one_die_share),
      SHARED(try_fails_while_another_die_is_held), SHARED(try_swaps_when_the_slot_is_free),
      SHARED(waiters_are_served_in_order), SHARED(neighbours_in_the_queue_share_a_turn),
      SHARED(a_newcomer_queues_while_another_die_waits),
      SHARED(teardown_joins_its_dies_holders_at_once),
      SHARED(teardown_waits_for_another_dies_holders), SHARED(work_on_a_pinned_die_joins_at_once),
      SHARED(a_new_pin_lets_in_those_queued_for_its_die),
      SHARED(a_file_may_lease_its_die_again_while_another_waits),
      SHARED(a_file_cannot_wait_for_itself),
      SHARED(a_timed_lease_waits_for_its_time_and_leaves_the_queue), SHARED(a_signal_ends_the_wait),
      SHARED(a_waiter_that_gives_up_lets_in_those_behind), SHARED(leases_are_counted),
      SHARED(unlease_tells_pins_from_other_leases), SHARED(unlease_spares_other_files),
      SHARED(leases_end_with_the_files_last_descriptor),
      SHARED(a_narrowed_file_has_one_die_for_good),
      SHARED(a_narrowed_file_can_neither_pin_nor_administer),
      SHARED(a_file_that_holds_or_wants_another_die_cannot_be_narrowed),
      SHARED(the_list_has_holders_and_then_waiters), SHARED(a_short_list_is_not_overrun),
      SHARED(sysfs_shows_state_and_counters), SHARED(the_longest_wait_is_recorded))
