# SPDX-License-Identifier: GPL-2.0
"""What a file declares: variables, members, parameters, functions and typedefs, each in its scope."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from . import api
from .source import Source, Span, Token, arguments, expression_from, inside

KEYWORDS = {"return", "goto", "else", "case", "default", "do", "if", "while", "for", "switch", "sizeof", "break",
            "continue", "asm"}
TAGS = ("struct", "union", "enum")
QUALIFIER = re.compile(r"""static|extern|const|volatile|register|inline|noinline\w*|notrace|asmlinkage|typedef
    |_+cacheline\w*|__(read_mostly|ro_after_init|(net_|mem)?(init|exit)(data|const|_or_module)?|(maybe_|always_)unused
    |used|packed|user|iomem|rcu|percpu|must_check|cold|force|ref|sched|weak|always_inline|nonstring|private
    |attribute__|aligned|printf|free|counted_by|section|must_hold|acquires|releases)""", re.VERBOSE)


@dataclass(frozen=True)
class Type:
    # "struct foo", or the last word of any other type.
    base: str
    # How many pointers and arrays lead to it.
    depth: int = 0


@dataclass(eq=False)
class Declaration:
    name: Token
    type: Type
    # The word that names the type; for a function, the type of its result.
    type_word: Token
    # Only for a function.
    parameters: list[Declaration] | None = None
    body: Token | None = None
    # "static", "extern", "typedef" or nothing.
    storage: str = ""
    # The = before its initial value.
    equals: Token | None = None
    # Declared as "void (*name)(struct work_struct *)".
    spelled_out: bool = False

    @property
    def is_definition(self) -> bool:
        return self.storage != "extern" and (self.parameters is None or self.body is not None)

    @property
    def takes_one_work_item(self) -> bool:
        return self.type == Type("void") and [each.type for each in self.parameters or []] == [Type(api.WORK, 1)]


@dataclass
class Declarations:
    source: Source
    # By the bracket that opens the scope, or None for the file's; a name may be declared more than once.
    scopes: dict[Token | None, dict[str, list[Declaration]]] = field(default_factory=dict)
    structs: dict[str, Token] = field(default_factory=dict)
    functions: dict[Token, Declaration] = field(default_factory=dict)
    all: list[Declaration] = field(default_factory=list)

    def __post_init__(self) -> None:
        for token in self.source.live:
            if not token.is_name or token.text in KEYWORDS:
                continue
            before, parent = token.prev, token.parent
            if token.text in api.DEFINERS and token.is_called:
                self.add(parent, Declaration(token.next.next, Type(api.DEFINERS[token.text]), token,
                                             storage="static" if before.text == "static" else ""))
            elif before.text == "(" and before.prev.text == "for":
                self.statement(token, before.parent)
            elif (not parent or parent.text == "{") and before.text in (";", "{", "}", "") or \
                    not parent and before.text == ")" and not QUALIFIER.fullmatch(before.mate.prev.text):
                self.statement(token, parent)

    def add(self, scope: Token | None, declaration: Declaration) -> None:
        # The members of an unnamed struct or union are those of the one around it.
        while scope and scope.parent and scope.prev.text in TAGS and scope.mate.next.text == ";":
            scope = scope.parent
        self.scopes.setdefault(scope, {}).setdefault(declaration.name.text, []).append(declaration)
        self.all.append(declaration)

    def statement(self, first: Token, scope: Token | None) -> None:
        base, word, token = self.specifiers(first)
        while base:
            declaration, token = self.declarator(base, word, token)
            if not declaration or not declaration.name.is_name:
                return
            declaration.storage = first.text if first.text in ("static", "extern", "typedef") else ""
            self.add(scope, declaration)
            if token.text == "{" and declaration.parameters is not None:
                declaration.body = token
                self.functions[token] = declaration
                for parameter in declaration.parameters:
                    self.add(token, parameter)
            if token.text == "=":
                declaration.equals = token
                token = [token, *expression_from(token.next)][-1].next
            if token.text != ",":
                return
            token = token.next

    def specifiers(self, token: Token) -> tuple[str, Token, Token]:
        """The type that a declaration starts with, the word that names it, and the token after it."""
        base, word = "", token
        while (token := past_qualifiers(token)).is_name and token.text not in KEYWORDS:
            if token.text in TAGS:
                tag = past_qualifiers(token.next)
                word = tag if tag.is_name else token
                base = f"struct {tag.text if tag.is_name else id(token)}"
                token = tag.next if tag.is_name else tag
                if token.text == "{":
                    self.structs[base] = token
                    token = token.mate.next
                return base, word, past_qualifiers(token)
            following = past_qualifiers(token.next)
            if base and not following.is_name and following.text != "*":
                break
            base, word, token = token.text, token, following
        return base, word, token

    def declarator(self, base: str, word: Token, token: Token) -> tuple[Declaration | None, Token]:
        depth = 0
        while (token := past_qualifiers(token)).text == "*":
            depth, token = depth + 1, token.next
        if token.text == "(" and token.next.text == "*" and token.mate.next.text == "(":
            pointer = Declaration(past_qualifiers(token.next.next), Type(base, depth), word,
                                  self.parameters(token.mate.next))
            if pointer.takes_one_work_item:
                arrays = sum(each.text == "[" for each in inside(token))
                pointer = Declaration(pointer.name, Type(api.RUN, arrays), word, spelled_out=True)
            else:
                pointer = Declaration(pointer.name, Type("function"), word)
            return pointer, token.mate.next.mate.next
        name = token
        if token.is_name:
            token = token.next
        elif token.text not in (",", ")"):
            return None, token
        parameters = None
        if token.text == "(":
            parameters, token = self.parameters(token), token.mate.next
        while token.text == "[":
            depth, token = depth + 1, token.mate.next
        return Declaration(name, Type(base, depth), word, parameters), past_qualifiers(token)

    def parameters(self, opener: Token) -> list[Declaration]:
        return [self.unnamed(part) for part in arguments(opener) if part]

    def unnamed(self, tokens: Span) -> Declaration:
        """A parameter, or the type in a cast, which need have no name."""
        base, word, token = self.specifiers(tokens[0])
        return self.declarator(base, word, token)[0] or Declaration(tokens[0], Type(""), word)

    def function_around(self, token: Token) -> Declaration | None:
        while token.parent:
            token = token.parent
        return self.functions.get(token)

    def in_scope(self, token: Token) -> Declaration | None:
        """The declaration that a name refers to, if it is in this file."""
        scope = token.parent
        while scope:
            earlier = [each for each in self.scopes.get(scope, {}).get(token.text, []) if each.name.index <= token.index]
            if earlier:
                return earlier[-1]
            scope = scope.parent
        return self.at_top(token.text)

    def at_top(self, name: str) -> Declaration | None:
        return next(reversed(self.scopes.get(None, {}).get(name, [])), None)


def past_qualifiers(token: Token) -> Token:
    while QUALIFIER.fullmatch(token.text):
        has_arguments = token.text.startswith("__") and token.next.text == "(" and token.next.next.text != "*"
        token = token.next.mate.next if has_arguments else token.next
    return token
