# SPDX-License-Identifier: GPL-2.0
# Gives a driver kpool's headers and symbols. In the driver's Kbuild:
#
#	include kpool/kpool.mk

kpool-headers := $(dir $(lastword $(MAKEFILE_LIST)))
subdir-ccflags-y += -I$(kpool-headers)

# Where DKMS and "make install" leave the symbols of kpool.ko.
KPOOL_SYMVERS ?= $(firstword $(wildcard \
	/var/lib/dkms/kpool/kernel-$(KERNELRELEASE)-*/module/Module.symvers \
	/lib/modules/$(KERNELRELEASE)/extra/kpool.symvers))

KBUILD_EXTRA_SYMBOLS += $(KPOOL_SYMVERS)

ifneq ($(filter %/Makefile.modpost,$(MAKEFILE_LIST)),)
$(if $(KPOOL_SYMVERS),,$(error kpool is not installed for Linux $(KERNELRELEASE)))
endif
