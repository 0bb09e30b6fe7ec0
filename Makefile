# SPDX-License-Identifier: GPL-2.0

VERSION := $(shell sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)
KDIR ?= /lib/modules/$(shell uname -r)/build

# Programs are built here.
O := build/user
KSELFTEST := $(O)/kselftest
HARNESS_CFLAGS := -D_GNU_SOURCE -I$(KSELFTEST) -Wno-sign-compare -Wno-missing-field-initializers -Wno-clobbered

CFLAGS ?= -O2 -g
override CFLAGS += -Wall -Wextra -Wno-unused-parameter -Iuapi -Itools/libkpool

.PHONY: all modules tools clean
all: modules tools

modules:
	@test -e $(KDIR)/Makefile || { echo "No kernel headers in $(KDIR): install them, or set KDIR." >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

# Each directory with programs describes them in a build.mk; see CONTRIBUTING.md.
PARTS := $(wildcard tools/* tests/*)
PACKAGES := gcc libc6-dev pkgconf libgcrypt20-dev libsmartcols-dev
PRODUCT := tools/libkpool tools/kpoolctl
include $(wildcard $(addsuffix /build.mk,$(PRODUCT) $(filter-out $(PRODUCT),$(PARTS))))

tools: kpoolctl

kpoolctl: $(KPOOLCTL)
	cp $< $@

$(O)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

-include $(shell find $(O) -name '*.d' 2>/dev/null)

clean:
	rm -rf build kpoolctl Module.symvers modules.order
	find . -path ./.git -prune -o -type f \( -name '*.o' -o -name '*.ko' -o -name '*.mod' \
		-o -name '*.mod.c' -o -name '.*.cmd' \) -exec rm {} +

include mk/install.mk mk/test.mk
