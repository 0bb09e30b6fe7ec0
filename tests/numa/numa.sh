#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A local pool on 16 CPUs and 2 nodes: its balance, bounds and memory, but not its speed.

# shellcheck source=tests/selftests/checks.sh
. /kpool/data/checks.sh

# at_least PERCENT TRIAL: so many of its tries go right. A CPU that the host holds up is robbed.
at_least() {
	succeeds modprobe kpool_numa trial="$2"
	read -r right </sys/module/kpool_numa/parameters/right
	read -r tries </sys/module/kpool_numa/parameters/tries
	succeeds rmmod kpool_numa
	echo "# $2: $right of $tries" >&3
	[ "$tries" -ge 16 ] || die "too few tries"
	[ $((100 * right)) -ge $(($1 * tries)) ] || die "under $1%"
}

test_the_machine_has_two_nodes() {
	is "$(cat /sys/devices/system/node/node*/cpulist | xargs)" "0-3,8-11 4-7,12-15"
}

test_tasks_stay_on_their_cpu_under_even_load() {
	at_least 75 even
}

test_a_thief_takes_from_its_own_node_first() {
	at_least 85 victim
}

test_a_backlog_wakes_a_thief_of_its_own_node_first() {
	at_least 75 thief
}

test_the_bounds_are_exact_with_every_cpu_submitting() {
	at_least 100 bounds
}

kernel_kb() {
	awk '/^(Slab|Percpu|VmallocUsed):/ { sum += $2 } END { print sum }' /proc/meminfo
}

# kb_of_pools LOCAL: what 500 empty pools take. They stay, so that no others get their memory.
kb_of_pools() {
	before=$(kernel_kb)
	echo "$1" >/sys/module/kpool_numa/parameters/add_pools || die "no pools were made"
	echo $(($(kernel_kb) - before))
}

test_an_empty_pool_takes_at_most_a_kilobyte_more_for_each_cpu() {
	succeeds modprobe kpool_numa
	plain=$(kb_of_pools 0)
	spread=$(kb_of_pools 1)
	succeeds rmmod kpool_numa
	bytes=$(((spread - plain) * 1024 / 500 / 16))
	echo "# bytes for each CPU: $bytes" >&3
	[ $bytes -gt 0 ] && [ $bytes -le 1024 ]
}

run_tests 3>&1
