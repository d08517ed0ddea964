#!/bin/bash
# SPDX-License-Identifier: MIT
exec tests/lib/with-daemon "$BUILD/tests/test-api"
