# SPDX-License-Identifier: GPL-2.0

include tests/selftests/tools.mk
