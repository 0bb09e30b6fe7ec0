#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The limits of a pool that root makes: priority, CPUs, cgroup, group and time.
# shellcheck source=checks.sh
. /kpool/data/checks.sh

cgroups=/sys/fs/cgroup

limits() {
	values "$1" nice rt_priority cpus cgroup group time_limit_ms
}

# The nice value, real-time priority, CPUs and cgroup of the pool's first worker.
worker() {
	pid=$(kpoolctl workers -n "$1" | awk 'NR == 1 { print $1 }')
	echo "$(awk '{ print $19, $40 }' "/proc/$pid/stat")" \
		"$(awk '/^Cpus_allowed_list/ { print $2 }' "/proc/$pid/status")" \
		"$(sed -n 's/^0:://p' "/proc/$pid/cgroup")"
}

test_workers_get_them_and_follow_a_change() {
	mkdir $cgroups/t.a $cgroups/t.b
	echo +cpuset >$cgroups/cgroup.subtree_control
	last=$(($(nproc) - 1))
	echo $last >$cgroups/t.b/cpuset.cpus

	succeeds kpoolctl create t.p --max 1 --nice -5 --cpus 0 --cgroup /t.a --group 7 --time-limit 1h
	is "$(limits t.p)" '-5 0 0 /t.a 7 3600000'
	like "$(kpoolctl stat t.p --json)" '*"nice": -5,*"cgroup": "/t.a",*'
	succeeds kpoolctl submit t.p sleep 1h --detach
	eventually running t.p 1
	is "$(worker t.p)" '-5 0 0 /t.a'

	succeeds kpoolctl set t.p --rt 3 --cpus all --cgroup $cgroups/t.b
	is "$(limits t.p)" '0 3 all /t.b 7 3600000'
	like "$(worker t.p)" "* 3 $last /t.b"
	eventually rmdir $cgroups/t.a

	echo 't.p --max 1' >conf
	succeeds kpoolctl apply conf
	is "$(limits t.p)" '0 0 all / none 0'
	is "$(worker t.p)" "0 0 $(cat /sys/devices/system/cpu/possible) /"

	echo /t.b >/sys/class/kpool/t.p/cgroup
	echo 99 >/sys/class/kpool/t.p/rt_priority
	is "$(worker t.p)" "0 99 $last /t.b"
	succeeds kpoolctl destroy t.p --now
	eventually rmdir $cgroups/t.b
	echo -cpuset >$cgroups/cgroup.subtree_control
}

test_a_bad_value_is_named_and_changes_nothing() {
	mkdir -p $cgroups/t.inner/leaf
	echo +memory >$cgroups/cgroup.subtree_control
	echo +memory >$cgroups/t.inner/cgroup.subtree_control
	succeeds kpoolctl create t.p --max 2 --prestart
	for command in 'create t.q' 'set t.p'; do
		while read -r message options; do
			# shellcheck disable=SC2086 # lists of words
			gives 2 "*$message*" kpoolctl $command --max 3 $options
		done <<-EOF
			--nice?must*-20?to?19*'20' --nice 20
			--rt?must*0?to?99 --rt 100
			--nice?must?be?0 --nice 1 --rt 1
			--cpus?must*'1-0' --cpus 1-0
			cpus?must?be?CPUs?of?this?machine --cpus 0,1023
			--cgroup?must*'t.inner' --cgroup t.inner
			cgroup?must*exists --cgroup /t.missing
			cgroup?must*exists --cgroup /t.inner/../t.inner/leaf
			cgroup?must*can?hold --cgroup /t.inner
			--group?must*'no-such-group' --group no-such-group
			--time-limit*ambiguous --time-limit 5
		EOF
	done
	[ ! -e /sys/class/kpool/t.q ] || die 'a pool was made'
	is "$(values t.p max_size) $(limits t.p)" '2 0 0 all / none 0'

	succeeds kpoolctl create t.local --local
	gives 2 '*cgroup must be empty for a local pool*' kpoolctl set t.local --cgroup /t.inner/leaf
	gives 2 "*--cgroup is not for 'default'*" kpoolctl set default --cgroup /t.inner/leaf
	eventually rmdir $cgroups/t.inner/leaf $cgroups/t.inner
}

test_only_the_group_may_attach() {
	mode=$(stat -c %a /dev/kpool)
	chmod 666 /dev/kpool
	succeeds kpoolctl create t.p --group 0
	(gives 1 '*it is for one group*' as_nobody kpoolctl submit t.p nop)
	succeeds kpoolctl set t.p --group 65534
	(succeeds as_nobody kpoolctl submit t.p nop)
	chmod "$mode" /dev/kpool
	succeeds kpoolctl submit t.p nop
}

test_the_shorter_time_limit_holds() {
	succeeds kpoolctl create t.p --time-limit 5ms
	gives 1 '*1 of 1 request timed out' kpoolctl submit t.p sleep 1h
	gives 1 '*timed out' kpoolctl submit t.p sleep 1h --time-limit 2h --priority high
	succeeds kpoolctl set t.p --time-limit 2h
	gives 1 '*timed out' kpoolctl submit t.p sleep 1h --time-limit 5ms
	is "$(values t.p completed failed)" '3 3'
}

run_tests
