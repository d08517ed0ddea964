#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Dies that fail, and a daemon that is killed.

. tests/e2e/guest/lib.sh

test_a_die_that_reads_all_ones_fails_alone_and_a_reset_revives_it() {
	start sibling "$CLIENT" load 3 50
	start victim "$CLIENT" load 2 50
	rigctl fault 2 all-ones
	eventually state_is 2 failed
	finish victim 3 'die 2'
	expect_match "$(barswapctl)" 'die 2 has failed: its registers stopped answering'
	expect_error 'die 2 has failed: .*barswapctl reset 2' "$CLIENT" work 2
	barswapctl reset 2

	# That has broken nvidia_uvm for new programs, but the sibling's goes on.
	expect_match "$(barswapctl)" 'nvidia_uvm has had a fatal error'
	expect_error 'nvidia_uvm has had a fatal error.*die 3 is in use by client' "$CLIENT" work 2
	before=$(load_id nvidia_uvm)
	finish sibling
	eventually status_is .driver_problem null
	[[ $(load_id nvidia_uvm) != "$before" ]] || fail 'nvidia_uvm has not been reloaded'
	expect_parity barswap-parity 2
}

test_a_nvidia_uvm_that_is_unloaded_under_a_live_die_comes_back() {
	sleep_all
	barswapctl run 0 -- true
	rmmod nvidia_uvm
	"$CLIENT" work 0
	journalctl -q -u barswapd --grep 'nvidia_uvm is no longer loaded'
}

has_no_nodes() {
	! compgen -G '/dev/nvidia[0-9]*'
}

test_a_node_that_is_made_for_a_live_swapped_die_is_removed() {
	has_no_nodes
	mknod /dev/nvidia0 c 195 0
	eventually has_no_nodes
}

has_keeper() {
	pgrep -fx "barswap-keeper die$1"
}

# A program under "run" may not have opened its die yet.
test_a_pinned_die_keeps_its_node_when_its_keeper_or_the_daemon_is_killed() {
	start job barswapctl run 0 -- sh -c 'echo ready; cat'
	node=$(stat -c %i /dev/nvidia0)
	pkill -KILL -x barswapd
	eventually status_is '.dies[0].pinned' true
	eventually has_keeper 0
	barswapctl run 0 -- true
	keeper=$(has_keeper 0)
	kill -KILL "$keeper"
	eventually has_ended "$keeper"
	status_is '.dies[0].pinned' true
	expect_eq "$(stat -c %i /dev/nvidia0)" "$node"
	finish job
	eventually has_no_nodes
}

test_a_die_that_stops_answering_fails_and_gives_up_its_pin() {
	configure AnswerTimeoutSec=5
	start other "$CLIENT" stay 5
	start victim "$CLIENT" stay 4
	barswapctl acquire 4
	rigctl fault 4 mute
	finish victim 3 'die 4'
	eventually state_is 4 failed
	expect_match "$(status '.dies[4].reason')" 'stopped answering'
	finish other
}

test_a_die_that_falls_silent_between_clients_fails_too() {
	configure AnswerTimeoutSec=5
	"$CLIENT" work 8
	rigctl fault 8 mute
	expect_error 'die 8' "$CLIENT" work 8
	expect_match "$(status '.dies[8].reason')" 'stopped answering'
}

test_a_long_kernel_is_not_taken_for_silence() {
	configure AnswerTimeoutSec=5
	start spinner "$CLIENT" endless 9
	sleep 7
	state_is 9 live
	finish spinner
}

test_reset_without_a_number_takes_every_failed_die() {
	rigctl fault 6 dead
	expect_error 'die 6 has failed' "$CLIENT" work 6
	output=$(barswapctl reset 2>&1) && fail "a dead die came back: $output"
	expect_match "$output" 'die 6 has failed'
	expect_eq "$(status '[.dies[] | select(.state == "failed") | .die]')" '[6]'
	"$CLIENT" work 4

	rigctl fault 6 none
	expect_eq "$(barswapctl reset)" 'die 6 is reset and live'
	expect_eq "$(barswapctl reset)" 'no die has failed'
}

test_a_reset_that_is_refused_has_ended_nothing() {
	"$CLIENT" keep 0 1
	start job barswapctl run 0 -- "$PLAIN" --pause
	expect_error 'cannot reset die 0: plain-cuda .* still has it open' barswapctl reset 0
	finish job
	"$CLIENT" use 0
	barswapctl drop --all
}

test_a_reset_of_many_dies_that_is_not_allowed_says_so_once() {
	sleep_all
	rigctl fault 5 dead
	rigctl fault 6 dead
	expect_error 'die 5 has failed' "$CLIENT" work 5
	expect_error 'die 6 has failed' "$CLIENT" work 6
	expect_eq "$(runuser -u member -- barswapctl reset 2>&1 | grep -c 'only root' || true)" 1
	rigctl fault all none
	barswapctl reset
}

test_a_stop_kills_whoever_has_the_pin_now_and_not_the_pid_that_took_it() {
	"$CLIENT" work 1 # which needs the slot in order to stop
	start job barswapctl run 0 -- sh -c 'echo ready; cat'
	holder=$(pgrep -P "${JOB_PID[job]}")
	kill -KILL "${JOB_PID[job]}"
	wait "${JOB_PID[job]}" || true
	# As if the pids had come round, but only for this one: the holder's must not be used again.
	last_pid=$(cat /proc/sys/kernel/ns_last_pid)
	echo $((JOB_PID[job] - 1)) >/proc/sys/kernel/ns_last_pid
	sleep 200 &
	echo "$last_pid" >/proc/sys/kernel/ns_last_pid
	expect_eq $! "${JOB_PID[job]}"

	systemctl stop barswapd
	expect_eq "$(systemctl show -P Result barswapd)" success
	eventually has_ended "$holder"
	kill $!
}

test_a_killed_daemon_comes_back_to_the_true_state() {
	"$CLIENT" work 7
	rigctl fault 7 all-ones
	expect_error 'die 7' "$CLIENT" work 7
	eventually state_is 7 failed
	start job "$CLIENT" load 0 10
	before=$(status '[.dies[] | [.state, .reason]]')

	pkill -KILL -x barswapd
	"$CLIENT" work 0
	expect_eq "$(status '[.dies[] | [.state, .reason]]')" "$before"
	finish job 3
	barswapctl sleep 2
	barswapctl reset
}

test_a_killed_keeper_is_replaced() {
	start job "$CLIENT" load 0 10
	keeper=$(pgrep -fx 'barswap-keeper die0')
	kill -KILL "$keeper"
	eventually has_ended "$keeper"
	"$CLIENT" work 0
	finish job
}

tap_main
