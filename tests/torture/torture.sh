#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Run the torture, and judge its tallies.
# Takes TORTURE_SECONDS, TORTURE_SEED and TORTURE_STALL from the kernel's command line.

# shellcheck source=/dev/null
. /kpool/data/ktap_helpers.sh

seconds=${TORTURE_SECONDS:-30}
seed=${TORTURE_SEED:-$(($(od -An -N3 -tu4 /dev/urandom) + 1))}

tally() {
	echo "$tallies" | sed -n "s/.* $1=\([0-9]*\).*/\1/p"
}

# A torture that did next to nothing proves nothing.
all_happened() {
	for name; do
		[ "$(tally "$name")" -gt 0 ] || return
	done
}

ktap_print_header
ktap_set_plan 2
ktap_print_msg "seed $seed, $seconds s"

modprobe kpool_torture seed="$seed" stall="${TORTURE_STALL:-100}" || exit
sleep "$seconds"
rmmod kpool_torture || exit
tallies=$(dmesg | sed -n 's/.*kpool_torture: ended://p' | tail -n 1)
ktap_print_msg "kernel:$tallies"

ktap_test_result "the ledger balances" [ "$(tally failures)" = 0 ]
ktap_test_result "every kind of load was applied" all_happened accepted refused runs cancelled \
	moved from_hardirq from_softirq waits flushes futures retunes snapshots pools solos
ktap_finished
