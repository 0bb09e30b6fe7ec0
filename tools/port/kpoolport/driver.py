# SPDX-License-Identifier: GPL-2.0
"""The files to port, taken together: what type an expression has, and whether it is the driver's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from . import api
from .declarations import KEYWORDS, TAGS, Declaration, Declarations, Type
from .headers import Headers, parsed
from .source import Macro, Source, Span, Token, arguments, inside, split, unwrapped

# Macros that name a member: which argument has the type, and which the member.
DESIGNATORS = {"container_of": (1, 2), "container_of_const": (1, 2), "offsetof": (0, 1), "from_work": (0, 2),
               "list_entry": (1, 2), "list_first_entry": (1, 2), "list_last_entry": (1, 2)}
TRANSPARENT = ("READ_ONCE", "likely", "unlikely")
DEVM_ACTIONS = ("devm_add_action", "devm_add_action_or_reset")


@dataclass(frozen=True)
class Value:
    type: Type
    # The variable, member or function that it comes from; None for a cast or a system queue.
    origin: Declaration | None = None
    # Declared in a file that is not being ported.
    foreign: bool = False

    @property
    def kind(self) -> str | None:
        """Which of the workqueue's types it has, if it is the driver's own."""
        return self.type.base if self.type.base in api.NOUNS and not self.foreign else None

    def deeper(self, levels: int) -> "Value":
        return replace(self, type=Type(self.type.base, max(self.type.depth + levels, 0)))


# A member of a struct that no file at hand defines.
OUTSIDE = Value(Type(""), foreign=True)


def postfix_start(last: Token) -> Token:
    """The first token of the chain of members, subscripts and calls that ends here."""
    while True:
        first = last.mate
        if first.is_member and first.prev.prev.text not in ("{", ","):
            last = first.prev.prev
        elif first.text == "[" or first.text == "(" and (
                first.prev.is_name and first.prev.text not in KEYWORDS or first.prev.text == "]"):
            last = first.prev
        else:
            return first


def argument_number(token: Token) -> int:
    """Which argument of the bracket around it a token is in."""
    assert token.parent
    return next(number for number, part in enumerate(arguments(token.parent)) if token in part)


class Driver:
    def __init__(self, paths: Sequence[Path], directories: Sequence[Path]) -> None:
        self.sources = [Source.read(path) for path in paths]
        self.files = {source: Declarations(source) for source in self.sources}
        self.headers = Headers(paths, directories)
        self.dependants = {each.source: each for each in map(parsed, self.headers.dependants())}
        self.declarations = [each for file in self.files.values() for each in file.all]
        self.declared = {one.name: one for file in (self.files | self.dependants).values() for each in file.all
                         for one in (each, *(each.parameters or []))}
        self.initial = {each.equals: each for each in self.declarations if each.equals}
        self.by_name: dict[str, list[Token]] = {}
        for token in self.tokens():
            self.by_name.setdefault(token.text, []).append(token)
        self.outer_structs: dict[str, tuple[Declarations, Token] | None] = {}
        self.expanding: set[Token] = set()
        self.type_devm_data()

    def tokens(self) -> Iterator[Token]:
        return (token for source in self.sources for token in source.live)

    def file_of(self, token: Token) -> Declarations:
        return self.files.get(token.source) or parsed(token.source.path)

    def nearest_first(self, token: Token) -> list[Declarations]:
        return [self.file_of(token), *self.files.values()]

    def calls(self, *names: str) -> list[Token]:
        """Where functions or macros of these names are called."""
        return [token for name in names for token in self.by_name.get(name, [])
                if token.is_called and token not in self.declared]

    def is_api(self, token: Token) -> bool:
        """Whether a token means the workqueue's name, and not a member, label or variable spelled alike."""
        if token.text not in api.NAMES or token.is_member or token in self.declared or token.prev.text == "goto":
            return False
        if token.prev.text in TAGS:
            return token.text in api.TYPES or token.text in api.UNPORTABLE
        is_label = token.next.text == ":" and token.prev.text in (";", "{", "}", ":")
        return not (is_label or token.text in api.TYPES or self.designated_in(token) or self.lookup(token)
                    or token.macro and token.text in (token.macro.parameters or []) or self.macro(token))

    def api_calls(self, *names: str) -> list[Token]:
        return [token for token in self.calls(*names) if self.is_api(token)]

    def lookup(self, token: Token) -> Declaration | None:
        if found := self.file_of(token).in_scope(token):
            return found
        return next(filter(None, (file.at_top(token.text) for file in self.files.values())), None)

    def macro(self, token: Token) -> Macro | None:
        return next((file.source.macros[token.text][0] for file in self.nearest_first(token)
                     if token.text in file.source.macros), None)

    def type_devm_data(self) -> None:
        """The void pointer that a devm action is handed has the type of what was registered."""
        for call in self.calls(*DEVM_ACTIONS):
            parts = arguments(call.next)
            if len(parts) == 3 and all(parts) and (data := self.value(parts[2])) and data.kind:
                action = self.lookup(parts[1][-1])
                if action and action.body and action.parameters and action.parameters[0].type == Type("void", 1):
                    action.parameters[0].type = data.type

    def of(self, declaration: Declaration) -> Value:
        """The value of a variable or member, or the result of a function, with typedefs undone."""
        found = declaration.type
        for file in self.nearest_first(declaration.name):
            alias = file.at_top(found.base)
            if alias and alias.storage == "typedef":
                found = Type(alias.type.base, alias.type.depth + found.depth)
        return Value(found, declaration, declaration.name.source not in self.files)

    def struct(self, base: str, near: Token) -> tuple[Declarations, Token] | None:
        for file in self.nearest_first(near):
            if base in file.structs:
                return file, file.structs[base]
        if base not in self.outer_structs and base.startswith("struct "):
            files = self.headers.matching(base, rf"{base}\s*\{{")
            self.outer_structs[base] = next(((file, file.structs[base]) for file in files if base in file.structs), None)
        return self.outer_structs.get(base)

    def member(self, whole: Value | None, name: Token) -> Value | None:
        if whole is None:
            # In a macro, say: go by the name alone.
            return next((value for each in self.declarations if each.name.text == name.text and each.name.parent
                         and not self.file_of(each.name).function_around(each.name)
                         and (value := self.of(each)).kind), None)
        if whole.type.base in api.NOUNS:
            _, base, depth = api.MEMBERS.get((whole.type.base, name.text), ("", "", 0))
            return replace(whole, type=Type(base, depth))
        if not (found := self.struct(whole.type.base, name)):
            return OUTSIDE
        members = found[0].scopes.get(found[1], {}).get(name.text)
        return self.of(members[0]) if members else self.member(None, name) if found[0].source in self.files else OUTSIDE

    def named_type(self, tokens: Span) -> Value | None:
        """The type in a cast or a container_of()."""
        if tokens[0].text in ("typeof", "__typeof__"):
            return self.value(inside(tokens[0].next))
        return replace(self.of(self.file_of(tokens[0]).unnamed(tokens)), origin=None)

    def designated_in(self, token: Token) -> Span | None:
        """If the token is the member that a container_of() or its like names, the argument with the type."""
        call = token.parent
        if not call or call.prev.text not in DESIGNATORS or token.prev.text != ",":
            return None
        whole, member = DESIGNATORS[call.prev.text]
        return arguments(call)[whole] if argument_number(token) == member else None

    def container(self, call: Token) -> Value | None:
        whole = arguments(call.next)[DESIGNATORS[call.text][0]]
        return self.value(whole) if call.text == "from_work" else self.named_type(whole)

    def assigned(self, equals: Token) -> Value | None:
        """What is on the left of an =."""
        declaration = self.initial.get(equals)
        return self.of(declaration) if declaration else self.postfix(equals.prev)

    def initialised(self, brace: Token) -> Value | None:
        """What a braced initialiser is for."""
        if brace.prev.text == "=":
            return self.assigned(brace.prev)
        return self.initialised(brace.parent) if brace.parent and brace.prev.text in ("{", ",") else None

    def expansion(self, key: Token, bodies: Sequence[Span]) -> Value | None:
        """The value of a macro or of its parameter: the same for each of these, or foreign if one is."""
        if key in self.expanding:
            return None
        self.expanding.add(key)
        values = [self.value(body) for body in bodies]
        self.expanding.remove(key)
        if values and all(value and values[0] and value.type == values[0].type for value in values):
            return max(filter(None, values), key=lambda value: value.foreign)
        return OUTSIDE if any(values) else None

    def name(self, token: Token) -> Value | None:
        if token.is_member:
            designator = token.prev.prev.text in ("{", ",") and token.parent
            return self.member(self.initialised(designator) if designator else self.postfix(token.prev.prev), token)
        if self.designated_in(token) and token.parent:
            return self.member(self.container(token.parent.prev), token)
        if token.macro and token.text in (parameters := token.macro.parameters or []):
            number = parameters.index(token.text)
            uses = [arguments(call.next) for call in self.calls(token.macro.name.text)]
            return self.expansion(token, [use[number] for use in uses if number < len(use)])
        if declaration := self.declared.get(token) or self.lookup(token):
            value = self.of(declaration)
            if declaration.parameters is None:
                return value
            return replace(value, type=Type(api.RUN if declaration.takes_one_work_item else "function"))
        if token.text in api.SYSTEM_QUEUES or token.text in api.SPECIAL_QUEUES:
            return Value(Type(api.QUEUE, 1))
        macro = self.macro(token)
        return self.expansion(token, [macro.body]) if macro and macro.parameters is None else None

    def result(self, callee: Token) -> Value | None:
        parts = arguments(callee.next)
        if callee.is_member or not all(parts):
            return None
        if declaration := self.lookup(callee):
            return self.of(declaration) if declaration.parameters is not None else None
        if macro := self.macro(callee):
            return self.expansion(callee, [macro.body])
        if callee.text in DESIGNATORS and callee.text != "offsetof" and len(parts) == 3:
            whole = self.container(callee)
            return whole and replace(whole, type=Type(whole.type.base, 1))
        if callee.text in TRANSPARENT and parts:
            return self.value(parts[0])
        known = {"to_delayed_work": api.DELAYED, "current_work": api.WORK, **dict.fromkeys(api.CREATORS, api.QUEUE)}
        return Value(Type(known[callee.text], 1)) if callee.text in known else None

    def postfix(self, last: Token) -> Value | None:
        """The value of the chain of members, subscripts and calls that ends here; None if it cannot be told."""
        before = last.mate.prev
        if last.text == "]":
            array = self.postfix(before)
            return array and array.deeper(-1)
        if last.text == ")":
            return self.result(before) if before.is_name and before.text not in KEYWORDS else self.value(inside(last.mate))
        return self.name(last) if last.is_name else None

    def value(self, tokens: Span) -> Value | None:
        if not (tokens := unwrapped(tokens)):
            return None
        first, last = tokens[0], tokens[-1]
        if len(choice := split(tokens, "?")) > 1:
            return self.expansion(choice[0][-1].next, [branch for branch in branches(tokens) if not is_null(branch)])
        if postfix_start(last) is first:
            return self.postfix(last)
        if first.text in ("&", "*"):
            operand = self.value(tokens[1:])
            return operand and (operand if operand.type == Type(api.RUN) else operand.deeper(1 if first.text == "&" else -1))
        if first.text == "(" and first.next.is_name and first.mate.prev.text == "*":
            return self.named_type(inside(first))
        return None


def is_null(tokens: Span) -> bool:
    return [token.text for token in unwrapped(tokens)] in (["NULL"], ["0"])


def branches(tokens: Span) -> list[Span]:
    """The values that a chain of ?: can have."""
    found: list[Span] = []
    for part in split(tokens, ":"):
        *tests, branch = split(part, "?")
        found.append(branch or tests[-1])
    return found
