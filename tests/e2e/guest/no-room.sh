#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A board with no 64-bit window, and then one with no driver.

. tests/e2e/guest/lib.sh

test_a_board_with_no_room_says_why_and_stays_untouched() {
	before=$(rigctl dump)
	expect_error 'the board has no room for die 1: .*64-bit' barswapctl acquire 1
	expect_error 'no room for die 0' "$CLIENT" work 0
	expect_match "$(barswapctl)" 'die 1 has no place: '
	expect_eq "$(rigctl dump)" "$before"
}

test_a_missing_driver_is_named_and_the_board_stays_untouched() {
	systemctl stop barswapd
	rmmod bar_swap
	modprobe bar_swap window=0x800000000-0xfffffffff
	systemctl start barswapd
	before=$(rigctl dump)
	expect_error 'the NVIDIA driver is not installed' barswapctl acquire 1
	expect_eq "$(status '.dies[1].state')" parked
	expect_eq "$(rigctl dump)" "$before"
}

tap_main
