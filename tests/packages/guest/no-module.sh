#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The installed system, when the kernel refuses bar_swap.

. tests/packages/guest/lib.sh

test_no_driver_gets_a_die_that_lacks_a_bar() {
	[[ ! -e /sys/module/bar_swap ]]
	[[ -d /sys/module/nvidia && -d /sys/module/nouveau && -d /sys/module/nvidiafb ]]
	expect_eq "$(drivers_of "${DIES[@]}")" none
	expect_eq "$(probers)" ''
	expect_match "$(dmesg)" 'barswap: cannot load bar_swap, so [^ ]* gets no driver'
}

test_the_desktop_card_works() {
	expect_desktop_card_works
}

test_persistenced_runs() {
	systemctl is-active nvidia-persistenced
}

tap_main
