#!/bin/bash
# SPDX-License-Identifier: MIT
#
# One client's fault ends only its own work, and one user never sees another's memory.
# This runs on the stand-in libcuda, on a real GPU, and with SYSTEM_DAEMON=1 in the rig.

. tests/lib/tap.sh
. tests/lib/jobs.sh
. tests/lib/daemon.sh

test_an_out_of_bounds_kernel_ends_only_its_client() {
	use_daemon
	start bystander "$CLIENT" load 0 20
	expect_error 'launch of write_at failed on die 0.*ILLEGAL_ADDRESS' "$CLIENT" fault 0
	"$CLIENT" work 0 3
	finish bystander
}

test_an_endless_kernel_ends_with_its_client() {
	use_daemon
	start bystander "$CLIENT" load 0 20
	start spinner "$CLIENT" endless 0
	worker=$(worker_of spinner)
	"$CLIENT" work 0 3
	finish spinner
	eventually has_ended "$worker"
	finish bystander
}

test_a_killed_worker_ends_only_its_client() {
	use_daemon
	start bystander "$CLIENT" load 0 20
	start victim "$CLIENT" load 0 20
	worker=$(worker_of victim)
	kill -KILL "$worker"
	eventually has_ended "$worker"
	finish victim 3 'the worker for die 0 ended'
	"$CLIENT" work 0 3
	finish bystander
}

test_a_worker_stays_warm_for_its_user_alone() {
	need_root
	use_daemon
	start first "${AS_MEMBER[@]}" "$CLIENT" stay 0
	warm=$(worker_of first)
	finish first
	start again "${AS_MEMBER[@]}" "$CLIENT" stay 0
	expect_eq "$(worker_of again)" "$warm"
	finish again

	start other "${AS_MEMBER2[@]}" "$CLIENT" stay 0
	[[ $(worker_of other) != "$warm" ]] || fail "another user got the same worker"
	finish other
}

test_a_second_user_cannot_read_the_first_ones_pattern() {
	need_root
	use_daemon
	start owner "${AS_MEMBER[@]}" "$CLIENT" secret 0
	finish owner
	"${AS_MEMBER2[@]}" "$CLIENT" peek 0

	# A killed worker has no chance to clear anything.
	start owner "${AS_MEMBER[@]}" "$CLIENT" secret 0
	worker=$(worker_of owner)
	kill -KILL "$worker"
	eventually has_ended "$worker"
	"${AS_MEMBER2[@]}" "$CLIENT" peek 0
	finish owner 3
}

test_kept_weights_serve_their_user_alone() {
	need_root
	use_daemon
	"${AS_MEMBER[@]}" "$CLIENT" keep 0 1024
	expect_match "$(barswapctl)" "die 0 keeps 'weights' of user 61001, 1024.0 MiB"
	# Only a real GPU goes over the whole GiB in reasonable time.
	if [[ -n ${REAL_CUDA:-} ]]; then
		expect_eq "$("${AS_MEMBER[@]}" "$CLIENT" use 0 $((1 << 28)))" '5ec2e76 64'
	else
		expect_eq "$("${AS_MEMBER[@]}" "$CLIENT" use 0 1000)" '5ec2e75 64'
	fi

	expect_error "user 61002 keeps no buffer named 'weights'" "${AS_MEMBER2[@]}" "$CLIENT" use 0
	expect_error 'you keep no buffer' "${AS_MEMBER2[@]}" barswapctl drop weights
	expect_error 'only root' "${AS_MEMBER2[@]}" barswapctl drop --any-user weights
	expect_error 'kept buffers of user 61001' barswapctl sleep 0
	"${AS_MEMBER[@]}" barswapctl drop weights
}

test_drop_frees_a_kept_buffer_but_not_under_a_client() {
	use_daemon
	"$CLIENT" keep 0 1024
	before=$("$CLIENT" free-vram 0)
	start job "$CLIENT" stay 0
	expect_error "cannot drop 'weights'.*client \(pid ${JOB_PID[job]}\)" barswapctl drop weights 0
	finish job
	expect_eq "$(barswapctl drop --all)" "dropped 'weights' from die 0"
	(($("$CLIENT" free-vram 0) - before >= 1 << 29)) || fail 'the VRAM has not come back'
	expect_error 'keeps no buffer' "$CLIENT" use 0
}

test_a_kept_buffer_that_a_fault_takes_is_reported_as_lost() {
	use_daemon
	"$CLIENT" keep 0 1
	expect_error ILLEGAL_ADDRESS "$CLIENT" fault 0
	eventually status_is '.dies[0].kept | map(.lost)' '[true]'
	expect_match "$(barswapctl)" "die 0 has lost 'weights'.*launch of write_at failed"
	expect_error "'weights' was lost: launch of write_at failed" "$CLIENT" use 0
	"$CLIENT" keep 0 1
	expect_eq "$("$CLIENT" use 0)" '5ec2e75 64'
	barswapctl drop weights
}

test_a_worker_is_unprivileged() {
	need_root
	use_daemon
	start job "$CLIENT" stay 0
	facts=$(<"/proc/$(worker_of job)/status")
	expect_match "$facts" $'Uid:\t[1-9][0-9]*\t[1-9][0-9]*\t[1-9]'
	expect_match "$facts" $'CapPrm:\t0{16}'
	expect_match "$facts" $'NoNewPrivs:\t1'
	finish job
}

test_only_members_use_dies_and_anyone_reads_status() {
	need_root
	use_daemon
	"${AS_OUTSIDER[@]}" barswapctl status | grep -q ADDRESS
	expect_error "not in the group $USERS_GROUP.*usermod" "${AS_OUTSIDER[@]}" "$CLIENT" work 0
	expect_error 'permission denied' "${AS_OUTSIDER[@]}" barswapctl acquire 0
	expect_error 'only root may reset' "${AS_MEMBER[@]}" barswapctl reset 0

	"${AS_MEMBER[@]}" barswapctl acquire 0
	expect_error 'acquired by user 61001' "${AS_MEMBER2[@]}" barswapctl release
	expect_eq "$(status '.dies[0].holder.uid')" 61001
	"${AS_MEMBER[@]}" barswapctl release
}

tap_main
