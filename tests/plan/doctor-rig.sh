#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Boots the default rig, with nothing of barswap loaded, for doctor-guest.sh.

exec tests/rig/run --barswap installed --mode swap -- tests/plan/doctor-guest.sh
