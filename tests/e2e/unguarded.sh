#!/bin/bash
# SPDX-License-Identifier: MIT
#
# unguarded.sh SOAK...: the control for "make soak". With the guard switched off, the same
# soak must fail, and for the right reason.

if output=$(tests/rig/run --mode swap --module-test --append bar_swap.guard=0 -- "$@" 2>&1); then
	echo 'The soak passed without the guard, so it proves nothing about it.'
	exit 1
fi
grep -m 3 '^rig: FAILED: doorbell-' <<<"$output" || { echo "$output" && exit 1; }
echo 'Without the guard the soak fails, as it should.'
