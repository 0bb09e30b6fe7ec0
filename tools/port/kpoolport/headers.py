# SPDX-License-Identifier: GPL-2.0
"""The files around those that are ported: what they include, and what includes them. These are only read."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from .declarations import Declarations
from .source import Source

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*([<"])([^>"\n]+)', re.MULTILINE)
# The interface that is being left.
WORKQUEUE_HEADERS = ("linux/workqueue.h", "linux/workqueue_types.h", "linux/devm-helpers.h")


@functools.cache
def text_of(path: Path) -> str:
    return path.read_bytes().decode("latin-1")


@functools.cache
def parsed(path: Path) -> Declarations:
    return Declarations(Source(path, text_of(path)))


def kernel_includes(path: Path) -> list[Path]:
    """The include directory of the kernel tree that a file lies in, if it does."""
    return [top / "include" for top in path.resolve().parents if (top / "include" / WORKQUEUE_HEADERS[0]).is_file()]


class Headers:
    def __init__(self, named: Sequence[Path], directories: Sequence[Path]) -> None:
        self.named = [path.resolve() for path in named]
        self.directories = [*directories, *kernel_includes(named[0])]
        self.located: dict[str, Path | None] = {}
        self.included = sorted(self.closure(self.named) - set(self.named))

    def includes_of(self, path: Path) -> Iterator[Path]:
        for bracket, name in INCLUDE.findall(text_of(path)):
            if bracket == '"' and (path.parent / name).is_file():
                yield (path.parent / name).resolve()
                continue
            if name not in self.located and name not in WORKQUEUE_HEADERS:
                self.located[name] = next(((directory / name).resolve() for directory in self.directories
                                           if (directory / name).is_file()), None)
            if found := self.located.get(name):
                yield found

    def closure(self, paths: Sequence[Path]) -> set[Path]:
        seen, waiting = set(paths), list(paths)
        while waiting:
            fresh = set(self.includes_of(waiting.pop())) - seen
            seen |= fresh
            waiting += fresh
        return seen

    def matching(self, word: str, pattern: str = "") -> Iterator[Declarations]:
        """The included files that have this word, and match the pattern."""
        wanted = re.compile(pattern or rf"\b{word}\b")
        return (parsed(path) for path in self.included if word in text_of(path) and wanted.search(text_of(path)))

    def dependants(self) -> list[Path]:
        """Files that were not named, lie beside or are included by one that was, and include one that was."""
        nearby = {path.resolve() for named in self.named for path in named.parent.glob("*.[ch]") if path.is_file()}
        if all(path.suffix == ".c" for path in self.named):
            nearby = {path for path in nearby if any(f'{named.name}"' in text_of(path) for named in self.named)}
        candidates = (nearby | set(self.included)) - set(self.named)
        reached = set(self.named)
        while fresh := {path for path in candidates - reached if reached.intersection(self.includes_of(path))}:
            reached |= fresh
        return sorted(reached - set(self.named))
