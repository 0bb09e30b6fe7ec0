# SPDX-License-Identifier: GPL-2.0
# Installation: plain, through DKMS, and as Debian packages.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man

KERNEL_RELEASE = $(shell cut -d'"' -f2 $(KDIR)/include/generated/utsrelease.h)
MODULE_DIR = /lib/modules/$(KERNEL_RELEASE)/extra
DKMS_DIR := /usr/src/kpool-$(VERSION)
COMPLETION := $(DATADIR)/bash-completion/completions/kpoolctl
UDEV_RULE := $(PREFIX)/lib/udev/rules.d/60-kpool.rules
PORT_DIR := $(DATADIR)/kpool/port
SYSUSERS := $(PREFIX)/lib/sysusers.d/kpool.conf

INSTALL_DATA := install -D -m 644
CONFIGURE = sed -e 's|@PREFIX@|$(PREFIX)|; s|@BINDIR@|$(BINDIR)|; s|@LIBDIR@|$(LIBDIR)|' \
	-e 's|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|'

# The running system is told of a change only when the files went into it.
unless-staged = $(if $(DESTDIR),,$(1))

# A page of section 3 is installed under every name on its NAME line.
LIBKPOOL_PAGES := $(wildcard tools/libkpool/man/*.3)
page-aliases = $(filter-out $(basename $(notdir $(1))),$(shell \
	sed -n '/^\.SH NAME/,/\\-/{/^\./d; s/\\-.*//; s/\\%//g; s/,/ /g; p}' $(1)))
PAGE_NAMES = $(foreach page,$(LIBKPOOL_PAGES),$(notdir $(page)) $(addsuffix .3,$(call page-aliases,$(page))))

.PHONY: install install-module install-dkms-source install-headers install-library install-kpoolctl \
	install-port install-user uninstall uninstall-user dkms-install dkms-uninstall deb

install: install-module install-user

install-user: install-headers install-library install-kpoolctl install-port

install-module: modules
	$(INSTALL_DATA) kpool.ko $(DESTDIR)$(MODULE_DIR)/kpool.ko
	$(INSTALL_DATA) Module.symvers $(DESTDIR)$(MODULE_DIR)/kpool.symvers
	$(call unless-staged,depmod $(KERNEL_RELEASE))

install-dkms-source:
	rm -rf $(DESTDIR)$(DKMS_DIR)
	for file in Kbuild dkms.conf $$(find module uapi -name '*.[ch]'); do \
		$(INSTALL_DATA) $$file $(DESTDIR)$(DKMS_DIR)/$$file || exit; \
	done
	install -D -t $(DESTDIR)$(DKMS_DIR)/packaging packaging/keep-symvers

install-headers:
	$(INSTALL_DATA) -t $(DESTDIR)$(INCLUDEDIR)/kpool packaging/kpool.mk
	$(INSTALL_DATA) -t $(DESTDIR)$(INCLUDEDIR)/kpool/linux module/include/linux/*.h
	$(INSTALL_DATA) -t $(DESTDIR)$(INCLUDEDIR)/kpool/uapi/linux uapi/linux/kpool.h
	$(INSTALL_DATA) -t $(DESTDIR)$(DATADIR)/kpool/template \
		$(addprefix packaging/template/,Kbuild Makefile dkms.conf mydriver.c)

install-library: $(LIBKPOOL) $(LIBKPOOL_SHARED)
	$(INSTALL_DATA) -t $(DESTDIR)$(LIBDIR) $^
	ln -sf $(notdir $(LIBKPOOL_SHARED)) $(DESTDIR)$(LIBDIR)/$(LIBKPOOL_SONAME)
	ln -sf $(LIBKPOOL_SONAME) $(DESTDIR)$(LIBDIR)/libkpool.so
	$(INSTALL_DATA) -t $(DESTDIR)$(INCLUDEDIR) tools/libkpool/libkpool.h
	$(INSTALL_DATA) -t $(DESTDIR)$(INCLUDEDIR)/linux uapi/linux/kpool.h
	$(CONFIGURE) tools/libkpool/libkpool.pc.in >$(O)/libkpool.pc
	$(INSTALL_DATA) -t $(DESTDIR)$(LIBDIR)/pkgconfig $(O)/libkpool.pc
	$(INSTALL_DATA) -t $(DESTDIR)$(MANDIR)/man3 $(LIBKPOOL_PAGES)
	$(foreach page,$(LIBKPOOL_PAGES),$(foreach alias,$(call page-aliases,$(page)), \
		ln -sf $(notdir $(page)) $(DESTDIR)$(MANDIR)/man3/$(alias).3 &&)) true
	$(call unless-staged,-ldconfig)

install-kpoolctl: $(KPOOLCTL)
	install -D -t $(DESTDIR)$(BINDIR) $<
	$(INSTALL_DATA) -t $(DESTDIR)$(MANDIR)/man8 tools/kpoolctl/kpoolctl.8
	$(INSTALL_DATA) tools/kpoolctl/kpoolctl.bash $(DESTDIR)$(COMPLETION)
	$(CONFIGURE) packaging/60-kpool.rules.in >$(O)/60-kpool.rules
	$(INSTALL_DATA) $(O)/60-kpool.rules $(DESTDIR)$(UDEV_RULE)
	$(INSTALL_DATA) -t $(DESTDIR)$(DATADIR)/kpool packaging/alerts.yml
	$(INSTALL_DATA) packaging/kpool.sysusers $(DESTDIR)$(SYSUSERS)
	test -e $(DESTDIR)/etc/kpool.conf || $(INSTALL_DATA) -t $(DESTDIR)/etc tools/kpoolctl/kpool.conf
	$(call unless-staged,groupadd --system --force kpool)

install-port:
	install -D -t $(DESTDIR)$(PORT_DIR) tools/port/kpool-port
	$(INSTALL_DATA) -t $(DESTDIR)$(PORT_DIR) tools/port/calls.cocci
	$(INSTALL_DATA) -t $(DESTDIR)$(PORT_DIR)/kpoolport tools/port/kpoolport/*.py
	install -d $(DESTDIR)$(BINDIR)
	ln -srf $(DESTDIR)$(PORT_DIR)/kpool-port $(DESTDIR)$(BINDIR)
	$(INSTALL_DATA) -t $(DESTDIR)$(MANDIR)/man1 tools/port/kpool-port.1

uninstall: uninstall-user
	rm -f $(addprefix $(DESTDIR)$(MODULE_DIR)/,kpool.ko kpool.symvers)
	$(call unless-staged,depmod $(KERNEL_RELEASE))

# The group stays, and so does /etc/kpool.conf if it was edited.
uninstall-user:
	rm -rf $(DESTDIR)$(INCLUDEDIR)/kpool $(DESTDIR)$(DATADIR)/kpool
	rm -f $(addprefix $(DESTDIR),$(BINDIR)/kpoolctl $(BINDIR)/kpool-port $(COMPLETION) $(UDEV_RULE) $(SYSUSERS) \
		$(addprefix $(LIBDIR)/,$(notdir $(LIBKPOOL) $(LIBKPOOL_SHARED)) $(LIBKPOOL_SONAME) \
			libkpool.so pkgconfig/libkpool.pc) \
		$(addprefix $(INCLUDEDIR)/,libkpool.h linux/kpool.h) \
		$(addprefix $(MANDIR)/,man1/kpool-port.1 man8/kpoolctl.8 $(addprefix man3/,$(PAGE_NAMES))))
	! cmp -s tools/kpoolctl/kpool.conf $(DESTDIR)/etc/kpool.conf || rm $(DESTDIR)/etc/kpool.conf
	$(call unless-staged,-ldconfig)

# DKMS would take a second install of one version for done, and keep the old module.
dkms-install: install-dkms-source install-user
	$(call unless-staged,test -z "$$(dkms status kpool/$(VERSION))" || dkms remove kpool/$(VERSION) --all)
	$(call unless-staged,dkms install kpool/$(VERSION) -k $(KERNEL_RELEASE))

dkms-uninstall: uninstall-user
	$(call unless-staged,dkms remove kpool/$(VERSION) --all)
	rm -rf $(DESTDIR)$(DKMS_DIR)

# In a copy, because dpkg-buildpackage cleans the tree and writes to its parent.
deb:
	@tools/vm/need build-essential debhelper dh-dkms fakeroot libgcrypt20-dev libsmartcols-dev lintian pkgconf
	rm -rf build/deb
	mkdir -p build/deb/kpool
	tar -c --exclude=./build --exclude=./.git --exclude=__pycache__ . | tar -xC build/deb/kpool
	cd build/deb/kpool && env -u MAKEFLAGS DEB_BUILD_OPTIONS="$$DEB_BUILD_OPTIONS noautodbgsym" \
		dpkg-buildpackage --no-sign
	lintian --fail-on error,warning build/deb/*.changes
	@ls build/deb/*.deb
