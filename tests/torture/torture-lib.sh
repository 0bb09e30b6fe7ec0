# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# For guest scripts: the torture as a load. Takes TORTURE_SEED and TORTURE_STALL
# from the environment, and so from the kernel's command line.

# shellcheck source=/dev/null
. /kpool/data/ktap_helpers.sh

# under_torture COMMAND...: succeeds if the command does and the torture found nothing.
under_torture() {
	seed=${TORTURE_SEED:-$(($(od -An -N3 -tu4 /dev/urandom)))}
	stall=${TORTURE_STALL:-100}
	verdict=0
	echo "# seed $seed"
	modprobe kpool_torture seed="$seed" stall="$stall" || return

	mkfifo /tmp/torture-input
	torture-partner "$seed" "$stall" </tmp/torture-input >/tmp/torture-output 2>&1 &
	partner=$!
	"$@" 9>/tmp/torture-input || verdict=1
	wait $partner || verdict=1
	rmmod kpool_torture || verdict=1

	tallies=$(cat /tmp/torture-output && dmesg | sed -n 's/.*kpool_torture: ended/# module/p' | tail -n 1)
	echo "$tallies"
	rm /tmp/torture-input /tmp/torture-output
	[ "$(tally failures)" = 0 ] && return $verdict
}

# tally NAME: a count from the last torture.
tally() {
	echo "$tallies" | sed -n "s/.* $1=\([0-9]*\).*/\1/p"
}
