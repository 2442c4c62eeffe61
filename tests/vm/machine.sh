#!/bin/bash
# SPDX-License-Identifier: MIT
# The one way to build and boot a guest: Debian 12 under QEMU, with Debian's amdgpu on the simulated
# Radeon of sim/device. Whoever sources this has set $build, a build directory with that device.

vm=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
root=$(realpath "$vm/../..")
work=${build:?}/vm
firmware=$build/sim/device/firmware
# shellcheck disable=SC2034 # It is for those who source this.
packages=$build/packages

declare -A kernel_packages=([6.1]=linux-image-amd64 [6.12]=linux-image-6.12-amd64)
boot_modules=(virtio_pci virtio_blk crc32c_generic ext4 9pnet_virtio 9p)
# libdrm is what any machine with a Radeon has, and the system extension counts on it.
base_packages=(systemd systemd-sysv dbus polkitd libpam-systemd udev kmod jq libdrm-amdgpu1)
# The masked units would only cost time, or change files behind the tests' back.
kernel_options=(console=ttyS0 panic=-1 no_timer_check mitigations=off cryptomgr.notests
	systemd.wants=guest.service systemd.default_timeout_start_sec=600
	systemd.mask={timers.target,getty.target,systemd-udev-trigger.service,e2scrub_reap.service})
keyring=/usr/share/keyrings/debian-archive-keyring.gpg
# The guest reports every few seconds. This much silence means that its kernel hangs.
silence_limit=180

say() {
	echo "vm: $*" >&2
}

# Runs a step, and shows its output only if it fails. In a condition, the step would lose set -e.
logged() {
	mkdir -p "$work"
	say "preparing $1"
	"${@:2}" >"$work/$1.log" 2>&1 &
	if ! wait $!; then
		tail -n60 "$work/$1.log" >&2
		say "FAILED: $1"
		return 1
	fi
}

# apt with lists of its own, which leaves this machine's alone. The first argument is the status
# file of the system that it works for.
guest_apt() {
	apt-get -qq -y -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- \
		-o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache" \
		-o "Dir::State::status=$1" -o APT::Sandbox::User=root \
		-o Acquire::Retries=3 --no-install-recommends "${@:2}"
}

update_lists() {
	mkdir -p "$work"/{lists,cache/archives}/partial
	cat >"$work/sources.list" <<-EOF
		deb [signed-by=$keyring] http://deb.debian.org/debian bookworm main
		deb [signed-by=$keyring] http://deb.debian.org/debian-security bookworm-security main
	EOF
	guest_apt /dev/null update --error-on=any
}

# Installing a kernel would spend minutes on an initrd. Ours only mounts the disk, and of the
# modules only those are kept that the guest loads. Unpacking them here saves it the time.
make_kernel() {
	local kernel=$work/linux-$1 version module
	local package=$kernel/package initrd=$kernel/initrd.d

	modules_for() {
		modprobe --dirname "$package" --set-version "$version" --config /dev/null \
			--show-depends --all "$@" | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'
	}

	rm -rf "$kernel"
	mkdir -p "$package" "$initrd"/{dev,root}
	update_lists
	(cd "$package" && guest_apt /dev/null download "$(guest_apt /dev/null -s install \
		"${kernel_packages[$1]}" | awk '$1 == "Inst" && $2 ~ /^linux-image-.*\..*\./ { print $2 }')")
	dpkg-deb --extract "$package"/*.deb "$package"
	version=$(ls "$package/lib/modules")
	depmod --basedir "$package" "$version"

	mkdir -p "$kernel/lib/modules/$version"
	cp "$package/lib/modules/$version"/modules.{builtin,builtin.modinfo,order} \
		"$kernel/lib/modules/$version"
	modules_for "${boot_modules[@]}" amdgpu vgem loop squashfs overlay |
		xargs cp -t "$kernel/lib/modules/$version"
	find "$kernel/lib" -name '*.xz' -exec unxz {} +
	depmod --basedir "$kernel" "$version"

	cp /bin/busybox "$initrd"
	{
		echo '#!/busybox sh'
		modules_for "${boot_modules[@]}" | while read -r module; do
			module=$(basename "$module" .xz)
			cp "$kernel/lib/modules/$version/$module" "$initrd"
			echo "/busybox insmod /$module"
		done
		echo '/busybox mount -t devtmpfs none /dev'
		echo 'until /busybox mount -t ext4 /dev/vda /root; do /busybox sleep 1; done'
		echo 'exec /busybox switch_root /root /sbin/init'
	} >"$initrd/init"
	chmod +x "$initrd/init"
	(cd "$initrd" && find . | cpio --create --format=newc --quiet) >"$kernel/initrd"
	mv "$package/boot/vmlinuz-$version" "$kernel/vmlinuz"
	rm -r "$package" "$initrd"
}

prepare_kernels() {
	local name

	for name in "${!kernel_packages[@]}"; do
		[[ -e $work/linux-$name/vmlinuz ]] || logged "linux-$name" make_kernel "$name"
	done
}

make_packages() {
	"$root/dev" package --build "$build"
}

# Takes a directory, and packages beyond the base. It needs root.
make_root() {
	rm -rf --one-file-system "$1"
	mmdebstrap --variant=apt --dpkgopt=force-unsafe-io --aptopt='Acquire::Retries "3"' \
		--include="${base_packages[*]} ${*:2}" bookworm "$1" "$work/sources.list"
}

# Makes the disk $2 of the root $1, which it uses up.
make_disk() {
	mkdir -p "$1"/usr/lib/{modules,firmware} "$1"/srv/{host,work}
	cp -r "$work"/linux-*/lib/modules/* "$1/usr/lib/modules"
	cp -r "$firmware/amdgpu" "$1/usr/lib/firmware"
	install -m644 "$firmware/amdgpu.ids" "$1/usr/share/libdrm"
	install -m644 "$vm/guest.service" "$1/etc/systemd/system"
	rm -f "$2"
	mke2fs -q -t ext4 -E root_owner=0:0 -d "$1" "$2.new" 6G
	mv "$2.new" "$2"
	rm -rf --one-file-system "$1"
}

# Ends the device, and with it QEMU, once the guest is silent or has had its time.
watch_guest() {
	local exchange=$1 device=$2 limit=$3 started=$SECONDS

	while sleep 1 && [[ -e /proc/$device ]]; do
		if ((EPOCHSECONDS - $(stat -c %Y "$exchange/heartbeat") > silence_limit)); then
			say "the guest has been silent for $silence_limit s"
		elif ((limit > 0 && SECONDS - started > limit)); then
			say "the command has not ended after $limit s"
		else
			continue
		fi
		kill "$device"
		return
	done
}

# Usage: boot KERNEL DRIVE SECONDS FILE... -- [COMMAND...]
# Runs the command as root, in this directory, which the guest has at /srv/work. The files are in
# /srv/host, and one named "prepare" runs first. Without a command, a shell gets the terminal.
# It gives the command's status, or 124 if the guest did not get that far. 0 s is no limit.
#
# It is emulated, since CI machines seldom have KVM. The two CPUs take turns on one thread: on two,
# QEMU 7.2 can lock up when the guest patches its code to enable tracepoints.
boot() (
	local kernel=$work/linux-$1 drive=$2 limit=$3 exchange device terminal=()

	exchange=$(mktemp -d)
	trap '[[ -z ${device-} || ! -e /proc/$device ]] || kill "$device"; rm -rf "$exchange"' EXIT
	chmod 755 "$exchange"
	for ((i = 4; ; i++)); do
		[[ ${!i} != -- ]] || break
		cp "${!i}" "$exchange"
	done
	shift "$i"
	cp "$vm/start" "$exchange"
	touch "$exchange"/{stdout,stderr,heartbeat}
	if (($# > 0)); then
		printf '%s\0' "$@" >"$exchange/arguments"
		exec </dev/null
	else
		terminal=(-chardev "stdio,id=terminal,signal=off" -serial chardev:terminal)
	fi

	"$build/sim/device/sqttd-sim-device" "$firmware" "$exchange/truth" \
		qemu-system-x86_64 -accel tcg,thread=single -smp 2 -nodefaults -display none -no-reboot \
		-kernel "$kernel/vmlinuz" -initrd "$kernel/initrd" \
		-append "${kernel_options[*]} $(<"$firmware/cmdline")" \
		-drive "file=$drive,format=raw,if=virtio,cache=unsafe" \
		-virtfs "local,path=$exchange,mount_tag=host,security_model=none" \
		-virtfs "local,path=${PWD//,/,,},mount_tag=work,security_model=none,multidevs=remap" \
		-serial "file:$exchange/console" "${terminal[@]}" <&0 2>"$exchange/gpu.log" &
	device=$!
	tail -c +1 -f -s 0.2 --pid="$device" "$exchange/stdout" &
	tail -c +1 -f -s 0.2 --pid="$device" "$exchange/stderr" >&2 &
	watch_guest "$exchange" "$device" "$limit" &
	wait

	cp "$exchange/console" "$kernel/console.log" || true
	cat "$exchange/gpu.log" >&2
	[[ ! -s $exchange/status ]] || exit "$(<"$exchange/status")"
	say "the guest did not finish. Its console ends with:"
	tail -n60 "$exchange/console" | cat -v >&2
	exit 124
)
