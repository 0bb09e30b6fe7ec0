# SPDX-License-Identifier: GPL-2.0
"""What a driver may count on from a workqueue that a pool does not promise."""

import re
from collections.abc import Iterator, Mapping

from . import api
from .declarations import Declaration, Type
from .driver import Driver
from .source import Refusal, Span, Token, arguments, expression_from, inside, one_line, unwrapped, words

ASSERTIONS = ("BUILD_BUG_ON", "BUILD_BUG_ON_MSG", "static_assert", "_Static_assert", "BUG_ON")
THIS_CPU = re.compile(r"smp_processor_id|this_cpu_ptr|__this_cpu_\w+")
PINS = re.compile(r"get_cpu\w*|(preempt|migrate|local_bh|local_irq)_(disable|save)|local_lock\w*|(raw_)?spin_lock\w*")


def unportable_names(driver: Driver, queues: Mapping[str, str]) -> Iterator[Refusal]:
    for source in driver.sources:
        if any(token.text in api.NAMES for token in source.tokens):
            yield from (Refusal(token, f"this {token.text} has no mate") for token in source.unpaired[:1])
        yield from (Refusal(token, f"{token.text} is in an #else whose brackets do not pair up")
                    for token in source.hidden if token.text in api.NAMES)
    for token in filter(driver.is_api, driver.tokens()):
        if reason := api.UNPORTABLE.get(token.text) or token.text not in queues and api.SPECIAL_QUEUES.get(token.text):
            yield Refusal(token, f"{token.text}: {reason}")


def argument(call: Token, kind: str) -> Span:
    parts = dict(zip(api.CALLS[call.text], arguments(call.next)))
    return unwrapped(parts.get(kind, []))


def check_call(driver: Driver, call: Token) -> None:
    if words(argument(call, api.CPU)) not in ([], ["WORK_CPU_UNBOUND"]):
        raise Refusal(call, f"{call.text}: {api.ON_ONE_CPU}")
    queue = driver.value(argument(call, api.QUEUE))
    if call.text in api.WHOLE_QUEUE and queue and not queue.origin:
        raise Refusal(call, f"{call.text}: {api.UNPORTABLE['flush_scheduled_work']}")
    item = driver.value(argument(call, api.WORK))
    if call.text == "flush_work" and item and item.origin and driver.of(item.origin).kind == api.DELAYED:
        raise Refusal(call, "flush_work() of delayed work ignores its timer, and kpool_wait() would wait for it")


def moves_between_queues(driver: Driver, queues: Mapping[str, str]) -> Iterator[Refusal]:
    """mod_delayed_work() takes pending work from one queue to another; kpool_schedule() gives -EXDEV."""
    destinations: dict[Declaration, set[Declaration | str]] = {}
    moves = []
    for call in driver.api_calls(*api.SUBMITS):
        item = driver.value(argument(call, api.DELAYED) or argument(call, api.WORK))
        if item and item.origin:
            name = one_line(argument(call, api.QUEUE)) or "system_wq"
            queue = driver.value(argument(call, api.QUEUE))
            destinations.setdefault(item.origin, set()).add(queue.origin if queue and queue.origin else queues.get(name, name))
            moves += [(call, item.origin)] if call.text.startswith("mod_") else []
    for call, origin in moves:
        if len(destinations[origin]) > 1:
            yield Refusal(call, f"{origin.name.text} goes to several queues, and a pending task cannot change its pool")


def relies_on_its_size(driver: Driver) -> Iterator[Refusal]:
    """A task is larger than a work item, so its struct may outgrow a fixed space such as an sk_buff's cb."""
    holders = {each.name.parent.prev.text for each in driver.declarations if each.name.parent and
               each.name.parent.prev.prev.text == "struct" and each.type in (Type(api.WORK), Type(api.DELAYED))}
    for tag in (token for name in holders for token in driver.by_name[name] if token.prev.text == "struct"):
        bracket = tag.parent
        if not bracket or bracket.text != "(":
            continue
        is_asserted = bracket.prev.text == "sizeof" and bracket.parent and bracket.parent.prev.text in ASSERTIONS
        if is_asserted or bracket.mate.prev.text == "*" and words(expression_from(bracket)[-2:]) == ["->", "cb"]:
            yield Refusal(tag, f"struct {tag.text} must fit in a fixed size, and a task is larger than a work item")


def relies_on_its_cpu(driver: Driver, functions: list[Declaration]) -> Iterator[Refusal]:
    """Work functions, and what they call, that ask which CPU they are on without holding themselves there."""
    waiting, seen = list(functions), set(functions)
    while waiting:
        body = waiting.pop().body
        for call in (token for token in inside(body) if token.is_called) if body else []:
            if PINS.fullmatch(call.text):
                break
            if THIS_CPU.fullmatch(call.text):
                yield Refusal(call, f"{call.text}() in a work function: {api.ON_ONE_CPU}")
            elif (callee := driver.lookup(call)) and callee not in seen:
                seen.add(callee)
                waiting.append(callee)
