# SPDX-License-Identifier: GPL-2.0

# Set either to n to leave out /dev/kpool, or only its built-in operations.
CONFIG_KPOOL_DEV ?= y
CONFIG_KPOOL_OPS ?= $(CONFIG_KPOOL_DEV)

ifeq ($(CONFIG_KPOOL_DEV)$(CONFIG_KPOOL_OPS),ny)
$(error CONFIG_KPOOL_OPS=y needs CONFIG_KPOOL_DEV=y)
endif

subdir-ccflags-y := -I$(src)/module/include -I$(src)
subdir-ccflags-$(CONFIG_KPOOL_DEV) += -DCONFIG_KPOOL_DEV=1
subdir-ccflags-$(CONFIG_KPOOL_OPS) += -DCONFIG_KPOOL_OPS=1

kpool-objects = $(patsubst $(src)/%.c,%.o,$(sort $(wildcard $(src)/$(1)/*.c)))

obj-m := kpool.o
kpool-y := $(foreach dir,module/core module/tasks module/stats module,$(call kpool-objects,$(dir)))
kpool-$(CONFIG_KPOOL_DEV) += $(call kpool-objects,module/dev)
kpool-$(CONFIG_KPOOL_OPS) += $(call kpool-objects,module/ops)

GCOV_PROFILE := $(KPOOL_GCOV)

# Directories of tests, examples and benchmarks to build beside kpool.ko.
obj-m += $(filter-out $(if $(CONFIG_KUNIT),,tests/kunit/),$(KPOOL_EXTRA))
