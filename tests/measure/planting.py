# SPDX-License-Identifier: GPL-2.0
"""A copy of the tree with one edit of the module, and the first test that fails there."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from bugs import Bug

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "build/planted"
KERNEL_REPORT = re.compile(r"kpool_torture: (?!seed \d+$|ended:|loading)|BUG|Oops|WARNING|corruption", re.MULTILINE)


def planted(bug: Bug) -> str:
    text = (ROOT / "module" / bug.file).read_text()
    if text.count(bug.right) != 1:
        sys.exit(f"{bug.name}: module/{bug.file} no longer has the text to replace exactly once")
    return text.replace(bug.right, bug.wrong)


def plant(bug: Bug) -> Path:
    """Make the copy, and return an empty log. Unchanged files keep their times, and so their objects."""
    listing = subprocess.check_output(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"],
                                      cwd=ROOT, text=True)
    for name in filter(None, listing.split("\0")):
        source, target = ROOT / name, COPY / name
        if not source.is_file():
            continue
        content = planted(bug).encode() if name == f"module/{bug.file}" else source.read_bytes()
        if not (target.exists() and target.read_bytes() == content):
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            shutil.copymode(source, target)
    log = COPY / f"{bug.name}.log"
    log.unlink(missing_ok=True)
    return log


def kernel_report(flavour: str, log: Path) -> str:
    """The console's first complaint. All of it goes to @log, as the next boot overwrites it."""
    console = COPY / "build" / flavour / "console.log"
    lines = console.read_text(errors="replace").splitlines() if console.exists() else []
    with log.open("a") as kept:
        print(*lines, sep="\n", file=kept)
    return next((line.partition("] ")[2] for line in lines if KERNEL_REPORT.search(line)), "")


def first_failure(arguments: Sequence[str], log: Path) -> str | None:
    flavour, failure = "host", None
    with log.open("a") as kept, \
            subprocess.Popen([COPY / "tests/run", "-v", *arguments], text=True, errors="replace",
                             stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True,
                             env=os.environ | {"KCFLAGS": "-Wno-error"}) as run:
        assert run.stdout
        try:
            for line in run.stdout:
                kept.write(line)
                if line.startswith("==== "):
                    flavour = line.split()[1]
                elif re.match(r"FAIL (\S+ build|selection):", line):
                    sys.exit(f"{line}{run.stdout.read()}")
                elif re.match(r"\s*not ok|FAIL ", line):
                    failure = line.strip()
                    break
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGINT)
        run.stdout.read()
    return failure and f"{failure} {kernel_report(flavour, log)}"
