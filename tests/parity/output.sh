# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Running barswap-parity, and reading what it prints.

# run STATUS COMMAND...: the command exits with that status. Sets $output.
run() {
	local expected=$1 status=0
	shift
	output=$("$@" 2>&1) || status=$?
	((status == expected)) || fail "'$*' exited with $status, not $expected: $output"
}

# marked PASS|FAIL|step: the first word of each line of $output with that mark.
marked() {
	sed -n "s/^ *\[$1\] \([a-z0-9_]*\).*/\1/p" <<<"$output" | xargs
}
