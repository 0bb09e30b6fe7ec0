# SPDX-License-Identifier: GPL-2.0
# Targets that run in a guest, and what they ask of make in turn.

.PHONY: python demo bench test test-all test-install docs lint lists kselftest guest-files host-files

python:
	@tools/vm/need python3

demo: python
	@tools/vm/run --kernel $(or $(KERNEL),6.12) --with tools/examples \
		--file tools/examples/demo.sh --file module:/kpool/source/module \
		--file /usr/include/linux:/kpool/source/linux -- demo.sh

bench: python
	@tools/bench/run

test: python
	@tests/run $(addprefix --kernel ,$(KERNEL)) $(addprefix --with ,$(WITH)) $(if $(V),-v) $(ONLY)

test-all: python
	@tests/run-all

test-install: python
	@tests/install/run $(URL)

docs: python
	tools/api-reference

lint: python
	@tools/lint

# Tests find these on the guest's PATH.
GUEST_PROGRAMS += $(SELFTESTS) $(DEBUG_TESTS) $(CHECKER_TESTS)

# User-Mode Linux has no suspend, CPU hotplug, fault injection or 32-bit programs.
NOT_NATIVE += abi_test_32 system_test events_test faults_test tortured-events.sh

# In "make test", tests of the tools and of messages need no checkers in the kernel, and the
# stock kernels run what shows that each part of the module works on them.
ONLY_NATIVE += $(notdir $(wildcard tests/selftests/kpoolctl-*.sh))
ON_STOCK += conformance abi_test abi_test_32 execute_test hash_test manage_test sysfs_test system_test \
	wait_test example-drivers.sh example-lz4.sh

LISTS := PACKAGES GUEST_PROGRAMS GUEST_DATA SELFTESTS DEBUG_TESTS CHECKER_TESTS HOST_TESTS NOT_NATIVE \
	ONLY_NATIVE ON_STOCK

lists:
	@$(foreach list,$(LISTS),echo $(list) $(sort $($(list)));)

KSELFTEST_SOURCES := kselftest.h kselftest_harness.h kselftest/ktap_helpers.sh
KSELFTEST_FILES := $(addprefix $(KSELFTEST)/,$(notdir $(KSELFTEST_SOURCES)))

kselftest: $(KSELFTEST_FILES)
	@:

$(KSELFTEST_FILES) &:
	@mkdir -p $(KSELFTEST)
	source=$$(tools/vm/kernel source) && \
		cp $(addprefix "$$source"/tools/testing/selftests/,$(KSELFTEST_SOURCES)) $(KSELFTEST)

ifneq ($(filter tests/%,$(PARTS)),)
GUEST_DATA += $(KSELFTEST)/ktap_helpers.sh
$(filter $(O)/%,$(SELFTESTS) $(DEBUG_TESTS) $(HOST_TESTS)): | $(KSELFTEST_FILES)
endif

guest-files: $(GUEST_PROGRAMS) $(GUEST_DATA)
	@:

host-files: $(HOST_TESTS)
	@:
