#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A driver's pool meets a suspend, a cpuset partition, and a CPU that it cannot get. Needs four CPUs.

# shellcheck source=tests/system/driver-lib.sh
. /kpool/data/driver-lib.sh

power=/sys/power
cgroups=/sys/fs/cgroup

# If the unbind were frozen, suspending the device would wait for its lock, and never end.
test_a_suspend_gives_way_to_an_unbind_that_waits() {
	succeeds modprobe kpool_unbind
	eventually running unbind 1
	echo kpool_unbind >/sys/bus/platform/drivers/kpool_unbind/unbind &
	eventually grep -qF '[kpool]' /proc/$!/stack
	read -r limit <$power/pm_freeze_timeout
	echo 0 >/sys/module/suspend/parameters/pm_test_delay
	echo 200 >$power/pm_freeze_timeout
	echo devices >$power/pm_test
	outcome=$(sh -c "echo freeze >$power/state" 2>&1)
	echo none >$power/pm_test
	echo "$limit" >$power/pm_freeze_timeout
	echo 1 >/sys/module/kpool_unbind/parameters/finish
	wait $! || die "the unbind failed"
	succeeds rmmod kpool_unbind
	like "$outcome" '*busy*'
}

cpus_of_workers() {
	kpoolctl workers -n "$1" | while read -r pid _; do
		sed -n 's/^Cpus_allowed_list:.//p' "/proc/$pid/status"
	done | xargs
}

# around_a_partition COMMAND...: what it prints while CPU 3 is set apart, and afterwards.
around_a_partition() {
	echo +cpuset >$cgroups/cgroup.subtree_control
	mkdir $cgroups/kpool-apart
	echo 3 >$cgroups/kpool-apart/cpuset.cpus
	for partition in root member; do
		echo $partition >$cgroups/kpool-apart/cpuset.cpus.partition
		printf '%s: %s. ' "$(cat $cgroups/kpool-apart/cpuset.cpus.partition)" "$("$@")"
	done
	rmdir $cgroups/kpool-apart
	echo -cpuset >$cgroups/cgroup.subtree_control
}

# One worker is in a task and the other idle, so that neither has a reason to look at its mask.
partitions_leave_the_mask_alone() {
	worker_in sleep_until_interrupted
	succeeds kpoolctl submit driver nop
	is "$(around_a_partition cpus_of_workers driver)" "root: 1 1. member: 1 1. "
}

cpus_after_a_task() {
	kpoolctl submit t.a nop >/dev/null && cpus_of_workers t.a
}

test_a_pool_without_a_mask_follows_a_partition_there_and_back() {
	succeeds kpoolctl create t.a --max 1 --core 1
	is "$(cpus_after_a_task)" 0-3
	is "$(around_a_partition cpus_after_a_task)" "root: 0-2. member: 0-3. "
}

test_a_cpuset_partition_does_not_undo_the_pools_mask() {
	on_both_kinds pinned 0 partitions_leave_the_mask_alone
}

has_two_threads() {
	[ "$(cat /proc/[0-9]*/comm 2>/dev/null | grep -c '^kpool/driver:')" = 2 ]
}

look_interrupt_and_replug() {
	succeeds kpoolctl submit driver nop --detach
	eventually has_two_threads
	succeeds timeout 60 kpoolctl workers driver
	succeeds timeout 60 kpoolctl interrupt driver "$1"
	for online in 0 1; do
		succeeds timeout 60 sh -c "echo $online >/sys/devices/system/cpu/cpu3/online"
	done
	is "$(values driver completed)" 0
}

# PREEMPT_RT does RCU's work and timers in these threads. No CPU can go while they starve.
run_cpu1_helpers_at() {
	grep -slxE '(rcuc|ktimers)/1' /proc/[0-9]*/comm | while IFS=/ read -r _ _ pid _; do
		/usr/bin/chrt -f -p "$1" "$pid"
	done
}

with_cpu1_taken() {
	worker=$(worker_in sleep_until_interrupted)
	run_cpu1_helpers_at 51
	taskset 2 /usr/bin/chrt -f 50 sh -c ': >spinning; while [ -e spinning ]; do :; done' &
	eventually [ -e spinning ]
	(look_interrupt_and_replug "$worker")
	rm spinning
	run_cpu1_helpers_at 1
	eventually has driver completed 2
}

test_a_starting_worker_that_gets_no_cpu_holds_up_no_tool_and_no_hotplug() {
	on_both_kinds real_time $USER_INTERRUPT with_cpu1_taken
}

run_tests
