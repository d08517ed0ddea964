#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Straps that misbehave. The referee fails the run if two dies ever decode one address.

. tests/e2e/guest/lib.sh

expect_all_dies_work() {
	expect_eq "$(barswap-parity all | grep -c '\[PASS\]')" 8
	expect_silent_referee
}

test_dies_whose_straps_do_not_take_are_swapped() {
	rigctl fault 0 strap-ignored
	rigctl fault 2 strap-ignored
	rigctl fault 6 reset-clears-strap
	expect_error 'no die can have BARs of its own' barswapctl up
	expect_eq "$(status '[.mode, (.dies | map(.bar1_address) | unique)]')" '["cautious",[51539607552]]'
	configure Mode=auto
	barswapctl reset 6
	expect_all_dies_work
}

test_straps_that_the_driver_clears_fall_back_to_swapping() {
	configure Mode=auto
	unload_all
	rigctl fault all none
	rigctl fault all start-clears-strap
	systemctl start barswapd
	expect_eq "$(status '.dies[0].placement')" shrunk
	"$CLIENT" work 0
	expect_eq "$(status '[.dies[].placement] | unique')" '["swapped"]'
	expect_all_dies_work
}

tap_main
