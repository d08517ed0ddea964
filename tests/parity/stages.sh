#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The stages that --all-stages adds, on the stand-in libcuda or with REAL_CUDA=1 on a GPU.
# shellcheck disable=SC2119 # start_daemon with the default settings

. tests/lib/tap.sh
. tests/lib/daemon.sh
. tests/parity/output.sh

wrong=$BUILD/tests/parity-wrong

paths() {
	sed -n 's/.* path=\([a-z]*\) bulk_copies=\([0-9]*\).*/\1:\2/p' <<<"$output" | xargs
}

# The figures of a real GPU are worth keeping.
report() {
	[[ -z ${REAL_CUDA:-} ]] || grep -E ' sm_|] (padded|cluster|ternary)_' <<<"$output" |
		sed 's/^/# /' >&"$REPORT"
}

test_all_stages_pass_as_sm_37() {
	start_daemon
	run 0 barswap-parity --all-stages --arch sm_37 0
	report
	expect_match "$(marked step)" ' ssm_gated padded_copy cluster_copy ternary_linear$'
	expect_eq "$(marked PASS | wc -w)" 40
	expect_eq "$(paths)" 'global:0 global:0 global:0 global:0 global:0 global:0'
	expect_match "$output" 'padded_f16 +mismatches=0/1048576'
	expect_match "$output" 'ternary_f16_refused .*needs sm_53 or later; die 0 is (limited to )?sm_37'
}

test_all_stages_pass_on_the_paths_of_sm_90() {
	start_daemon
	run 0 barswap-parity 0 init
	expect_match "$output" ', sm_([0-9]+)'
	((BASH_REMATCH[1] >= 90)) || skip "the die is sm_${BASH_REMATCH[1]}"
	run 0 barswap-parity --all-stages 0
	report
	expect_eq "$(marked PASS | wc -w)" 42
	expect_eq "$(paths)" 'bulk:1 stores:0 stores:0 bulk:4 stores:0 bulk:8'
	expect_match "$output" 'cluster_127 [^[]*508 bytes.*cluster_4x31 [^[]*124-byte row'
	expect_match "$output" 'ternary_f16_overflow .*not finite'
}

test_all_runs_them_on_every_die() {
	start_daemon
	run 0 barswap-parity --all-stages --arch sm_37 all
	expect_match "$output" '\[PASS\] die 0 +40 checks'
	expect_eq "$(grep -c ' 40 checks$' <<<"$output")" "$(grep -c '\] die ' <<<"$output")"
}

test_one_runs_by_name_with_no_golden_files() {
	start_daemon
	run 0 barswap-parity --golden "$SCRATCH/none" 0 cluster_copy
	expect_eq "$(marked step)" 'init cluster_copy'
	expect_eq "$(marked PASS | wc -w)" 6
}

test_a_wrong_pad_fails_the_fp16_copies() {
	start_daemon
	run 1 "$wrong" 0 padded_copy
	expect_eq "$(marked FAIL)" 'padded_f16 padded_ragged_f16 padded_negative_shift'
	expect_match "$output" 'padded_f16 +mismatches=10240/1048576'
}

test_one_lost_float_fails_every_cluster_copy() {
	start_daemon
	run 1 "$wrong" --arch sm_37 0 cluster_copy
	expect_eq "$(grep -c 'FAIL. cluster_.* mismatches=1/' <<<"$output")" 6
}

test_a_wrong_scale_and_a_wrong_update_fail_their_checks() {
	start_daemon
	run 1 "$wrong" 0 ternary_linear
	expect_match "$(marked FAIL)" "^ternary_2x8_latent ternary_2x8_scales (ternary_2x8_packed )?\
ternary_ragged_dx ternary_ragged_latent ternary_ragged_scales ternary_ragged_packed \
ternary_train_loss ternary_train_latent$"
}

test_a_case_without_vram_fails_alone() {
	[[ -z ${REAL_CUDA:-} ]] || skip 'a real GPU has too much'
	BARSWAP_SIM_VRAM_MIB=6 start_daemon
	run 1 barswap-parity 0 padded_copy
	expect_eq "$(marked FAIL)" padded_f32
	expect_match "$output" 'padded_f32 +[^=]*VRAM'
}

test_a_bad_architecture_is_named() {
	local arch

	for arch in 37 sm_ sm_35 sm_90a sm_-37 sm_99999999999 ''; do
		run 2 barswap-parity --arch "$arch"
		expect_match "$output" "takes sm_37 or later, as sm_NN, not '$arch'"
	done
	expect_error 'arch needs an architecture' barswap-parity --arch
	start_daemon
	expect_error 'die 0 is sm_[0-9]+, and cannot act as sm_990' barswap-parity --arch sm_990 0
	expect_error '\[FAIL\] die 0 .*cannot act as sm_990' barswap-parity --arch sm_990 all
}

tap_main
