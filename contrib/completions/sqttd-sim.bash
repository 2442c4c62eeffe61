# SPDX-License-Identifier: MIT
# bash completion for sqttd-sim(1)
# shellcheck shell=bash

_sqttd_sim() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split
	_init_completion -s || return

	local choices='' i

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	case $prev in
	--chip)
		choices=$(sqttd-sim --help 2>/dev/null | sed '1,/^Chips:/d')
		[[ $cur != */* ]] || _filedir json
		;;
	--kernel) choices='6.1 6.6 6.12 6.17 6.18 7.0' ;;
	--fault) choices='all-vmid dead-counter trace-dies lost-packets lost-bursts no-force-en window-closes stalls preemption counters-die counters-astray' ;;
	--polkit) choices='allow deny deny-any deny-own challenge absent' ;;
	--replay | --config | --truth) _filedir ;;
	--kernel-only | --log-ibs) _filedir -d ;;
	--rate | --link-speed | --power-level | --user-queue | --workloads | --workload | --polkit-delay) ;;
	--grace-period) ;;
	*)
		choices='--chip --kernel --replay --power-level --fault --isolation --user-queue --grace-period
			--no-ptrace --other-gpu --no-gpu --no-vgem --no-tracefs --workloads --workload
			--config --no-daemon --polkit --polkit-delay --kernel-only --log-ibs --truth
			--rate --link-speed --verbose --help --version'
		;;
	esac
	mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -W "$choices" -- "$cur")
}

complete -F _sqttd_sim sqttd-sim
