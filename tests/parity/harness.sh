#!/bin/bash
# SPDX-License-Identifier: MIT
#
# barswap-parity and the golden files as a user meets them, on the stand-in libcuda.
# shellcheck disable=SC2119 # start_daemon with the default settings

. tests/lib/tap.sh
. tests/lib/daemon.sh
. tests/parity/output.sh

parity=$BUILD/bin/barswap-parity
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Until a test starts a daemon, there is none.
export BARSWAP_RUNTIME_DIR=$scratch/no-daemon

all_checks="q3k_matvec rope_q_pos0 rope_k_pos0 rope_q_pos100 rope_k_pos100 qk_rms_norm \
moe_topk_indices moe_topk_weights moe_shared_gate ssm_recur_y ssm_recur_state ssm_conv_out \
ssm_conv_state ssm_gated_norm"

expect_all_pass() {
	expect_eq "$(marked PASS)" "$all_checks"
	expect_eq "${output##*$'\n'}" '=== PASS (0 failures) ==='
}

# Sets $golden to a copy of the golden files, under tests/ in a directory of its own.
copy_golden() {
	golden=$(mktemp -d -p "$scratch")/tests/golden
	mkdir -p "$golden"
	cp "$BUILD"/share/barswap/golden/*.bin "$golden"
}

# set_last_value NAME BYTES: in the copy.
set_last_value() {
	truncate -s -4 "$golden/$1.bin"
	printf '%b' "$2" >>"$golden/$1.bin"
}

test_there_are_40_golden_files_of_one_line_and_values() {
	local files=(tests/golden/*) file magic name type count seed size

	expect_eq "${#files[@]}" 40
	for file in "${files[@]}"; do
		read -r magic name type count seed <"$file"
		expect_eq "$magic $name.bin $seed" "PNGOLDEN1 ${file##*/} seed=0x9E3779B9"
		case $name in
		q3k_matvec_weight) expect_eq "$type $count" 'u8 10560' && size=1 ;;
		moe_topk_indices) expect_eq "$type $count" 'i32 8' && size=4 ;;
		*) expect_eq "$type" f32 && size=4 ;;
		esac
		expect_eq "$(tail -n +2 "$file" | wc -c)" $((count * size))
	done
	expect_eq "$(tail -n +2 tests/golden/moe_topk_indices.bin | od -An -td4 --endian=little | xargs)" \
		'1 93 212 144 170 76 180 203'
}

test_any_die_passes_14_checks_in_the_known_format() {
	local number='[0-9]\.[0-9]{3}e[-+][0-9]{2}'

	start_daemon
	run 0 "$parity" --require-gpu
	expect_all_pass
	expect_eq "$(marked step)" 'init q3k rope qknorm moe_router moe_gate ssm ssm_conv ssm_gated'
	grep -Ex "  \[PASS\] q3k_matvec {13}max_abs_err=$number max_rel_err=$number" <<<"$output"
	grep -Fx '  [PASS] moe_topk_indices       mismatches=0/8' <<<"$output"
}

test_a_named_die_is_the_one_checked() {
	start_daemon
	run 0 "$parity" 1
	expect_match "$output" '  die 1: '
	expect_all_pass
}

test_one_stage_runs_alone() {
	start_daemon
	run 0 "$parity" 0 ssm
	expect_eq "$(marked PASS)" 'ssm_recur_y ssm_recur_state'
	run 0 "$parity" moe_gate
	expect_eq "$(marked PASS)" moe_shared_gate
	run 0 "$parity" 1 init
	expect_eq "$(marked step)/$(marked PASS)" init/
}

test_all_prints_a_line_for_each_die() {
	start_daemon
	run 0 "$parity" all
	expect_match "$output" '2 of 2 dies at once'
	expect_eq "$(grep -E 'PASS]|FAIL]' <<<"$output" | sort | xargs)" \
		'[PASS] die 0 14 checks [PASS] die 1 14 checks'
	run 0 "$parity" all rope
	expect_match "$output" 'die 1 +4 checks'
}

test_all_takes_16_dies_at_once() {
	BARSWAP_SIM_DIES=16 start_daemon
	run 0 "$parity" all
	expect_match "$output" '16 of 16 dies at once'
	expect_eq "$(awk '$1 == "[PASS]" { print $3 }' <<<"$output" | sort -n | xargs)" "$(seq -s ' ' 0 15)"
}

test_all_goes_in_rounds_when_room_is_short() {
	BARSWAP_SIM_DIES=5 start_daemon
	run 0 env ROOM=2 "$BUILD/tests/parity-cramped" all q3k
	expect_match "$output" '2 of 5 dies at once; 3 must wait.*2 of 5.*1 must wait.*1 of 5'
	expect_eq "$(awk '$1 == "[PASS]" { print $3 }' <<<"$output" | sort -n | xargs)" '0 1 2 3 4'
	run 1 env ROOM=0 "$BUILD/tests/parity-cramped" all q3k
	expect_match "$output" '=== FAIL \(5 failures\) ==='
}

test_a_wrong_kernel_fails_its_checks_and_no_others() {
	start_daemon
	run 1 "$BUILD/tests/parity-wrong" 0
	expect_eq "$(marked FAIL)" 'rope_q_pos100 rope_k_pos100'
	expect_match "$output" 'rope_q_pos100 +max_abs_err=[12]\.[0-9]+e\+00'
	expect_match "$output" '=== FAIL \(2 failures\) ==='
}

test_a_wrong_kernel_fails_on_every_die() {
	start_daemon
	run 1 "$BUILD/tests/parity-wrong" all
	expect_eq "$(marked FAIL)/$(marked PASS)" 'die die/'
	expect_match "$output" 'die 1 +2 of 14 checks failed, first rope_q_pos100: mismatches='
}

test_nan_from_the_die_fails() {
	start_daemon
	copy_golden
	set_last_value ssm_gated_z '\x00\x00\xc0\x7f'
	run 1 "$parity" --golden "$golden" ssm_gated
	expect_match "$output" '\[FAIL\] ssm_gated_norm +max_abs_err=nan .* mismatches=1/4096 first=4095'
}

test_one_wrong_index_fails() {
	start_daemon
	copy_golden
	set_last_value moe_topk_indices '\xcc\x00\x00\x00'
	run 1 "$parity" --golden "$golden" moe_router
	expect_match "$output" '\[FAIL\] moe_topk_indices +mismatches=1/8'
}

test_no_gpu_skips_with_the_reason() {
	run 0 "$parity"
	expect_match "$output" '\[SKIP\] no CUDA: .*barswapd'
	expect_eq "$(marked PASS)" ''
}

test_no_gpu_fails_if_one_was_asked_for() {
	local argument

	for argument in --require-gpu 0 all; do
		run 1 "$parity" "$argument"
		expect_match "$output" 'barswap-parity: .*barswapd'
		[[ $output != *SKIP* ]]
	done
}

test_a_driver_without_gpus_skips_unless_one_was_asked_for() {
	local argument

	BARSWAP_SIM_DIES=0 start_daemon
	run 0 "$parity"
	expect_match "$output" '\[SKIP\] no CUDA: .*NO_DEVICE'
	for argument in --require-gpu 0 all; do
		run 1 "$parity" "$argument"
		expect_match "$output" 'barswap-parity: .*NO_DEVICE'
	done
}

test_a_stage_that_cannot_run_fails_with_the_cause() {
	BARSWAP_SIM_VRAM_MIB=2 start_daemon
	run 1 "$parity"
	expect_eq "$(marked FAIL)" 'ssm_recur_y ssm_recur_state'
	expect_match "$output" 'ssm_recur_y +[^=]*VRAM'
}

test_a_download_from_a_lost_die_gives_a_large_value() {
	local line from to

	start_daemon
	coproc "$BUILD/tests/parity-lost-die"
	exec {from}<&"${COPROC[0]}" {to}>&"${COPROC[1]}"
	read -r -u "$from" line
	expect_eq "$line" ready
	stop_daemon
	echo >&"$to"
	expect_match "$(cat <&"$from")" '^8\.5e\+37 fc_buffer_to_cpu: '
}

test_a_die_that_does_not_exist_is_named() {
	start_daemon
	run 1 "$parity" 2
	expect_match "$output" 'no die 2'
}

test_bad_arguments_are_named() {
	expect_error "unknown stage 'q4k'.*Stages: init q3k" "$parity" 0 q4k
	expect_error "unknown stage '1x', and not a die number" "$parity" 1x
	expect_error "unknown stage ''" "$parity" ''
	expect_error "'one' is not a die" "$parity" one rope
	expect_error 'die 4294967296 does not exist' "$parity" 4294967296
	expect_error 'cannot be negative' "$parity" -1
	expect_error "unexpected argument 'q3k'" "$parity" 0 rope q3k
	expect_error "unknown option '--fast'" "$parity" --fast
	expect_error "unknown option '-x'" "$parity" -x
	expect_error 'golden needs a directory' "$parity" --golden
}

test_help_and_version_need_nothing() {
	run 0 "$parity" --help
	expect_match "$output" 'usage: .*ssm_gated'
	run 0 "$parity" --version
	expect_match "$output" '^barswap-parity [0-9]+\.'
}

test_bad_golden_files_are_named() {
	local file

	expect_golden_error() {
		run 2 "$parity" --golden "$golden"
		expect_match "$output" "$file$1"
		rm -rf "$file"
		cp tests/golden/rope_k_input.bin "$file"
	}

	copy_golden
	file=$golden/rope_k_input.bin
	rm "$file"
	expect_golden_error ': No such file'
	truncate -s -1 "$file"
	expect_golden_error ' is short: 2047 bytes of values, not 2048'
	: >"$file"
	expect_golden_error ' is short'
	echo >>"$file"
	expect_golden_error ' is too long'
	LC_ALL=C sed -i '1s/ 512 / 511 /' "$file"
	expect_golden_error ' has the wrong .*f32 511.*f32 512'
	LC_ALL=C sed -i '1s/f32/i32/' "$file"
	expect_golden_error ' has the wrong .*i32'
	cp "$golden/rope_k_pos7.bin" "$file"
	expect_golden_error ' has the wrong name.*rope_k_pos7'
	head -c 5000 /dev/zero >"$file"
	expect_golden_error ' is not a golden file'
	rm "$file" && mkdir "$file"
	expect_golden_error ': Is a directory'
}

test_golden_files_under_the_current_directory_come_first() {
	copy_golden
	rm "$golden/qknorm_weight.bin"
	cd "$golden/../.." || exit
	expect_error ' tests/golden/qknorm_weight.bin: No such file' "$parity"
}

test_the_build_tree_runs_from_any_directory() {
	start_daemon
	cd / || exit
	run 0 "$parity"
	expect_all_pass
}

test_an_installed_tree_runs_wherever_it_is_moved() {
	local installed

	start_daemon
	cp -a "$BUILD/tests/stage" "$scratch/moved"
	installed=$(find "$scratch/moved" -name barswap-parity -type f -executable)
	cd / || exit
	run 0 "$installed" 1
	expect_all_pass
	find "$scratch/moved" -name ssm_recur_y.bin -delete
	expect_error "/moved/.*ssm_recur_y.bin" "$installed"
}

test_the_library_exports_its_header_and_nothing_else() {
	expect_eq "$(nm -D --defined-only "$BUILD/lib/libbarswap-fc.so.0" |
		sed -n 's/.* [A-Z] \(.*\)@@BARSWAP_FC_.*/\1/p; s/.* [TDB] //p' | grep -v ^BARSWAP | sort -u)" \
		"$(sed -n 's/^BS_API .*\b\(fc_[a-z0-9_]*\)(.*/\1/p' parity/include/cuda/fc_cuda.h | sort)"
}

# This machine has no driver to load, so a script stands in for modprobe. The rig has the real one.
test_an_existing_harness_passes_and_frees_its_die() {
	mkdir "$scratch/bin"
	printf '#!/bin/sh\necho "modprobe $*"\n' >"$scratch/bin/modprobe"
	chmod +x "$scratch/bin/modprobe"

	start_daemon
	run 0 env PATH="$scratch/bin:$PATH" "$BUILD/tests/legacy-harness" 1
	expect_match "$output" 'modprobe --ignore-install nvidia.modprobe --ignore-install nvidia_uvm'
	expect_all_pass
	run 0 "$parity" 0
	expect_all_pass
}

tap_main
