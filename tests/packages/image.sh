# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# A clean Debian 12 with the rig's kernel, and with all that barswap's packages depend on.

DEBIAN_PACKAGES=(
	systemd-sysv udev dbus kmod initramfs-tools zstd dkms openssl
	libjson-c5 libnl-genl-3-200 libc6-dev pkgconf jq procps
)

# The kernel's other modules are left out, since depmod would read them all, several times.
DEBIAN_MODULES=(virtio_pci virtio_blk crc32c_generic ext4 9pnet_virtio 9p i6300esb nouveau nvidiafb)

# Sets DEBIAN, which holds root.ext4.
prepare_debian() {
	local files

	mapfile -t files < <(find "$HERE/image" "$HERE/nvidiafb" -type f | sort)
	cached DEBIAN debian "a clean Debian 12 (about 3 minutes)" build_debian "$KERNEL" \
		"${DEBIAN_PACKAGES[*]}" "${DEBIAN_MODULES[*]}" \
		"$(digest "${files[@]}" <(declare -f customise_debian))"
}

# build_debian KERNEL PACKAGES MODULES DIGEST
build_debian() {
	local release

	release=$(<"$1/release")
	cp -r "$HERE/image" "$HERE/nvidiafb" .
	make -C "$1/build" M="$PWD/nvidiafb" CONFIG_DEBUG_INFO_BTF_MODULES= modules
	install -D -m 644 -t "image/usr/lib/modules/$release/extra" nvidiafb/nvidiafb.ko
	tr ' ' '\n' <<<"$3" | install -D -m 644 /dev/stdin image/usr/share/initramfs-tools/modules.d/test
	tar -c -f image.tar -C image --owner=0 --group=0 --mode=go-w,a+rX .

	apt_refresh
	grep -v ^deb-src "$APT_STATE/sources.list" >sources.list
	# shellcheck disable=SC2016 # for the hook's shell
	CUSTOMISE="$(declare -f customise_debian); customise_debian $release $3" mmdebstrap --variant=apt \
		--include="$2 linux-image-$release linux-headers-$release" \
		--dpkgopt={force-unsafe-io,path-exclude=/usr/share/{doc,info,locale,man}/\*} \
		--essential-hook='tar-in image.tar /' \
		--customize-hook='chroot "$1" bash -ec "$CUSTOMISE"' "$SUITE" root.tar sources.list

	mkdir root
	fakeroot sh -ec 'tar -x -f root.tar -C root
		mke2fs -q -t ext4 -O ^has_journal,^metadata_csum -d root root.ext4 2G'
	rm -rf root root.tar image image.tar nvidiafb sources.list
}

# customise_debian RELEASE MODULE...: runs inside the new system.
customise_debian() {
	local release=$1
	shift

	depmod "$release"
	modprobe --set-version "$release" --show-depends --all "$@" | awk '{ print $2 }' >/tmp/kept
	find "/lib/modules/$release" -name '*.ko' | grep -vxFf /tmp/kept | xargs rm
	find "/lib/modules/$release" -type d -empty -delete
	depmod "$release"
	update-initramfs -u -k "$release"

	mkdir -p /opt/barswap/{tests,build}
	useradd -m member
	useradd -m outsider
	systemctl enable test.service
	systemctl mask getty.target apt-daily{,-upgrade}.timer dpkg-db-backup.timer \
		e2scrub_all.timer e2scrub_reap.service fstrim.timer
	systemd-machine-id-setup
	echo force-unsafe-io >/etc/dpkg/dpkg.cfg.d/99mmdebstrap
	rm /tmp/kept
}
