# SPDX-License-Identifier: GPL-2.0
"""The modules for the dm-crypt rows: the native kernel's own dm-crypt, ported, beside the one that is built in."""

import re
import shutil
from pathlib import Path

from kpoolvm import borrowed, build, host, kernels

BENCH = host.ROOT / "tools/bench"
DISK_KIB = 16384


def changed(text: str, pattern: str, replacement: str) -> str:
    result, count = re.subn(pattern, replacement, text)
    if not count:
        raise host.Failure(f"the ported dm-crypt has no {pattern}")
    return result


def renamed(text: str, target: str) -> str:
    return changed(text, r'(\.name\s*= )"crypt"', rf'\1"{target}"')


def prepare(directory: Path) -> list[str]:
    """Put what crypt.sh needs in the guest's directory, and return more options for tools/vm/run."""
    host.need("dmsetup")
    kernel = kernels.get("native")
    build.everything(kernel, ["tools/bench"])
    ported = borrowed.port(kernel, borrowed.DM_CRYPT, *borrowed.DM_CRYPT_OPTIONS)
    modules = borrowed.against_kpool(kernel, "bench", {
        "crypt_local": [renamed(ported, "crypt-local")],
        "crypt_plain": [renamed(changed(ported, r"KPOOL_LOCAL \| ", ""), "crypt-plain")],
        "bio_load": [(BENCH / "bio_load.c").read_text()]})
    for path in [*modules, BENCH / "crypt.sh"]:
        shutil.copy(path, directory)
    return ["--file", "/usr/sbin/dmsetup", "--append", f"brd.rd_size={DISK_KIB}"]
