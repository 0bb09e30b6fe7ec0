# SPDX-License-Identifier: GPL-2.0

GUEST_DATA += tests/selftests/checks.sh

# The nodes' CPUs alternate in fours, so that the next CPU is not always a near one.
NUMA_CPUS_0 := cpus=0-3,cpus=8-11
NUMA_CPUS_1 := cpus=4-7,cpus=12-15
NUMA_NODES := $(foreach node,0 1,-object memory-backend-ram,id=ram$(node),size=512M \
	-numa node,nodeid=$(node),memdev=ram$(node),$(NUMA_CPUS_$(node)))

.PHONY: test-numa
test-numa: python
	tools/vm/run --kernel 6.12 --cpus 16 --memory 1024 --qemu='-smp sockets=4,cores=4 $(NUMA_NODES)' \
		--with tests/numa --file tests/numa/numa.sh -- numa.sh
