# SPDX-License-Identifier: GPL-2.0
# Completion for kpoolctl. Commands and options come from its own help.
# shellcheck shell=bash disable=SC2034,SC2154 # _init_completion's variables

_kpoolctl_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
	__ltrim_colon_completions "$cur"
}

_kpoolctl_pools() {
	_kpoolctl_offer "$("${words[0]}" list --noheadings --output name 2>/dev/null)"
}

# Completes the value of the option $1; fails if it takes none.
_kpoolctl_value() {
	case $command$1 in
	*--policy) _kpoolctl_offer "abort caller-runs discard discard-oldest block" ;;
	*--priority) _kpoolctl_offer "low normal high" ;;
	*--group) mapfile -t COMPREPLY < <(compgen -g -- "$cur") ;;
	*--pool | hash-p) _kpoolctl_pools ;;
	*--algo | hash-a) _kpoolctl_offer "md5 sha1 sha224 sha256 sha384 sha512 sha3-256 sha3-512" ;;
	*--input | *--file | submit-[if]) _filedir ;;
	*) [[ $1 == -* && $help =~ [\ ]$1(,\ --[a-z-]+)?\ [A-Z] ]] ;;
	esac
}

_kpoolctl() {
	local cur prev words cword split command help operands=() i

	_init_completion -s -n :@ || return
	if ((cword == 1)) || [[ ${words[1]} == help ]]; then
		if [[ $cur == -* ]]; then
			_kpoolctl_offer "--help --version"
		else
			_kpoolctl_offer "$("${words[0]}" --help | sed -n 's/^ \([a-z]\+\)  .*/\1/p')"
		fi
		return
	fi

	command=${words[1]}
	help=$("${words[0]}" help "$command" 2>/dev/null | sed -n '/^Options:/,/^$/p')
	for ((i = 2; i < cword; i++)); do
		if [[ ${words[i]} != -* ]]; then
			operands+=("${words[i]}")
		elif _kpoolctl_value "${words[i]}"; then
			((i++))
		fi
	done
	COMPREPLY=()
	_kpoolctl_value "$prev" && return
	if [[ $cur == -* ]]; then
		_kpoolctl_offer "$(sed -n 's/\[no-\]\([a-z-]*\)/\1,--no-\1/; s/^ \(-., \| *\)\(--[a-z,-]*\).*/\2/p' \
			<<<"$help" | tr , ' ')"
		return
	fi

	case $command,${#operands[@]} in
	hash,* | apply,0) _filedir ;;
	create,* | list,* | metrics,* | ops,*) ;;
	*,0) _kpoolctl_pools ;;
	submit,1) _kpoolctl_offer "hash nop sleep spin $("${words[0]}" ops -n 2>/dev/null | cut -d ' ' -f 1)" ;;
	submit,2) [[ ${operands[1]} != hash ]] || _filedir ;;
	interrupt,1)
		_kpoolctl_offer "$("${words[0]}" workers -n "${operands[0]}" 2>/dev/null |
			awk '$2 == "running" { print $1 }')"
		;;
	esac
}

complete -F _kpoolctl kpoolctl
