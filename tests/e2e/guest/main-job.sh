#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The main job, from a machine where barswap is only installed and back to it.

. tests/e2e/guest/lib.sh

test_with_no_daemon_the_remedy_is_named() {
	rigctl dump >/tmp/board-before
	expect_error 'barswapd is not running.*systemctl start barswapd' barswapctl acquire 1
}

test_with_no_module_the_remedy_is_named() {
	launch daemon barswapd
	eventually test -S /run/barswap/socket
	expect_error 'bar_swap.ko is not loaded.*modprobe bar_swap' barswapctl acquire 1
	kill "${JOB_PID[daemon]}"
	finish daemon
}

test_starting_the_service_and_bad_input_write_nothing_to_pci() {
	before=$(rigctl writes)
	systemctl start barswapd
	expect_eq "$(status '[.dies[] | .placement + " " + .state] | [length, unique]')" '[16,["swapped parked"]]'
	expect_error 'there is no die 16' barswapctl acquire 16
	expect_error 'not in the group barswap' runuser -u outsider -- barswapctl acquire 1
	expect_eq "$(rigctl writes)" "$before"
}

test_acquire_parity_release() {
	barswapctl acquire 1
	expect_eq "$(status '.dies[1] | [.state, .mapped, .holder.command]')" '["live",true,"barswapctl acquire"]'
	expect_parity barswap-parity 1
	barswapctl release
	expect_eq "$(status '[.dies[].pinned] | any')" false
	expect_silent_referee
}

test_the_further_stages_pass_as_sm_37() {
	output=$(barswap-parity --all-stages 1 2>&1) || fail "$output"
	expect_eq "$(grep -c '\[PASS\]' <<<"$output")" 40
}

test_the_system_bus_serves_the_same_calls() {
	call=(busctl call io.barswap1 /io/barswap1 io.barswap1.Manager)
	expect_match "$(runuser -u outsider -- "${call[@]}" Status)" '"placement" s "swapped"'
	expect_error 'not in the group barswap|Access denied' runuser -u outsider -- "${call[@]}" Acquire u 1
	runuser -u member -- "${call[@]}" Acquire u 1
	expect_eq "$(status '.dies[1].holder.uid')" "$(id -u member)"
	runuser -u member -- "${call[@]}" Release u 1
}

test_all_16_dies_pass_one_after_another() {
	for die in {0..15}; do
		expect_parity barswap-parity "$die"
	done
}

test_each_die_keeps_its_pattern_through_1000_swaps() {
	before=$(swaps)
	"$CLIENT" shuffle 15 1000
	(($(swaps) - before >= 1000)) || fail "only $(($(swaps) - before)) swaps"
}

test_an_existing_harness_passes_and_frees_its_die() {
	mkdir -p /tmp/harness/tests
	ln -s /usr/share/barswap/golden /tmp/harness/tests/golden
	cd /tmp/harness
	# A client that found the slot still pinned would soon fail.
	configure WaitTimeoutSec=3
	for user in root member; do
		expect_parity runuser -u "$user" -- env PATH="$PATH" LD_LIBRARY_PATH=/usr/lib \
			"$BUILD/tests/legacy-harness" 1
		expect_eq "$(status '[.dies[] | .pinned or .clients != []] | any')" false
		"$CLIENT" work 2
	done
}

test_a_die_sleeps_and_wakes_again() {
	barswapctl sleep 1
	expect_eq "$(basename "$(readlink "/sys/bus/pci/devices/$(address_of 1)/driver")")" bar_swap
	"$CLIENT" work 1
}

test_stopping_under_load_and_unloading_restore_the_board() {
	start busy "$CLIENT" flood 3
	start reader "$CLIENT" load 4 0
	start spinner "$CLIENT" endless 5
	barswapctl acquire 6
	unload_all
	finish busy 3 'barswapd has stopped'
	finish reader 3 'barswapd has stopped'
	finish spinner
	rigctl dump | diff /tmp/board-before -
}

tap_main
