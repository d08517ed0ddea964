#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The two boots of tests/e2e/boot.sh.

. tests/e2e/guest/lib.sh

unit() {
	systemctl show -P "$2" "$1"
}

count_live() {
	live_dies | jq length
}

milliseconds() {
	awk '{ printf "%d", $1 * 1000 }' /proc/uptime
}

test_first_boot_leaves_an_untried_board_alone() {
	expect_eq "$(unit barswap-up ActiveState) $(</sys/class/misc/bar_swap/programmed)" 'failed 0'
	journalctl -q -u barswap-up --grep 'sudo barswapctl selftest'
}

test_first_boot_passes_the_selftest() {
	expect_match "$(barswapctl selftest)" 'The board has passed\.'
	expect_silent_referee
}

test_next_boot_runs_a_plain_program_on_16_dies_with_nobody_logged_in() {
	expect_eq "$(unit workload Result)" success
	expect_plain_on 16 cat /run/workload
	expect_eq "$(stat -c %a:%G /dev/nvidia{ctl,-uvm,[0-9]*} | sort -u)" 660:video
	expect_eq "$(pgrep -cx barswap-worker || true)" 0
	expect_silent_referee
}

test_next_boot_keeps_the_dies_up_while_the_daemon_is_stopped() {
	start job "$PLAIN" --pause
	before=$(rig_sum starts)
	systemctl stop barswapd
	expect_eq "$(unit barswap-up ActiveState) $(rig_sum open)" 'active 16'
	finish job
	expect_plain_on 16 "$PLAIN"
	expect_eq "$(rig_sum starts)" "$before"
}

test_next_boot_parks_them_when_the_unit_stops() {
	local us=$(($(unit barswap-up ExecMainExitTimestampMonotonic) - $(unit barswap-up ExecMainStartTimestampMonotonic)))

	echo "# at boot, 16 dies were live $((us / 1000)) ms after 'up' began" >&"$REPORT"
	systemctl stop barswapd
	systemctl stop barswap-up
	expect_eq "$(unit barswap-up Result) $(count_live) $(rig_sum bound)" 'success 0 0'
	expect_eq "$(pgrep -cx barswap-keeper || true)" 0
}

# As at boot: with no driver loaded, no strap tried, and the eighth card silent.
test_next_boot_wakes_one_die_from_cold() {
	unload_all
	rigctl fault 14 all-ones
	rigctl fault 15 all-ones
	systemctl start barswapd
	began=$(milliseconds)
	barswapctl acquire 0
	echo "# waking one die took $(($(milliseconds) - began)) ms" >&"$REPORT"
	expect_eq "$(count_live)" 1
	barswapctl release
}

test_next_boot_brings_up_the_rest_beside_a_dead_die() {
	rigctl fault 6 dead
	systemctl start barswap-up
	expect_eq "$(count_live) $(status '.dies[6].state')" '15 failed'
}

test_next_boot_keeps_hands_off_after_a_freeze_and_does_nothing_without_the_setting() {
	systemctl stop barswap-up
	configure UpAtBoot=no
	systemctl start barswap-up
	expect_eq "$(unit barswap-up Result) $(count_live)" 'exec-condition 0'

	configure
	install -D tests/abi/samples/marker-1 /var/lib/barswap/steps/earlier-boot.1
	systemctl restart barswapd
	expect_error 'barswap-up.service' systemctl start barswap-up
	expect_eq "$(count_live)" 0
}

tap_main
