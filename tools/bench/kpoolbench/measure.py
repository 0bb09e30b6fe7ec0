# SPDX-License-Identifier: GPL-2.0
"""Turn rows into a plan for guest.sh, boot a guest on it, and gather the samples."""

import hashlib
import os
import random
import tempfile
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from subprocess import run

from kpoolvm import host

from . import crypt, rows

# By row, entry and measure: a value for each round.
Samples = dict[str, dict[str, dict[str, list[float]]]]

# Each instruction takes one nanosecond of the guest's time.
ICOUNT = ["--cpus", "1", "--qemu=-icount shift=0,sleep=off"]


def plan(row: rows.Row, rounds: int) -> Iterator[str]:
    rounds = min(rounds, row.most_rounds or rounds) * row.rounds_factor
    yield f"echo 'Measuring {row.name}: {len(row.entries)} entries, {rounds} rounds, at' $SECONDS s"
    yield f"hogs {row.hogs}"
    for turn in range(rounds):
        # A new order for each round, so that no entry always follows the same one.
        for entry in random.Random(turn).sample(row.entries, len(row.entries)):
            yield f"measure {row.name} {entry.name} {entry.executor} {entry.workers} {entry.command}"
    yield "hogs 0"


def make_tree(directory: Path) -> None:
    """Files of 512 bytes to 256 KiB. Each run of 32 has the same sizes, so xargs gets even shares."""
    source = random.Random(0)
    (directory / "tree").mkdir()
    sums = {}
    for number in range(rows.TREE_FILES):
        data = source.randbytes(round(512 * 512 ** (number % 32 / 31)))
        (directory / f"tree/{number}").write_bytes(data)
        sums[f"/bench/tree/{number}"] = hashlib.sha256(data).hexdigest()
    (directory / "files").write_text("".join(f"{name}\n" for name in sums))
    (directory / "sums").write_text("".join(sorted(f"{digest}  {name}\n" for name, digest in sums.items())))


def boot(kernel: str, chosen: Sequence[rows.Row], rounds: int, options: Sequence[str], samples: Samples) -> str:
    """Add the samples of one boot, and return the kernel's release."""
    with tempfile.TemporaryDirectory(prefix="kpool-bench.") as name:
        given, out = Path(name, "bench"), Path(name, "out")
        given.mkdir()
        lines = [line for row in chosen for line in plan(row, rounds)]
        if any(row in rows.DM_CRYPT for row in chosen):
            options = [*options, *crypt.prepare(given)]
            lines.insert(0, ". /bench/crypt.sh")
        (given / "plan").write_text("".join(f"{line}\n" for line in lines))
        if any(row.name == "hash" for row in chosen):
            make_tree(given)
        if run([str(host.VM / "run"), "--kernel", kernel, "--with", "tools/bench", *options,
                "--timeout", str(600 + 300 * rounds), "--file", f"{given}:/bench", "--out", str(out),
                "--file", str(host.ROOT / "tools/bench/guest.sh"), "--", "guest.sh", "/bench/plan"],
               stdout=2).returncode:
            raise host.Failure("the benchmark failed")

        for row, entry, *words in map(str.split, (out / "results").read_text().splitlines()):
            for measure, value in (word.split("=") for word in words):
                measures = samples.setdefault(row, {}).setdefault(entry, {})
                measures.setdefault(measure, []).append(float(Fraction(value)))
        return (out / "kernel").read_text().strip()


def others_seconds() -> float:
    """The host's CPU time so far, steal included, less that of this process and its finished children."""
    user, nice, system, _, _, irq, softirq, steal = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + irq + softirq + steal) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def measure(stock: str, chosen: Sequence[rows.Row], rounds: int) -> tuple[dict[str, str], Samples]:
    """Return the release of each guest's kernel, and the samples."""
    timed = ["--cpus", str(rows.CPUS)]
    guests = {rows.NATIVE: ("native", [*timed, "--pin"]), rows.STOCK: (stock, timed), rows.COUNTED: (stock, ICOUNT)}
    samples: Samples = {}
    releases = {}
    for guest, (kernel, options) in guests.items():
        if its := [row for row in chosen if row.guest == guest]:
            releases[guest] = boot(kernel, its, rounds, options, samples)
    return releases, samples
