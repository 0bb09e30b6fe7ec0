# SPDX-License-Identifier: GPL-2.0
"""Make sure that the driver's work items, queues and work functions stay within the files that are ported,
and that no others come in."""

import re
from collections.abc import Iterator

from . import api
from .declarations import TAGS, Declaration
from .driver import DESIGNATORS, DEVM_ACTIONS, TRANSPARENT, Driver, Value, argument_number, is_null, postfix_start
from .headers import Headers
from .source import Refusal, Span, Token, arguments, between, expression_from, inside, one_line, unwrapped

# These look at a pointer or a size, and do not care what kind of work it is.
HARMLESS = re.compile(r"""if|while|sizeof|typeof|ARRAY_SIZE|k?v?free|devm_kfree|IS_ERR\w*|(WARN|BUG)(_ON)?(_ONCE)?
    |printk|seq_printf|(pr|dev|netdev)_(debug|dbg|info|notice|warn|err)\w*""", re.VERBOSE)
ALLOCATOR = re.compile(r"(devm_)?kv?[mzc]alloc\w*")
TESTS = ("!", "&&", "||", "==", "!=")


def expect(driver: Driver, tokens: Span, kind: str, near: Token) -> None:
    """Refuse an expression unless it is one of the driver's own of this kind."""
    tokens = unwrapped(tokens)
    if is_null(tokens) or tokens and (tokens[0].text == "{" or ALLOCATOR.fullmatch(tokens[0].text) or
                                      tokens[0].text.endswith("WORK_INITIALIZER")):
        return
    if tokens and tokens[0].text == "(" and tokens[0].mate.prev.text == "*" and tokens[0].mate is not tokens[-1]:
        # A cast says nothing about whose it is.
        operand = driver.value(between(tokens[0].mate.next, tokens[-1]))
        value = driver.value(tokens) if operand and operand.kind else operand
    else:
        value = driver.value(tokens)
    if value and value.kind == kind:
        return
    what = f"the {api.NOUNS[kind]} {one_line(tokens)}"
    if value and value.foreign and value.origin:
        raise Refusal(near, f"{what} belongs to {value.origin.name.source.path}, which is not being ported")
    if value and value.foreign:
        raise Refusal(near, f"{what} belongs to another subsystem, or to a header that is not being ported")
    raise Refusal(near, f"cannot tell that {what} is declared in the files that are being ported")


def widened(first: Token, last: Token) -> tuple[Token, Token]:
    """The largest expression around this one that still stands for the same object."""
    while True:
        before, after = first.prev, last.next
        if after.text == "[":
            last = after.mate
        elif after.text in (".", "->", "("):
            return first, last
        elif before.text in ("&", "*"):
            first = before
        elif before.text == "(" and before.mate is after and postfix_start(after) is before and \
                not HARMLESS.fullmatch(before.prev.text):
            first, last = before, after
        elif before.text == "(" and before.mate is after and before.prev.text in TRANSPARENT:
            first, last = before.prev, after
        elif before.text == ")" and before.prev.text == "*" and before.mate.next.text in TAGS:
            first = before.mate
        elif before.text in ("?", ":") and after.text != "?" and (whole := conditional_around(first)):
            first, last = whole[0], whole[-1]
        else:
            return first, last


def conditional_around(token: Token) -> Span:
    while token.prev.text not in ("(", "{", ",", ";", "=", "return", ""):
        token = token.prev.mate
    whole = expression_from(token)
    return whole if any(each.text == "?" for each in whole) else []


def check_argument(driver: Driver, first: Token, value: Value) -> bool:
    """Whether the function that this is an argument of stays within the driver."""
    assert first.parent
    callee, number = first.parent.prev, argument_number(first)
    if callee.is_member:
        through = driver.postfix(callee)
        return bool(through and through.kind == api.RUN)
    if callee.text in DESIGNATORS or driver.is_api(callee) or HARMLESS.fullmatch(callee.text) or driver.macro(callee):
        return True
    if callee.text in DEVM_ACTIONS and number == 2:
        callee, number = arguments(first.parent)[1][-1], 0
    if not (function := driver.lookup(callee)):
        return False
    if function.parameters is None:
        return driver.of(function).kind == api.RUN
    return number < len(function.parameters) and driver.of(function.parameters[number]).kind == value.kind


def rename_member(kind: str, member: Token) -> None:
    if (kind, member.text) not in api.MEMBERS:
        raise Refusal(member, f"kpool has no counterpart of a {api.NOUNS[kind]}'s member {member.text}")
    member.new = api.MEMBERS[kind, member.text][0]


def check_use(driver: Driver, last: Token, value: Value) -> None:
    """Follow one mention of something of the driver's own to where it goes."""
    assert value.kind
    first, last = widened(postfix_start(last), last)
    value = driver.value(between(first, last)) or value
    if not value.kind:
        # Cast to the struct that it is the first member of.
        if value.foreign or not driver.struct(value.type.base, first):
            raise Refusal(first, f"{one_line(between(first, last))} is cast to a type of another subsystem")
        return
    before, after = first.prev, last.next
    if after.text in (".", "->"):
        rename_member(value.kind, after.next)
        return check_use(driver, after.next, driver.member(value, after.next) or value)
    if after.text == "=":
        return expect(driver, expression_from(after.next), value.kind, after)
    if before.text in TESTS or after.text in (*TESTS, "?", "(") or before.text == "sizeof" or \
            first.macro and not before.text and not after.text:
        return
    if before.text == "=":
        target = driver.assigned(before)
        stays = bool(target and target.kind == value.kind)
    elif before.text == "return":
        function = driver.file_of(first).function_around(first)
        stays = bool(function and driver.of(function).kind == value.kind)
    else:
        stays = bool(first.parent and first.parent.text == "(" and before.text in ("(", ",") and
                     after.text in (",", ")") and check_argument(driver, first, value))
    if not stays:
        raise Refusal(first, f"the {api.NOUNS[value.kind]} {one_line(between(first, last))} "
                      "is handed to code that is not being ported")


def handles_work(driver: Driver, declaration: Declaration) -> bool:
    return any(driver.of(each).kind for each in [declaration, *(declaration.parameters or [])])


def own_names(driver: Driver) -> set[str]:
    """Every name that might stand for something of the driver's own."""
    macros = [macro for source in driver.sources for macros in source.macros.values() for macro in macros]
    return {*(each.name.text for each in driver.declarations if each.name.is_name and handles_work(driver, each)),
            *(macro.name.text for macro in macros if (value := driver.value(macro.body)) and value.kind),
            *api.SYSTEM_QUEUES, *api.SPECIAL_QUEUES, *api.CREATORS, *DESIGNATORS, "to_delayed_work", "current_work",
            *(member for _, member in api.MEMBERS)}


def check_function(driver: Driver, token: Token, function: Declaration) -> None:
    """A mention of a function that takes or gives work items or queues."""
    if token.is_called:
        for part, parameter in zip(arguments(token.next), function.parameters or []):
            if kind := driver.of(parameter).kind:
                expect(driver, part, kind, token)
    elif not function.takes_one_work_item and not (token.parent and token.parent.prev.text in DEVM_ACTIONS):
        raise Refusal(token, f"{token.text}() deals in work items or queues, and its callers cannot be seen")


def check_mention(driver: Driver, token: Token) -> None:
    if token.prev.text in ("goto", *TAGS) or token.next.text == ":" and token.prev.text in (";", "{", "}"):
        return
    if token in driver.declared:
        declaration = driver.declared[token]
        kind = driver.of(declaration).kind
        if kind and declaration.equals:
            expect(driver, expression_from(declaration.equals.next), kind, token)
        for statement in inside(declaration.body) if kind and declaration.body else []:
            if statement.text == "return":
                expect(driver, expression_from(statement.next), kind or "", statement)
        return
    if token.text in DESIGNATORS and token.is_called and len(parts := arguments(token.next)) == 3:
        pointer = parts[token.text == "from_work"]
        inner, member = driver.value(pointer), driver.value(parts[2])
        if inner and inner.kind:
            expect(driver, parts[2], inner.kind, token)
        elif member and member.kind:
            expect(driver, pointer, member.kind, token)
    if driver.designated_in(token) and token.parent and (whole := driver.container(token.parent.prev)) and whole.kind:
        rename_member(whole.kind, token)
    function = None if token.is_member or driver.designated_in(token) else driver.lookup(token)
    if function and function.parameters is not None and handles_work(driver, function):
        check_function(driver, token, function)
    last = token.next.mate if token.is_called else token
    if (value := driver.postfix(last)) and value.kind:
        check_use(driver, last, value)


def check_call(driver: Driver, call: Token) -> None:
    parts, kinds = arguments(call.next), api.CALLS[call.text]
    if len(parts) != len(kinds):
        raise Refusal(call, f"{call.text}() should have {len(kinds)} arguments")
    for part, kind in zip(parts, kinds):
        if kind in api.NOUNS:
            expect(driver, part, kind, call)


def mentions(driver: Driver) -> Iterator[Token]:
    names = own_names(driver)
    return (token for token in driver.tokens()
            if token.text in names or token.macro and token.text in (token.macro.parameters or []))


def workqueue_helpers(headers: Headers) -> dict[str, Token]:
    """The inline functions and macros of included files that use a workqueue, and where."""
    found: dict[str, Token] = {}
    for file in headers.matching("work", r"(queue|schedule|mod|flush|cancel)_(delayed_)?work|_workqueue\("):
        for token in file.source.live:
            if token.is_called and (token.text in api.FUNCTIONS or token.text in found):
                user = token.macro or file.function_around(token)
                if user:
                    found.setdefault(user.name.text, token)
    return found


def outside_refusals(driver: Driver) -> Iterator[Refusal]:
    """What the files that are not being ported know of the driver's work, and the reverse."""
    for name, use in workqueue_helpers(driver.headers).items():
        for call in driver.calls(name):
            if not driver.lookup(call):
                yield Refusal(call, f"{name}() uses a workqueue in {use.source.path}, which is not being ported")
    names = own_names(driver)
    for token in (token for source in driver.dependants for token in source.live if token.text in names):
        value = driver.postfix(token)
        if value and not value.foreign and value.origin and handles_work(driver, value.origin):
            yield Refusal(token, f"{token.text} is used here too: name this file with the others")
    for file in driver.files.values():
        for name, (declaration, *_) in file.scopes.get(None, {}).items():
            if handles_work(driver, declaration) and declaration.storage != "static":
                for header in driver.headers.matching(name):
                    if other := header.at_top(name):
                        yield Refusal(other.name, f"{name} is declared here too: name this file with the others")


def undefined(driver: Driver) -> Iterator[Refusal]:
    """Work that the files only declare is another file's."""
    for declaration in driver.declarations:
        name = declaration.name
        if not name.parent and declaration.storage != "typedef" and handles_work(driver, declaration) and \
                not any(other.name.text == name.text and other.is_definition for other in driver.declarations):
            yield Refusal(name, f"{name.text} is defined in a file that is not being ported")
