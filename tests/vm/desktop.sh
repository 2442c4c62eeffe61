#!/bin/bash
# SPDX-License-Identifier: MIT
# The guest that has Mesa, a compositor and pytest. Each boot installs this checkout's packages,
# and its changes to the disk are thrown away.

# shellcheck source=tests/vm/machine.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/machine.sh"

desktop=$work/desktop.img
# Programs that we did not write, and what the tests need.
programs=(libgl1-mesa-dri libegl1 libgles2 mesa-vulkan-drivers weston vulkan-tools
	glmark2-es2-wayland libllvm22 libdw1 python3-pytest python3-pytest-timeout procps strace)

# The guest has no network, so what our packages depend on is on its disk.
list_packages() {
	local package

	printf '%s\n' "${programs[@]}"
	for package in "$packages"/*.deb; do
		dpkg-deb --field "$package" Depends | tr , '\n' |
			awk '$1 ~ /^lib/ && $1 !~ /^libsqttd/ { print $1 }'
	done | sort -u
}

describe_disk() {
	list_packages
	ls "$work"/linux-*/lib/modules
	cat "$firmware"/amdgpu{.ids,/*} "$vm/guest.service" | sha256sum
}

make_desktop() {
	local wanted

	mapfile -t wanted < <(list_packages)
	make_root "$work/desktop" "${wanted[@]}"
	make_disk "$work/desktop" "$desktop"
	chmod 644 "$desktop"
}

# Needs the packages and the kernels.
prepare_desktop() {
	if [[ ! -e $desktop ]] || ! describe_disk | cmp --quiet - "$desktop.contents"; then
		say "making the guest's disk, which takes a few minutes, once"
		if ((EUID == 0)); then
			logged desktop make_desktop
		else
			sudo "$vm/amdgpu" "$build" --make-disk
		fi
		describe_disk >"$desktop.contents"
	fi
}

# Usage: boot_desktop KERNEL SECONDS [COMMAND...]
boot_desktop() {
	boot "$1" "${desktop//,/,,},snapshot=on" "$2" "$vm/prepare" "$packages"/*.deb -- "${@:3}"
}
