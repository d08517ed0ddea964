#!/bin/bash
# SPDX-License-Identifier: MIT
#
# btc-s37 as the patched kernel leaves it, on dies whose strap a reset clears. The referee
# fails the run if two dies ever decode one address.

. tests/e2e/guest/lib.sh

bars() {
	rigctl dump | grep -o 'bar[0-9]=.*'
}

all_are_up() {
	status_is '[.dies[] | select(.up and .state == "live")] | length' 16
}

test_all_dies_come_up_as_they_are() {
	before="$(bars) $(rig_sum resets)"
	expect_eq "$(status '[.mode, (.dies | map(.placement) | unique)]')" '["cautious",["shrunk"]]'
	expect_eq "$(status "[.dies[].bar1_address] | max < $((0x400000000))")" true
	barswapctl up
	all_are_up
	expect_eq "$(bars) $(rig_sum resets) $(rig_sum straps)" "$before 0"
}

test_a_reset_beside_15_live_dies_sets_the_strap_again() {
	before=$(bars)
	start job barswapctl run 0,1,2,4,5,6,7,8,9,10,11,12,13,14,15 -- "$PLAIN" --pause
	barswapctl reset 3
	expect_eq "$(bars) $(rig_sum straps)" "$before 1"
	expect_parity barswap-parity 3
	finish job
	expect_plain_on 16 "$PLAIN"
	expect_silent_referee
}

test_dies_come_up_again_in_order_after_nvidia_uvm_has_failed() {
	start other barswapctl run 9 -- "$PLAIN" --pause
	start victim "$CLIENT" load 2 50
	rigctl fault 2 all-ones
	finish victim 3 'die 2'
	barswapctl reset 2
	expect_error 'nvidia_uvm has had a fatal error.*die 9 is held' barswapctl run 0 -- true
	finish other
	eventually status_is .driver_problem null
	eventually all_are_up
	barswapctl up
	expect_plain_on 16 "$PLAIN"
}

tap_main
