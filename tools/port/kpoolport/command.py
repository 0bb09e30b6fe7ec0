# SPDX-License-Identifier: GPL-2.0
"""Move a driver from workqueues to kpool, by rewriting its source in place.

Either every file is ported, or none is changed and each obstacle is given as FILE:LINE: REASON.
The exit status is 0 after a port, 1 after a refusal and 2 after any other error.
"""

import argparse
import difflib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import api
from .calls import CoccinelleFailed
from .driver import Driver
from .port import port
from .source import Source


def replacement(text: str) -> tuple[str, str]:
    queue, _, pool = text.partition("=")
    if queue not in api.SYSTEM_QUEUES and queue not in api.SPECIAL_QUEUES or not pool.strip():
        raise argparse.ArgumentTypeError(f"{text} is not a system workqueue, then = and a pool")
    return queue, pool.strip()


def directory(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a directory")
    return Path(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="kpool-port", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("-I", dest="directories", type=directory, action="append", default=[], metavar="DIR",
        help="look for included files here too; they are read and never changed")
    add("--diff", action="store_true", help="print the change, and make none")
    add("--queue", type=replacement, action="append", default=[], metavar="SYSTEM_WQ=POOL",
        help="send the work of a system workqueue to POOL, a C expression")
    add("files", type=Path, nargs="+", metavar="FILE", help="the driver's sources, and its headers that declare work")
    return parser.parse_intermixed_args()


def show(source: Source) -> None:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (source.original, source.render()))
    name = os.fsencode(source.path).decode("latin-1").lstrip("/")
    for line in difflib.unified_diff(old, new, f"a/{name}", f"b/{name}"):
        ending = "" if line.endswith("\n") else "\n\\ No newline at end of file\n"
        sys.stdout.buffer.write((line + ending).encode("latin-1"))


def write(sources: Sequence[Source]) -> None:
    """Every new file is complete before the first takes an old one's place."""
    drafts: dict[Path, Path] = {}
    try:
        for source in sources:
            path = source.path.resolve()
            with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
                drafts[path] = Path(draft.name)
                draft.write(source.render().encode("latin-1"))
            shutil.copymode(path, drafts[path])
            if os.geteuid() == 0:
                os.chown(drafts[path], path.stat().st_uid, path.stat().st_gid)
        for path, new in drafts.items():
            new.replace(path)
    finally:
        for new in drafts.values():
            new.unlink(missing_ok=True)


def main() -> int:
    args = parse()
    try:
        driver = Driver(list({path.resolve(): path for path in args.files}.values()), args.directories)
        if refusals := port(driver, dict(args.queue)):
            print(*refusals, "kpool-port: no file was changed", sep="\n", file=sys.stderr)
            return 1
        changed = [source for source in driver.sources if source.render() != source.original]
        if args.diff:
            for source in changed:
                show(source)
        else:
            write(changed)
    except (OSError, CoccinelleFailed) as error:
        print(f"kpool-port: {error}", file=sys.stderr)
        return 2
    return 0
