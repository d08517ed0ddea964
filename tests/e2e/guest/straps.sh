#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Straps that misbehave. The referee fails the run if two dies ever decode one address.

. tests/e2e/guest/lib.sh

test_a_die_whose_strap_does_not_hold_is_swapped_and_all_dies_work() {
	rigctl fault 0 strap-ignored
	rigctl fault 2 reset-clears-strap
	rigctl fault 4 start-clears-strap
	barswapctl up
	expect_eq "$(barswap-parity all | grep -c '\[PASS\]')" 8
	expect_eq "$(status '[.dies[0, 4, 6].placement]')" '["swapped","swapped","shrunk"]'
	expect_silent_referee
}

tap_main
