#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Programs and operators at a driver's pool.

# shellcheck source=tests/system/driver-lib.sh
. /kpool/data/driver-lib.sh

only_the_request_is_interrupted() {
	gives 1 '*' kpoolctl interrupt driver "$(worker_in sleep_until_interrupted)"
	succeeds kpoolctl submit driver sleep 1h --detach
	succeeds kpoolctl interrupt driver "$(worker_in 'sleep ')"
	eventually has driver failed 1
	is "$(values driver active completed)" "1 1"
	succeeds kpoolctl cancel driver
	is "$(kpoolctl workers driver | grep -c ' running .*sleep_until_interrupted')" 1
}

test_root_cannot_interrupt_a_drivers_task() {
	on_both_kinds sleeping 0 only_the_request_is_interrupted
}

the_task_is_interrupted() {
	succeeds kpoolctl interrupt driver "$(worker_in sleep_until_interrupted)"
	eventually has driver failed 1
}

test_unless_the_driver_has_opted_in() {
	on_both_kinds sleeping $USER_INTERRUPT the_task_is_interrupted
}

requests_run() {
	eventually sh -c '! grep -qx 0 /sys/class/kpool/driver/stats/completed'
	succeeds timeout 60 kpoolctl submit driver nop --count "$1"
}

test_a_done_that_blocks_holds_up_no_request() {
	on_both_kinds jammed 0 requests_run 1
}

test_series_starve_no_blocked_request() {
	on_both_kinds busy 0 requests_run 10
}

the_request_is_ended() {
	timeout 60 kpoolctl submit driver nop 2>errors &
	eventually has driver active 1
	succeeds timeout 60 kpoolctl shutdown driver --wait
	wait $!
	like "$? $(cat errors)" '1 *cancelled*'
}

test_a_request_that_no_thread_can_run_ends_after_a_shutdown() {
	on_both_kinds threadless 0 the_request_is_ended
}

run_tests
