# SPDX-License-Identifier: GPL-2.0

GUEST_DATA += tests/selftests/checks.sh tests/mistakes/reports.sh
DEBUG_TESTS += tests/mistakes/mistakes.sh
ONLY_NATIVE += mistakes.sh
CHECKER_TESTS += tests/mistakes/checkers.sh

# Lockdep turns itself off after one report, so this takes a boot, and one that fails.
.PHONY: test-lockdep-report
test-lockdep-report: python
	! tools/vm/run --kernel debug --with tests/mistakes -- modprobe kpool_lock_order same_lock=1
	grep -A40 'WARNING: possible circular locking' build/debug/console.log | grep 'kpool_wait'
