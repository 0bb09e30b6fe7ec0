# SPDX-License-Identifier: GPL-2.0
SELFTESTS += tools/examples/example-drivers.sh

SELFTESTS += tools/examples/example-lz4.sh
GUEST_PROGRAMS += $(O)/tools/examples/lz4pipe /usr/bin/lz4
PACKAGES += lz4

$(O)/tools/examples/lz4pipe: $(O)/tools/examples/lz4pipe.o $(LIBKPOOL)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^
