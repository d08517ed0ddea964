#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Five boots of one machine, whose /var/lib/barswap lasts. Each of the first four freezes
# in a risky step and must be reset by its watchdog; the next must name that step.

. tests/lib/tap.sh

DISK=$(mktemp -d)/state.ext4
trap 'rm -r "${DISK%/*}"' EXIT

# boot [RIG OPTIONS] -- STEP THAT FROZE, STEP TO FREEZE
boot() {
	tests/rig/run --cards 2 --watchdog --state "$DISK" --timeout 300 "${@:1:$#-3}" -- \
		tests/e2e/guest/freeze.sh "${@: -2}"
}

freezes=(--expect freeze --expect reboot)

test_a_freeze_in_the_first_pci_write_reboots() {
	boot "${freezes[@]}" -- none write
}

test_the_next_boot_names_the_write_and_a_freeze_in_a_reset_reboots() {
	boot "${freezes[@]}" -- write reset
}

test_the_next_boot_names_the_reset_and_a_freeze_in_a_strap_reboots() {
	boot "${freezes[@]}" --kernel 6.12 --mode auto -- reset strap
}

test_the_next_boot_names_the_strap_and_a_freeze_in_the_first_open_reboots() {
	boot "${freezes[@]}" -- strap open
}

test_the_next_boot_names_the_open_and_the_selftest_resumes() {
	boot --append bar_swap.hands_off=1 -- open none
}

tap_main
