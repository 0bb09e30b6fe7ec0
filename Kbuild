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
ccflags-y := -D'pr_fmt(fmt)="kpool: " fmt'

# Each object uses only those before it; make lint checks that from their symbols.
kpool-in-core := debug task times spin busy queue wait flush idle threads anchor attr context trace \
	shard manners run hand_over worker manager
kpool-in-pool := lookup slots credit member admit balance subscribe workers elastic steal wait flush policy \
	submit timers delayed cancel future group for_each config stats watchdog monitor \
	lifecycle pool totals tenants registry system
kpool-in-sysfs := settings counters sysfs
kpool-in-dev := spares submitter client seat cookies time_limit request settings op_help manage sweep \
	op_table submit collect workers file ioctl
kpool-in-ops := load hash ops

kpool-objects = $(patsubst %,module/$(1)/%.o,$(kpool-in-$(1)))

obj-m := kpool.o
kpool-y := $(foreach folder,core pool sysfs,$(call kpool-objects,$(folder)))
kpool-$(CONFIG_KPOOL_DEV) += $(call kpool-objects,dev)
kpool-$(CONFIG_KPOOL_OPS) += $(call kpool-objects,ops)
kpool-y += module/main.o

GCOV_PROFILE := $(KPOOL_GCOV)

# Directories of tests, examples and benchmarks to build beside kpool.ko.
obj-m += $(filter-out $(if $(CONFIG_KUNIT),,tests/kunit/),$(KPOOL_EXTRA))
