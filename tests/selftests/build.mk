# SPDX-License-Identifier: GPL-2.0

include tests/selftests/tools.mk

# The tests of /dev/kpool. system_test and abi_test_32 need what the minimal kernel lacks.
DEV_TESTS := $(addprefix $(O)/tests/selftests/,abi_test execute_test hash_test ioctl_fuzz \
	limits_test manage_test op_test request_test system_test tenants_test wait_test)
DEV_TEST_32 := $(O)/tests/selftests/abi_test_32
DEV_TEST_HEADERS := tests/selftests/kpool_test.h tests/selftests/hash_test.h uapi/linux/kpool.h

SELFTESTS += $(DEV_TESTS) $(DEV_TEST_32)
HOST_TESTS += tests/selftests/abi-layout.sh
PACKAGES += pahole libc6-dev-i386 lib32gcc-12-dev

$(DEV_TESTS): $(O)/%: %.c $(DEV_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(HARNESS_CFLAGS) -pthread -o $@ $<

# The kernel's asm/ headers serve both word sizes.
$(DEV_TEST_32): tests/selftests/abi_test.c $(DEV_TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(HARNESS_CFLAGS) -pthread -m32 -static \
		-idirafter /usr/include/$(shell $(CC) -print-multiarch) -o $@ $<

.PHONY: fuzz-ioctls
fuzz-ioctls:
	tools/vm/run --kernel debug --cpus 4 --timeout 7200 --with tests/selftests -- \
		env CALLS=1000000 SEED=$(or $(SEED),$$$$) ioctl_fuzz

# More cgroups than one user may have as tenants.
.PHONY: test-tenants
test-tenants:
	tools/vm/run --kernel native --with tests/selftests -- env TENANTS=1030 tenants_test

.PHONY: test-no-ops
test-no-ops:
	tools/vm/run --make CONFIG_KPOOL_OPS=n --with tests/selftests --file tests/selftests/no-ops.sh -- no-ops.sh
