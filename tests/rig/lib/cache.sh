# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Things that are built once and shared by every checkout.

CACHE=$(realpath -m "${BARSWAP_CACHE:-$HOME/.cache/barswap}")
# shellcheck disable=SC2034 # for the recipes
JOBS=${RIG_JOBS:-$(nproc)}

say() {
	echo "rig: $*" >&2
}

die() {
	say "$@"
	exit 125
}

# digest FILE...: a hash of the files' contents, wherever they lie.
digest() {
	cat "$@" | sha256sum | cut -c 1-12
}

# cached VARIABLE NAME WHAT RECIPE [ARGUMENT...]
#
# Sets VARIABLE to a directory in which the function RECIPE has run. The text of
# RECIPE and its arguments are the key, so pass a digest of each file it reads.
cached() {
	local variable=$1 name=$2 what=$3 entry
	shift 3
	entry=$CACHE/$name-$(digest <(declare -f "$1" && printf '%s\n' "${@//"$CACHE"/}"))
	printf -v "$variable" %s "$entry"
	[[ -e $entry/.done ]] || fill_entry "$entry" "$what" "$@"
}

fill_entry() {
	local entry=$1 what=$2 lock status start=$SECONDS
	shift 2

	mkdir -p "$CACHE"
	exec {lock}>"$entry.lock"
	if ! flock -n "$lock"; then
		say "waiting for another run to prepare $what"
		flock "$lock"
	fi
	if [[ ! -e $entry/.done ]]; then
		say "preparing $what"
		rm -rf "$entry"
		mkdir "$entry"
		# Not in a condition, where the recipe would lose "set -e".
		set +e
		(
			set -e -o pipefail
			umask 022
			unset MAKEFLAGS MFLAGS MAKELEVEL CFLAGS CPPFLAGS LDFLAGS B V
			cd "$entry"
			"$@"
			touch "$entry/.done"
		) 2>&1 </dev/null | log_with_progress "$entry.log"
		status=${PIPESTATUS[0]}
		set -e
		if ((status)); then
			tail -n 30 "$entry.log" >&2
			die "could not prepare $what; the whole log is $entry.log"
		fi
		say "prepared $what in $((SECONDS - start)) s"
	fi
	exec {lock}>&-
}

# Copies its input to a file, and shows a line of it every 15 seconds.
log_with_progress() {
	local line shown=$SECONDS

	while IFS= read -r line; do
		printf '%s\n' "$line"
		if ((SECONDS - shown >= 15)); then
			say "  ${line:0:90}"
			shown=$SECONDS
		fi
	done >"$1"
}
