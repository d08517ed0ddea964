// SPDX-License-Identifier: MIT
/* The status page, and BAR1. */
#include "harness.h"

static int map_error(int fd, size_t size, int protection, int flags, off_t offset)
{
	return mmap(NULL, size, protection, flags, fd, offset) == MAP_FAILED ? errno : 0;
}

static int bar1_error(int fd, unsigned int die, off_t offset)
{
	return map_error(fd, PAGE, PROT_READ, MAP_SHARED, BAR_SWAP_MMAP_BAR1(die) + offset);
}

static volatile struct bar_swap_status *map_status(void)
{
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open_device(), BAR_SWAP_MMAP_STATUS);

	assert_true(page != MAP_FAILED);
	return page;
}

TEST(the_status_page_shows_the_mapped_die)
{
	volatile struct bar_swap_status *status;

	become_member();
	status = map_status();
	for (unsigned int die = 0; die < 4; die++) {
		close(holding(die, 0));
		for (unsigned int other = 0; other < BAR_SWAP_MAX_DIES; other++)
			assert_int_equal(status->die[other].mapped, other == die);
	}
}

TEST(the_status_page_shows_that_another_die_waits)
{
	volatile struct bar_swap_status *status = map_status();
	struct pending *waiter;

	holding(0, 0);
	assert_int_equal(status->die[0].contended, 0);
	waiter = start_waiting(open_device(), 1, 0);
	assert_int_equal(status->die[0].contended, 1);
	assert_int_equal(status->die[1].contended, 0);
	interrupt(waiter);
	finish(waiter);
	assert_int_equal(status->die[0].contended, 0);
}

TEST(the_status_page_cannot_be_written)
{
	assert_errno(map_error(open_device(), PAGE, PROT_WRITE, MAP_SHARED, 0), EPERM);
	assert_int_equal(mprotect((void *)map_status(), PAGE, PROT_READ | PROT_WRITE), -1);
	assert_errno(errno, EACCES);
}

TEST(there_is_one_status_page)
{
	assert_errno(map_error(open_device(), 2 * PAGE, PROT_READ, MAP_SHARED, 0), EINVAL);
	assert_errno(map_error(open_device(), PAGE, PROT_READ, MAP_SHARED, PAGE), EINVAL);
}

TEST(bar1_needs_a_lease_a_decoding_die_and_rawio)
{
	int fd = open_device();

	assert_ok(operate(BAR_SWAP_IOC_SLEEP, 0));
	assert_errno(bar1_error(fd, 0, 0), ENOLCK);
	assert_ok(lease(fd, 0, 0));
	assert_errno(bar1_error(fd, 0, 0), ENXIO);
	assert_ok(wake(0));
	assert_ok(bar1_error(fd, 0, 0));
	become_member();
	assert_errno(bar1_error(fd, 0, 0), EPERM);
}

TEST(bar1_has_bounds)
{
	int fd = holding(0, 0);

	assert_ok(wake(0));
	assert_ok(bar1_error(fd, 0, 16 * GIB - PAGE));
	assert_errno(bar1_error(fd, 0, 16 * GIB), EINVAL);
	assert_errno(bar1_error(fd, 4, 0), ENODEV);
	assert_errno(map_error(fd, PAGE, PROT_READ, MAP_PRIVATE, BAR_SWAP_MMAP_BAR1(0)), EINVAL);
}

TEST(bar1_is_revoked_with_the_files_last_lease)
{
	int fd = holding(0, 0), other = holding(0, 0);
	volatile uint32_t *mine, *theirs;

	assert_ok(wake(0));
	mine = map_bar1(fd, 0);
	theirs = map_bar1(other, 0);
	assert_ok(lease(fd, 0, 0));
	assert_ok(unlease(fd, 0, 0));
	assert_false(faults(mine));
	assert_ok(unlease(fd, 0, 0));
	assert_true(faults(mine));
	assert_false(faults(theirs));
}

TEST(a_stale_mapping_never_shows_another_die)
{
	volatile uint32_t *words[2];
	int fd = open_device(), nodes[2];

	for (unsigned int die = 0; die < 2; die++) {
		assert_ok(wake(die));
		nodes[die] = start_die(die);
	}
	for (unsigned int die = 0; die < 2; die++) {
		assert_ok(acquire(fd, die, 0));
		words[die] = map_bar1(fd, die);
		*words[die] = 100 + die;
	}
	assert_true(faults(words[0]));
	assert_ok(acquire(fd, 0, 0));
	assert_int_equal(*words[0], 100);
	assert_true(faults(words[1]));
	for (unsigned int die = 0; die < 2; die++) {
		assert_ok(acquire(fd, die, 0));
		close(nodes[die]);
	}
}

TEST(root_may_map_a_bar1_that_is_still_cold)
{
	int fd = open_device();

	assert_ok(acquire(fd, 0, 0));
	assert_int_equal(*map_bar1(fd, 0), UINT32_MAX);
}

/* The stand-in driver gives each die's doorbells an address that another maps write-combined. */
TEST(dies_of_a_slot_start_in_any_order_whatever_their_memory_types)
{
	const unsigned int order[] = { 1, 3, 0, 2 };
	int nodes[COUNT(order)];

	for (size_t i = 0; i < COUNT(order); i++) {
		assert_ok(wake(order[i]));
		nodes[i] = start_die(order[i]);
	}
	for (size_t i = 0; i < COUNT(order); i++)
		stop_die(order[i], nodes[i]);
}

TEST(sleep_revokes_bar1)
{
	int fd = holding(0, 0);
	volatile uint32_t *word;

	assert_ok(wake(0));
	word = map_bar1(fd, 0);
	assert_false(faults(word));
	assert_ok(on_die(fd, BAR_SWAP_IOC_SLEEP, 0));
	assert_true(faults(word));
}

GROUP(test_mappings, "mappings", SHARED(the_status_page_shows_the_mapped_die),
      SHARED(the_status_page_shows_that_another_die_waits),
      SHARED(the_status_page_cannot_be_written), SHARED(there_is_one_status_page),
      SHARED(bar1_needs_a_lease_a_decoding_die_and_rawio), SHARED(bar1_has_bounds),
      SHARED(bar1_is_revoked_with_the_files_last_lease),
      SHARED(a_stale_mapping_never_shows_another_die),
      SHARED(root_may_map_a_bar1_that_is_still_cold),
      SHARED(dies_of_a_slot_start_in_any_order_whatever_their_memory_types),
      SHARED(sleep_revokes_bar1))
