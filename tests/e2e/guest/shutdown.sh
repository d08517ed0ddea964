#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Leaves work running for the rig's --shutdown, which fails on a hang or a finding.

. tests/e2e/guest/lib.sh

test_the_machine_is_left_under_load() {
	for job in "$CLIENT flood 0" "$CLIENT load 1 0" "$CLIENT endless 2"; do
		systemd-run -q sh -c "sleep infinity | $job"
	done
	eventually status_is '[.dies[].clients[]] | length' 3
	systemd-run -q sh -c "sleep infinity | barswapctl run 3 -- $PLAIN --pause"
	eventually status_is '.dies[3].pinned' true
}

tap_main
