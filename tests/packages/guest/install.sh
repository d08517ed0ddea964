#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The first boot, of a Debian that knows nothing of barswap.

. tests/packages/guest/lib.sh

test_without_barswap_nouveau_and_nvidiafb_go_for_the_dies() {
	expect_eq "${#DIES[@]}" 4
	expect_eq "$(probers)" 'nouveau nvidiafb'
	expect_match "$(initramfs_log)" "nvidiafb ${DIES[0]##*/}: taken"
	# Free dies would show whatever the installation might load.
	rmmod nvidiafb
}

test_installing_changes_nothing_on_pci() {
	cp -r /mnt/driver/. /
	ldconfig
	systemctl --quiet enable nvidia-persistenced

	before=$(rigctl writes)
	apt install /mnt/first/*.deb
	udevadm settle
	expect_eq "$(rigctl writes)" "$before"
	expect_eq "$(drivers_of "${DIES[@]}")" none
	expect_match "$output" 'reboot to use the bar_swap module'
}

test_dkms_has_built_the_module() {
	expect_match "$(dkms status barswap)" "$(uname -r), x86_64: installed$"
	expect_match "$(modinfo -n bar_swap)" /updates/dkms/bar_swap.ko
}

# The version is higher than the stock kernel's, and it has no headers.
test_installing_warns_of_a_default_kernel_with_no_module() {
	touch /boot/vmlinuz-6.8.12-patched
	trap 'rm /boot/vmlinuz-6.8.12-patched' EXIT
	expect_match "$(sh <(sed '/^# Automatically added/,/^# End automatically/d' \
		/var/lib/dpkg/info/barswap-dkms.postinst) configure 2>&1)" 'warning: Linux 6.8.12-patched'
}

test_a_user_joins_the_group() {
	usermod -aG barswap member
}

tap_main
