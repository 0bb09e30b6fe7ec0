# SPDX-License-Identifier: GPL-2.0
"""Commands, packages and the cache on the host."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

VM = Path(__file__).resolve().parents[1]
ROOT = VM.parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kpool"
JOBS = f"-j{len(os.sched_getaffinity(0))}"
PROGRESS_SECONDS = 20

Word = str | Path


class Failure(Exception):
    """A step failed; the message is fit to show as it is."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def call(*command: Word, cwd: Path = ROOT, stdin: str = "") -> str:
    """Run a command and return its output. Its errors go to the user."""
    done = subprocess.run(command, cwd=cwd, input=stdin, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise Failure(f"{done.stdout}failed: {' '.join(map(str, command))}")
    return done.stdout


def call_long(what: str, log: Path, *command: Word) -> None:
    """Run a slow command with its output in a log, and show that it is alive."""
    say(f"{what} (log: {log})")
    start = time.monotonic()
    with log.open("w") as out, subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=out) as process:
        while process.returncode is None:
            try:
                process.wait(PROGRESS_SECONDS)
            except subprocess.TimeoutExpired:
                say(f"  {time.monotonic() - start:4.0f} s  {tail(log, 1).strip()[:70]}")
    if process.returncode:
        raise Failure(f"{tail(log, 30)}\nfailed: {what}")


def tail(path: Path, count: int) -> str:
    return "\n".join(path.read_text(errors="replace").splitlines()[-count:])


def need(*packages: str) -> None:
    call(VM / "need", *packages)


@contextlib.contextmanager
def locked(directory: Path) -> Iterator[None]:
    directory.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{directory}.lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"Waiting for another process to finish {directory}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return a directory of the cache, filling it first if nobody has.

    Kernel trees record their own path, so an entry is made in place and counts
    only once it is stamped.
    """
    entry = CACHE / name
    stamp = entry / ".complete"
    if not stamp.exists():
        with locked(entry):
            if not stamp.exists():
                shutil.rmtree(entry, ignore_errors=True)
                entry.mkdir()
                fill(entry)
                stamp.touch()
    return entry


def guarded(main: Callable[[], int]) -> int:
    """Run a program's main function, cleaning up after a failure or a signal."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return main()
    except (Failure, OSError) as failure:
        say(str(failure))
        return 125
    except KeyboardInterrupt:
        return 130
