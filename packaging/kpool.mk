# SPDX-License-Identifier: GPL-2.0
# Gives a driver kpool's headers and symbols. In the driver's Kbuild:
#
#	include kpool/kpool.mk

kpool-headers := $(dir $(lastword $(MAKEFILE_LIST)))
subdir-ccflags-y += -I$(kpool-headers)

# DKMS names a directory kernel-RELEASE-ARCH. No ARCH has a dash, so a match that has one
# is of another kernel, whose release only begins like ours.
KPOOL_DKMS_TREE ?= /var/lib/dkms
kpool-dkms = $(KPOOL_DKMS_TREE)/kpool/kernel-$(KERNELRELEASE)-$(1)/module/Module.symvers
kpool-arches = $(patsubst $(call kpool-dkms,%),%,$(wildcard $(call kpool-dkms,*)))

# Where DKMS and "make install" leave the symbols of kpool.ko.
KPOOL_SYMVERS ?= $(firstword \
	$(foreach arch,$(kpool-arches),$(if $(findstring -,$(arch)),,$(call kpool-dkms,$(arch)))) \
	$(wildcard /lib/modules/$(KERNELRELEASE)/extra/kpool.symvers))

KBUILD_EXTRA_SYMBOLS += $(KPOOL_SYMVERS)

ifneq ($(filter %/Makefile.modpost,$(MAKEFILE_LIST)),)
$(if $(KPOOL_SYMVERS),,$(error kpool is not installed for Linux $(KERNELRELEASE)))
endif
