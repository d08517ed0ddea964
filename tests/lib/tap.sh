# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Shell tests. A test is a function named test_*; end the file with tap_main.
# Each runs in a subshell under "set -e", and its output is shown if it fails.
# TEST_FILTER and TEST_EXCEPT, extended regular expressions, select tests by name.

# A test's output is shown only if it fails. Figures go here instead, after a "#".
# shellcheck disable=SC2034
exec {REPORT}>&1

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*"
	exit 77
}

# expect_eq ACTUAL EXPECTED
expect_eq() {
	[[ $1 == "$2" ]] || fail "expected '$2', got '$1'"
}

# expect_match TEXT REGEX
expect_match() {
	[[ $1 =~ $2 ]] || fail "expected a match for '$2' in: $1"
}

# expect_error REGEX COMMAND...: the command fails, and says something that matches.
expect_error() {
	local pattern=$1 output
	shift
	if output=$("$@" 2>&1); then
		fail "'$*' succeeded: $output"
	fi
	expect_match "$output" "$pattern"
}

# eventually COMMAND...: succeeds within EVENTUALLY_SEC (60) seconds.
eventually() {
	local deadline=$((SECONDS + ${EVENTUALLY_SEC:-60}))
	until "$@"; do
		((SECONDS < deadline)) || fail "never came true: $*"
		sleep 0.1
	done
}

# Runs the calling file's tests in the order in which they are written.
tap_main() {
	local name names log status n=0 failed=0

	mapfile -t names < <(sed -n 's/^\(test_[A-Za-z0-9_]*\)() .*/\1/p' "${BASH_SOURCE[1]}" |
		grep -E "${TEST_FILTER:-.}" | grep -vE "${TEST_EXCEPT:-^$}")
	log=$(mktemp)
	echo "1..${#names[@]}"
	set +e
	for name in "${names[@]}"; do
		n=$((n + 1))
		(
			set -eE -o pipefail
			trap 'echo "line $LINENO: $BASH_COMMAND" >&2' ERR
			"$name"
		) >"$log" 2>&1 </dev/null
		status=$?
		case $status in
		0) echo "ok $n - ${name#test_}" ;;
		77) echo "ok $n - ${name#test_} # SKIP $(tail -n 1 "$log")" ;;
		*)
			echo "not ok $n - ${name#test_}"
			sed 's/^/# /' "$log"
			failed=1
			;;
		esac
	done
	rm -f "$log"
	return $failed
}
