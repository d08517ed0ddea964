#!/bin/bash
# SPDX-License-Identifier: MIT
#
# barswapctl doctor inside the emulated BTC-S37. The tests that load the module come last.

. tests/lib/tap.sh

# doctor [COMMAND-PREFIX...]: sets "json".
doctor() {
	json=$("$@" barswapctl doctor --json "${options[@]}") || (($? == 1))
}

options=()

query() {
	jq -r "$1" <<<"$json"
}

obstacles() {
	query '[.obstacles[].name] | join(" ")'
}

# The plan, less the register space, which follows the order of waking.
placements() {
	query '.plan | [.usable, .swapped, .max_live, .slots, (.dies[] | .placement, .bar1)] | tojson'
}

test_it_plans_the_board_and_writes_nothing() {
	local writes

	writes=$(rigctl writes)
	doctor
	expect_eq "$(rigctl writes)" "$writes"
	expect_eq "$(obstacles)" ""
	expect_eq "$(query '.system | "\(.address_bits) \(.module_loaded) \(.nvidia_version)"')" \
		"36 false 470.256.02"
	expect_eq "$(query '.windows[-1] | "\(.base) \(.size)"')" "0x21f600000 $((0x1000000000 - 0x21f600000))"
	expect_eq "$(query '.bridges | length')" 32
	expect_eq "$(query '[.dies[] | "\(.sizes_from) \(.bar1.size) \(.bar1.base)"] | unique[]')" \
		"log $((16 << 30)) null"
	expect_eq "$(query '.plan | "\(.usable) \(.swapped) \(.without_shrinking.swapped)"')" "16 0 16"
}

test_a_saved_board_gives_the_same_report() {
	expect_eq "$(barswapctl doctor --save /tmp/rig.board)" "$(barswapctl doctor --from /tmp/rig.board)"
}

test_an_ordinary_user_gets_what_the_kernel_shows() {
	doctor runuser -u outsider --
	expect_eq "$(obstacles)" hidden-windows
	expect_eq "$(query '[.dies[].sizes_from] | "\(length) \(unique[])"')" "16 table"
}

test_a_reader_of_the_journal_gets_the_whole_plan() {
	local expected

	doctor
	expected=$(placements)
	doctor runuser -u outsider -g outsider -G systemd-journal --
	expect_eq "$(query .system.windows_from)" log
	expect_eq "$(placements)" "$expected"
}

test_it_finds_persistenced() {
	local pid

	cp /bin/sleep /tmp/nvidia-persistenced
	/tmp/nvidia-persistenced 600 &
	pid=$!
	eventually grep -q nvidia /proc/$pid/comm
	doctor
	kill $pid
	wait $pid || true
	expect_eq "$(obstacles)" persistenced
}

test_it_finds_secure_boot() {
	# shellcheck disable=SC2016 # for the inner shell
	doctor unshare --mount sh -ec 'mount -t tmpfs none /sys/firmware
		mkdir -p /sys/firmware/efi/efivars
		printf "\6\0\0\0\1" >/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c
		exec "$@"' -
	expect_eq "$(obstacles)" secure-boot
}

# What the module made of each die, and what doctor plans for it, must agree.
expect_agreement() {
	local die expected=

	for die in /sys/class/misc/bar_swap/die{0..15}; do
		expected+="$(<"$die/placement") $(<"$die/bar1") $(($(<"$die/bar1_size"))) "
	done
	expect_eq "$(query '[.plan.dies[] | "\(.placement) \(.bar1.base) \(.bar1.size) "] | add')" "$expected"
}

# Where the plan has each switch's BAR, and where the switch has it.
expect_bars_aside() {
	local address aside count=0

	while read -r address aside; do
		expect_eq "0x$(setpci -s "$address" BASE_ADDRESS_0)" "$aside"
		count=$((count + 1))
	done < <(query '[.bridges, .plan.bridges] | transpose[] | select(.[1].bar_aside) |
		"\(.[0].address) \(.[1].bar_aside)"')
	expect_eq "$count" 8
}

test_it_is_right_while_dies_are_swapped() {
	local before

	options=(--mode swap)
	doctor
	before=$(placements)
	modprobe bar_swap
	systemctl restart barswapd
	barswapctl acquire 1

	options=()
	doctor
	barswapctl release
	expect_eq "$(obstacles)" ""
	expect_eq "$(query '.dies[1] | "\(.now) \(.driver)"')" "swapped nvidia"
	expect_eq "$(placements)" "$before"
	expect_agreement
	expect_bars_aside
}

test_it_is_right_while_dies_are_shrunk() {
	systemctl stop barswapd
	rm /etc/barswap/barswapd.conf.d/rig.conf
	printf '[Daemon]\nMode=auto\n' >/etc/barswap/barswapd.conf.d/auto.conf
	modprobe bar_swap
	systemctl start barswapd
	barswapctl acquire 1

	doctor
	barswapctl release
	expect_eq "$(obstacles)" ""
	expect_eq "$(query '.dies[1] | "\(.now) \(.bar1.size)"')" "shrunk $((16 << 30))"
	expect_agreement
}

tap_main
