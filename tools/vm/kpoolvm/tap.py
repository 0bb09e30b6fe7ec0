# SPDX-License-Identifier: GPL-2.0
"""Count test results."""

import functools
import importlib
import math
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from types import ModuleType

from . import kernels

SHOWN_LINES = 150
# The summary repeats so many lines up to each test's first failure, since a log may be cut to its end.
RECALLED_LINES = 8
ALL_IS_WELL = re.compile(r"\s*(ok [^#]*$|KTAP version|1\.\.\d|# +(RUN |OK |Subtest:|module:|\S+: pass:\d+ fail:0 ))")


@functools.cache
def kernel_parser() -> ModuleType:
    sys.path.append(str(kernels.source() / "tools/testing/kunit"))
    importlib.import_module("kunit_printer").stdout.print = lambda message: None
    return importlib.import_module("kunit_parser")


def parse_tap(output: str) -> tuple[int, int, list[str]]:
    """Count the passes and failures with the kernel's parser, and name other flaws."""
    result = kernel_parser().parse_run_tests(output.splitlines())
    counts = result.counts
    flaws = {
        "no plan": not result.expected_count,
        f"{counts.skipped} skipped": counts.skipped,
        "results are missing or out of order": counts.errors or counts.crashed,
        # The parser stops reading once the plan is met.
        "more results than planned":
            len(re.findall(r"^(?:not )?ok \d", output, re.MULTILINE)) > (result.expected_count or math.inf),
    }
    return counts.passed, counts.failed, [flaw for flaw, present in flaws.items() if present]


@dataclass
class Tally:
    verbose: bool = False
    passed: int = 0
    failed: int = 0
    failures: list[str] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)

    def fail(self, name: str, why: str, count: int = 1, details: Sequence[str] = ()) -> None:
        self.failed += count
        self.failures.append("\n    ".join([name, *(details or why.splitlines()[-RECALLED_LINES:])]))
        print(f"FAIL {name}: {why}", flush=True)

    def add(self, name: str, output: str, status: int | None) -> None:
        passed, failed, flaws = parse_tap(output)
        seconds = time.monotonic() - self.since
        self.since += seconds
        if status != 0:
            flaws.append("did not finish" if status is None else f"exit status {status}")
        self.passed += passed
        if not failed and not flaws:
            print(f"ok   {name}: {passed} in {seconds:.0f} s", flush=True)
            return
        lines = [line for line in output.splitlines() if not ALL_IS_WELL.match(line)]
        if not self.verbose:
            print(*lines[-SHOWN_LINES:], sep="\n")
        end = next((i + 1 for i, line in enumerate(lines) if re.match(r"\s*not ok", line)), len(lines))
        self.fail(name, ", ".join([f"{failed} of {passed + failed} failed", *flaws]), max(failed, 1),
                  [line.strip() for line in lines[:end][-RECALLED_LINES:]])

    def summarise(self) -> int:
        """Print the last line, and return the exit status."""
        if not self.passed and not self.failed:
            self.fail("selection", "no test matches")
        if self.failures:
            print("Failed:", *self.failures, sep="\n  ")
        print(f"{self.passed} passed, {self.failed} failed")
        return 1 if self.failed else 0
