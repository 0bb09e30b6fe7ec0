# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# For tests in shell. Each is a function, run in a subshell and an empty directory.

root=$PWD
# shellcheck source=/dev/null
if [ -d /kpool/data ]; then
	. /kpool/data/ktap_helpers.sh
else
	. "$root/build/user/kselftest/ktap_helpers.sh"
fi

# Ends the test, even from a pipeline or a command substitution.
die() {
	printf '%s\n' "$@" >>"$scratch/died"
	exit 1
}

# is ACTUAL EXPECTED
is() {
	[ "$1" = "$2" ] || die "expected: $2" "     got: $1"
}

# like ACTUAL PATTERN
like() {
	# shellcheck disable=SC2254 # it is a pattern
	case $1 in
	$2) ;;
	*) die "expected: $2" "     got: $1" ;;
	esac
}

# gives STATUS PATTERN COMMAND...: the pattern is for standard output and error together.
gives() {
	wanted="$1 $2"
	shift 2
	output=$("$@" 2>&1)
	(like "$? $output" "$wanted") || die "    from: $*"
}

succeeds() {
	gives 0 '*' "$@"
}

# eventually COMMAND...: the limit only guards against a hang.
eventually() {
	tries=3000
	until "$@"; do
		[ $((tries -= 1)) -gt 0 ] || die "never came true: $*"
		sleep 0.05
	done
}

# values POOL FILE...: those of sysfs, on one line; counters need no "stats/".
values() {
	directory=/sys/class/kpool/$1 line=
	shift
	for file; do
		[ -e "$directory/$file" ] || file=stats/$file
		read -r value <"$directory/$file"
		line="$line $value"
	done
	echo "${line# }"
}

# has POOL FILE VALUE
has() {
	[ "$(values "$1" "$2")" = "$3" ]
}

# running POOL COUNT: that many workers are inside a task.
running() {
	[ "$(kpoolctl workers "$1" | grep -c ' running ')" = "$2" ]
}

# Interrupts the task of the pool that has run longest.
interrupt_longest() {
	succeeds kpoolctl interrupt "$1" "$(kpoolctl workers -n "$1" | awk '$2 == "running" && !n++ { print $1 }')"
}

as_nobody() {
	/usr/bin/setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# on_terminal COMMAND-LINE: standard input is typed there. Tests inherit an ignored SIGINT.
on_terminal() {
	/kpool/bin/env --default-signal=INT script -qec "$1" /dev/null
}

clean_guest() {
	[ ! -d /sys/module/kpool_owner ] || rmmod kpool_owner
	for pool in /sys/class/kpool/t.*; do
		[ ! -e "$pool" ] || kpoolctl destroy --now "${pool##*/}" >/dev/null
	done
}

# Runs each function of the script whose name starts with test_. Their pools are named t.*
run_tests() {
	# shellcheck disable=SC2046 # a list of words
	set -- $(sed -n 's/^test_\(.*\)() {$/\1/p' "$0")
	ktap_print_header
	ktap_set_plan $#
	for name; do
		scratch=$(mktemp -d)
		mkdir "$scratch/work"
		chmod 755 "$scratch"
		if (cd "$scratch/work" && "test_$name") >"$scratch/log" 2>&1 </dev/null &&
			[ ! -e "$scratch/died" ]; then
			ktap_test_pass "$name"
		else
			cat "$scratch/log" "$scratch/died" 2>/dev/null | sed 's/^/# /'
			ktap_test_fail "$name"
		fi
		[ ! -d /kpool/data ] || clean_guest
		rm -rf "$scratch"
	done
	ktap_finished
}
