#!/bin/bash
# SPDX-License-Identifier: MIT
#
# NVIDIA's real driver. It binds an emulated die, but cannot start one.

. tests/e2e/guest/lib.sh

count_events() {
	awk -v RS= -v action="ACTION=$1\n" -v driver="DRIVER=$2\n" \
		'index($0, action) && index($0, driver) { n++ } END { print n + 0 }' "${JOB_LOG[events]}"
}

# each_die_binds_fails_and_is_parked MODE PLACEMENT
each_die_binds_fails_and_is_parked() {
	configure "Mode=$1"
	[[ ! -e /sys/module/nvidia ]] || fail 'something other than barswapd has loaded the driver'
	launch events stdbuf -oL udevadm monitor --kernel --property --subsystem-match=pci
	eventually grep -q KERNEL "${JOB_LOG[events]}"

	for die in {0..15}; do
		expect_error "die $die has failed: the NVIDIA driver cannot start it" barswapctl acquire "$die"
		expect_eq "$(basename "$(readlink "/sys/bus/pci/devices/$(address_of "$die")/driver")")" bar_swap
	done
	expect_eq "$(status '[.dies[] | .placement + " " + .state] | unique')" "[\"$2 failed\"]"
	expect_eq "$(count_events bind nvidia)" 16
	expect_eq "$(</sys/module/nvidia/version)" "$(modinfo -F version nvidia-tesla-470)"
	grep -q RmAllowNoGpuInit=1 /proc/driver/nvidia/params
	grep -q 'ModifyDeviceFiles: 0' /proc/driver/nvidia/params
	kill "${JOB_PID[events]}"

	unload_all
	systemctl start barswapd
}

test_swapped_dies() {
	each_die_binds_fails_and_is_parked swap swapped
}

test_shrunk_dies() {
	each_die_binds_fails_and_is_parked auto shrunk
}

tap_main
