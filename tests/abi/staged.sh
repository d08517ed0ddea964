# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# stage [hands-off] starts staged-daemon as the job "staged", and exports BARSWAP_RUNTIME_DIR.
# It needs tests/lib/jobs.sh.

stage() {
	SCRATCH=${SCRATCH:-$(mktemp -d)}
	export BARSWAP_RUNTIME_DIR=$SCRATCH
	start staged "$BUILD/tests/staged-daemon" "$SCRATCH" "$@"
	trap 'kill "${JOB_PID[staged]}"; rm -rf "$SCRATCH"' EXIT
}
