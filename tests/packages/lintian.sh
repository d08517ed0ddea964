#!/bin/bash
# SPDX-License-Identifier: MIT
#
# The packages that "make deb" has left.

. tests/lib/tap.sh

test_lintian_finds_no_error_or_warning() {
	lintian --allow-root --fail-on error,warning "$BUILD"/deb/*.changes
}

tap_main
