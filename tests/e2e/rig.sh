#!/bin/bash
# SPDX-License-Identifier: MIT
#
# rig.sh [NAME...]: the product's tests in the rig, one guest for each name.

# guest [RIG OPTIONS] -- SUITE...
guest() {
	local options=()
	while [[ $1 != -- ]]; do options+=("$1") && shift; done
	shift
	tests/rig/run --timeout 2000 "${options[@]}" -- tests/e2e/guest/all "$@"
}

boot() {
	case $1 in
	main-6.1 | main-6.12)
		guest --kernel "${1#main-}" --barswap installed --mode swap -- main-job.sh
		;;
	sharing)
		guest --mode swap --driver-names debian -- sharing.sh run.sh faults.sh
		;;
	clients)
		# shellcheck disable=SC2016 # for the guest
		guest --kernel 6.12 --mode swap --cards 2 --shutdown -- '$BUILD/tests/test-api' \
			tests/unit/isolation.sh tests/unit/examples.sh 'soak.sh 1 1500 30' shutdown.sh
		;;
	hangs)
		guest --mode swap --cards 2 --expect hang --expect exit-hang -- hangs.sh
		;;
	no-room)
		guest --mode swap --cards 1 --window none --driver none -- no-room.sh
		;;
	up)
		guest -- up.sh
		;;
	straps)
		guest --cards 4 -- straps.sh
		;;
	nvidia470)
		guest --driver nvidia470 -- nvidia470.sh
		;;
	btc-s37)
		guest --kernel 6.12 --board btc-s37 -- pool.sh up.sh
		;;
	*)
		echo "rig.sh: there is no guest named $1" >&2
		return 2
		;;
	esac
}

(($#)) || set -- main-6.1 main-6.12 sharing clients hangs no-room up straps btc-s37
status=0
for name in "$@"; do
	boot "$name" || status=1
done
exit "$status"
