# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Judges a run from the guest's console and the control device's log, whose lines are:
#
#   finding KIND TEXT   from the referee, until a line "clear"
#   trouble KIND        from the guest: hang, leak or boot; from QEMU: freeze or reboot
#   status N            COMMAND has ended
#   rig success         the guest has reached its end

KERNEL_WARNINGS='WARNING:|BUG:|Oops|Kernel panic|general protection fault|UBSAN:|Call Trace:'
KERNEL_WARNINGS+='|nobody cared|unlocked secondary bus reset'

# Prints "KIND TEXT" for each thing that went wrong.
list_troubles() {
	local log=$1 console=$2

	awk '$1 == "clear" { n = 0 }
	     $1 == "finding" { found[n++] = substr($0, 9) }
	     $1 == "trouble" { print $2 }
	     END { for (i = 0; i < n; i++) print found[i] }' "$log"

	# The stacks of blocked tasks are no warning of their own.
	sed '/sysrq: Show Blocked State/,$d' "$console" |
		sed -E -n -e '/blocked for more than/ { s/.*INFO:/hang/p; q }' \
			-e "/$KERNEL_WARNINGS/ { s/^/warning /p; q }"
}

# judge LOG CONSOLE EXPECTED: exits with COMMAND's status, or with 125.
judge() {
	local log=$1 console=$2 expected=" $3 " kind text seen=' ' failures=() status

	while read -r kind text; do
		seen+="$kind "
		[[ $expected == *" $kind "* ]] || failures+=("$kind${text:+: $text}")
	done < <(list_troubles "$log" "$console")
	for kind in $expected; do
		[[ $seen == *" $kind "* ]] || failures+=("expected '$kind', which did not happen")
	done
	if [[ ! $seen =~ \ (hang|warning|boot|reboot)\  ]] && ! grep -qx 'rig success' "$log"; then
		failures+=("the guest stopped before its end")
	fi

	if ((${#failures[@]})); then
		say "the end of the guest's console:"
		tail -n 200 "$console" | tr -d '\r' >&2
		printf 'rig: FAILED: %s\n' "${failures[@]:0:20}" >&2
		exit 125
	fi
	status=$(sed -n 's/^status //p' "$log")
	exit "${status:-0}"
}
