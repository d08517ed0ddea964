#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The installed system, on a machine with a desktop card alone.

. tests/packages/guest/lib.sh

test_the_driver_loads_with_its_own_defaults() {
	expect_eq "$(drivers_of "$DESKTOP")" nvidia
	expect_eq "$(driver_parameter '\(ModifyDeviceFiles\|EnableMSI\)' | xargs)" '1 1'
	expect_eq "$(driver_parameter RegistryDwords)" '""'
}

test_options_and_the_distributions_rule_still_count() {
	rmmod nvidia
	echo 'options nvidia NVreg_RegistryDwords=One=1;Two=2' >/etc/modprobe.d/local.conf
	modprobe nvidia NVreg_DeviceFileGID=44
	expect_eq "$(driver_parameter RegistryDwords)" '"One=1;Two=2"'
	expect_eq "$(driver_parameter DeviceFileGID)" 44
	modprobe nvidia-uvm
	[[ -d /sys/module/nvidia_uvm && -d /sys/module/nouveau ]]
}

test_persistenced_runs() {
	systemctl is-active nvidia-persistenced
}

test_nothing_has_failed() {
	expect_eq "$(systemctl is-system-running --wait)" running
}

tap_main
