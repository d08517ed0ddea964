#!/bin/bash
# SPDX-License-Identifier: MIT
CMOCKA_MESSAGE_OUTPUT=TAP exec tests/lib/with-daemon "$BUILD/tests/parity-shapes"
