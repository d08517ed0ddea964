#!/bin/bash
# SPDX-License-Identifier: MIT
#
# bench-kernels itself, on the stand-in. Its figures mean nothing there.

# shellcheck source=tests/lib/tap.sh
. tests/lib/tap.sh

test_every_row_is_checked_and_reported_with_its_ratio() {
	local rows
	rows=$(tests/lib/with-daemon "$BUILD/tests/bench-kernels" --quick)
	expect_eq "$(jq -r .row <<<"$rows" | xargs)" \
		'q3k_matvec q3k_matvec_packed ssm_recurrence rope qk_rms_norm moe_router moe_shared_gate ssm_conv ssm_gated_norm'
	jq -se 'all(.value / .baseline / .ratio | . > 0.99 and . < 1.01)' <<<"$rows"
}

test_an_unknown_option_is_refused() {
	expect_error usage "$BUILD/tests/bench-kernels" --fast
}

tap_main
