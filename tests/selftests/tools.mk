# SPDX-License-Identifier: GPL-2.0
# The tests of libkpool, kpoolctl and sysfs.

TOOL_TESTS := $(O)/tests/selftests
LIBKPOOL_USERS := $(addprefix $(TOOL_TESTS)/,growth_test libkpool_test sysfs_test)
RELEASED_USER := $(TOOL_TESTS)/growth_test_released

SELFTESTS += $(LIBKPOOL_USERS) $(RELEASED_USER) $(wildcard tests/selftests/kpoolctl-*.sh)
GUEST_PROGRAMS += $(TOOL_TESTS)/libkpool_example /usr/bin/script /usr/bin/env
GUEST_DATA += tests/selftests/checks.sh
HOST_TESTS += $(TOOL_TESTS)/parser_fuzz tests/selftests/tools-host.sh
PACKAGES += g++ groff-base bash-completion

define link-with-libkpool
@mkdir -p $(@D)
$(CC) $(1) $(CFLAGS) $(HARNESS_CFLAGS) -pthread -o $@ $< $(LIBKPOOL_SHARED) \
	-Wl,-rpath,'$$ORIGIN/../../tools/libkpool'
endef

$(LIBKPOOL_USERS): $(O)/%: %.c tests/selftests/pool_fixture.h $(LIBKPOOL_SHARED)
	$(call link-with-libkpool)

# released/ has the headers of 0.1.0, byte for byte.
$(RELEASED_USER): tests/selftests/growth_test.c tests/selftests/pool_fixture.h $(LIBKPOOL_SHARED)
	$(call link-with-libkpool,-Itests/selftests/released)

$(TOOL_TESTS)/libkpool_example: docs/libkpool.md $(LIBKPOOL)
	@mkdir -p $(@D)
	sed -n '/^```c user$$/,/^```$$/{/^```/!p}' $< | $(CC) $(CFLAGS) -o $@ -x c - -x none $(LIBKPOOL)

# For the host: kpoolctl with sanitizers, and cut off from the kernel.
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
OFFLINE_OBJECTS := $(patsubst %.c,$(TOOL_TESTS)/offline/%.o,$(KPOOLCTL_SOURCES) tests/selftests/offline.c)
OFFLINE_LIBS = $(LIBKPOOL) $(KPOOLCTL_LIBS) \
	-Wl,--wrap=kpool_open,--wrap=kpool_read_snapshot_sized,--wrap=kpool_read_snapshots_sized

$(OFFLINE_OBJECTS): $(TOOL_TESTS)/offline/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $(KPOOLCTL_CFLAGS) -MMD -MP -c -o $@ $<

$(TOOL_TESTS)/offline/kpoolctl: $(OFFLINE_OBJECTS) $(LIBKPOOL)
	$(CC) $(SANITIZE) -o $@ $(OFFLINE_OBJECTS) $(OFFLINE_LIBS)

$(TOOL_TESTS)/parser_fuzz: tests/selftests/parser_fuzz.c $(OFFLINE_OBJECTS) $(LIBKPOOL)
	$(CC) $(CFLAGS) $(SANITIZE) $(HARNESS_CFLAGS) -I. -o $@ $< \
		$(filter-out %/main.o,$(OFFLINE_OBJECTS)) $(OFFLINE_LIBS)

host-files: $(TOOL_TESTS)/offline/kpoolctl $(LIBKPOOL_SHARED)
