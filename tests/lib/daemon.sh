# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# A barswapd of one's own, with no module, systemd or bus. It uses the in-process
# stand-in libcuda, or with REAL_CUDA=1 the machine's.

[[ -n ${SYSTEM_DAEMON:-} ]] || PATH=$BUILD/bin:$PATH

# start_daemon [SETTING...] starts it and exports BARSWAP_RUNTIME_DIR. It sets
# DAEMON_PID, DAEMON_LOG, DAEMON_CONFIG, and SCRATCH, a directory for the test.
# When the shell exits, the daemon is stopped and must end cleanly.
start_daemon() {
	SCRATCH=$(mktemp -d)
	chmod 755 "$SCRATCH"
	export BARSWAP_RUNTIME_DIR=$SCRATCH/run
	DAEMON_LOG=$SCRATCH/daemon.log
	DAEMON_CONFIG=$SCRATCH/barswapd.conf
	printf '%s\n' '[Daemon]' "$@" >"$DAEMON_CONFIG"

	if [[ -z ${REAL_CUDA:-} ]]; then
		# A worker loads it with no privilege, and the build directory can be a private one.
		install -Dm644 -t "$SCRATCH/lib" "$BUILD/tests/sim/host/libcuda.so.1"
		export LD_LIBRARY_PATH=$SCRATCH/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
	fi
	"$BUILD/bin/barswapd" --runtime-dir "$BARSWAP_RUNTIME_DIR" --config "$DAEMON_CONFIG" \
		>"$DAEMON_LOG" 2>&1 &
	export DAEMON_PID=$!
	trap finish_daemon EXIT

	until [[ -S $BARSWAP_RUNTIME_DIR/socket ]]; do
		kill -0 "$DAEMON_PID" || exit 1
		sleep 0.02
	done
}

# The machine's service if SYSTEM_DAEMON is set, as in the rig; else a new daemon.
use_daemon() {
	[[ -n ${SYSTEM_DAEMON:-} ]] || start_daemon "Group=${USERS_GROUP:-users}"
}

# Fails if the daemon does, or if a sanitizer has reported on it or on a worker.
stop_daemon() {
	local pid=$DAEMON_PID
	DAEMON_PID=
	[[ -z $pid ]] || { kill "$pid" && wait "$pid"; } || return
	! grep -qE 'Sanitizer|runtime error' "$DAEMON_LOG"
}

finish_daemon() {
	local status=$?
	stop_daemon || status=1
	((status == 0 || status == 77)) || cat "$DAEMON_LOG" >&2
	rm -rf "$SCRATCH"
	exit "$status"
}
