// SPDX-License-Identifier: MIT
/* CONFIGURE, and the strap that shrinks BAR1. */
#include "harness.h"

#define SHRINK BAR_SWAP_CONFIG_SHRINK

static void load_shrunk(void)
{
	load("");
	assert_ok(configure(SHRINK));
}

static void assert_placed(unsigned int die, enum bar_swap_placement placement)
{
	assert_int_equal(die_info(die)->placement, placement);
	assert_int_equal(die_info(die)->bar1_size,
			 placement == BAR_SWAP_PLACEMENT_SHRUNK ? 256 * MIB : 16 * GIB);
}

static void assert_all_work(void)
{
	for (unsigned int die = 0; die < 4; die++)
		assert_ok(wake(die));
	for (unsigned int die = 0; die < 4; die++)
		assert_works(die);
}

TEST(shrinking_is_off_until_it_is_configured)
{
	load("");
	assert_int_equal(board_info().config, 0);
	assert_placed(0, BAR_SWAP_PLACEMENT_SWAPPED);
	assert_ok(configure(SHRINK));
	assert_int_equal(board_info().config, SHRINK);
	assert_int_equal(board_info().n_slots, 0);
	assert_placed(0, BAR_SWAP_PLACEMENT_SHRUNK);
}

TEST(configure_is_refused_while_a_die_is_leased_or_bound)
{
	int fd;

	load("");
	fd = holding(0, 0);
	assert_errno(configure(SHRINK), EBUSY);
	assert_ok(configure(0));
	assert_ok(wake(0));
	close(fd);
	assert_errno(configure(SHRINK), EBUSY);
	assert_int_equal(board_info().config, 0);
}

TEST(shrunk_dies_are_all_mapped_at_once)
{
	long accesses;
	int fd;

	load_shrunk();
	assert_all_work();
	fd = open_device();
	accesses = rig_count("accesses");
	for (unsigned int die = 0; die < 4; die++) {
		assert_ok(lease(fd, die, TRY));
		assert_int_equal(rig_die(die, "mapped="), 1);
	}
	assert_int_equal(rig_count("accesses"), accesses);
}

TEST(a_programmed_board_goes_from_swapped_to_shrunk_and_back)
{
	load("");
	for (unsigned int round = 0; round < 3; round++) {
		assert_ok(configure(round == 1 ? SHRINK : 0));
		assert_ok(wake(0));
		assert_works(0);
		assert_contains(rig("dump"),
				round == 1 ? "+0x10000000 " : "0xc00000000+0x400000000");
		assert_ok(operate(BAR_SWAP_IOC_SLEEP, 0));
	}
}

TEST(straps_that_do_not_take_fall_back_to_swapping)
{
	int fd, other;

	load_shrunk();
	rig("fault all strap-ignored");
	fd = holding(0, 0);
	other = holding(3, 0);
	assert_errno(on_die(fd, BAR_SWAP_IOC_WAKE, 0), EAGAIN);
	assert_errno(on_die(other, BAR_SWAP_IOC_WAKE, 3), EAGAIN);
	assert_int_equal(count_leases(0, 0), 0);
	for (unsigned int die = 0; die < 4; die++)
		assert_placed(die, BAR_SWAP_PLACEMENT_SWAPPED);
	assert_all_work();
}

TEST(one_strap_that_does_not_take_costs_no_die)
{
	int error;

	load_shrunk();
	rig("fault 2 strap-ignored");
	error = wake(0);
	assert_true(!error || error == EAGAIN);
	assert_int_equal(die_info(2)->bar1_size, 16 * GIB);
	assert_all_work();
}

TEST(a_strap_is_set_again_after_a_reset)
{
	load_shrunk();
	rig("fault all reset-clears-strap");
	assert_ok(wake(1));
	assert_ok(operate(BAR_SWAP_IOC_RESET, 0));
	assert_ok(wake(0));
	assert_placed(0, BAR_SWAP_PLACEMENT_SHRUNK);
	assert_works(0);
	assert_works(1);
}

/* Starts the die, which clears its strap, so that the driver gives up on it. */
static void lose_strap(unsigned int die)
{
	rig("fault %u start-clears-strap", die);
	assert_ok(wake(die));
	assert_int_equal(open_nvidia(die), -1);
}

TEST(a_strap_that_the_driver_clears_falls_back_to_swapping)
{
	load_shrunk();
	lose_strap(0);
	assert_errno(on_die(open_device(), BAR_SWAP_IOC_CHECK, 0), EIO);
	assert_contains(die_info(0)->reason, "lost the strap");
	assert_ok(operate(BAR_SWAP_IOC_SLEEP, 0));

	assert_errno(operate(BAR_SWAP_IOC_RESET, 0), EAGAIN);
	assert_ok(operate(BAR_SWAP_IOC_RESET, 0));
	assert_placed(0, BAR_SWAP_PLACEMENT_SWAPPED);
	assert_all_work();
}

TEST(suspend_is_refused_until_shrunk_dies_sleep)
{
	load_shrunk();
	assert_ok(wake(1));
	assert_errno(suspend(), EBUSY);
	assert_ok(operate(BAR_SWAP_IOC_SLEEP, 1));
	assert_ok(suspend());
	assert_ok(wake(1));
	assert_works(1);
}

GROUP(test_strap, "strap", FRESH(shrinking_is_off_until_it_is_configured),
      FRESH(configure_is_refused_while_a_die_is_leased_or_bound),
      FRESH(shrunk_dies_are_all_mapped_at_once),
      FRESH(a_programmed_board_goes_from_swapped_to_shrunk_and_back),
      FRESH(straps_that_do_not_take_fall_back_to_swapping),
      FRESH(one_strap_that_does_not_take_costs_no_die), FRESH(a_strap_is_set_again_after_a_reset),
      FRESH(a_strap_that_the_driver_clears_falls_back_to_swapping),
      FRESH(suspend_is_refused_until_shrunk_dies_sleep))
