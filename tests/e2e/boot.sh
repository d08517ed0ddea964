#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Two boots of btc-s37 with UpAtBoot=yes, whose /var/lib/barswap lasts. Each has a unit that is
# ordered after barswap-up.service. The board passes its selftest in the first.

DISK=$(mktemp -d)/state.ext4
trap 'rm -r "${DISK%/*}"' EXIT

for boot in first next; do
	tests/rig/run --board btc-s37 --watchdog --state "$DISK" --overlay tests/e2e/boot --timeout 1500 -- \
		tests/e2e/guest/all "TEST_FILTER=^test_$boot boot.sh" || exit
done
