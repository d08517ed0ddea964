#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The API's tests again, through the stand-in modules and the QEMU device. BAR1 is small
# enough for Linux to place both dies, so barswap plays no part.
set -eu

if [[ ! -e /etc/rig.conf ]]; then
	exec tests/rig/run --barswap none --cards 1 --bar1 256M "$@" -- tests/sim/tests/guest.sh
fi

modprobe nvidia NVreg_EnableMSI=0 NVreg_DynamicPowerManagement=0 \
	NVreg_RegistryDwords=RmRcWatchdog=0
modprobe nvidia_uvm
nvidia-nodes
CMOCKA_MESSAGE_OUTPUT=TAP LD_LIBRARY_PATH=$BUILD/tests/sim/guest exec "$BUILD/tests/sim/test-libcuda"
