#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Boots the emulated BTC-S37, with nothing of barswap loaded, for doctor-guest.sh.

exec tests/rig/run --board btc-s37 --barswap installed --mode swap -- tests/plan/doctor-guest.sh
