// SPDX-License-Identifier: MIT
/* The three ioctls of the earlier tool, by their own numbers and layouts, with no daemon. */
#include "harness.h"

#define QUERY	0x804C4203
#define ACQUIRE 0xC0284204
#define RELEASE 0x40084205

struct old_query {
	uint32_t n_dies, n_slots, mapped[16], active_die;
};

struct old_acquire {
	uint32_t die_id, flags;
	uint64_t bar0_addr, bar1_addr, bar1_size, bar3_addr;
};

static struct old_query query(int fd)
{
	struct old_query answer;

	memset(&answer, 0xaa, sizeof(answer));
	assert_ok(call(fd, QUERY, &answer));
	return answer;
}

static int release(int fd, uint32_t die)
{
	return call(fd, RELEASE, (uint32_t[]){ die, 0 });
}

TEST(the_header_keeps_the_numbers)
{
	assert_int_equal(BAR_SWAP_IOC_QUERY, QUERY);
	assert_int_equal(BAR_SWAP_IOC_ACQUIRE, ACQUIRE);
	assert_int_equal(BAR_SWAP_IOC_RELEASE, RELEASE);
}

TEST(query_describes_an_idle_board)
{
	struct old_query answer = query(open_device());

	assert_int_equal(answer.n_dies, 4);
	assert_int_equal(answer.n_slots, 1);
	assert_int_equal(answer.active_die, 0xFFFFFFFF);
	assert_int_equal(answer.mapped[15], 0);
}

TEST(acquire_gives_addresses_that_decode)
{
	struct old_acquire argument = { .die_id = 1 };
	char expected[128];

	assert_ok(call(open_device(), ACQUIRE, &argument));
	assert_int_equal(argument.bar1_addr, SLOT);
	assert_int_equal(argument.bar1_size, 16 * GIB);
	snprintf(expected, sizeof(expected),
		 "bar0=0x%lx+0x1000000 bar1=0xc00000000+0x400000000 bar3=0x%lx+",
		 argument.bar0_addr, argument.bar3_addr);
	assert_contains(rig("dump"), expected);
	assert_int_equal(rig_die(1, "mapped="), 1);
}

TEST(query_names_the_acquired_die)
{
	int fd = open_device();

	assert_ok(acquire(fd, 2, 0));
	assert_int_equal(query(fd).active_die, 2);
	for (unsigned int die = 0; die < 16; die++)
		assert_int_equal(query(fd).mapped[die], die == 2);
}

TEST(release_frees_the_slot_and_leaves_the_die_mapped)
{
	int fd = open_device();

	assert_ok(acquire(fd, 2, 0));
	assert_ok(release(fd, 2));
	assert_int_equal(query(fd).active_die, 0xFFFFFFFF);
	assert_int_equal(query(fd).mapped[2], 1);
}

TEST(acquire_pins_and_gives_up_the_earlier_die)
{
	int fd = open_device();

	assert_ok(acquire(fd, 0, 0));
	assert_ok(acquire(fd, 3, 0));
	assert_false(die_info(0)->flags & BAR_SWAP_DIE_PINNED);
	assert_true(die_info(3)->flags & BAR_SWAP_DIE_PINNED);
	assert_errno(release(fd, 0), ENOLCK);
}

TEST(only_release_on_the_same_file_ends_an_acquire)
{
	int fd = open_device();

	assert_ok(acquire(fd, 0, 0));
	assert_errno(release(holding(0, PIN), 0), ENOLCK);
	assert_errno(unlease(fd, 0, PIN), ENOLCK);
	assert_ok(release(fd, 0));
}

TEST(a_member_may_acquire_but_not_reset)
{
	become_member();
	assert_ok(acquire(open_device(), 0, 0));
	assert_errno(acquire(open_device(), 0, BAR_SWAP_ACQUIRE_RESET), EPERM);
}

TEST(acquire_with_reset_revives_a_failed_die)
{
	long resets = rig_die(1, "resets=");
	int fd = open_device();

	assert_ok(fail_die(1, "a test"));
	assert_errno(acquire(fd, 1, 0), EIO);
	assert_ok(acquire(fd, 1, BAR_SWAP_ACQUIRE_RESET));
	assert_true(rig_die(1, "resets=") > resets);
	assert_int_equal(die_info(1)->state, BAR_SWAP_STATE_PARKED);
}

TEST(a_failed_acquire_holds_nothing)
{
	int fd = open_device();

	assert_ok(wake(0));
	assert_errno(acquire(fd, 0, BAR_SWAP_ACQUIRE_RESET), EBUSY);
	assert_int_equal(count_leases(0, 0), 0);
}

TEST(the_driver_binds_the_acquired_die_as_it_loads)
{
	int fd = open_device();

	for (unsigned int die = 1; die < 3; die++) {
		unload_nvidia();
		assert_ok(acquire(fd, die, 0));
		load_nvidia();
		for (unsigned int other = 0; other < 4; other++)
			assert_string_equal(driver_of(other), other == die ? "nvidia" : "bar_swap");
		assert_works(die);
		assert_ok(release(fd, die));
	}
}

GROUP(test_legacy, "legacy", SHARED(the_header_keeps_the_numbers),
      SHARED(query_describes_an_idle_board), SHARED(acquire_gives_addresses_that_decode),
      SHARED(query_names_the_acquired_die),
      SHARED(release_frees_the_slot_and_leaves_the_die_mapped),
      SHARED(acquire_pins_and_gives_up_the_earlier_die),
      SHARED(only_release_on_the_same_file_ends_an_acquire),
      SHARED(a_member_may_acquire_but_not_reset), SHARED(acquire_with_reset_revives_a_failed_die),
      SHARED(a_failed_acquire_holds_nothing), SHARED(the_driver_binds_the_acquired_die_as_it_loads))
