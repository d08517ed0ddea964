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

has_noticed() {
	journalctl -q -u barswapd --grep 'nvidia_uvm has had a fatal error'
}

all_are_open() {
	[[ $(load_id nvidia_uvm) != "$1" ]] && (($(rig_sum open) == 15))
}

# Nothing here tells barswapd of the programs, or of the fault.
test_a_failed_nvidia_uvm_is_noticed_and_reloaded_when_the_last_program_has_ended() {
	before=$(load_id nvidia_uvm)
	start other "$PLAIN" --pause
	start victim "$PLAIN" --pause
	rigctl fault 2 all-ones
	kill -KILL "${JOB_PID[victim]}"
	finish victim 137
	eventually has_noticed
	expect_error 'fatal error.*a program has it open' barswapctl run 0 -- true
	expect_error 'fatal error.*a program has it open' barswapctl up
	expect_eq "$(rig_sum bound)" 16

	kill -KILL "${JOB_PID[other]}"
	finish other 137
	eventually all_are_open "$before"
	barswapctl reset 2
	barswapctl down
	barswapctl up
	expect_plain_on 16 "$PLAIN"
}

tap_main
