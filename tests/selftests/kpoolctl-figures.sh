#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The figures that an operator acts on are true, in sysfs and in all that kpoolctl prints.
# shellcheck source=checks.sh
. /kpool/data/checks.sh

# tasks_from BUCKET FILE: how many the histogram of t.a has in that bucket and above.
tasks_from() {
	values t.a "latency/$2" | awk -v from="$1" '{ for (i = from + 1; i <= NF; i++) n += $i; print n }'
}

at_least() {
	[ "$(values t.a "$1")" -ge "$2" ]
}

# metric NAME: its value for t.a
metric() {
	kpoolctl metrics | sed -n "s/^kpool_$1{pool=\"t.a\"} //p"
}

test_blocked_submitters_are_seen() {
	succeeds kpoolctl create t.a --max 1 --queue 0 --policy block
	succeeds kpoolctl submit t.a sleep 1h --detach
	eventually running t.a 1
	for _ in 1 2 3 4; do
		kpoolctl submit t.a nop &
	done
	eventually has t.a blocked 4
	is "$(values t.a queued) $(metric blocked)" "0 4"
	like "$(kpoolctl list -n -o name,queued,blocked | xargs)" '* t.a 0 4'
	like "$(kpoolctl watch t.a --json -i 10ms -c 1)" '*"queued": 0,*"blocked": 4}*'

	# Bucket 18 starts at 131 ms. Each of the four gets that old.
	eventually at_least oldest_queued_ms $(($(values t.a oldest_queued_ms) + 200))
	succeeds kpoolctl set t.a --stall 20ms
	eventually has t.a stalls 1
	like "$(dmesg | tail -n 3)" '*t.a: stalled:*blocked 4*'

	waited=$(values t.a oldest_queued_ms)
	# That age is in jiffies, which can lag by five ticks.
	eventually at_least oldest_queued_ms $((waited + 100))
	interrupt_longest t.a
	wait
	is "$(values t.a blocked oldest_queued_ms completed)" "0 0 5"
	# The first may have waited as long for its thread.
	like "$(tasks_from 18 wait_histogram)" '[45]'
	at_least max_wait_ns $(((waited - 20) * 1000000)) || die "max_wait_ns is below $waited ms"
}

test_each_slow_run_counts_once_among_fast_ones() {
	succeeds kpoolctl create t.a --max 6
	kpoolctl submit t.a nop --count 1000000000 --wait &
	eventually at_least completed 1000
	succeeds kpoolctl submit t.a sleep 1.2s --count 5 --wait
	kill $!
	wait

	# Bucket 21 starts at 1.05 s.
	is "$(tasks_from 21 run_histogram)" 5
	longest=$(values t.a max_run_ns)
	at_least max_run_ns 1080000000 || die "max_run_ns is $longest"
	like "$(kpoolctl stat t.a --json)" "*\"max_run_ns\": $longest,*"
	is "$(metric max_run_seconds | awk '{ printf "%.0f", $1 * 1e9 }')" "$longest"
}

run_tests
