# SPDX-License-Identifier: GPL-2.0

$(O)/tools/bench/nop.o: override CFLAGS += -D_GNU_SOURCE

$(O)/tools/bench/kpool-bench-nop: $(O)/tools/bench/nop.o $(LIBKPOOL)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -luring

GUEST_PROGRAMS += $(O)/tools/bench/kpool-bench-nop
PACKAGES += liburing-dev
