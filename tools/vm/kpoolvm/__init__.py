# SPDX-License-Identifier: GPL-2.0
"""Build kpool for a kernel and run a command beside it in QEMU."""
