// SPDX-License-Identifier: MIT
/* Groups that each need a board of their own. tests/module/run has the options. */
#include "harness.h"

#define SHRINK BAR_SWAP_CONFIG_SHRINK

static int wake_wherever(unsigned int die)
{
	int error = wake(die);

	for (int again = 0; error == EAGAIN && again < 4; again++)
		error = wake(die);
	return error;
}

static void assert_all_work(unsigned int n_dies)
{
	assert_int_equal(board_info().n_dies, n_dies);
	for (unsigned int die = 0; die < n_dies; die++)
		assert_ok(wake_wherever(die));
	for (unsigned int die = 0; die < n_dies; die++)
		assert_works(die);
}

static unsigned int count_placed(enum bar_swap_placement placement)
{
	unsigned int count = 0;

	for (unsigned int die = 0; die < board_info().n_dies; die++)
		count += die_info(die)->placement == placement;
	return count;
}

static unsigned int first_placed(enum bar_swap_placement placement, unsigned int die)
{
	while (die_info(die)->placement != placement)
		die++;
	return die;
}

static void assert_sixteen_shrunk(void)
{
	char line[64];

	assert_ok(configure(SHRINK));
	assert_all_work(16);
	assert_int_equal(count_placed(BAR_SWAP_PLACEMENT_SHRUNK), 16);
	for (unsigned int die = 0; die < 16; die++) {
		const struct bar_swap_die_info *info = die_info(die);

		snprintf(line, sizeof(line), "%llx-%llx : %s", info->bar1_addr,
			 info->bar1_addr + 256 * MIB - 1, info->address);
		assert_contains(read_file("/proc/iomem"), line);
		assert_int_equal(rig_die(die, "mapped="), 1);
	}
}

static void sleep_all(void)
{
	for (unsigned int die = 0; die < board_info().n_dies; die++)
		assert_ok(operate(BAR_SWAP_IOC_SLEEP, die));
}

/* btc-s37 */

/* This comes first, while the eighth card is still as it is after a boot. */
TEST(sixteen_dies_shrink_and_only_the_silent_ones_are_reset)
{
	long resets[16];

	for (unsigned int die = 0; die < 16; die++)
		resets[die] = rig_die(die, "resets=");
	assert_sixteen_shrunk();
	for (unsigned int die = 0; die < 16; die++) {
		assert_int_equal(rig_die(die, "resets=") > resets[die], die >= 14);
		assert_true(die_info(die)->bar1_addr >= SLOT);
	}
	sleep_all();
	assert_ok(configure(0));
}

TEST(sixteen_live_dies_keep_their_patterns_through_a_thousand_swaps)
{
	volatile uint32_t *words[16];
	unsigned int seed = 1, die = 0;
	int fd = open_device(), nodes[16];

	assert_all_work(16);
	assert_int_equal(count_placed(BAR_SWAP_PLACEMENT_SWAPPED), 16);
	for (unsigned int i = 0; i < 16; i++) {
		assert_ok(lease(fd, i, 0));
		nodes[i] = start_die(i);
		words[i] = map_bar1(fd, i);
		*words[i] = 0xd1e00000 + i;
		assert_ok(unlease(fd, i, 0));
	}
	for (int swap = 0; swap < 1000; swap++) {
		long accesses = rig_count("accesses");

		die = (die + 1 + (unsigned int)rand_r(&seed) % 15) % 16;
		assert_ok(lease(fd, die, 0));
		assert_int_equal(*words[die], 0xd1e00000 + die);
		assert_ok(unlease(fd, die, 0));
		assert_in_range(rig_count("accesses") - accesses, 0, 4);
	}
	for (unsigned int i = 0; i < 16; i++)
		stop_die(i, nodes[i]);
}

TEST(a_named_slot_is_kept_even_if_the_driver_cannot_start_a_die_there)
{
	int fd;

	load("slot=0x800000000");
	assert_ok(wake(0));
	fd = holding(0, 0);
	assert_int_equal(open_nvidia(0), -1);
	assert_ok(on_die(fd, BAR_SWAP_IOC_SLEEP, 0));
	assert_ok(on_die(fd, BAR_SWAP_IOC_RESET, 0));
	assert_int_equal(die_info(0)->bar1_addr, 0x800000000);
}

TEST(a_named_slot_on_the_network_card_is_refused)
{
	assert_errno(insert_module("bar_swap", "slot=0x400000000"), EINVAL);
	assert_contains(new_kernel_log(), "another device uses");
}

TEST(straps_that_fail_send_no_die_to_another_range)
{
	load("");
	rig("fault 0 strap-ignored");
	rig("fault 5 strap-ignored");
	assert_ok(configure(SHRINK));
	assert_ok(wake_wherever(0));
	for (unsigned int die = 0; die < 16; die++)
		assert_true(die_info(die)->bar1_addr >= SLOT);
}

GROUP(test_btc_s37, "btc-s37", SHARED(sixteen_dies_shrink_and_only_the_silent_ones_are_reset),
      SHARED(sixteen_live_dies_keep_their_patterns_through_a_thousand_swaps),
      FRESH(a_named_slot_is_kept_even_if_the_driver_cannot_start_a_die_there),
      FRESH(a_named_slot_on_the_network_card_is_refused),
      FRESH(straps_that_fail_send_no_die_to_another_range))

/* btc-s37-strapped, with two cards */

/* Where Linux has put it: the second line of the resources. */
static uint64_t bar1_at_boot(unsigned int die)
{
	return strtoull(strchr(read_file(PCI "/%s/resource", pci_address(die)), '\n'), NULL, 16);
}

TEST(dies_that_are_found_shrunk_are_left_alone_in_every_mode)
{
	uint64_t addresses[4];
	long resets = rig_die(0, "resets=");
	bool all_placed = true; /* not by Linux 7.3; then they all move, still shrunk */

	for (unsigned int die = 0; die < 4; die++) {
		addresses[die] = bar1_at_boot(die);
		all_placed &= addresses[die] != 0;
	}
	load("");
	for (uint32_t config = 0; config <= SHRINK; config++) {
		assert_ok(configure(config));
		assert_all_work(4);
		for (unsigned int die = 0; die < 4; die++) {
			assert_int_equal(die_info(die)->placement, BAR_SWAP_PLACEMENT_SHRUNK);
			if (all_placed)
				assert_int_equal(die_info(die)->bar1_addr, addresses[die]);
			assert_int_equal(rig_die(die, "resets="), resets);
			assert_int_equal(rig_die(die, "straps="), 0);
		}
		sleep_all();
	}
}

TEST(a_found_strap_that_a_reset_clears_is_set_again_in_every_mode)
{
	uint64_t address;

	load("");
	rig("fault all reset-clears-strap");
	for (uint32_t config = 0; config <= SHRINK; config++) {
		assert_ok(configure(config));
		assert_all_work(4);
		address = die_info(1)->bar1_addr;
		assert_ok(operate(BAR_SWAP_IOC_SLEEP, 1));
		assert_ok(operate(BAR_SWAP_IOC_RESET, 1));
		assert_all_work(4);
		assert_int_equal(rig_die(1, "straps="), 1 + config);
		assert_int_equal(die_info(1)->bar1_addr, address);
		sleep_all();
	}
}

TEST(a_found_strap_is_set_again_after_a_reset_through_sysfs_too)
{
	load("");
	rig("fault 2 reset-clears-strap");
	assert_ok(wake(3));
	assert_ok(write_file("1", PCI "/%s/reset", pci_address(2)));
	assert_all_work(4);
	assert_int_equal(die_info(2)->bar1_size, 256 * MIB);
}

GROUP(test_strapped, "strapped", FRESH(dies_that_are_found_shrunk_are_left_alone_in_every_mode),
      FRESH(a_found_strap_that_a_reset_clears_is_set_again_in_every_mode),
      FRESH(a_found_strap_is_set_again_after_a_reset_through_sysfs_too))

/* tight: 256 MiB below 4 GiB */

TEST(sixteen_shrunk_dies_fit_with_bar3_above_4g)
{
	assert_sixteen_shrunk();
	assert_true(die_info(0)->bar3_addr > 4 * GIB);
	sleep_all();
	assert_ok(configure(0));
}

TEST(swapped_dies_take_turns_in_the_pool)
{
	unsigned int oldest = 0, most_live = 0;

	for (unsigned int die = 0; die < 16; die++) {
		while (room(die, 0) == ENOSPC) {
			assert_errno(wake(die), ENOSPC);
			assert_int_equal(die_info(die)->state, BAR_SWAP_STATE_PARKED);
			assert_ok(room(die, (1U << die) - 1));
			assert_ok(operate(BAR_SWAP_IOC_SLEEP, oldest++));
		}
		assert_ok(wake_wherever(die));
		assert_int_equal(die_info(die)->bar1_addr, SLOT);
		assert_works(die);
		assert_works(oldest);
		if (die + 1 - oldest > most_live)
			most_live = die + 1 - oldest;
	}
	printf("# at most %u dies were live at once\n", most_live);
	assert_true(oldest > 0);
	assert_int_equal(most_live, strtoul(read_file(SYSFS "/max_live"), NULL, 10));
}

TEST(acquire_takes_register_space_from_dies_that_were_released)
{
	int fd = open_device();

	for (unsigned int die = 0; die < 16; die++) {
		assert_ok(acquire(fd, die, 0));
		assert_int_equal(rig_die(die, "mapped="), 1);
	}
}

/* The fixture has unloaded the module, and compared the board with that at boot. */
TEST(unloading_puts_sixteen_dies_back)
{
	assert_string_equal(driver_of(15), "");
}

GROUP(test_tight, "tight", SHARED(sixteen_shrunk_dies_fit_with_bar3_above_4g),
      SHARED(swapped_dies_take_turns_in_the_pool),
      SHARED(acquire_takes_register_space_from_dies_that_were_released),
      FRESH(unloading_puts_sixteen_dies_back))

/* btc-s37 with two cards and no 64-bit window */

TEST(a_board_with_no_room_says_so_and_is_left_as_it_is)
{
	char *before;

	load("");
	before = strdup(rig("dump"));
	assert_int_equal(die_info(0)->placement, BAR_SWAP_PLACEMENT_NONE);
	assert_contains(die_info(0)->reason, "Above 4G Decoding");
	assert_errno(lease(open_device(), 0, 0), ENOSPC);
	assert_errno(acquire(open_device(), 0, 0), ENOSPC);
	assert_errno(room(0, 0), ENOSPC);
	assert_string_equal(rig("dump"), before);
	free(before);
}

TEST(a_named_window_makes_room)
{
	load("window=0xc00000000-0xfffffffff");
	assert_all_work(4);
	assert_contains(read_file("/proc/iomem"), "c00000000-fffffffff : bar_swap window");
}

TEST(the_top_of_a_named_window_is_used)
{
	load("window=0x800000000-0xfffffffff");
	assert_all_work(4);
	for (unsigned int die = 0; die < 4; die++)
		assert_int_equal(die_info(die)->bar1_addr, SLOT);
}

TEST(a_named_window_must_be_above_ram_and_within_the_address_bits)
{
	assert_errno(insert_module("bar_swap", "window=0x40000000-0xfffffffff"), EINVAL);
	assert_contains(new_kernel_log(), "above all RAM");
	assert_errno(insert_module("bar_swap", "window=0x1000000000-0x1fffffffff"), EINVAL);
	assert_contains(new_kernel_log(), "beyond the CPU's address bits");
}

TEST(a_removed_die_fails_and_the_others_go_on)
{
	load("window=0xc00000000-0xfffffffff");
	assert_ok(wake(0));
	assert_ok(wake(1));
	assert_ok(write_file("1", PCI "/%s/remove", pci_address(1)));
	assert_contains(die_info(1)->reason, "removed from the PCI bus");
	assert_errno(operate(BAR_SWAP_IOC_RESET, 1), EIO);
	assert_works(0);
	assert_ok(wake(2));
	assert_works(2);

	sleep_all();
	assert_ok(remove_module("bar_swap"));
	assert_null(strstr(read_file("/proc/iomem"), "bar_swap"));
	remember_board();
}

/* The last of these changes the board for good. */
GROUP(test_no_window, "no-window", FRESH(a_board_with_no_room_says_so_and_is_left_as_it_is),
      FRESH(a_named_window_makes_room), FRESH(the_top_of_a_named_window_is_used),
      FRESH(a_named_window_must_be_above_ram_and_within_the_address_bits),
      FRESH(a_removed_die_fails_and_the_others_go_on))

/* Four M40s, with no switches, and room for three BAR1s */

#define M40 "ids=10de:17fd"

TEST(other_cards_are_taken_only_by_name)
{
	assert_errno(insert_module("bar_swap", ""), ENODEV);
	assert_contains(new_kernel_log(), "found no Tesla K80");
}

TEST(fixed_and_swapped_dies_work_together_and_no_unknown_chip_is_strapped)
{
	unsigned int fixed, swapped;

	load(M40);
	assert_ok(configure(SHRINK));
	assert_all_work(4);
	assert_int_equal(count_placed(BAR_SWAP_PLACEMENT_FIXED), 2);
	assert_int_equal(count_placed(BAR_SWAP_PLACEMENT_SWAPPED), 2);

	fixed = first_placed(BAR_SWAP_PLACEMENT_FIXED, 0);
	swapped = first_placed(BAR_SWAP_PLACEMENT_SWAPPED, 0);
	holding(swapped, 0);
	start_waiting(open_device(), first_placed(BAR_SWAP_PLACEMENT_SWAPPED, swapped + 1), 0);
	assert_ok(lease(open_device(), fixed, TRY));
	assert_works(fixed);
}

TEST(acquiring_a_fixed_die_leaves_the_guard_on_a_swapped_one)
{
	const uint32_t dying = BAR_SWAP_LEASE_DYING;
	unsigned int fixed, swapped;
	int fd, rival;
	pid_t pid;

	load(M40);
	assert_all_work(4);
	fixed = first_placed(BAR_SWAP_PLACEMENT_FIXED, 0);
	swapped = first_placed(BAR_SWAP_PLACEMENT_SWAPPED, 0);
	rival = first_placed(BAR_SWAP_PLACEMENT_SWAPPED, swapped + 1);
	fd = holding(rival, 0);
	pid = fork_child();
	if (!pid)
		_exit(on_die(fd, BAR_SWAP_IOC_GUARD, swapped) || acquire(fd, fixed, 0));
	eventually(count_leases(dying, dying) == 1);
	assert_ok(unlease(fd, rival, 0));
	assert_ok(reap(pid));
}

TEST(a_resume_checks_each_fixed_die)
{
	unsigned int fixed;

	load(M40);
	close(holding(0, 0));
	fixed = first_placed(BAR_SWAP_PLACEMENT_FIXED, 0);
	assert_ok(wake(fixed));
	rig("fault %u all-ones", fixed);
	assert_ok(suspend());
	assert_int_equal(die_info(fixed)->state, BAR_SWAP_STATE_FAILED);
}

TEST(a_die_that_nvidia_had_first_is_left_alone)
{
	unsigned int die = 0;
	long resets;
	int node;

	while (!bar1_at_boot(die))
		assert_true(++die < 4);
	load(M40);
	assert_ok(remove_module("bar_swap"));
	assert_ok(write_file(pci_address(die), "/sys/bus/pci/drivers/nvidia/bind"));
	node = open_nvidia(die);
	assert_true(node >= 0);
	resets = rig_die(die, "resets=");

	load(M40);
	assert_int_equal(die_info(die)->state, BAR_SWAP_STATE_LIVE);
	assert_int_equal(die_info(die)->placement, BAR_SWAP_PLACEMENT_FIXED);
	assert_all_work(4);
	assert_int_equal(rig_die(die, "resets="), resets);
	close(node);

	/* The module found this die as nvidia had left it, and not as at boot. */
	sleep_all();
	assert_ok(remove_module("bar_swap"));
	remember_board();
}

GROUP(test_other_cards, "other-cards", FRESH(other_cards_are_taken_only_by_name),
      FRESH(fixed_and_swapped_dies_work_together_and_no_unknown_chip_is_strapped),
      FRESH(acquiring_a_fixed_die_leaves_the_guard_on_a_swapped_one),
      FRESH(a_resume_checks_each_fixed_die), FRESH(a_die_that_nvidia_had_first_is_left_alone))

/* Two cards, as OVMF left them, and room for two BAR1s */

TEST(dies_work_swapped_and_shrunk_whatever_the_firmware_left)
{
	long writes = rig_count("writes");

	load("");
	assert_int_equal(rig_count("writes"), writes);
	assert_ok(configure(SHRINK));
	assert_all_work(4);
	sleep_all();
	assert_ok(configure(0));
	assert_all_work(4);
}

TEST(two_slots_are_leased_apart)
{
	unsigned int other = 1;
	int fd;

	load("slot=0x800000000,0xc00000000");
	assert_int_equal(board_info().n_slots, 2);
	assert_all_work(4);
	while (die_info(other)->slot == die_info(0)->slot)
		other++;
	fd = holding(0, 0);
	assert_ok(lease(fd, other, TRY));
	assert_int_equal(rig_die(0, "mapped="), 1);
	assert_int_equal(rig_die(other, "mapped="), 1);
}

GROUP(test_ovmf, "ovmf", FRESH(two_slots_are_leased_apart),
      FRESH(dies_work_swapped_and_shrunk_whatever_the_firmware_left))
