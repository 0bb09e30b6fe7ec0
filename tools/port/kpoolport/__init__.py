# SPDX-License-Identifier: GPL-2.0
"""Move a driver's source from workqueues to kpool."""
