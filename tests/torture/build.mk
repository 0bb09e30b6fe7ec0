# SPDX-License-Identifier: GPL-2.0

DEBUG_TESTS += tests/torture/torture.sh
