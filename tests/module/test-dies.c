// SPDX-License-Identifier: MIT
/* WAKE, SLEEP, RESET, FAIL and CHECK. */
#include <linux/pci_regs.h>

#include "harness.h"

static int check(unsigned int die)
{
	return on_die(open_device(), BAR_SWAP_IOC_CHECK, die);
}

TEST(wake_hands_the_die_to_nvidia)
{
	assert_ok(wake(2));
	assert_string_equal(driver_of(2), "nvidia");
	assert_int_equal(die_info(2)->state, BAR_SWAP_STATE_LIVE);
	assert_true(die_info(2)->flags & BAR_SWAP_DIE_BOUND);
	assert_works(2);
}

TEST(waking_a_live_die_changes_nothing)
{
	long writes;

	assert_ok(wake(2));
	writes = rig_count("writes");
	assert_ok(wake(2));
	assert_int_equal(rig_count("writes"), writes);
}

TEST(wake_needs_the_driver)
{
	unload_nvidia();
	assert_errno(wake(0), ENOPKG);
	assert_int_equal(die_info(0)->state, BAR_SWAP_STATE_PARKED);
}

TEST(sleep_parks_the_die_and_ends_its_decode)
{
	assert_ok(wake(2));
	assert_ok(operate(BAR_SWAP_IOC_SLEEP, 2));
	assert_string_equal(driver_of(2), "bar_swap");
	assert_int_equal(die_info(2)->bar0_addr, 0);
	assert_int_equal(rig_die(2, "mapped="), 0);
}

TEST(reset_is_refused_on_a_live_die)
{
	assert_ok(wake(0));
	assert_errno(operate(BAR_SWAP_IOC_RESET, 0), EBUSY);
}

TEST(reset_spares_an_open_sibling)
{
	long resets[2];
	int fd, node;

	assert_ok(wake(1));
	fd = holding(1, 0);
	node = open_nvidia(1);
	assert_ok(unlease(fd, 1, 0));
	resets[0] = rig_die(0, "resets=");
	resets[1] = rig_die(1, "resets=");

	assert_ok(operate(BAR_SWAP_IOC_RESET, 0));
	assert_ok(lease(fd, 1, 0));
	close(node);
	assert_true(rig_die(0, "resets=") > resets[0]);
	assert_int_equal(rig_die(1, "resets="), resets[1]);
	assert_works(1);
}

/* A reset that succeeds clears a failure, which shows whether these calls came before its end. */
static bool queries_overtake_a_reset(int fd)
{
	long resets = rig_die(0, "resets=");
	struct pending *reset = start_call(fd, BAR_SWAP_IOC_RESET, &(struct bar_swap_die_ref){ 0 });

	eventually(rig_die(0, "resets=") > resets);
	board_info();
	assert_ok(room(1, 0));
	assert_errno(check(1), ENXIO);
	assert_int_equal(count_leases(0, 0), 1);
	assert_ok(fail_die(0, "a test"));
	assert_ok(finish(reset));
	return die_info(0)->state == BAR_SWAP_STATE_PARKED;
}

TEST(queries_are_answered_during_a_reset)
{
	int fd = holding(0, 0), attempts = 5;

	/* A busy host may stall the guest for the whole of one reset. */
	while (!queries_overtake_a_reset(fd))
		assert_true(--attempts);
}

TEST(an_operation_keeps_the_slot_if_its_lease_is_ended)
{
	int fd = holding(0, 0);
	long resets = rig_die(0, "resets=");
	struct pending *reset = start_call(fd, BAR_SWAP_IOC_RESET, &(struct bar_swap_die_ref){ 0 });

	eventually(rig_die(0, "resets=") > resets);
	assert_ok(unlease(fd, 0, 0));
	holding(2, 0);
	assert_ok(finish(reset));
}

TEST(a_failed_die_keeps_its_first_reason)
{
	assert_ok(fail_die(3, "first"));
	assert_ok(fail_die(3, "second"));
	assert_string_equal(die_info(3)->reason, "first");
	assert_string_equal(read_file(SYSFS "/die3/reason"), "first");
}

TEST(a_failed_die_is_leased_only_for_teardown)
{
	struct pending *waiter;
	int holder = holding(0, 0);

	waiter = start_waiting(open_device(), 3, 0);
	assert_ok(fail_die(3, "a test"));
	assert_errno(finish(waiter), EIO);
	close(holder);
	assert_errno(lease(open_device(), 3, 0), EIO);
	assert_errno(wake(3), EIO);
	assert_ok(lease(open_device(), 3, TEARDOWN));
}

TEST(a_die_that_reads_all_ones_fails_alone_until_it_is_reset)
{
	assert_ok(wake(0));
	assert_ok(wake(1));
	assert_ok(check(0));
	rig("fault 0 all-ones");
	assert_errno(check(0), EIO);
	assert_contains(die_info(0)->reason, "stopped answering");
	assert_true(die_info(0)->flags & BAR_SWAP_DIE_BOUND);
	assert_works(1);

	assert_ok(operate(BAR_SWAP_IOC_SLEEP, 0));
	assert_int_equal(die_info(0)->state, BAR_SWAP_STATE_FAILED);
	assert_ok(operate(BAR_SWAP_IOC_RESET, 0));
	assert_ok(wake(0));
	assert_works(0);
}

TEST(a_dead_die_fails_its_wake_and_its_reset)
{
	rig("fault 3 dead");
	assert_errno(wake(3), EIO);
	assert_contains(die_info(3)->reason, "do not answer");
	assert_errno(operate(BAR_SWAP_IOC_RESET, 3), EIO);
	assert_string_equal(driver_of(3), "bar_swap");
	assert_int_equal(die_info(3)->bar0_addr, 0);
}

TEST(a_die_whose_bar_does_not_hold_its_address_never_decodes)
{
	assert_ok(operate(BAR_SWAP_IOC_RESET, 3));
	assert_ok(operate(BAR_SWAP_IOC_SLEEP, 3));
	write_config(pci_address(3), PCI_BASE_ADDRESS_3, 0);
	rig("fault 3 bar-stuck");
	assert_errno(wake(3), EIO);
	assert_contains(die_info(3)->reason, "a BAR does not hold the address");
	assert_contains(new_kernel_log(), "BAR3 reads 0x0 after");
	assert_int_equal(rig_die(3, "mapped="), 0);
}

TEST(check_needs_no_lease_and_causes_no_swap)
{
	assert_ok(wake(0));
	holding(2, 0);
	become_member();
	assert_ok(check(0));
	assert_true(die_info(2)->flags & BAR_SWAP_DIE_MAPPED);
}

GROUP(test_dies, "dies", SHARED(wake_hands_the_die_to_nvidia),
      SHARED(waking_a_live_die_changes_nothing), SHARED(wake_needs_the_driver),
      SHARED(sleep_parks_the_die_and_ends_its_decode), SHARED(reset_is_refused_on_a_live_die),
      SHARED(reset_spares_an_open_sibling), SHARED(queries_are_answered_during_a_reset),
      SHARED(an_operation_keeps_the_slot_if_its_lease_is_ended),
      SHARED(a_failed_die_keeps_its_first_reason), SHARED(a_failed_die_is_leased_only_for_teardown),
      SHARED(a_die_that_reads_all_ones_fails_alone_until_it_is_reset),
      SHARED(a_dead_die_fails_its_wake_and_its_reset),
      SHARED(a_die_whose_bar_does_not_hold_its_address_never_decodes),
      SHARED(check_needs_no_lease_and_causes_no_swap))
