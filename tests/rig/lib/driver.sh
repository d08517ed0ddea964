# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# The GPU driver of the guest: the stand-in, or NVIDIA's own.

# prepare_driver sim|nvidia470: sets DRIVER, which holds nvidia.ko and nvidia-uvm.ko.
prepare_driver() {
	local sources=("$RIG"/driver/* "$RIG/interface.h" "$TOP/tests/sim/protocol.h")

	if [[ $1 == sim ]]; then
		cached DRIVER stand-in "the stand-in driver for $RELEASE" \
			build_stand_in "$KERNEL" "$(digest "${sources[@]}")"
	else
		cached DRIVER nvidia470 "NVIDIA's driver 470 for $RELEASE (about 4 minutes)" \
			build_nvidia470 "$KERNEL"
	fi
}

# build_stand_in KERNEL DIGEST
build_stand_in() {
	mkdir source
	cp "$RIG"/driver/* "$RIG/interface.h" "$TOP/tests/sim/protocol.h" source
	make -C "$1/build" M="$PWD/source" -j "$JOBS" CONFIG_DEBUG_INFO_BTF_MODULES= modules
	mv source/*.ko .
	strip --strip-debug ./*.ko
	rm -r source
}

# build_nvidia470 KERNEL: from Debian's non-free package. It stays in the cache.
build_nvidia470() {
	local name headers sources

	apt_refresh
	apt_unpack tree nvidia-tesla-470-kernel-dkms
	mv tree/usr/src/nvidia-tesla-470-* source
	sed -n 's/^PATCH=(\(.*\))/\1/p' source/dkms.conf | tr ' ' '\n' | while read -r name; do
		patch -d source -p1 -i "patches/$name"
	done

	# Debian splits a kernel's headers in two.
	headers=$(realpath "$1/build")
	sources=${headers/%-amd64/-common}
	make -C source -j "$JOBS" SYSSRC="$sources" SYSOUT="$headers" KERNEL_UNAME="$(<"$1/release")" \
		NV_KERNEL_MODULES="nvidia nvidia-uvm" CONFIG_DEBUG_INFO_BTF_MODULES= modules
	mv source/nvidia{,-uvm}.ko .
	strip --strip-debug ./*.ko
	rm -r source tree
}

# install_driver ROOT ubuntu|debian: with that distribution's names and rules.
install_driver() {
	local module name

	for module in "$DRIVER"/*.ko; do
		name=${module##*/}
		[[ $2 == ubuntu ]] || name=${name/nvidia/nvidia-tesla-470}
		install -D -m 644 "$module" "$1/usr/lib/modules/$RELEASE/updates/dkms/$name"
	done
	cp -r "$RIG/guest/$2/." "$1"
}
