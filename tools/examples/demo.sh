#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A tour of kpool, which checks all that it shows. "make demo" runs it in a guest.
set -eu

stats=/sys/class/kpool/demo/stats
cd /kpool/source

heading() {
	printf '\n%s\n%s\n\n' "$1" "$(echo "$1" | sed 's/./=/g')"
}

show() {
	echo "\$ $*"
	"$@"
}

# check WHAT ACTUAL EXPECTED
check() {
	if [ "$2" != "$3" ]; then
		echo "FAILED: $1: expected '$3', got '$2'"
		exit 1
	fi
	echo "[ok] $1"
}

# Leaves "active/queued" in $load.
read_load() {
	read -r active <$stats/active
	read -r queued <$stats/queued
	load=$active/$queued
}

admission() {
	heading "1. A pool adds workers, then queues, then adds more, then refuses"
	show kpoolctl create demo --core 4 --max 7 --queue 3 --keep-alive 2s
	echo "\$ kpoolctl submit demo sleep 1h --detach     # 15 times"
	echo
	echo "task  active/queued, from $stats"
	seen='' workers=0
	for task in $(seq 15); do
		if ! kpoolctl submit demo sleep 1h --detach 2>/tmp/refusal; then
			outcome=rejected
		elif [ "$(cat $stats/pool_size)" -gt $workers ]; then
			outcome="new worker" workers=$((workers + 1))
		else
			outcome=queued
		fi
		read_load
		printf '%4d  %s  %s\n' "$task" "$load" "$outcome"
		[ "$outcome" = rejected ] || seen="$seen $load"
	done
	echo
	head -n 1 /tmp/refusal
	echo
	check "4 core workers, 3 queued, then 3 more workers" "$seen" " 1/0 2/0 3/0 4/0 4/1 4/2 4/3 5/3 6/3 7/3"
	check "the other five were rejected" "$(cat $stats/rejected)" 5
}

keep_alive() {
	printf '\nWhat is the pool busy with?\n\n'
	show kpoolctl workers demo
	printf '\nEnding each sleep with "kpoolctl interrupt demo PID".\n'
	while read_load && [ "$load" != 0/0 ]; do
		for pid in $(kpoolctl workers demo | awk '$2 == "running" { print $1 }'); do
			kpoolctl interrupt demo "$pid"
		done
	done
	printf 'Workers above the core leave once they have been idle for 2 seconds.\n\n'
	for _ in $(seq 60); do
		sleep 1
		[ "$(cat $stats/pool_size)" -gt 4 ] || break
	done
	show kpoolctl list
	echo
	check "the pool is back at 4 workers, from 7" "$(cat $stats/pool_size) $(cat $stats/largest_pool_size)" "4 7"
	kpoolctl destroy demo
}

hashing() {
	heading "2. A program has the kernel hash files in parallel"
	find . -type f | cut -c 3- | sort >/tmp/files
	files=$(wc -l </tmp/files)
	echo "\$ xargs kpoolctl hash <files     # $files files: the kernel's headers and kpool's source"
	/usr/bin/xargs -d '\n' kpoolctl hash </tmp/files >/tmp/ours
	/usr/bin/xargs -d '\n' /usr/bin/sha256sum </tmp/files >/tmp/theirs
	head -n 3 /tmp/ours
	printf '...\n\n'
	check "the output is GNU sha256sum's, byte for byte" "$(cmp /tmp/ours /tmp/theirs 2>&1)" ""
	check "the pool 'default' ran one task for each file" \
		"$(cat /sys/class/kpool/default/stats/completed)" "$files"
}

driver() {
	heading "3. A driver submits from a timer interrupt"
	printf 'tools/examples/kpool_timer.c hands 100 ticks to a pool of its own.\n\n'
	show modprobe kpool_timer
	report=$(dmesg | grep -o 'kpool_timer: .* ticks .*')
	printf '$ dmesg\n%s\n' "$report"
	show kpoolctl list
	echo
	check "100 ticks were submitted in interrupt context" "${report%% submitted*}" "kpool_timer: 100 ticks"
	check "workers ran them all" "$(cat /sys/class/kpool/timer/stats/completed)" 100
	rmmod kpool_timer
}

echo "kpool is loaded in Linux $(uname -r), in a virtual machine."
admission
keep_alive
hashing
driver
printf '\nAll is as it should be. For a shell in this machine, run tools/vm/run.\n'
