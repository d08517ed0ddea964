#!/bin/bash
# SPDX-License-Identifier: MIT
#
# "make bench-rig", inside the rig: one die alone against sixteen through one slot, with
# kernels of a simulated duration, down to where sixteen take over 1.15 times as long.
# The wait is the longest launch less that duration, so it includes the guest's own slowness.

set -e -o pipefail

# Prints a row. Fails if it misses either target.
measure() {
	local alone together swaps longest
	rigctl duration "$1"
	read -r alone _ < <("$BUILD/tests/bench-rig" 1) || exit
	read -r together swaps longest < <("$BUILD/tests/bench-rig" 16) || exit
	awk -v ms="$1" -v alone="$alone" -v together="$together" -v swaps="$swaps" -v longest="$longest" '
		BEGIN {
			printf "%8d ms %8.2f s %8.2f s %7.3f %13.2f %11.0f ms\n", ms, alone, together,
				together / alone, swaps / 1600, longest - ms
			exit together > 1.15 * alone || swaps > 2 * 1600
		}'
}

echo '   duration    one die    16 dies   ratio  swaps/launch   longest wait'
shortest=
for duration in 200 140 100 70 50 35 25 18 12 8 4; do
	measure "$duration" || break
	shortest=$duration
done

if [[ -z $shortest ]]; then
	echo 'Missed: at 200 ms the ratio must be at most 1.15, with at most 2 swaps a launch.'
	exit 1
fi
echo "On emulated dies, the ratio holds down to $shortest ms."
