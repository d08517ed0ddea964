#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A board whose space below 4 GiB holds the registers of five swapped dies.

. tests/e2e/guest/lib.sh

test_all_16_dies_pass_in_turn_through_the_pool() {
	configure Mode=swap
	for die in {0..15}; do
		expect_parity barswap-parity "$die"
	done
	expect_eq "$(live_dies | jq length)" 5
}

test_a_full_pool_names_its_holders() {
	configure Mode=swap
	mapfile -t live < <(live_dies | jq '.[]')
	for die in "${live[@]}"; do start "job$die" "$CLIENT" stay "$die"; done
	expect_error "no room below 4 GiB.*die ${live[0]} is in use by client" "$CLIENT" work 0
	for die in "${live[@]}"; do finish "job$die"; done
	sleep_all
}

tap_main
