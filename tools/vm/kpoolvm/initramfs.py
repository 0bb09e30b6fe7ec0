# SPDX-License-Identifier: GPL-2.0
"""Lay out a guest's root filesystem, and pack it."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from . import archive
from .build import Build
from .host import ROOT, VM, cached, call, need
from .kernels import FOREIGN, Kernel

# The host's own programs, at the same paths: peers to compare with, and what busybox lacks.
HOST_PROGRAMS = ["/bin/bash", *(f"/usr/bin/{name}" for name in (
    "sha256sum", "sha512sum", "sha1sum", "md5sum", "xargs", "setpriv", "chrt", "prlimit"))]

# What the tests use of a stock kernel's modules.
STOCK_MODULES = ["brd", "loop", "ext4", "fuse", "overlay", "crc32c", "lz4", "lz4_compress",
                 "sha512", "sha3-256", "rmd160", "hmac", "cmac"]

BUSYBOX_SUITE = "bookworm"


def copy(source: Path, root: Path, destination: str) -> None:
    target = root / destination.lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:
        target.unlink(missing_ok=True)
        shutil.copy(source, target)


def add_libraries(root: Path, programs: Sequence[Path]) -> None:
    # ldd fails on scripts and static programs, which need nothing.
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    for library in set(re.findall(r"(/\S+) \(0x", listing)):
        own = Path(library).resolve().is_relative_to(ROOT)
        copy(Path(library), root, f"/lib/{Path(library).name}" if own else library)
    # glibc loads this one by name, to cancel or exit a thread.
    copy(Path(call("gcc", "-print-file-name=libgcc_s.so.1").strip()), root, "/lib/libgcc_s.so.1")


def add_modules(root: Path, kernel: Kernel, modules: Sequence[Path]) -> None:
    home = f"lib/modules/{kernel.release}"
    (root / home).mkdir(parents=True)
    for module in modules:
        copy(module, root, f"/kpool/modules/{module.name}")
    (root / home / "kpool").symlink_to("../../../kpool/modules")

    if kernel.module_root:
        # A name that this kernel lacks is no error.
        listing = subprocess.run(
            ["/sbin/modprobe", "-C", "/dev/null", "-d", kernel.module_root, "-S", kernel.release,
             "--show-depends", "-qa", *STOCK_MODULES], stdout=subprocess.PIPE, text=True).stdout
        for stock in map(Path, set(re.findall(r"^insmod (\S+)", listing, re.MULTILINE))):
            copy(stock, root, f"{home}/kernel/{stock.name}")
    indexes = kernel.module_root / home if kernel.module_root else kernel.kdir
    for name in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
        copy(indexes / name, root, f"{home}/{name}")
    call("/sbin/depmod", "-b", root, kernel.release)


def busybox(arch: str) -> Path:
    if arch not in FOREIGN:
        return Path("/bin/busybox")
    fetch = partial(archive.unpack, BUSYBOX_SUITE, ["busybox-static"], arch=arch)
    return cached(f"busybox-{BUSYBOX_SUITE}-{arch}", fetch) / "bin/busybox"


def populate(root: Path, kernel: Kernel, build: Build, files: Sequence[tuple[Path, str]]) -> None:
    need("busybox-static")
    for name in ("bin", "sbin", "etc", "root", "mnt", "usr/bin", "kpool/bin", "kpool/data"):
        (root / name).mkdir(parents=True)
    copy(busybox(kernel.arch), root, "/bin/busybox")
    for applet in set(call("/bin/busybox", "--list").split()) - {"busybox"}:
        (root / "bin" / applet).symlink_to("busybox")
    (root / "sbin/modprobe").symlink_to("../bin/busybox")
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\nkpool:x:100:\nnogroup:x:65534:\n")

    foreign = kernel.arch in FOREIGN
    placed = [] if foreign else [(Path(path), path) for path in HOST_PROGRAMS]
    placed += [(ROOT / path, f"/kpool/bin/{Path(path).name}") for path in build.lists["GUEST_PROGRAMS"]]
    placed += [(ROOT / path, f"/kpool/data/{Path(path).name}") for path in build.lists["GUEST_DATA"]]
    placed += files
    for source, destination in placed:
        copy(source, root, destination)
    (root / "usr/bin/env").symlink_to("../../bin/busybox")
    if not foreign:
        add_libraries(root, [source for source, _ in placed if source.is_file()])
    add_modules(root, kernel, build.modules)


def pack(root: Path, image: Path) -> None:
    need("cpio")
    for name in ("dev", "proc", "sys", "tmp", "out"):
        (root / name).mkdir(exist_ok=True)
    copy(VM / "init", root, "/init")
    # Whatever the caller's umask, an ordinary user in the guest can read and run it all.
    call("chmod", "-R", "go+rX", root)
    call("sh", "-c", 'find . -print0 | cpio --quiet -0o -H newc -R 0:0 -O "$1"', "-", image, cwd=root)
