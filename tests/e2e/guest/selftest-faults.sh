#!/bin/bash
# SPDX-License-Identifier: MIT
#
# "barswapctl selftest" with each fault of the rig. The tests climb the ladder together:
# each breaks the next step, mends the board, and lets the selftest resume.

. tests/e2e/guest/lib.sh

# stops_at STEP REGEX: the selftest fails there, and takes no further step.
stops_at() {
	local output
	output=$(barswapctl selftest 2>&1) && fail "it has passed: $output"
	expect_match "$output" "$2.*has failed at the step '$1'"
	expect_match "$(grep '^\[ *[0-9]*/15\]' <<<"$output" | tail -n 1)" "\] $1:"
	grep -q "^$1: failed" /var/lib/barswap/selftest-report.txt
}

reload() {
	rigctl fault all none
	systemctl stop barswapd
	[[ ! -e /sys/module/nvidia ]] || rmmod nvidia_uvm nvidia
	rmmod bar_swap
	modprobe bar_swap "$@"
	systemctl start barswapd
}

mend() {
	rigctl fault all none
	barswapctl reset
}

test_a_slot_that_reaches_nothing_stops_it_at_the_chip_id() {
	reload slot=0x800000000
	stops_at chip-id 'BAR1 does not answer at 0x800000000'
	reload
}

test_a_dead_die_stops_it_at_the_chip_id() {
	rigctl fault 0 dead
	stops_at chip-id 'registers do not answer'
	mend
	barswapctl selftest --until chip-id
}

test_a_die_that_reads_all_ones_stops_it_at_the_start() {
	rigctl fault 0 all-ones
	stops_at start 'die 0 has failed'
	mend
	barswapctl selftest --until start
}

test_a_mute_die_stops_it_at_parity() {
	configure AnswerTimeoutSec=5
	rigctl fault 0 mute
	stops_at parity 'die 0'
	mend
}

test_a_dead_second_die_stops_it_at_two_dies() {
	rigctl fault 3 dead
	stops_at two-dies 'die 3 has failed'
	expect_eq "$(status .mode)" cautious
	mend
}

# The die must work until the kill. A pin holds the step up between its two dies, for the fault.
test_a_teardown_that_wedges_stops_it_at_the_kill() {
	barswapctl selftest --until guard
	configure WaitTimeoutSec=5min
	launch job barswapctl selftest
	EVENTUALLY_SEC=300 eventually grep -q '] kill-worker' "${JOB_LOG[job]}"
	barswapctl acquire 0
	eventually status_is '.dies[3].waiting | length' 1
	rigctl fault 0 wedge
	barswapctl release

	EVENTUALLY_SEC=300 eventually grep -q 'has failed at' "${JOB_LOG[job]}"
	rigctl fault 0 none
	finish job 1 "has not ended 30 s after SIGKILL.*has failed at the step 'kill-worker'"
	expect_eq "$(status .mode)" cautious
	mend
}

test_a_strap_that_is_ignored_stops_it_at_the_shrinking() {
	rigctl fault 1 strap-ignored
	stops_at shrink 'strap that shrinks BAR1 has not held'
	expect_eq "$(status '[.mode, .dies[0].placement]')" '["swap","swapped"]'
	# The module now plans around that die, which must not make a second try pass.
	stops_at shrink 'strap that shrinks BAR1 has not held'
	reload
}

test_a_strap_that_the_driver_clears_stops_it_there_too() {
	rigctl fault all start-clears-strap
	stops_at shrink 'strap that shrinks BAR1 has not held'
	reload
}

# The module sets the strap afresh after each reset, so this fault does no harm.
test_a_strap_that_a_reset_clears_passes() {
	rigctl fault all reset-clears-strap
	barswapctl selftest --until strap-reset
}

test_a_die_that_only_the_last_step_uses_stops_it_there() {
	rigctl fault 2 dead
	stops_at all-dies 'die 2'
	expect_eq "$(status .mode)" swap
	mend
	barswapctl selftest
	expect_eq "$(status .mode)" auto
}

tap_main
