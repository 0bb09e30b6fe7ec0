#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Run the torture for TORTURE_SECONDS, and judge its tallies.

# shellcheck source=/dev/null
. /kpool/data/torture-lib.sh

# A torture that did next to nothing proves nothing. A slow guest needs longer for the rare actions.
all_happened() {
	for round in 1 2 3 4; do
		[ $round = 1 ] || under_torture sleep "${TORTURE_SECONDS:-30}" || return
		for name; do
			shift
			[ "$(tally "$name")" -gt 0 ] || set -- "$@" "$name"
		done
		[ $# -gt 0 ] || return 0
	done
	echo "# none of: $*"
	return 1
}

ktap_print_header
ktap_set_plan 2
ktap_test_result "the ledgers balance" under_torture sleep "${TORTURE_SECONDS:-30}"
ktap_test_result "every kind of load was applied" all_happened accepted refused runs cancelled \
	moved from_hardirq from_softirq waits flushes futures retunes snapshots pools solos \
	unregisters local_pools elastic_pools batches groups collected loops promises laps \
	taken completed kills sysfs_reads sysfs_writes
ktap_finished
