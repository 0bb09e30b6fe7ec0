# SPDX-License-Identifier: GPL-2.0
"""The kernels that a guest can boot, each fetched or built once and cached."""

import hashlib
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import archive
from .host import ROOT, VM, Failure, Word, cached, call, call_long, need, say

SOURCE_PACKAGE = "linux-source-6.12"
BUILD_PACKAGES = ["bc", "bison", "flex", "libelf-dev", "libssl-dev", "lz4"]
NEWEST_SUITE = "trixie"
# User-Mode Linux has more than one CPU only in kernels this recent.
NATIVE_SOURCE_PACKAGE = "linux-source-7.3"
NATIVE_PATCH = VM / "uml.patch"

# Flavours built from source, and their fragments in configs/.
BUILT = {
    "debug": ["boot", "lean", "test", "sanitize", "preempt"],
    "kcsan": ["boot", "lean", "test", "preempt", "kcsan"],
    "rt": ["boot", "lean", "test", "sanitize", "rt"],
    "minimal": ["boot"],
}
# Debian 12's own kernels, and the metapackages that name their headers.
STOCK = {"6.1": "linux-headers-amd64", "6.12": "linux-headers-6.12-amd64"}
# Other architectures, by the name that Debian and Kbuild share: the compiler's target, and the image.
FOREIGN = {
    "arm64": ("aarch64-linux-gnu", "arch/arm64/boot/Image"),
    "i386": ("i686-linux-gnu", "arch/x86/boot/bzImage"),
}
FLAVOURS = ["native", *BUILT, *STOCK, "newest", *FOREIGN]


@dataclass(frozen=True)
class Kernel:
    flavour: str
    release: str
    image: Path
    kdir: Path
    # Holds lib/modules/<release>, if the kernel came with modules.
    module_root: Path | None = None
    # Goes before make, if the host's compiler cannot build for this kernel.
    wrapper: tuple[Word, ...] = ()
    # Kbuild's ARCH. A kernel for "um" is a program of the host, and needs no QEMU.
    arch: str = "x86"


def source_version() -> str:
    need(SOURCE_PACKAGE, "xz-utils")
    return call("dpkg-query", "-W", "-f", "${Version}", SOURCE_PACKAGE).replace("~", "-")


def unpack_source(package: str, root: Path, entry: Path) -> None:
    call_long(f"Unpacking {package}", Path(f"{entry}.log"), "tar", "-C", entry, "--strip-components=1",
              "-I", "xz -T0", "-xf", root / f"usr/src/{package}.tar.xz")


def source() -> Path:
    """The kernel source, which also has the KTAP parser, kselftest and checkpatch."""
    return cached(f"linux-{source_version()}", lambda entry: unpack_source(SOURCE_PACKAGE, Path("/"), entry))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def compiled(name: str, arch: str, tree: Callable[[], Path], configs: Sequence[str],
             wrapper: Sequence[Word] = ()) -> tuple[str, Path]:
    """The release and build directory of a kernel made from these fragments."""
    fragments = [VM / "configs" / f"{config}.config" for config in configs]
    options = [line for fragment in fragments for line in fragment.read_text().splitlines(True)
               if line.startswith("CONFIG_")]

    def build(entry: Path) -> None:
        need(*BUILD_PACKAGES)
        call_long(f"Building the kernel {name}, once; it takes some minutes", Path(f"{entry}.log"),
                  *wrapper, VM / "build-kernel", arch, tree(), entry, *fragments)

    kdir = cached(f"{name}-{digest(''.join(options))}", build)
    return (kdir / "include/config/kernel.release").read_text().strip(), kdir


def built(flavour: str) -> Kernel:
    release, kdir = compiled(f"{flavour}-{source_version()}", "x86", source, BUILT[flavour])
    return Kernel(flavour, release, kdir / "arch/x86/boot/bzImage", kdir)


def foreign(arch: str) -> Kernel:
    target, image = FOREIGN[arch]
    need(f"gcc-{target}", f"libc6-dev-{arch}-cross")
    wrapper = ("env", f"CROSS_COMPILE={target}-")
    release, kdir = compiled(f"{arch}-{source_version()}", arch, source, ["boot", "foreign", "preempt", arch], wrapper)
    return Kernel(arch, release, kdir / image, kdir, wrapper=wrapper, arch=arch)


def native() -> Kernel:
    """User-Mode Linux, patched so that its clock and its wake-ups cost about what hardware's do."""
    def fetch(entry: Path) -> None:
        need("patch", "xz-utils")
        with tempfile.TemporaryDirectory(dir=entry.parent) as root:
            archive.unpack(f"{NEWEST_SUITE}-backports", [NATIVE_SOURCE_PACKAGE], Path(root))
            unpack_source(NATIVE_SOURCE_PACKAGE, Path(root), entry)
        call("patch", "-p1", "-i", NATIVE_PATCH, cwd=entry)

    changes = NATIVE_PATCH.read_text().partition("\n--- ")[2]
    patched = f"{NATIVE_SOURCE_PACKAGE}-{digest(changes)}"
    release, kdir = compiled(f"native-{patched}", "um", lambda: cached(patched, fetch), ["lean", "native"])
    return Kernel("native", release, kdir / "linux", kdir, arch="um")


def dependencies(package: str) -> list[str]:
    return re.findall(r"Depends: (linux-(?:headers|kbuild)\S+)", call("apt-cache", "depends", package))


def unpacked(flavour: str, root: Path) -> tuple[str, Path, Path]:
    """The release, image and build directory of the one kernel under root."""
    (kdir,) = root.glob("usr/src/linux-headers-*-amd64")
    release = kdir.name.removeprefix("linux-headers-")
    images = [*root.glob(f"boot/vmlinuz-{release}"), *root.glob(f"usr/lib/modules/{release}/vmlinuz*")]
    if not images:
        raise Failure(f"the packages of kernel {flavour} hold no image")
    return release, images[0], kdir


def stock(flavour: str) -> Kernel:
    """Unpack the packages in the cache: installing them would touch the host's boot loader."""
    def fetch(root: Path) -> None:
        (headers,) = dependencies(STOCK[flavour])
        packages = [headers, headers.replace("headers", "image"), *dependencies(headers)]
        say(f"Fetching {' '.join(packages)}")
        call("apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", *packages, cwd=root)
        (root / "usr/lib").mkdir(parents=True)
        (root / "lib").symlink_to("usr/lib")
        for deb in list(root.glob("*.deb")):
            call("sh", "-c", 'dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink',
                 "-", deb, cwd=root)
            deb.unlink()
        release, _, kdir = unpacked(flavour, root)
        makefile = kdir / "Makefile"
        makefile.write_text(makefile.read_text().replace("/usr/src/", f"{root}/usr/src/"))
        call("/sbin/depmod", "-b", root, release)

    need("gcc-12", "libelf1")
    root = cached(f"stock-{flavour}", fetch)
    return Kernel(flavour, *unpacked(flavour, root), module_root=root)


def newest() -> Kernel:
    """The backports kernel of the next release, in a root that has its compiler."""
    def fetch(root: Path) -> None:
        need("mmdebstrap")
        call_long("Fetching the newest kernel and its compiler", Path(f"{root}.log"),
                  VM / "fetch-newest", archive.mirror(), NEWEST_SUITE, root)
        call("/sbin/depmod", "-b", root, unpacked("newest", root)[0])

    need("bubblewrap")
    root = cached(f"stock-{NEWEST_SUITE}-backports", fetch)
    release, image, kdir = unpacked("newest", root)
    wrapper: list[Word] = ["bwrap", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
                           "--setenv", "PATH", "/usr/bin:/usr/sbin"]
    for name in ("usr", "etc", "bin", "sbin", "lib", "lib64"):
        wrapper += ["--ro-bind", root / name, f"/{name}"]
    wrapper += ["--bind", ROOT, ROOT]
    return Kernel("newest", release, image, "/" / kdir.relative_to(root), root, tuple(wrapper))


def get(flavour: str) -> Kernel:
    need("gcc", "libc6-dev", "make", "kmod")
    if flavour == "native":
        return native()
    if flavour in BUILT:
        return built(flavour)
    if flavour in FOREIGN:
        return foreign(flavour)
    return stock(flavour) if flavour in STOCK else newest()
