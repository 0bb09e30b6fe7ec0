# SPDX-License-Identifier: GPL-2.0

KPOOLCTL := $(O)/tools/kpoolctl/kpoolctl
KPOOLCTL_SOURCES := $(wildcard tools/kpoolctl/*.c)
KPOOLCTL_OBJECTS := $(KPOOLCTL_SOURCES:%.c=$(O)/%.o)
KPOOLCTL_CFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -D_TIME_BITS=64 -DVERSION='"$(VERSION)"' \
	$(shell pkg-config --cflags smartcols libgcrypt)
KPOOLCTL_LIBS = $(shell pkg-config --libs smartcols libgcrypt)

$(KPOOLCTL_OBJECTS): override CFLAGS += $(KPOOLCTL_CFLAGS)

# With libkpool linked in, it runs from the checkout or copied alone.
$(KPOOLCTL): $(KPOOLCTL_OBJECTS) $(LIBKPOOL)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(KPOOLCTL_LIBS)

GUEST_PROGRAMS += $(KPOOLCTL)
