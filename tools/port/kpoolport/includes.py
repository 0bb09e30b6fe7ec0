# SPDX-License-Identifier: GPL-2.0
"""Bring a ported file's #include lines up to date."""

import re

from . import statements
from .headers import WORKQUEUE_HEADERS
from .source import Source, Token, words

# The header for each name that a port can bring into a file.
PROVIDERS = {"IS_ERR": "err", "MAX_SCHEDULE_TIMEOUT": "sched", "MIN_NICE": "sched", "mul_u32_u32": "math64",
             "num_possible_cpus": "cpumask"}


def header_of(directive: list[Token]) -> str:
    return "".join(words(directive[2:])).strip('<>"')


def drop(directive: list[Token]) -> None:
    for token in directive[1:]:
        token.gap = token.new = ""
    after = directive[0].source.tokens[directive[-1].index + 1]
    directive[0].new = ""
    after.gap = re.sub(r"\A[ \t]*(/\*.*?\*/|//.*)?[ \t\r]*\n", "", after.gap)


def put_above(token: Token, headers: list[str]) -> None:
    token.gap += "".join(f"#include <{header}>\n" for header in headers)


def add(headers: list[str], includes: list[list[Token]]) -> None:
    """In their places if the kernel's headers are sorted; else where the workqueue's was, or last."""
    kernel = [each for each in includes if header_of(each).startswith("linux/")] or includes
    names = [header_of(each) for each in kernel]
    in_order = sum(earlier > later for earlier, later in zip(names, names[1:])) <= len(names) // 8
    last = kernel[-1][-1]
    for header in headers:
        below = [each for each, name in zip(kernel, names) if (name > header if in_order else name in WORKQUEUE_HEADERS)]
        if below:
            put_above(below[0][0], [header])
        else:
            statements.append_line(last, f"\n#include <{header}>")


def update(source: Source) -> None:
    if (text := source.render()) == source.original:
        return
    first_change = next(token for token in source.tokens if token.new != token.text)
    includes = [each for each in source.directives if words(each[1:2]) == ["include"]]
    wanted = {f"linux/{header}.h" for name, header in PROVIDERS.items() if name in text and name not in source.original}
    missing = sorted({*wanted, "linux/kpool.h"} - set(map(header_of, includes)))

    # Only those that are as unconditional as any code, and come before the first use, will do as neighbours.
    level = min(token.conditions for token in source.code or source.live)
    early = [each for each in includes if each[0].conditions <= level and each[0].index < first_change.index]
    if early:
        add(missing, early)
    elif missing:
        starts = [*source.code[:1], *(each[0] for each in source.directives if first_change in each)]
        first = min(starts, key=lambda token: token.index)
        put_above(first, missing)
        first.gap += "\n"
    for each in includes:
        if header_of(each) in WORKQUEUE_HEADERS:
            drop(each)
