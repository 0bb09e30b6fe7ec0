# SPDX-License-Identifier: GPL-2.0
"""The QEMU that emulates guests when there is no KVM.

One emulated CPU can translate code while another rewrites it, and go on running
the old bytes. The kernel flips a static key by way of a passing int3, so a guest
can die of "Oops: int3" at boot or at any later flip. QEMU 8.1 and later lock a
page before translating it, which makes stale code far rarer, but not impossible.
"""

import re
from pathlib import Path

from .host import cached, call, say
from .kernels import mirror

PROGRAM = "qemu-system-x86_64"
OLDEST = (8, 1)
# Debian 12 has 7.2. Its backport needs no library that 7.2 does not bring.
SUITE = "bookworm-backports"
PACKAGES = ["qemu-system-x86", "qemu-system-data", "seabios"]


def fetch(root: Path) -> None:
    """Unpack the backport with package lists of its own, leaving the host's apt and QEMU alone."""
    say(f"Fetching QEMU from {SUITE}")
    (root / "lists/partial").mkdir(parents=True)
    (root / "sources.list").write_text(f"deb {mirror()} {SUITE} main\n")
    apt = ["apt-get", "-qq", "-oAPT::Sandbox::User=root", f"-oDir::Etc::SourceList={root}/sources.list",
           "-oDir::Etc::SourceParts=-", f"-oDir::State::Lists={root}/lists", f"-oDir::Cache={root}"]
    call(*apt, "--error-on=any", "update")
    call(*apt, "-t", SUITE, "download", *PACKAGES, cwd=root)
    for deb in list(root.glob("*.deb")):
        call("dpkg-deb", "-x", deb, root)
        deb.unlink()


def command() -> list[str]:
    version = tuple(map(int, re.findall(r"\d+", call(PROGRAM, "--version").partition("version")[2])))
    if version >= OLDEST:
        return [PROGRAM]
    usr = cached(f"qemu-{SUITE}", fetch) / "usr"
    return [f"{usr}/bin/{PROGRAM}", "-L", f"{usr}/share/qemu", "-L", f"{usr}/share/seabios"]
