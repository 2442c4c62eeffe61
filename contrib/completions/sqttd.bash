# SPDX-License-Identifier: MIT
# bash completion for sqttd(8)
# shellcheck shell=bash

_sqttd() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split
	_init_completion -s || return

	if [[ $prev == --config ]]; then
		_filedir
	else
		mapfile -t COMPREPLY < <(compgen -W '--config --check-config --idle-exit --help --version' -- "$cur")
	fi
}

complete -F _sqttd sqttd
