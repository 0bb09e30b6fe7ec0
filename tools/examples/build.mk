# SPDX-License-Identifier: GPL-2.0
SELFTESTS += tools/examples/example-drivers.sh
