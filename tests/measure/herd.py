# SPDX-License-Identifier: GPL-2.0
"""The litmus tests, under the kernel's memory model."""

import re
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

from orderings import ORDERED, Ordering, weakened

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/vm"))
from kpoolvm import archive, host, kernels  # noqa: E402

LITMUS = Path(__file__).resolve().parent / "litmus"
MODELS = {path.stem: path.read_text() for path in sorted(LITMUS.glob("*.litmus"))}
# The first release of Debian that has herd7. It needs that release's libraries.
SUITE = "forky"
PACKAGES = ["herdtools7", "libc6", "libgmp10"]


@cache
def command() -> list[host.Word]:
    usr = host.cached(f"herd-{SUITE}", partial(archive.unpack, SUITE, PACKAGES)) / "usr"
    libraries = usr / "lib/x86_64-linux-gnu"
    return [libraries / "ld-linux-x86-64.so.2", "--library-path", libraries,
            usr / "bin/herd7", "-set-libdir", usr / "share/herdtools7/herd", "-conf", "linux-kernel.cfg"]


@cache
def memory_model() -> Path:
    return kernels.source() / "tools/memory-model"


def can_go_wrong(model: str) -> bool:
    """Whether some execution has the outcome that @model forbids, or a data race."""
    with tempfile.TemporaryDirectory() as directory:
        macros, test = Path(directory, "macros.def"), Path(directory, "test.litmus")
        macros.write_text((memory_model() / "linux-kernel.def").read_text() + (LITMUS / "kpool.def").read_text())
        test.write_text(model)
        output = host.call(*command(), "-macros", macros, test, cwd=memory_model())
    verdict = re.search(r"^Observation \S+ (Never 0 [1-9]|Sometimes)", output, re.MULTILINE)
    if not verdict:
        raise host.Failure(f"herd7 has no verdict on {model.splitlines()[0]}:\n{output}")
    return verdict[1] == "Sometimes" or "Flag data-race" in output


def kind(text: str) -> list[str]:
    """The orderings in @text, by the names that herd7 has for them."""
    return [re.sub(r"64|_long|_try", "", found[0]) for found in ORDERED.finditer(text)]


def catchers(ordering: Ordering) -> list[str]:
    """The models that have @ordering, all of which must need it."""
    names = []
    for name, model in MODELS.items():
        for line in model.splitlines():
            if ordering.name not in line.partition("// weaken:")[2].split():
                continue
            if kind(line) != kind(ordering.text):
                raise host.Failure(f"{name}.litmus has another kind of ordering for {ordering.name}")
            if not can_go_wrong(model.replace(line, weakened(line))):
                raise host.Failure(f"{name}.litmus does not need {ordering.name}")
            names.append(name)
    if not names:
        raise host.Failure(f"no model has {ordering.name}")
    return names
