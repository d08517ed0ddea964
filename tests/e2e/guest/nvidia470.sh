#!/bin/bash
# SPDX-License-Identifier: MIT
#
# NVIDIA's real driver. It binds an emulated die, but cannot start one.

. tests/e2e/guest/lib.sh

CANNOT_START='has failed: the NVIDIA driver cannot start it'

watch_binds() {
	launch events stdbuf -oL udevadm monitor --kernel --property --subsystem-match=pci
	eventually grep -q KERNEL "${JOB_LOG[events]}"
}

count_binds() {
	awk -v RS= '/ACTION=bind\n/ && /DRIVER=nvidia\n/ { n++ } END { print n + 0 }' "${JOB_LOG[events]}"
}

expect_16_binds_and_all_parked() {
	expect_eq "$(count_binds)" 16
	kill "${JOB_PID[events]}"
	expect_eq "$(find /sys/bus/pci/drivers/bar_swap -name '0000:*' | wc -l)" 16
}

# The daemon must be the one to load the driver, and with our options.
expect_first_wake_to_load_the_driver() {
	[[ ! -e /sys/module/nvidia ]] || fail 'something other than barswapd has loaded the driver'
	expect_error "die 0 $CANNOT_START" barswapctl acquire 0
	expect_eq "$(</sys/module/nvidia/version)" "$(modinfo -F version nvidia-tesla-470)"
	grep -q RmAllowNoGpuInit=1 /proc/driver/nvidia/params
	grep -q 'ModifyDeviceFiles: 0' /proc/driver/nvidia/params
}

test_each_swapped_die_binds_fails_and_is_parked() {
	systemctl stop barswapd
	[[ ! -e /sys/module/nvidia ]] || rmmod nvidia
	systemctl start barswapd
	configure Mode=swap
	watch_binds
	expect_first_wake_to_load_the_driver
	for die in {1..15}; do
		expect_error "die $die $CANNOT_START" barswapctl acquire "$die"
	done
	expect_eq "$(status '[.dies[] | .placement + " " + .state] | unique')" '["swapped failed"]'
	expect_16_binds_and_all_parked
	unload_all
	systemctl start barswapd
}

# As it starts a die, this driver turns the strap off for a moment, and then on again.
test_a_shrunk_die_keeps_its_strap_through_the_drivers_attempt_to_start_it() {
	configure Mode=auto
	eventually status_is '[.dies[].placement] | unique' '["shrunk"]'
	expect_first_wake_to_load_the_driver
	[[ $(dmesg) != *'lost the strap'* ]] || fail 'the strap was taken for lost'
	expect_eq "$(status '.dies[0] | [.placement, .state]')" '["shrunk","failed"]'
}

test_all_shrunk_dies_bind_at_once_and_unbind() {
	systemctl stop barswapd
	rmmod bar_swap
	modprobe bar_swap
	watch_binds
	"$BUILD/tests/bind-shrunk"
	expect_16_binds_and_all_parked
	unload_all
}

tap_main
