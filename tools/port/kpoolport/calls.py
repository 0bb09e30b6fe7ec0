# SPDX-License-Identifier: GPL-2.0
"""Have Coccinelle rewrite the calls.

It gets each call alone, in a function that shows how the result is used. So calls in macros, and in functions that
it could not parse, are rewritten like any others, and it reformats nothing around them.
"""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import api, layout, statements
from .driver import Driver
from .source import Refusal, Source, Span, Token, arguments, between, inside, one_line, split

RULES = Path(__file__).resolve().parents[1] / "calls.cocci"
# What goes before and after a call, by how its result is used.
IGNORED = ("", ";")
TESTED = ("if (", ") return;")
USED = ("return ", ";")
CONDITIONS = ("if", "while", "likely", "unlikely", "WARN_ON", "WARN_ON_ONCE", "BUG_ON")
MARKERS = ("TASK_OF", "FROM_JIFFIES", "WORK_CPU_UNBOUND")


class CoccinelleFailed(Exception):
    pass


@dataclass
class Site:
    call: Token
    tokens: Span
    frame: tuple[str, str]


def is_ignored(driver: Driver, first: Token, last: Token) -> bool:
    """Whether the value is thrown away. At the end of a macro, that is up to the macro's users."""
    if not first.macro or last.next.text or not statements.starts_statement(first):
        return statements.is_statement(first, last)
    name = first.macro.name.text
    uses = {is_ignored(driver, use, use.next.mate if first.macro.parameters is not None else use)
            for use in driver.by_name.get(name, []) if use.macro is not first.macro}
    if len(uses) > 1:
        raise Refusal(first, f"only some users of {name} take its result, whose sense changes")
    return False not in uses


def is_tested(first: Token, last: Token) -> bool:
    before, after = first.prev, last.next
    if before.text == "(" and after is before.mate:
        return before.prev.text in CONDITIONS
    return before.text in ("(", "&&", "||") and after.text in (")", "&&", "||")


def site_of(driver: Driver, call: Token) -> Site:
    first, last = call, call.next.mate
    if call.source.has_directive(first, last) and not call.macro:
        raise Refusal(call, f"{call.text}() has a preprocessor directive among its arguments")
    for first_token, *rest in filter(None, arguments(call.next)):
        # A devm action's void pointer needs its type, for the task in it to be named.
        declaration = None if rest else driver.lookup(first_token)
        if declaration and declaration.type_word.text == "void" and declaration.type.base == api.DELAYED:
            first_token.new = f"(struct kpool_delayed_task *){first_token.text}"
    if call.text not in api.DEFINERS and is_ignored(driver, first, last):
        return Site(call, between(first, last), IGNORED)
    if call.text in api.NO_RESULT:
        raise Refusal(call, f"the result of {call.text}() is used, and kpool's does not say whether it had to wait")
    if call.text == "to_delayed_work" and call.prev.prev.text == "container_of" and call.prev.text == "(":
        return Site(call, between(call.prev.prev, call.prev.mate), USED)
    if call.text in api.SUBMITS and not call.text.startswith("mod_"):
        if first.prev.text == "!":
            first = first.prev
        elif last.next.text == "==" and last.next.next.text in ("0", "false"):
            last = last.next.next
        if is_tested(first, last):
            return Site(call, between(first, last), TESTED)
    return Site(call, between(call, call.next.mate), USED)


def spatch(text: str) -> Source:
    with tempfile.TemporaryDirectory() as scratch:
        path, no_isomorphisms = Path(scratch, "calls.c"), Path(scratch, "empty.iso")
        path.write_bytes(text.encode("latin-1"))
        no_isomorphisms.touch()
        try:
            done = subprocess.run(["spatch", "--very-quiet", "--no-show-diff", "--no-includes", "--in-place",
                                   "--iso-file", no_isomorphisms, "--sp-file", RULES, path],
                                  cwd=scratch, capture_output=True, text=True, errors="replace")
        except FileNotFoundError:
            raise CoccinelleFailed("spatch is missing: install Coccinelle") from None
        if done.returncode:
            raise CoccinelleFailed(f"spatch failed: {done.stderr.strip()}")
        return Source.read(path)


def rewritten(sites: Sequence[Site]) -> Iterator[Span]:
    text = "".join(f"int site{number}(void)\n{{\n\t{one_line(site.tokens).join(site.frame)}\n}}\n"
                   for number, site in enumerate(sites))
    bodies = [token for token in spatch(text).code if token.text == "{" and not token.parent]
    for site, body in zip(sites, bodies, strict=True):
        before, after = (len(re.findall(r"\w+|\S", part)) for part in site.frame)
        yield inside(body)[before:-after]


def port_calls(driver: Driver, sites: Sequence[Site]) -> Iterator[Refusal]:
    nested = {token for site in sites for token in site.tokens if token is not site.call}
    outermost = sorted((site for site in sites if site.call not in nested), key=lambda site: site.call.index)
    for site in outermost:
        if site.call.text in api.DROPPED:
            statements.remove(site.call)
    outermost = [site for site in outermost if site.call.text not in api.DROPPED]
    for site, result in zip(outermost, rewritten(outermost) if outermost else []):
        if any(token.is_called and token.text in api.CALLS or token.text in MARKERS for token in result):
            yield Refusal(site.call, f"Coccinelle could not rewrite this {site.call.text}()")
            continue
        first, last = site.tokens[0], site.tokens[-1]
        delimited = first.prev.text in ("(", ",", "=", "return", "&&", "||") and \
            last.next.text in (")", ",", ";", "&&", "||", "?")
        needs_brackets = len(split(result, "==")) > 1 and not delimited or \
            result[0].text == "!" and last.next.text in ("==", "!=", "<", ">", "&", "|")
        layout.rewrite(site.tokens, f"({one_line(result)})" if needs_brackets else one_line(result))
