#!/bin/bash
# SPDX-License-Identifier: MIT
#
# "barswapctl selftest" on a board with no fault and no Mode=.

. tests/e2e/guest/lib.sh

REPORT_FILE=/var/lib/barswap/selftest-report.txt

test_bad_input_and_a_busy_board_are_refused() {
	expect_error 'only root' runuser -u member -- barswapctl selftest
	expect_error "no step 'all'" barswapctl selftest --until all
	expect_error 'cannot write /no/report' barswapctl selftest --report /no/report
	expect_error 'not a plain file' barswapctl selftest --report /dev/null
	start job "$CLIENT" stay 1
	expect_error 'needs all dies to itself.*in use by client' barswapctl selftest
	finish job

	echo '{' >/var/lib/barswap/selftest.json
	expect_error 'selftest.json is damaged.*--restart' barswapctl selftest
}

test_attempts_in_format_1_are_taken_up() {
	cp tests/abi/samples/selftest-1.json /var/lib/barswap/selftest.json
	expect_match "$(barswapctl selftest --until chip-id)" \
		"^The last run ended with the machine in the step 'chip-id'\..\[ 2/15\] chip-id"
	expect_match "$(<$REPORT_FILE)" \
		'board: passed \(1.5 s\). +what the first step printed.+chip-id: froze.+chip-id: passed'
}

test_one_die_lifts_no_caution_and_others_are_kept_away() {
	launch job barswapctl selftest --restart --until swapped-out
	eventually grep -q '] start' "${JOB_LOG[job]}"
	expect_error "selftest' has the dies" runuser -u member -- barswapctl acquire 1
	expect_error 'another selftest' barswapctl selftest
	finish job 0 "201 swaps between dies 0 and 3: least [0-9]+ us.*as far as the step 'swapped-out'"
	expect_eq "$(status '[.mode, .dies[0].state]')" '["cautious","parked"]'
}

test_a_signal_ends_a_step_and_is_not_taken_for_a_freeze() {
	launch job barswapctl selftest
	eventually grep -q 'step. init' "${JOB_LOG[job]}"
	kill -HUP "${JOB_PID[job]}"
	finish job 1 "has been interrupted at the step 'two-dies'"
	expect_eq "$(ls /var/lib/barswap/steps)" ''
}

test_two_live_dies_lift_that_caution_alone() {
	expect_match "$(barswapctl selftest --until kill-worker)" '^\[ 9/15\] two-dies'
	expect_eq "$(status '[.mode, .dies[0].placement]')" '["swap","swapped"]'
	expect_error 'only root' runuser -u member -- barswapctl up
}

test_the_whole_ladder_lifts_all_and_leaves_one_report() {
	barswapctl selftest
	systemctl restart barswapd
	expect_eq "$(status '[.mode, .dies[0].placement]')" '["auto","shrunk"]'
	expect_eq "$(grep -cE '^[a-z-]+: passed' $REPORT_FILE)" 15
	expect_match "$(<$REPORT_FILE)" 'The board has passed\..*chip ID 0x0f22d0a1.*== Doctor.*bar_swap: programmed'
	sed -n "/^== Board/,/^== Settings/ { /^==/!p }" $REPORT_FILE >/tmp/board
	expect_match "$(barswapctl doctor --from /tmp/board || true)" "$(address_of 3)"
	sed 's/^/# /' $REPORT_FILE | grep -E '^# [a-z-]+: passed|swaps between' >&"$REPORT"
}

tap_main
