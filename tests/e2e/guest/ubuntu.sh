#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The boot rules, against what Ubuntu's and NVIDIA's packages do. It needs Mode=swap.

. tests/e2e/guest/lib.sh

BOOT=/usr/libexec/barswap/barswap-boot
LOCAL=/etc/modprobe.d/test.conf

nodes() {
	udevadm settle
	find /dev -maxdepth 1 -name 'nvidia[0-9]*' | sort | xargs
}

node_of() {
	awk '/^Device Minor/ { print "/dev/nvidia" $3 }' \
		"/proc/driver/nvidia/gpus/$(<"/sys/class/misc/bar_swap/die$1/address")/information"
}

unload_driver() {
	systemctl stop barswapd
	udevadm settle
	[[ ! -d /sys/module/nvidia_uvm ]] || rmmod nvidia_uvm
	[[ ! -d /sys/module/nvidia ]] || rmmod nvidia
	udevadm settle
}

test_loading_the_driver_makes_no_node_of_a_die_and_loads_no_display_module() {
	trap 'rm -f $LOCAL' EXIT
	printf '%s nvidia-drm touch /run/drm-touched\n' install remove >$LOCAL
	unload_driver
	systemctl start barswapd
	"$CLIENT" work 1
	expect_eq "$(nodes)" ''
	expect_eq "$(stat -c '%G %a' /dev/nvidiactl /dev/nvidia-uvm | uniq)" 'barswap 660'
	[[ ! -e /run/drm-touched ]]
}

test_stray_nodes_are_removed_and_a_pinned_die_keeps_its_own() {
	"$CLIENT" work 0
	barswapctl acquire 1
	trap 'barswapctl release' EXIT
	ub-device-create
	$BOOT nodes
	expect_eq "$(nodes)" "$(node_of 1)"
}

test_nvidias_sleep_units_leave_live_swapped_dies_alone() {
	"$CLIENT" work 0
	"$CLIENT" work 1
	trap 'echo resume >/proc/driver/nvidia/suspend' EXIT
	for unit in nvidia-suspend nvidia-hibernate; do
		systemctl start $unit
		expect_silent_referee
	done
	eventually journal_has nvidia-hibernate 'die 0 is in use'
}

journal_has() {
	[[ $(journalctl -q -u "$1") =~ $2 ]]
}

test_nvidias_sleep_units_run_when_all_dies_are_parked() {
	sleep_all
	systemctl start nvidia-suspend
	echo resume >/proc/driver/nvidia/suspend
	eventually journal_has nvidia-suspend Finished
}

test_a_die_held_by_the_acquire_ioctl_is_usable_when_modprobe_returns() {
	unload_driver
	trap 'unload_driver; systemctl start barswapd' EXIT
	rm -f /dev/nvidia*
	expect_eq "$("$BUILD/tests/legacy-acquire" 2 "modprobe nvidia && stat -c '%n %G %a' /dev/nvidia*" | xargs)" \
		"$(printf '/dev/nvidia%s barswap 660\n' -uvm -uvm-tools 0 ctl | xargs)"
	unload_driver
	expect_eq "$(nodes)" ''
}

restore_bar_swap() {
	rm $LOCAL
	udevadm control --reload
	unload_driver
	echo | tee "${dies[@]/%//driver_override}"
	systemctl start barswapd
}

# Linux gives a BAR a file only if it has an address.
test_with_no_bar_swap_only_dies_with_a_missing_bar_get_no_driver() {
	unload_driver
	dies=(/sys/bus/pci/drivers/bar_swap/0*)
	dies=("${dies[@]/drivers\/bar_swap/devices}")
	rmmod bar_swap
	rm -f /dev/nvidia*
	trap restore_bar_swap EXIT
	echo 'install bar_swap false' >$LOCAL
	udevadm control --reload

	udevadm trigger --action=add --settle "${dies[0]}"
	whole=0
	for die in "${dies[@]}"; do
		if [[ -e $die/resource0 && -e $die/resource1 && -e $die/resource3 ]]; then
			expect_eq "$(basename "$(readlink "$die/driver")")" nvidia
			whole=$((whole + 1))
		else
			[[ ! -e $die/driver ]]
			expect_match "$(dmesg)" "${die##*/} gets no driver"
		fi
	done
	$BOOT no-module
	echo "# $whole of ${#dies[@]} dies have all their BARs" >&"$REPORT"
	((whole)) || return 0

	modprobe nvidia-uvm
	udevadm settle
	expect_eq "$(grep -E 'Modify|MSI|Dwords' /proc/driver/nvidia/params | xargs)" \
		'ModifyDeviceFiles: 1 EnableMSI: 0 RegistryDwords: '
	expect_eq "$("${AS_OUTSIDER[@]}" "$PLAIN" | wc -l)" $whole
}

tap_main
