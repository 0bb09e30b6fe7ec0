# SPDX-License-Identifier: GPL-2.0
"""Modules made from the kernel's own source, as it is or ported to kpool. None of that source is in the checkout."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from . import build
from .host import ROOT, cached, call, locked, need
from .kernels import Kernel, digest

DM_CRYPT = "drivers/md/dm-crypt.c"
# Only with no_read_workqueue, and only from a hard IRQ, does dm-crypt use softirq work. Its own pool will do.
DM_CRYPT_OPTIONS = ("--queue", "system_bh_wq=cc->crypt_queue")


def source(kernel: Kernel) -> Path:
    return (kernel.kdir / "source").resolve()


def write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def compile_modules(kernel: Kernel, tree: Path, modules: Mapping[str, Sequence[str]], symbols: Sequence[Path]) -> list[Path]:
    """Each module is the texts of its C files. They see kpool's headers and the device mapper's."""
    tree.mkdir(parents=True, exist_ok=True)
    rules = [f"ccflags-y := -Werror -I{ROOT}/module/include -I{ROOT} -I{source(kernel)}/drivers/md"]
    for name, texts in modules.items():
        rules += [f"obj-m += {name}.o", *(f"{name}-y += {name}-{number}.o" for number in range(len(texts)))]
        for number, text in enumerate(texts):
            write_if_changed(tree / f"{name}-{number}.c", text)
    write_if_changed(tree / "Kbuild", "\n".join(rules) + "\n")
    build.make("-C", kernel.kdir, f"ARCH={kernel.arch}", f"M={tree}", *build.QUICK,
               f"KBUILD_EXTRA_SYMBOLS={' '.join(str(each / 'Module.symvers') for each in symbols)}", "modules")
    return [tree / f"{name}.ko" for name in modules]


def unported(kernel: Kernel, modules: Mapping[str, Sequence[Path]]) -> Path:
    """The directory of modules that a kernel was configured without. They are built once."""
    texts = {name: [(source(kernel) / path).read_text() for path in paths] for name, paths in modules.items()}

    def fill(entry: Path) -> None:
        compile_modules(kernel, entry, texts, [])

    return cached(f"modules-{kernel.kdir.name}-{digest(repr(texts))}", fill)


def port(kernel: Kernel, path: str, *options: str) -> str:
    """What kpool-port makes of a file of the kernel."""
    need("coccinelle")
    original = source(kernel) / path
    copy = ROOT / "build" / f"{kernel.flavour}-ported" / original.name
    with locked(copy):
        copy.write_bytes(original.read_bytes())
        call(ROOT / "tools/port/kpool-port", "-I", original.parent, "-I", source(kernel) / "include", *options, copy)
        return copy.read_text()


def against_kpool(kernel: Kernel, purpose: str, modules: Mapping[str, Sequence[str]], *others: Path) -> list[Path]:
    """Build modules that use the checkout's kpool.ko, which is up to date, and the modules in other directories."""
    tree = ROOT / "build" / f"{kernel.flavour}-ported" / purpose
    with locked(tree):
        return compile_modules(kernel, tree, modules, [ROOT / "build" / kernel.flavour, *others])
