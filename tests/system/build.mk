# SPDX-License-Identifier: GPL-2.0

SYSTEM_TESTS := $(addprefix $(O)/tests/system/,events_test faults_test)

# The script needs tests/torture too.
DEBUG_TESTS += $(SYSTEM_TESTS) tests/system/tortured-events.sh
DEBUG_TESTS += tests/system/driver-events.sh tests/system/driver-requests.sh
ONLY_NATIVE += driver-requests.sh
NOT_NATIVE += driver-events.sh
GUEST_DATA += tests/selftests/checks.sh tests/system/driver-lib.sh

$(SYSTEM_TESTS): $(O)/%: %.c tests/system/system.h $(wildcard tests/selftests/*.h)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(HARNESS_CFLAGS) -o $@ $<

.PHONY: test-system
test-system: python
	tests/run --kernel debug --append SYSTEM_LONG=1 -v tests/system
