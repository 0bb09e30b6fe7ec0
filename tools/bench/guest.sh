#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The benchmark's guest side: carry out a plan, which calls the functions below.
# Each measurement adds a line to /out/results: ROW ENTRY MEASURE=TOTAL/COUNT...
# Usage: guest.sh PLAN
set -Eeuo pipefail
trap 'echo "benchmark failed at: ${key-set-up}" >&2; dmesg | tail -n 5 >&2' ERR

control=/sys/kernel/debug/kpool_bench
scope=/sys/bus/workqueue/devices/kpool_bench/affinity_scope
hog_pids=()

# measure ROW ENTRY EXECUTOR WORKERS COMMAND...
measure() {
	key="$1 $2"
	echo "start ${3%+cpu-scope} $4" >$control
	if [[ $3 = *+cpu-scope ]]; then
		# Where there are no affinity scopes, there is no such peer.
		[ -e $scope ] || return 0
		echo cpu >$scope
	fi
	shift 4
	"$@" >/tmp/result
	echo "$key $(</tmp/result)" >>/out/results
}

# load LOAD TASKS TASK_NS MS
load() {
	echo "$*" >$control
	echo "$(<$control)"
}

# hogs COUNT: keep that many processes spinning from now on.
hogs() {
	if ((${#hog_pids[@]})); then
		kill "${hog_pids[@]}"
		wait
	fi
	hog_pids=()
	while ((${#hog_pids[@]} < $1)); do
		while :; do :; done &
		hog_pids+=($!)
	done
}

# hash_tree [XARGS_OPTION...] COMMAND...: xargs starts kpoolctl too, so both pay for it.
hash_tree() {
	local start end

	# The first run is the warm-up.
	for _ in 1 2; do
		: >/tmp/sums
		start=${EPOCHREALTIME/./}
		/usr/bin/xargs -a /bench/files "$@" >>/tmp/sums
		end=${EPOCHREALTIME/./}
	done
	sort /tmp/sums | cmp - /bench/sums >&2
	echo "ns=$((end - start))000/1"
}

# settle [COMMAND...]: first wait until only this shell can run. After a boot, or the
# end of a thousand threads, the kernel has work left to do in the background.
settle() {
	local quiet=0 running

	while ((quiet < 3)); do
		sleep 0.05
		read -r _ _ _ running _ </proc/loadavg
		quiet=$((${running%/*} == 1 ? quiet + 1 : 0))
	done
	"$@"
}

# Or all hogs together would weigh as much as one thread.
autogroup=/proc/sys/kernel/sched_autogroup_enabled
[ ! -e $autogroup ] || echo 0 >$autogroup
settle modprobe kpool_bench
uname -r >/out/kernel
# shellcheck disable=SC1090 # written by tools/bench/run
. "$1"
