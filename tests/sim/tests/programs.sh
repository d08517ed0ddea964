#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The stand-in libcuda from outside: its exports, its settings, and the endings of plain-cuda.

# shellcheck source=tests/lib/tap.sh
. tests/lib/tap.sh

export LD_LIBRARY_PATH=$BUILD/tests/sim/host
plain=$BUILD/tests/plain-cuda

exports() {
	nm -D --defined-only "$1" | awk '{ print $3 }' | sort
}

# Runs plain-cuda on a swapped die, and prints its first result, or "hangs" after PATIENCE seconds.
ending_on_swapped_die() {
	local line status=0

	coproc { BARSWAP_SIM_SWAPPED=1 exec "$plain" --pause "$@" </dev/null; }
	local pid=$COPROC_PID output
	exec {output}<&"${COPROC[0]}"
	read -r -u "$output" line
	expect_eq "$line" ready
	read -r -t "$PATIENCE" -u "$output" line || status=$?
	kill -KILL "$pid" 2>/dev/null || :
	if ((status > 128)); then echo hangs; else echo "$line"; fi
}

test_both_libraries_export_the_same_names_and_only_those_of_470() {
	local host guest
	host=$(exports "$BUILD/tests/sim/host/libcuda.so.1")
	guest=$(exports "$BUILD/tests/sim/guest/libcuda.so.1")
	expect_match "$host" cuLaunchKernel
	expect_eq "$guest" "$host"
	expect_eq "$(grep -vxFf tests/sim/tests/exports-470.txt <<<"$host")" ""
}

test_the_engine_exports_one_symbol() {
	expect_eq "$(exports "$BUILD/tests/sim/libsimengine.so")" sim_engine_ops
}

test_plain_cuda_finds_libcuda_by_soname_alone() {
	expect_eq "$(readelf -d "$plain" | grep -Eo 'R(UN)?PATH|\[[^]]*libcuda[^]]*\]')" "[libcuda.so.1]"
}

test_plain_cuda_uses_every_die() {
	expect_eq "$(BARSWAP_SIM_DIES=16 "$plain" --repeat 3 | grep -c 'ok, launches: 3$')" 16
}

test_visible_devices_choose_and_order_the_dies() {
	expect_eq "$(BARSWAP_SIM_DIES=4 CUDA_VISIBLE_DEVICES=3,1,7,0 "$plain")" \
		"GPU 0 0000:db:00.0 ok, launches: 1"$'\n'"GPU 1 0000:d9:00.0 ok, launches: 1"
	CUDA_VISIBLE_DEVICES='' expect_error 'cuInit: CUDA_ERROR_NO_DEVICE' "$plain"
}

test_a_bad_setting_is_named() {
	BARSWAP_SIM_DIES=0 expect_error CUDA_ERROR_NO_DEVICE "$plain"
	BARSWAP_SIM_DIES=33 expect_error "BARSWAP_SIM_DIES is '33'" "$plain"
	BARSWAP_SIM_VRAM_MIB=1G expect_error "BARSWAP_SIM_VRAM_MIB is '1G'" "$plain"
	expect_error "'later' is not return, destroy or _exit" "$plain" --end later
	expect_error "'256' is not an exit status" "$plain" --status 256
}

test_each_ending_keeps_the_output_and_the_status() {
	local end output status
	for end in return destroy _exit; do
		status=0
		output=$(BARSWAP_SIM_DIES=1 "$plain" --end "$end" --status 7) || status=$?
		expect_eq "$status $output" "7 GPU 0 0000:d8:00.0 ok, launches: 1"
	done
}

test_plain_cuda_launches_again_after_a_pause() {
	expect_eq "$(echo | BARSWAP_SIM_DIES=1 "$plain" --pause --again --repeat 2)" \
		"ready"$'\n'"GPU 0 0000:d8:00.0 ok, launches: 4"
}

test_only_exit_without_handlers_ends_on_a_swapped_die() {
	expect_eq "$(PATIENCE=1 ending_on_swapped_die --end return)" hangs
	expect_eq "$(PATIENCE=1 ending_on_swapped_die --end destroy)" hangs
	expect_match "$(PATIENCE=60 ending_on_swapped_die --end _exit)" 'ok, launches: 1'
}

tap_main
