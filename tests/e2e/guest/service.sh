#!/bin/bash
# SPDX-License-Identifier: MIT
#
# barswapd under systemd, on a machine with a watchdog.

. tests/e2e/guest/lib.sh

STEPS=/var/lib/barswap/steps

watchdog_is() {
	[[ $(</sys/class/watchdog/watchdog0/state) == "$1" ]]
}

no_markers() {
	[[ -z $(ls $STEPS) ]]
}

test_systemd_finds_nothing_wrong_with_the_units() {
	expect_eq "$(systemd-analyze verify --man=no /usr/lib/systemd/system/barswapd.{service,socket} 2>&1)" ''
}

test_the_blacklisted_watchdog_is_loaded_unless_it_is_unwanted() {
	configure FreezeTimeoutSec=never
	rmmod i6300esb
	modprobe "$(<"/sys/bus/pci/devices/0000:00:1e.0/modalias")" # as udev does
	systemctl restart barswapd
	[[ ! -e /sys/class/watchdog/watchdog0 ]]

	configure FreezeTimeoutSec=never FreezeTimeoutSec=1min
	systemctl restart barswapd
	watchdog_is inactive
}

test_the_daemon_is_confined() {
	state=$(grep -E '^(CapBnd|NoNewPrivs|Seccomp):' "/proc/$(pgrep -x barswapd)/status" | cut -f 2 | xargs)
	expect_eq "$state" '00000000082900e5 1 2'
	expect_error 'Read-only' nsenter -m -t "$(pgrep -x barswapd)" touch /etc/written
}

test_the_socket_and_the_bus_each_start_the_service() {
	systemctl stop barswapd
	rmmod bar_swap
	expect_eq "$(runuser -u outsider -- barswapctl status --json | jq '.dies | length')" 4
	systemctl stop barswapd barswapd.socket
	expect_error 'barswapd is not running' barswapctl
	expect_match "$(busctl --timeout=120 call io.barswap1 /io/barswap1 io.barswap1.Manager Status)" swapped
	expect_eq "$(systemctl show -P StatusText barswapd)" '4 dies: 0 live, 0 failed'
}

test_a_reload_with_a_mistake_fails_and_keeps_the_old_settings() {
	configure Mode=swap
	printf '[Daemon]\nMode=auto\nTurnSec=soon\n' >"$DROP_IN"
	expect_error 'failed' systemctl reload barswapd
	expect_match "$(journalctl -u barswapd -n 8 -o cat)" 'test.conf:3: TurnSec='
	expect_eq "$(status .mode)" swap
}

test_a_daemon_that_cannot_start_fails_its_clients() {
	configure
	systemctl stop barswapd
	printf '[Daemon]\nNoSuch=1\n' >"$DROP_IN"
	trap 'rm "$DROP_IN"; systemctl start barswapd' EXIT
	expect_error 'journalctl -u barswapd' barswapctl
}

test_a_wake_leaves_no_marker_and_gives_the_watchdog_back() {
	before=$(</sys/class/watchdog/watchdog0/timeout)
	barswapctl acquire 0
	barswapctl release
	eventually watchdog_is inactive
	no_markers
	expect_eq "$(</sys/class/watchdog/watchdog0/timeout)" "$before"
	expect_eq "$(journalctl -o cat BARSWAP_DIE=0 MESSAGE_ID=6f0c2b8e5d1a4c7f9b3e8a41d27c5e90)" 'die 0 is live'
}

test_a_daemon_killed_in_a_risky_step_causes_no_reboot() {
	configure Mode=swap FreezeTimeoutSec=12
	launch job barswapctl reset 2
	eventually grep -qs Step= -r $STEPS
	watchdog_is active
	pkill -KILL -x barswapd
	finish job
	eventually watchdog_is inactive
	no_markers
	expect_eq "$(status .hands_off)" null
}

test_a_new_daemon_takes_over_a_step_that_is_under_way() {
	configure FreezeTimeoutSec=12
	start step flock "$STEPS/$(</proc/sys/kernel/random/boot_id).1" sh -c 'echo ready; cat'
	pkill -KILL -x barswapd
	eventually watchdog_is active
	daemon=$(pgrep -x barswapd)
	sleep 13 # past the timeout: it is being fed
	expect_eq "$(pgrep -x barswapd)" "$daemon"

	# One that only stalls is replaced before the watchdog acts.
	kill -STOP "$daemon"
	eventually has_ended "$daemon"
	expect_eq "$(status .hands_off)" null
	watchdog_is active
	finish step
	eventually watchdog_is inactive
	no_markers
}

test_a_daemon_that_stops_removes_the_markers_of_the_dead() {
	touch "$STEPS/$(</proc/sys/kernel/random/boot_id).1"
	systemctl stop barswapd
	no_markers
}

test_a_watchdog_that_is_taken_is_left_alone() {
	start owner sh -c 'exec 3>/dev/watchdog0; echo ready; cat; printf V >&3'
	barswapctl reset 2
	watchdog_is active
	finish owner
}

test_no_step_is_risked_without_its_marker() {
	barswapctl reset 2 # takes the first PCI writes, if no other test has
	mount -t tmpfs -o ro none $STEPS
	trap 'umount $STEPS; systemctl restart barswapd' EXIT
	systemctl restart barswapd
	before=$(rigctl dies)
	expect_error 'Read-only.*does not risk the bus reset for die 3' barswapctl acquire 3
	expect_error 'Read-only.*does not risk the first PCI writes for a new plan' barswapctl up
	expect_eq "$(rigctl dies | grep -o 'resets=[0-9]*')" "$(grep -o 'resets=[0-9]*' <<<"$before")"
}

test_a_marker_in_format_1_names_its_step() {
	install -D tests/abi/samples/marker-1 $STEPS/5c1f0a52-7d3e-4b8a-9e61-2f4d8c7b0a13.1
	trap 'barswapctl clear' EXIT
	systemctl restart barswapd
	expect_error 'during the bus reset for die 1 \(0000:04:00.0\)' barswapctl acquire 1
	eventually journalctl -q -u barswapd -o cat --grep 'touches no die\. The same step'
}

test_a_damaged_marker_still_keeps_hands_off() {
	printf 'Text=\033[2J\0' >$STEPS/damaged
	systemctl restart barswapd
	expect_error 'marker is damaged.*barswapctl clear' barswapctl acquire 1
	barswapctl clear
	barswapctl acquire 1
	barswapctl release
}

tap_main
