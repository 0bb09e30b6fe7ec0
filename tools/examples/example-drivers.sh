#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Load each example driver, and check what it reports.

# shellcheck source=/dev/null
. /kpool/data/ktap_helpers.sh

# report MODULE PATTERN: the module's last line in the log matches; groups are in BASH_REMATCH.
report() {
	local line

	line=$(dmesg | grep -E "\] $1[: ]" | tail -n 1)
	ktap_print_msg "$line"
	[[ $line =~ $2 ]]
}

timer() {
	modprobe kpool_timer && rmmod kpool_timer &&
		report kpool_timer ': 100 ticks submitted .*, 100 run by 4 workers, 0 rejected'
}

# Remove the device while it interrupts and polls, and bring it back, ten times.
sensor() {
	local driver=/sys/bus/platform/drivers/kpool_sensor name=kpool_sensor.0 limit=$((SECONDS + 120))

	modprobe kpool_sensor || return
	for _ in {1..10}; do
		until (($(<$driver/$name/events) >= 10 && $(<$driver/$name/polls) >= 2)); do
			((SECONDS < limit)) || return
			sleep 0.02
		done
		[ -d /sys/class/kpool/$name ] && echo $name >$driver/unbind &&
			[ ! -e /sys/class/kpool/$name ] &&
			report kpool_sensor 'read ([0-9]+) of ([0-9]+) samples' &&
			((BASH_REMATCH[1] == BASH_REMATCH[2])) &&
			echo $name >$driver/bind || return
	done
	rmmod kpool_sensor
}

# In hand: eight queued, one being written, and one in its done.
pipeline() {
	modprobe kpool_pipeline && rmmod kpool_pipeline &&
		report kpool_pipeline 'wrote 256 of 256 .* with [1-4] workspaces and at most ([0-9]+)' &&
		((BASH_REMATCH[1] <= 10))
}

archive() {
	modprobe kpool_archive && rmmod kpool_archive &&
		report kpool_archive 'packed 1048576 bytes into ([0-9]+); 256 of 256 blocks' &&
		((BASH_REMATCH[1] < 1048576 / 2))
}

ktap_print_header
ktap_set_plan 4
ktap_test_result timer timer
ktap_test_result sensor sensor
ktap_test_result pipeline pipeline
ktap_test_result archive archive
ktap_finished
