#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The example operation and its program, judged by the reference decompressor.

# shellcheck source=/dev/null
. /kpool/data/ktap_helpers.sh
work=$(mktemp -d)

check() {
	name=$1
	shift
	if "$@"; then ktap_test_pass "$name"; else ktap_test_fail "$name"; fi
}

round_trip() {
	lz4pipe <"$1" >"$work/packed" && lz4 -dc "$work/packed" >"$work/unpacked" &&
		cmp "$work/unpacked" "$1"
}

shrinks() {
	round_trip "$1" && [ "$(wc -c <"$work/packed")" -lt "$(wc -c <"$1")" ]
}

under_back_pressure() {
	echo 0 >/sys/class/kpool/lz4/queue_capacity && round_trip /bin/busybox &&
		[ "$(cat /sys/class/kpool/lz4/stats/rejected)" -gt 0 ]
}

refused_on_another_pool() {
	kpoolctl submit default lz4 text 2>&1 | grep -qi 'cross-device'
}

unloads_in_mid_stream() {
	before=$(cat /sys/class/kpool/lz4/stats/completed)
	kpoolctl set lz4 --core 4 --max 4 && kpoolctl submit lz4 sleep 1h --detach || return
	lz4pipe </dev/zero >/dev/null 2>"$work/error" &
	until [ "$(cat /sys/class/kpool/lz4/stats/completed)" -gt $((before + 50)) ]; do
		kill -0 $! || return
		usleep 10000
	done
	rmmod kpool_lz4 && ! wait $! && [ -s "$work/error" ]
}

ktap_print_header
ktap_set_plan 7
modprobe kpool_lz4
head -c 200000 /dev/urandom >"$work/random"
printf x >"$work/byte"

check "a program shrinks, and comes back" shrinks /bin/busybox
check "random bytes are stored" round_trip "$work/random"
check "one byte" round_trip "$work/byte"
check "no input" round_trip /dev/null
check "back-pressure loses no block" under_back_pressure
check "another pool refuses the operation" refused_on_another_pool
check "unloading ends the program with an error" unloads_in_mid_stream

rm -r "$work"
ktap_finished
