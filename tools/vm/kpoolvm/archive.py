# SPDX-License-Identifier: GPL-2.0
"""Packages from suites and architectures of Debian that the host does not follow."""

from collections.abc import Sequence
from pathlib import Path

from .host import Failure, call, say


def mirror() -> str:
    """The archive that this machine's apt uses."""
    found = call("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not found:
        raise Failure("apt knows no Debian mirror; run apt-get update")
    return found[0]


def unpack(suite: str, packages: Sequence[str], root: Path, arch: str = "") -> None:
    """Unpack them under root with package lists of their own, leaving the host's apt alone."""
    say(f"Fetching {' '.join(packages)} from {suite}")
    (root / "lists/partial").mkdir(parents=True)
    (root / "sources.list").write_text(f"deb {mirror()} {suite} main\n")
    apt = ["apt-get", "-qq", "-oAPT::Sandbox::User=root", f"-oDir::Etc::SourceList={root}/sources.list",
           "-oDir::Etc::SourceParts=-", f"-oDir::State::Lists={root}/lists", f"-oDir::Cache={root}"]
    if arch:
        apt += [f"-oAPT::Architecture={arch}", f"-oAPT::Architectures={arch}"]
    call(*apt, "--error-on=any", "update")
    call(*apt, "-t", suite, "download", *packages, cwd=root)
    for deb in list(root.glob("*.deb")):
        call("dpkg-deb", "-x", deb, root)
        deb.unlink()
