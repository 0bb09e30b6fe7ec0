#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A driver's mistakes that every kernel names.

# shellcheck source=tests/mistakes/reports.sh
. /kpool/data/reports.sh

test_a_task_that_leaves_irqs_off_is_named() {
	left_behind irqs IRQs run 'done' future delayed caller
}

test_a_tidy_task_is_not() {
	make_mistake none
	logged 0 '^kpool:'
	warned 0
}

test_a_reclaim_task_that_depends_on_a_plain_pool_warns() {
	warns_once reclaim wait flush future group block
}

test_one_that_depends_on_a_reclaim_pool_does_not() {
	for call in wait block; do
		make_mistake reclaim call=$call careful_reclaims=1
		warned 0
	done
}

test_the_wrong_pool_is_named() {
	for call in wait cancel_sync; do
		make_mistake wrong_pool call=$call
		logged 1 '^kpool: .*care(ful|less)'
		warned 0
	done
}

# busybox tries a load that fails a second time.
expect_leak_cleared() {
	made=$(grep -c '^kpool_leak: a run has begun' log)
	[ "$made" -ge 2 ] || die "no pools were made"
	logged "$made" '^kpool: leaky-(plain|local): leaked by module kpool_leak'
	logged "$made" '^kpool_leak: a run was interrupted'
	logged 0 'too late'
	warned 0
	gives 1 '*' ls -d /sys/class/kpool/leaky-plain /sys/class/kpool/leaky-local
	reload_kpool
}

test_a_pool_that_outlives_its_module_is_named_and_ended() {
	provoke load_and_unload kpool_leak
	expect_leak_cleared
}

test_so_is_one_of_a_module_that_failed_to_load() {
	provoke gives 1 '*No such device' modprobe kpool_leak fail=1
	expect_leak_cleared
}

# leak_while_waiting PARAMETER...
leak_while_waiting() {
	provoke load_and_unload kpool_leak_waits "$@"
	logged 1 '^kpool_leak_waits: the wait has ended well'
	warned 0
}

# Leaked pools are ended in the order of their names.
test_a_task_of_a_leaked_pool_waits_only_for_those_that_run() {
	for call in group next future any; do
		for pool in a b c; do
			leak_while_waiting call=$call jobs_on=$pool
		done
		leak_while_waiting call=$call jobs_on=a late=1
	done
	leak_while_waiting call=flush jobs_on=c
	leak_while_waiting call=flush jobs_on=a late=1
	reload_kpool
}

run_tests
