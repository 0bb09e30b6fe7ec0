#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Suspend, and take CPUs away and back, while the torture runs.

# shellcheck source=/dev/null
. /kpool/data/torture-lib.sh

rounds=1
[ -z "${SYSTEM_LONG:-}" ] || rounds=5

# The last two levels stop the other CPUs, and then the clocks.
suspend_at_each_level() {
	echo 0 >/sys/module/suspend/parameters/pm_test_delay &&
		echo deep >/sys/power/mem_sleep || return
	for _ in $(seq $rounds); do
		for level in freezer devices processors core; do
			sleep 1
			echo $level >/sys/power/pm_test && echo mem >/sys/power/state || return
		done
	done
	echo none >/sys/power/pm_test
}

# Down to one CPU and up again, so that pools lose all of their mask and spinning stops.
unplug_cpus() {
	for _ in $(seq $rounds); do
		for online in 0 1; do
			for switch in /sys/devices/system/cpu/cpu[1-9]*/online; do
				sleep 0.5
				echo $online >"$switch" || return
			done
		done
	done
}

ktap_print_header
ktap_set_plan 2
ktap_test_result "suspend under torture" under_torture suspend_at_each_level
ktap_test_result "CPU hotplug under torture" under_torture unplug_cpus
ktap_finished
