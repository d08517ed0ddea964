#!/bin/bash
# SPDX-License-Identifier: MIT
#
# What "make install" leaves, in the staging directory of the legacy harness.

. tests/lib/tap.sh

root=$BUILD/tests/stage
prefix=$(dirname "$(dirname "$(find "$root" -path '*/bin/barswapctl')")")

test_every_kind_of_file_is_installed() {
	for file in sbin/barswapd bin/barswap-parity libexec/barswap/barswap-{keeper,worker,selftest} \
		include/barswap/{barswap,compute,bar_swap}.h include/cuda/fc_cuda.h \
		lib/pkgconfig/barswap{,-fc}.pc lib/systemd/system/barswapd.{service,socket} \
		lib/udev/rules.d/70-barswap{,-boot}.rules lib/{modprobe,sysusers}.d/barswap.conf \
		lib/modprobe.d/barswap-boot.conf libexec/barswap/barswap-boot; do
		[[ -s $prefix/$file ]] || fail "$file is missing"
	done
	expect_eq "$(find "$prefix/share/barswap/golden" -name '*.bin' | wc -l)" 40
	expect_eq "$(grep -rlI -e "$root" -e '@[A-Z]*@' "$root")" ''
}

test_the_headers_stand_alone_in_c_and_cxx() {
	for compiler in 'gcc -x c -std=c11' 'g++ -x c++ -std=c++11'; do
		echo '#include <barswap/barswap.h>' |
			$compiler -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I"$prefix/include" -
	done
}

test_the_library_exports_what_its_headers_declare() {
	expect_eq "$(nm -D --defined-only "$prefix/lib/libbarswap.so" | sed -n 's/.* T \(.*\)@@.*/\1/p' | sort)" \
		"$(cat "$prefix"/include/barswap/*.h | sed -n 's/^BS_API .*\(bs_[a-z_0-9]*\)(.*/\1/p' | sort)"
}

tap_main
