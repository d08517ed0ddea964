#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The installed system, when the kernel has no bar_swap but has given the dies all their BARs.

. tests/packages/guest/lib.sh

test_nvidia_has_every_die() {
	[[ ! -e /sys/module/bar_swap ]]
	expect_eq "$(drivers_of "${DIES[@]}")" nvidia
	expect_eq "$(probers)" ''
}

test_the_driver_has_only_the_options_for_the_board() {
	expect_eq "$(driver_parameter '\(ModifyDeviceFiles\|EnableMSI\)' | xargs)" '1 0'
	expect_eq "$(driver_parameter RegistryDwords)" '""'
}

test_anyone_runs_a_cuda_program_on_all_dies_and_the_desktop_card() {
	modprobe nvidia-uvm
	udevadm settle
	expect_eq "$("${AS_OUTSIDER[@]}" "$PLAIN" | wc -l)" 5
}

test_persistenced_runs() {
	systemctl is-active nvidia-persistenced
}

tap_main
