# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Programs that a test keeps running, and questions to the daemon.

# shellcheck disable=SC2034
CLIENT=$BUILD/tests/client
declare -A JOB_PID JOB_INPUT JOB_LOG

# launch NAME COMMAND...: starts a program, which runs until "finish NAME" ends its input.
launch() {
	local name=$1 directory input
	shift
	directory=$(mktemp -d -p "${SCRATCH:-/tmp}")
	mkfifo "$directory/input"
	JOB_LOG[$name]=$directory/log
	(
		for input in "${JOB_INPUT[@]}"; do exec {input}>&-; done
		exec "$@"
	) >"$directory/log" 2>&1 <"$directory/input" &
	JOB_PID[$name]=$!
	exec {input}>"$directory/input"
	JOB_INPUT[$name]=$input
}

# await_ready NAME: waits until it has printed "ready".
await_ready() {
	until grep -qx ready "${JOB_LOG[$1]}"; do
		kill -0 "${JOB_PID[$1]}" 2>/dev/null || fail "$1 has ended: $(output_of "$1")"
		sleep 0.1
	done
}

# start NAME COMMAND...: both of the above.
start() {
	launch "$@"
	await_ready "$1"
}

output_of() {
	cat "${JOB_LOG[$1]}"
}

# finish NAME [STATUS [REGEX]]: ends its input, and checks how it exits and what it said.
finish() {
	local input=${JOB_INPUT[$1]} status=0
	exec {input}>&-
	unset "JOB_INPUT[$1]"
	wait "${JOB_PID[$1]}" || status=$?
	((status == ${2:-0})) || fail "$1 exited with $status: $(output_of "$1")"
	[[ -z ${3:-} ]] || expect_match "$(output_of "$1")" "$3"
}

# status JQ_FILTER
status() {
	barswapctl status --json | jq -rc "$1"
}

# status_is JQ_FILTER EXPECTED
status_is() {
	[[ $(status "$1") == "$2" ]]
}

# worker_of NAME: the pid of the worker that serves it.
worker_of() {
	status ".dies[].clients[] | select(.pid == ${JOB_PID[$1]}) | .worker_pid"
}

has_ended() {
	[[ ! -e /proc/$1 ]]
}

# AS_MEMBER, AS_MEMBER2 and AS_OUTSIDER go before a command. Members are in USERS_GROUP.
# They may read any file, since the build directory can be a private one.
USERS_GROUP=${USERS_GROUP:-users}
as_user=(setpriv --regid 61000 --inh-caps +dac_read_search --ambient-caps +dac_read_search)
# shellcheck disable=SC2034
{
	AS_MEMBER=("${as_user[@]}" --reuid 61001 --groups "$USERS_GROUP")
	AS_MEMBER2=("${as_user[@]}" --reuid 61002 --groups "$USERS_GROUP")
	AS_OUTSIDER=("${as_user[@]}" --reuid 61003 --clear-groups)
}

need_root() {
	((EUID == 0)) || skip "needs root, to become other users"
}
