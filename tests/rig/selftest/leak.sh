#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Shows that a leak on the debug kernel fails a run, before that kernel is trusted.

# shellcheck source=tests/lib/tap.sh
. tests/lib/tap.sh

test_a_leak_fails_the_run() {
	expect_error 'rig_leak.*FAILED: leak' \
		tests/rig/run --kernel debug --barswap none --cards 0 -- modprobe rig_warn leak=1
}

# Its first build takes minutes, and should show its progress.
tests/rig/run --kernel debug --print-kdir >/dev/null || exit
tap_main
