# SPDX-License-Identifier: GPL-2.0

HOST_TESTS += tests/port/rewrites tests/port/same-behaviour
PACKAGES += coccinelle patch

.PHONY: test-port-survey test-port-drivers
test-port-survey: python
	@tests/port/survey $(addprefix --seed ,$(SEED))

test-port-drivers: python
	@tests/port/drivers $(if $(V),-v)
