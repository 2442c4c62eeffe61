# SPDX-License-Identifier: MIT
# bash completion for sqttctl(1)
# shellcheck shell=bash

# Offers the lines of standard input that begin with $1, after the prefix $2. They may be process
# names, so they are never expanded, as the words of `compgen -W` are.
_sqttctl_offer() {
	local line
	while IFS= read -r line; do
		printf -v line %q "$line"
		[[ $line != "$1"* ]] || COMPREPLY+=("${2-}$line")
	done
}

# The values of the key $2 in what the command $1 lists.
_sqttctl_list() {
	sqttctl "$1" --json 2>/dev/null | sed -En "s/,\$//; s/^ *\"$2\": \"?([^\"]*)\"?\$/\\1/p"
}

_sqttctl() {
	# shellcheck disable=SC2034 # _init_completion sets them all
	local cur prev words cword split
	_init_completion -s -n : || return

	local names='--names-from --source-dir'
	local match='--shader --label' window='--from --to --frame --process' choices i
	local machine='--reset-clock-limits --force --verbose'
	local -A options=(
		[capture]="--pid --name --all --gpu --client --duration --frames --delay --count
			--instructions --no-instructions --buffer-size --engines --raw --no-jobs --clocks $machine
			--counters --no-counters --counters-only --interval --output --json --debug-dir"
		[watch]="--pid --name --all --gpu --client --when --keep --count --duration --save --trace
			--buffer-size --engines --raw --counters --no-counters --interval --clocks $machine
			--output --json"
		[run]='--enter --delay --frame --frames --submit --output --buffer-size --instructions
			--no-instructions --no-counters --driver --gpu --reset-clock-limits --json
			--shader-log'
		[stat]="--every --count --duration --counters --raw --interval --clocks --gpu --json $machine"
		[gpus]='--json'
		[ps]='--json'
		[counters]='--gpu --json'
		[doctor]='--json'
		[selftest]="--gpu --yes --safe --json --debug-dir $machine"
		[check]='--chunks --json'
		[report]="--by --top $match $window --gaps-of --keep-disturbed $names --json"
		[isa]="--by --source --wave --sort --top $match $window $names --json"
		[waves]="$match $window"
		[diff]="--vs --threshold --min-share --min-paired --pair $match $names --json
			--budget --markdown --process"
		[annotate]='--output --plain'
		[export]="--output --format --table --wave $match $window $names"
		[view]="--output --pair $window $names"
	)

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- && ${words[1]} == @(capture|watch|run) ]]; then
			_command_offset $((i + 1))
			return
		fi
	done

	if ((cword == 1)); then
		choices=${!options[*]}
		[[ $cur != -* ]] || choices='--help --version'
	else
		case $prev in
		--pid) _sqttctl_offer "$cur" < <(_sqttctl_list ps pid) ;;
		--name) _sqttctl_offer "$cur" < <(_sqttctl_list ps name) ;;
		--client) _sqttctl_offer "$cur" < <(_sqttctl_list ps client) ;;
		--gpu)
			_sqttctl_offer "$cur" < <(_sqttctl_list gpus pci)
			__ltrim_colon_completions "$cur"
			;;
		--counters)
			_sqttctl_offer "${cur##*,}" "${cur%"${cur##*,}"}" < <(_sqttctl_list counters name)
			compopt -o nospace
			;;
		--clocks) choices='peak standard min-shader min-memory' ;;
		--driver) choices='radv radeonsi' ;;
		--by)
			choices='frame pass shader label event counter job'
			[[ ${words[1]} != isa ]] || choices='instruction line'
			;;
		--wave) choices='typical slowest all' ;;
		--sort) choices='exposed latency stall idle hits address' ;;
		--format) choices='perfetto sysprof html csv folded elf' ;;
		--table) choices='events frames passes counters jobs waves' ;;
		--debug-dir | --source-dir) _filedir -d ;;
		-o | --output | --names-from | --shader-log) _filedir ;;
		--duration | --delay | --every | --interval | --from | --to | --count | --top) ;;
		--when | --keep) ;;
		--buffer-size | --engines | --frame | --submit | --shader | --label | --gaps-of) ;;
		--threshold | --min-share | --min-paired | --pair | --budget | --frames | --process) ;;
		*)
			if [[ $cur != -* && ${words[1]} == @(check|report|isa|waves|diff|annotate|export|view) ]]; then
				_filedir
			else
				choices="${options[${words[1]}]-} --help"
			fi
			;;
		esac
	fi
	[[ ! ${choices-} ]] || mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$cur")
}

complete -F _sqttctl sqttctl
