# SPDX-License-Identifier: GPL-2.0
SELFTESTS += $(O)/tests/conformance/conformance
GUEST_DATA += tests/conformance/jdk-traces.txt

$(O)/tests/conformance/conformance.o: CPPFLAGS += -I$(KSELFTEST)
$(O)/tests/conformance/conformance.o: | kselftest

$(O)/tests/conformance/conformance: $(O)/tests/conformance/conformance.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^
