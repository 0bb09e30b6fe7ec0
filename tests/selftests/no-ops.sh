#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# For a kpool.ko without built-in operations: others work, and do not inherit their ids.
set -ex

modprobe kpool_test_ops
kpoolctl submit default careless >/dev/null
kpoolctl submit default nop 2>&1 | grep 'no such operation'
kpoolctl hash /init 2>&1 | grep "without the operation 'hash'"
