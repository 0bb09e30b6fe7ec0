# SPDX-License-Identifier: GPL-2.0
"""Bring the modules and programs of the checkout up to date for one kernel."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import kernels
from .host import JOBS, ROOT, Word, call, locked, need

# Kbuild's products, which a plain "make" leaves among the sources.
PRODUCTS = (".o", ".ko", ".mod", ".mod.c", ".cmd", ".d", ".order", ".symvers", ".pyc")
# An outer make's variables and job server are not meant for this one.
MAKE = ("env", "-u", "MAKEFLAGS", "-u", "MAKELEVEL", "make", JOBS, "--no-print-directory")
# No debug information, and the frame limit of any 64-bit kernel rather than tinyconfig's.
QUICK = ("CONFIG_DEBUG_INFO=", "CONFIG_DEBUG_INFO_BTF_MODULES=", "CONFIG_FRAME_WARN=2048")
# Any warning is an error, so what is up to date had none. The lint runs kernel-doc by itself.
STRICT = ("W=1", "cmd_checkdoc=", f"KCFLAGS=-Werror {os.environ.get('KCFLAGS', '')}")
# What a guest of another architecture can run: their programs need no library but libc.
PORTABLE_PARTS = ("tests/conformance", "tests/kunit")


@dataclass(frozen=True)
class Build:
    directory: Path
    modules: list[Path]
    # The lists that the build.mk files fill: GUEST_PROGRAMS, SELFTESTS and so on.
    lists: dict[str, list[str]]


def all_parts() -> list[str]:
    """The directories that have a Kbuild or a build.mk."""
    return sorted({str(path.parent.relative_to(ROOT)) for top in ("tools", "tests")
                   for name in ("Kbuild", "build.mk") for path in ROOT.glob(f"{top}/*/{name}")})


def make(*arguments: Word, wrapper: Sequence[Word] = ()) -> str:
    return call(*wrapper, *MAKE, *arguments)


def extra_modules(parts: Sequence[str]) -> str:
    return "KPOOL_EXTRA=" + " ".join(f"{part}/" for part in parts if (ROOT / part / "Kbuild").exists())


def mirror_sources(tree: Path) -> None:
    """Kbuild writes beside its sources, so each kernel gets a tree of links to them."""
    for link in tree.rglob("*"):
        if link.is_symlink() and not link.exists():
            link.unlink()
    sources = [path for top in ("module", "uapi", "tools", "tests") for path in (ROOT / top).rglob("*")]
    for source in [ROOT / "Kbuild", *sources]:
        link = tree / source.relative_to(ROOT)
        if source.is_file() and not source.name.endswith(PRODUCTS) and not link.is_symlink():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(source, link.parent))


def modules(kernel: kernels.Kernel, tree: Path, parts: Sequence[str], variables: Sequence[str],
            debug_info: bool = False) -> list[Path]:
    with locked(tree):
        mirror_sources(tree)
        make("-C", kernel.kdir, f"ARCH={kernel.arch}", f"M={tree}", extra_modules(parts), *QUICK, *STRICT,
             f"CFLAGS_MODULE={'-g' if debug_info else ''}", *variables, "modules", wrapper=kernel.wrapper)
        return [(tree / name).with_suffix(".ko") for name in (tree / "modules.order").read_text().split()]


def programs(parts: Sequence[str], goal: str = "guest-files", variables: Sequence[str] = ()) -> dict[str, list[str]]:
    selection = [f"PARTS={' '.join(parts)}", *variables]
    lists = {name: words for name, *words in map(str.split, make(*selection, "lists").splitlines())}
    need(*lists["PACKAGES"])
    with locked(ROOT / "build/user"):
        if any(part.startswith("tests/") for part in parts):
            make(*variables, "kselftest")
        make(*selection, goal)
    return lists


def everything(kernel: kernels.Kernel, parts: Sequence[str], variables: Sequence[str] = (),
               gcov: bool = False, debug_info: bool = False) -> Build:
    tree = ROOT / "build" / (f"{kernel.flavour}-gcov" if gcov else kernel.flavour)
    variables = [*variables, f"KPOOL_GCOV={'y' if gcov else ''}"]
    cross = []
    if kernel.arch in kernels.FOREIGN:
        parts = [part for part in parts if part in PORTABLE_PARTS]
        target, _ = kernels.FOREIGN[kernel.arch]
        cross = [f"O=build/user-{kernel.arch}", f"CC={target}-gcc", "LDFLAGS=-static", "PRODUCT="]
    return Build(tree, modules(kernel, tree, parts, variables, debug_info), programs(parts, variables=cross))
