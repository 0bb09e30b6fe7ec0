#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A driver's mistakes that take lockdep, debugobjects or a preemption count to see.

# shellcheck source=tests/mistakes/reports.sh
. /kpool/data/reports.sh

test_a_task_that_keeps_a_lock_is_named() {
	left_behind lock lock run 'done'
}

test_a_task_that_stays_in_rcu_is_named() {
	left_behind rcu RCU run
}

test_a_task_that_leaves_preemption_off_is_named() {
	left_behind preemption preemption 'done' caller
}

test_a_sleeping_submit_with_irqs_off_warns_and_leaves_them_off() {
	warns_once irqs_off execute future
}

# The kernel makes five such reports in a boot. These take two.
test_freeing_a_pending_task_is_reported() {
	make_mistake free
	logged 1 '^ODEBUG: free active .*kpool_task'
	warned 1
}

test_initialising_a_pending_task_is_reported() {
	make_mistake init
	logged 1 '^ODEBUG: init active .*kpool_task'
	warned 1
}

test_lockdep_follows_each_wait_and_nothing_else() {
	provoke load_and_unload kpool_lock_order
	warned 0
}

run_tests
