# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# For tests that expect the kernel to report something, which would otherwise fail the run.

# shellcheck source=tests/selftests/checks.sh
. /kpool/data/checks.sh

reload_kpool() {
	succeeds rmmod kpool
	succeeds modprobe kpool
}

# provoke COMMAND...: the kernel's log meanwhile goes to the file "log", and not to the console.
provoke() {
	read -r panics </proc/sys/kernel/panic_on_warn
	dmesg -c >/dev/null
	dmesg -n 1
	echo 0 >/proc/sys/kernel/panic_on_warn
	"$@"
	status=$?
	echo "$panics" >/proc/sys/kernel/panic_on_warn
	dmesg -n 7
	dmesg -c | sed 's/^\[[ 0-9.]*\] //' >log
	cat log
	is "$status from $*" "0 from $*"
}

# logged COUNT PATTERN: so many lines of that log match.
logged() {
	is "$(grep -cE "$2" log) of $2" "$1 of $2"
}

# warned COUNT: it has so many warnings, and no other report.
warned() {
	logged "$1" '^WARNING:'
	logged 0 '(^|[^A-Z])BUG|Oops|UBSAN:|INFO:'
}

load_and_unload() {
	modprobe "$@" && rmmod "$1"
}

# make_mistake NAME [PARAMETER...]: fails unless kpool coped with it.
make_mistake() {
	mistake=$1
	shift
	provoke load_and_unload kpool_mistakes mistake="$mistake" "$@"
}

# left_behind NAME PATTERN PLACE...: a function that returns with that is named, wherever it ran.
left_behind() {
	what=$1 pattern=$2
	shift 2
	for place; do
		make_mistake "$what" place="$place"
		logged 1 'returned with'
		logged 1 "^kpool: careless: careless_(run|done).* returned with .*$pattern"
		warned 0
	done
}

# warns_once NAME CALL...: that mistake, made twice through each call, gives one warning.
warns_once() {
	mistake=$1
	shift
	for call; do
		make_mistake "$mistake" call="$call"
		warned 1
		grep -q 'kpool: .*\[kpool_mistakes\]' log || die "no function is named"
		reload_kpool
	done
}
