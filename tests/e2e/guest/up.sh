#!/bin/bash
# SPDX-License-Identifier: MIT
#
# A board with no Mode=: the cautious start, and "barswapctl up".

. tests/e2e/guest/lib.sh

test_a_cautious_start_has_one_swapped_die_live() {
	expect_eq "$(status '[.mode, (.dies | map(.placement) | unique)]')" '["cautious",["swapped"]]'
	"$CLIENT" work 0
	start job "$CLIENT" stay 1
	expect_eq "$(live_dies)" '[1]'
	expect_error "cautious start.*die 1 is in use by client.*barswapctl up" "$CLIENT" work 2
	expect_error 'die 1 is in use by client' barswapctl up
	finish job
	expect_error 'only root' runuser -u member -- barswapctl up
}

test_up_gives_every_die_a_bar1_of_its_own() {
	barswapctl up
	expect_eq "$(status '[.dies[] | select(.state == "live" and .placement != "swapped")] | length')" 16
	for address in $(status '.dies[].address'); do
		read -r start end _ < <(sed -n 2p "/sys/bus/pci/devices/$address/resource")
		grep -E "^ *0*$(printf '%x-0*%x' "$start" "$end") : $address" /proc/iomem
	done >/tmp/bar1s
	expect_eq "$(awk '{ print $1 }' /tmp/bar1s | sort -u | wc -l)" 16
}

test_parity_passes_on_all_with_no_swap() {
	before=$(swaps)
	expect_eq "$(barswap-parity all | grep -c '\[PASS\]')" 16
	expect_eq "$(swaps)" "$before"
}

test_one_plain_program_uses_every_die() {
	expect_eq "$(barswapctl run all -- "$PLAIN" | awk '$4 == "ok," { print $3 }')" "$(status '.dies[].address')"
}

test_run_hides_the_other_dies_from_root_and_from_a_member() {
	for user in root member; do
		expect_eq "$(runuser -u "$user" -- barswapctl run 2,5 -- "$PLAIN" | awk '{ print $3 }')" \
			"$(status '.dies[2,5].address')"
	done
}

test_dies_that_are_up_stay_awake_until_down() {
	expect_error "kept awake by 'barswapctl up'" barswapctl sleep 3
	start job "$CLIENT" stay 3
	barswapctl down
	expect_eq "$(live_dies)" '[3]'
	finish job
}

test_run_hides_a_die_that_wakes_later_and_keeps_terminals_working() {
	# shellcheck disable=SC2016 # for the inner shell
	start job runuser -u member -- barswapctl run 3 -- \
		bash -c 'echo ready; read -r; exec 3<>/dev/ptmx && "$0"' "$PLAIN"
	"$CLIENT" work 4
	finish job
	expect_eq "$(output_of job | awk '/^GPU/ { print $3 }')" "$(address_of 3)"
}

test_the_board_remembers_that_it_has_passed() {
	unload_all
	systemctl start barswapd
	expect_eq "$(status '[.mode, (.dies | map(.placement) | index("swapped"))]')" '["auto",null]'

	sed -i 's/^Dies=0000/Dies=0001/' /var/lib/barswap/passed
	systemctl restart barswapd
	expect_eq "$(status '[.mode, (.dies | map(.placement) | unique)]')" '["cautious",["swapped"]]'
}

tap_main
