# SPDX-License-Identifier: GPL-2.0
"""The QEMU that emulates guests when there is no KVM.

One emulated CPU can translate code while another rewrites it, and go on running
the old bytes. The kernel flips a static key by way of a passing int3, so a guest
can die of "Oops: int3" at boot or at any later flip. QEMU 8.1 and later lock a
page before translating it, which makes stale code far rarer, but not impossible.
"""

import re
from functools import partial

from . import archive
from .host import cached, call

PROGRAM = "qemu-system-x86_64"
OLDEST = (8, 1)
# Debian 12 has 7.2. Its backport needs no library that 7.2 does not bring.
SUITE = "bookworm-backports"
PACKAGES = ["qemu-system-x86", "qemu-system-data", "seabios"]


def command() -> list[str]:
    version = tuple(map(int, re.findall(r"\d+", call(PROGRAM, "--version").partition("version")[2])))
    if version >= OLDEST:
        return [PROGRAM]
    usr = cached(f"qemu-{SUITE}", partial(archive.unpack, SUITE, PACKAGES)) / "usr"
    return [f"{usr}/bin/{PROGRAM}", "-L", f"{usr}/share/qemu", "-L", f"{usr}/share/seabios"]
