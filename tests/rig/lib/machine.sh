# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2154 # opt belongs to the runner
#
# The machine around the board, and running it. Its console and the control device's log go to WORK.

# For any guest's kernel. The host may be busy, so stall detectors are slow. QEMU translates a
# program again for each address that it is loaded at, so addresses are not randomised.
KERNEL_ARGUMENTS=(
	console=ttyS0 loglevel=5 panic=-1 oops=panic mitigations=off tsc=reliable no_timer_check
	nmi_watchdog=0 watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120 cryptomgr.notests
	random.trust_cpu=on audit=0 lsm=capability init_on_alloc=0 norandmaps
)

# begin_machine INITRAMFS KERNEL_ARGUMENT...: starts "qemu_args".
begin_machine() {
	local kernel=vmlinux bios

	case ${opt[firmware]} in
	qboot) bios=qboot.rom ;;
	seabios) bios='bios-256k.bin' ;;
	ovmf) bios=OVMF.fd kernel=bzImage ;;
	esac
	# Linux 6.1's direct entry runs instrumented code before KASAN is ready.
	[[ ${opt[kernel]} != debug ]] || kernel=bzImage

	# Always TCG: /dev/kvm can exist and still hang QEMU.
	qemu_args=(
		-M "q35,sata=off,smbus=off,i8042=off" -accel tcg -m "${opt[memory]}" -smp "${opt[cpus]}"
		-cpu "Nehalem,+rdrand,phys-bits=${opt[address-bits]}"
		-global q35-pcihost.pci-hole64-size=1G
		-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off
		-nodefaults -no-user-config -nic none -display none -no-reboot
		-serial "file:$WORK/console" -L "$FIRMWARE" -bios "$bios" -kernel "$KERNEL/$kernel"
		-initrd "$1" -append "${KERNEL_ARGUMENTS[*]} ${*:2} ${opt[append]}"
	)
}

# Virtio's legacy interface needs only I/O ports, which leaves all memory space to the dies.
add_virtio() {
	device "$@" disable-modern=on vectors=0 ioeventfd=off
}

# add_disk NAME FILE [DRIVE_OPTION...]
add_disk() {
	local options=(if=none "id=$1" format=raw "file=$(escape "$2")" "${@:3}")

	qemu_args+=(-drive "$(IFS=, && echo "${options[*]}")")
	add_virtio virtio-blk-pci "drive=$1" num-queues=1
}

# add_share TAG DIRECTORY on|off: read-only, or not.
add_share() {
	qemu_args+=(-fsdev
		"local,id=$1,path=$(escape "$2"),readonly=$3,security_model=none,multidevs=remap")
	add_virtio virtio-9p-pci "fsdev=$1" "mount_tag=$1"
}

# run_machine SECONDS: one that runs for longer has hung.
run_machine() {
	local status=0

	touch "$WORK"/{log,console}
	timeout --foreground -s KILL "$1" env TMPDIR="$WORK" LD_PRELOAD="$DEVICES/devices.so" \
		"$QEMU/qemu-system-x86_64" "${qemu_args[@]}" </dev/null &
	# The runner may itself be killed, and QEMU must not outlive it.
	trap 'kill $! 2>/dev/null; exit 125' HUP INT TERM
	wait $! || status=$?
	case $status in
	0) ;;
	137) echo "trouble hang" >>"$WORK/log" ;;
	*) die "QEMU failed with status $status" ;;
	esac
}
