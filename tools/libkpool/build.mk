# SPDX-License-Identifier: MIT

LIBKPOOL := $(O)/tools/libkpool/libkpool.a
LIBKPOOL_SONAME := libkpool.so.0
LIBKPOOL_SHARED := $(O)/tools/libkpool/libkpool.so.$(VERSION)
LIBKPOOL_SOURCES := $(wildcard tools/libkpool/*.c)
LIBKPOOL_OBJECTS := $(LIBKPOOL_SOURCES:%.c=$(O)/%.o)

$(LIBKPOOL_OBJECTS): override CFLAGS += -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -fPIC

$(LIBKPOOL): $(LIBKPOOL_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(LIBKPOOL_SHARED): $(LIBKPOOL_OBJECTS) tools/libkpool/libkpool.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(LIBKPOOL_SONAME),--no-undefined \
		-Wl,--version-script=tools/libkpool/libkpool.map -o $@ $(LIBKPOOL_OBJECTS)
	ln -sf $(@F) $(@D)/$(LIBKPOOL_SONAME)
	ln -sf $(@F) $(@D)/libkpool.so

tools: $(LIBKPOOL) $(LIBKPOOL_SHARED)
