#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What only a real GPU can show.
# shellcheck disable=SC2119 # these tests use the default settings

. tests/lib/tap.sh
. tests/lib/jobs.sh
. tests/lib/daemon.sh

# A die here is not swapped, so "barswapctl run" would not preload this.
EXIT_LIBRARY=$BUILD/libexec/barswap/libbarswap-exit.so

test_parity_passes_all_14_checks() {
	start_daemon
	barswapctl acquire 0
	output=$(barswap-parity --require-gpu 0) || fail "$output"
	barswapctl release
	expect_eq "$(grep -c '\[PASS\]' <<<"$output")" 14
	[[ $output != *emulated* ]] || fail 'this is the stand-in libcuda'
	grep -v '^\[step\]' <<<"$output" | sed 's/^/# /' >&"$REPORT"
}

test_a_wrong_kernel_fails_parity() {
	start_daemon
	expect_error '\[FAIL\] rope_q_pos100' "$BUILD/tests/parity-wrong" 0
}

test_the_exit_library_keeps_the_output_and_status_of_an_nvcc_program() {
	command -v nvcc >/dev/null || skip 'there is no nvcc'
	start_daemon
	nvcc -o "$SCRATCH/twice" tests/gpu/twice.cu
	launch plain barswapctl run 0 -- "$SCRATCH/twice"
	finish plain 7 'exit handlers ran'
	launch safe barswapctl run 0 -- env LD_PRELOAD="$EXIT_LIBRARY" "$SCRATCH/twice"
	finish safe 7
	expect_eq "$(output_of safe | sort)" $'cout 42\nstdio 42'
}

test_the_exit_library_keeps_the_output_and_status_of_a_pytorch_script() {
	python3 -c 'import importlib.util as u; assert u.find_spec("torch")' || skip 'there is no PyTorch'
	start_daemon
	script='import sys, torch; print(int(torch.arange(10, device="cuda").sum()))'
	launch job barswapctl run 0 -- env LD_PRELOAD="$EXIT_LIBRARY" python3 -c "$script; sys.exit(5)"
	finish job 5 '^45$'
	launch job barswapctl run 0 -- env LD_PRELOAD="$EXIT_LIBRARY" python3 -c "$script; 1 / 0"
	finish job 1 '45.*ZeroDivisionError|ZeroDivisionError.*45'
}

test_a_workers_own_memory_is_under_16_mib() {
	start_daemon
	start job "$CLIENT" secret 0
	worker=$(worker_of job)
	# Ours is the program and the ring. All the rest, the heap too, is counted as the driver's.
	read -r ours others private < <(awk '
		/^[0-9a-f]+-/ { mine = /barswap-(worker|ring)/ }
		/^Rss:/ { if (mine) ours += $2; else others += $2 }
		/^Anonymous:/ { if (!mine) private += $2 }
		END { print ours, others, private }' "/proc/$worker/smaps")
	echo "# worker: ours $ours KiB; the driver's $others KiB, $private KiB of it private" >&"$REPORT"
	((ours > 0 && ours < 16384)) || fail "ours is $ours KiB"
	finish job
}

tap_main
