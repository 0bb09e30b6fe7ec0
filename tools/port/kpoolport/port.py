# SPDX-License-Identifier: GPL-2.0
"""The steps of a port, in order. They edit tokens in memory, and each gives its reasons to refuse."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from . import api, behaviour, calls, functions, includes, layout, ownership
from .driver import DESIGNATORS, Driver
from .pools import Pools
from .source import Refusal, Token

Item = TypeVar("Item")


def each(step: Callable[[Item], object], items: Iterable[Item]) -> Iterator[Refusal]:
    for item in items:
        try:
            step(item)
        except Refusal as refusal:
            yield refusal


def check(driver: Driver, queues: Mapping[str, str]) -> Iterator[Refusal]:
    api_calls = driver.api_calls(*api.CALLS)
    yield from each(lambda call: behaviour.check_call(driver, call), api_calls)
    yield from behaviour.moves_between_queues(driver, queues)
    yield from behaviour.relies_on_its_size(driver)
    yield from behaviour.relies_on_its_cpu(driver, functions.work_functions(driver))
    yield from each(lambda call: ownership.check_call(driver, call), api_calls)
    yield from each(lambda token: ownership.check_mention(driver, token), ownership.mentions(driver))
    yield from ownership.undefined(driver)
    yield from ownership.outside_refusals(driver)


def rename(driver: Driver, queues: Mapping[str, str]) -> Iterator[Refusal]:
    declaring = {word for declaration in driver.declarations
                 for word in (declaration.type_word, *(each.type_word for each in declaration.parameters or []))}
    for token in filter(driver.is_api, driver.tokens()):
        callee = token.parent.prev if token.parent else token
        if token.text in queues:
            token.new = queues[token.text]
        elif token.text not in api.TYPES:
            continue
        elif token in declaring or not callee.is_name or callee.text in ("sizeof", "return", *DESIGNATORS) or \
                token.next.text == ";":
            layout.rename(token, api.TYPES[token.text])
        else:
            yield Refusal(token, f"cannot tell what is declared with this struct {token.text}")


def rewrite(driver: Driver, queues: Mapping[str, str]) -> Iterator[Refusal]:
    yield from rename(driver, queues)
    yield from each(functions.port_pointer, [
        one for declaration in driver.declarations for one in (declaration, *(
            [] if declaration.body else declaration.parameters or [])) if one.type.base == api.RUN])
    yield from each(lambda function: functions.port_function(driver, function), functions.work_functions(driver))
    yield from each(Pools(driver).port, sorted(driver.api_calls(*api.CREATORS), key=lambda call: call.index))
    sites: list[calls.Site] = []
    yield from each(lambda call: sites.append(calls.site_of(driver, call)), driver.api_calls(*api.CALLS))
    yield from calls.port_calls(driver, sites)


def leftovers(driver: Driver) -> Iterator[Refusal]:
    def is_left(token: Token) -> bool:
        return token.new == token.text and driver.is_api(token)

    return (Refusal(token, f"{token.text} is used in a way that cannot be ported")
            for token in filter(is_left, driver.tokens()))


def port(driver: Driver, replacements: Mapping[str, str]) -> list[Refusal]:
    """Edit the driver's sources. If there is a refusal they are in no state to be written."""
    queues = {**api.SYSTEM_QUEUES, **replacements}
    if not any(token.text in api.NAMES for source in driver.sources for token in source.tokens):
        return []
    refusals = list(behaviour.unportable_names(driver, queues))
    if not any(source.unpaired for source in driver.sources):
        refusals += check(driver, queues)
    refusals = refusals or list(rewrite(driver, queues)) or list(leftovers(driver))
    if not refusals:
        for source in driver.sources:
            includes.update(source)
    # One reason for each line is enough: the first found.
    return sorted({refusal.place: refusal for refusal in reversed(refusals)}.values(), key=lambda one: one.place)
