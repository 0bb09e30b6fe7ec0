# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh
# For the tests of kpool_driver.ko.

# shellcheck source=tests/selftests/checks.sh
. /kpool/data/checks.sh

# From <linux/kpool.h>.
export LOCAL=256 USER_INTERRUPT=512

# on_both_kinds ROLE FLAGS COMMAND...: once with a plain pool in that role, and once with a local one.
on_both_kinds() {
	role=$1 flags=$2
	shift 2
	for kind in 0 $LOCAL; do
		succeeds modprobe kpool_driver role="$role" flags=$((flags | kind))
		("$@")
		status=$?
		succeeds rmmod kpool_driver
		is "$status with flags $((flags | kind))" "0 with flags $((flags | kind))"
	done
}

# worker_in TASK: the PID of the worker that runs it.
worker_in() {
	eventually sh -c "kpoolctl workers -n driver | grep ' running .* $1'" | awk '{ print $1 }'
}
