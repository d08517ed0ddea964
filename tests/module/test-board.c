// SPDX-License-Identifier: MIT
/* What the rest of the kernel may do to the board while dies are at work. */
#include <glob.h>
#include <linux/pci_regs.h>

#include "harness.h"

static void assert_only_mapped(unsigned int die)
{
	for (unsigned int other = 0; other < 4; other++)
		assert_int_equal(rig_die(other, "mapped="), other == die);
}

/* Writes to each device's file, where it has one. */
static void write_to_all(const char *pattern, const char *text)
{
	glob_t files;

	assert_ok(glob(pattern, 0, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++)
		assert_ok(write_file(text, "%s", files.gl_pathv[i]));
	globfree(&files);
}

TEST(a_rescan_changes_nothing)
{
	char *before, *after;

	assert_ok(wake(0));
	assert_ok(wake(1));
	before = describe_board();
	assert_ok(write_file("1", "/sys/bus/pci/rescan"));
	write_to_all("/sys/class/pci_bus/*/rescan", "1");
	after = describe_board();
	assert_string_equal(after, before);
	free(before);
	free(after);

	assert_only_mapped(1);
	assert_ok(wake(2));
	assert_works(2);
	assert_works(0);
}

TEST(a_restore_of_saved_config_space_leaves_the_right_die_mapped)
{
	const char *action = "/sys/module/rig_restore/parameters/action";

	assert_ok(insert_module("restore/rig_restore", ""));
	assert_ok(wake(2));
	assert_ok(wake(0));
	assert_ok(write_file("save", "%s", action));
	holding(2, 0);
	assert_ok(write_file("restore", "%s", action));
	assert_ok(remove_module("rig_restore"));
	assert_only_mapped(2);
	assert_works(2);
}

TEST(a_restore_keeps_register_space_given_since_the_save)
{
	const char *action = "/sys/module/rig_restore/parameters/action";

	assert_ok(insert_module("restore/rig_restore", ""));
	assert_ok(operate(BAR_SWAP_IOC_SLEEP, 3));
	assert_ok(write_file("save", "%s", action));
	assert_ok(acquire(open_device(), 3, 0));
	assert_ok(write_file("restore", "%s", action));
	assert_ok(remove_module("rig_restore"));
	assert_only_mapped(3);
}

TEST(suspend_is_refused_while_a_swapped_die_is_live)
{
	assert_ok(wake(0));
	new_kernel_log();
	assert_errno(suspend(), EBUSY);
	assert_contains(new_kernel_log(), "refusing to suspend: die 0");
	assert_works(0);
}

TEST(suspend_goes_ahead_while_all_dies_are_parked)
{
	close(holding(0, 0));
	assert_ok(suspend());
	assert_ok(wake(0));
	assert_works(0);
}

TEST(runtime_power_management_leaves_dies_and_bridges_on)
{
	const char *path[] = { ".", "..", "../..", "../../.." };

	assert_ok(wake(0));
	assert_ok(wake(1));
	for (unsigned int die = 0; die < 4; die++) {
		for (size_t i = 0; i < COUNT(path); i++) {
			/* A bridge waits before it sleeps; make it decide now. */
			write_file("0", PCI "/%s/%s/power/autosuspend_delay_ms", pci_address(die),
				   path[i]);
			assert_ok(write_file("auto", PCI "/%s/%s/power/control", pci_address(die),
					     path[i]));
		}
	}
	assert_ok(operate(BAR_SWAP_IOC_RESET, 2));
	assert_works(0);
	assert_only_mapped(0);
	for (unsigned int die = 0; die < 4; die++)
		for (size_t i = 0; i < COUNT(path); i++)
			assert_string_equal(read_file(PCI "/%s/%s/power/runtime_status",
						      pci_address(die), path[i]),
					    "active");
	write_to_all(PCI "/*/power/control", "on");
}

TEST(d3cold_is_forbidden_while_the_module_is_loaded)
{
	const char *count = "/sys/module/rig_restore/parameters/no_d3cold";

	assert_ok(insert_module("restore/rig_restore", ""));
	load("");
	/* Two cards, each with two dies and four bridges. */
	assert_string_equal(read_file("%s", count), "12");
	assert_ok(remove_module("bar_swap"));
	assert_string_equal(read_file("%s", count), "0");
	assert_ok(remove_module("rig_restore"));
}

/* Gives a card's root port a prefetchable window, and has it forward. */
static void leave_window(unsigned int die, uint64_t first, uint64_t last)
{
	write_config(above(die, 3), PCI_PREF_BASE_UPPER32, UINT32_MAX);
	write_config(above(die, 3), PCI_PREF_MEMORY_BASE,
		     (first >> 16 & 0xfff0) | (last & 0xfff00000));
	write_config(above(die, 3), PCI_PREF_LIMIT_UPPER32, last >> 32);
	write_config(above(die, 3), PCI_PREF_BASE_UPPER32, first >> 32);
}

static void read_window(unsigned int die, uint32_t words[static 3])
{
	char path[64];
	int fd;

	snprintf(path, sizeof(path), PCI "/%s/config", above(die, 3));
	fd = open(path, O_RDONLY | O_CLOEXEC);
	assert_int_equal(pread(fd, words, 12, PCI_PREF_MEMORY_BASE), 12);
	close(fd);
}

/*
 * The plan moves the base of one card's window from 0xef0000000 up to 0xfc0000000 or more. With
 * the lower half written first, it would cover the other card's window for a moment; and with
 * the upper half first, on the way back. Each card has a turn, since one window is closed first.
 */
TEST(a_window_that_crosses_4g_never_covers_its_neighbour)
{
	uint32_t found[2][3];

	load("");
	for (unsigned int card = 0; card < 2; card++)
		read_window(2 * card, found[card]);

	for (unsigned int die = 0; die <= 2; die += 2) {
		if (die)
			load("");
		assert_ok(configure(BAR_SWAP_CONFIG_SHRINK));
		assert_true(die_info(die)->bar1_addr >= 0xfc0000000);
		leave_window(2 - die, 0xee0000000, 0xeefffffff);
		leave_window(die, 0xef0000000, 0xfffffffff);
		rig("clear");

		assert_ok(wake(die));
		assert_works(die);
		assert_ok(operate(BAR_SWAP_IOC_SLEEP, die));
		assert_ok(remove_module("bar_swap"));
		assert_contains(rig("dump"), "pref=0xef0000000-0xfffffffff");
		assert_string_equal(rig("findings"), "");
	}

	for (unsigned int card = 0; card < 2; card++)
		for (unsigned int i = 0; i < 3; i++)
			write_config(above(2 * card, 3), PCI_PREF_MEMORY_BASE + 4 * i,
				     found[card][i]);
	rig("clear");
}

GROUP(test_board, "board", SHARED(a_rescan_changes_nothing),
      SHARED(a_restore_of_saved_config_space_leaves_the_right_die_mapped),
      SHARED(a_restore_keeps_register_space_given_since_the_save),
      SHARED(suspend_is_refused_while_a_swapped_die_is_live),
      SHARED(suspend_goes_ahead_while_all_dies_are_parked),
      SHARED(runtime_power_management_leaves_dies_and_bridges_on),
      FRESH(d3cold_is_forbidden_while_the_module_is_loaded),
      FRESH(a_window_that_crosses_4g_never_covers_its_neighbour))
