# SPDX-License-Identifier: GPL-2.0

TORTURE_MINUTES ?= 20
TORTURE_PARTNER := $(O)/tests/torture/torture-partner

GUEST_PROGRAMS += $(TORTURE_PARTNER)
GUEST_DATA += tests/torture/torture-lib.sh
DEBUG_TESTS += tests/torture/torture.sh

$(TORTURE_PARTNER): $(addprefix tests/torture/,partner.c partner-client.c partner.h) $(LIBKPOOL)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -D_GNU_SOURCE -o $@ $(filter-out %.h,$^)

.PHONY: torture
torture: python
	@tests/torture/long $(TORTURE_MINUTES) "$(SEED)" $(KERNEL)
