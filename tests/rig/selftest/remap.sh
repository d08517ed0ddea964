#!/bin/bash
# SPDX-License-Identifier: MIT
#
# QEMU survives a change of the memory map while the host holds up one of its CPUs.
# shellcheck disable=SC2016 # the guest expands these

# shellcheck source=tests/lib/tap.sh
. tests/lib/tap.sh

# The second CPU stays off during the boot, which its stalls would draw out. glibc fills
# what QEMU frees, so that any use of a freed map crashes.
test_a_stalled_cpu_keeps_its_memory_map() {
	RIG_STALL_MS=80 MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0 \
		tests/rig/run --barswap none --driver none --cards 1 --append maxcpus=1 -- bash -ec '
		echo 1 >/sys/devices/system/cpu/cpu1/online
		taskset -pc 0 $$
		toggles=$(printf "COMMAND=0:2 COMMAND=2:2 %.0s" {1..100})
		taskset -c 1 bash -c "for i in {1..15}; do read -rt 0.01; done; :" <> <(:) &
		while kill -0 $! 2>/dev/null; do setpci -s 00:08.0 $toggles; done
		wait $!'
}

tap_main
