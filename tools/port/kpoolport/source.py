# SPDX-License-Identifier: GPL-2.0
"""A C file as tokens that remember the text between them, so that an edit disturbs nothing else."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

COMMENT = r"/\*.*?\*/|//(?:\\\r?\n|[^\r\n])*"
PIECE = re.compile(rf"""((?:\s|\\\r?\n|{COMMENT})*)
    ("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|->|\+\+|--|&&|\|\||\#\#|(?:<<|>>)=?|[-+*/%&|^!=<>]=|.|\Z)""",
                   re.DOTALL | re.VERBOSE | re.ASCII)
NOT_A_LINE_END = re.compile(rf"\\\r?\n|{COMMENT}", re.DOTALL)
CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Refusal(Exception):
    """Something that cannot be ported, and where it is."""

    def __init__(self, token: Token, reason: str) -> None:
        super().__init__(f"{token.source.path}:{token.line}: {reason}")
        self.place = (str(token.source.path), token.line)


class Token:
    """The analysis reads text; gap, new and tail are what gets written. A token with no text ends a stream."""

    def __init__(self, source: Source, text: str = "", gap: str = "", line: int = 0) -> None:
        self.source, self.text, self.gap, self.line = source, text, gap, line
        self.new = text
        # Lines that have been added after it.
        self.tail = ""
        self.index = len(source.tokens)
        # Its neighbours in the file's code, or in one macro's body.
        self.prev = self.next = self
        # The other bracket of a pair; for any other token, itself.
        self.mate = self
        self.parent: Token | None = None
        self.macro: Macro | None = None
        # How many #if are open around it.
        self.conditions = 0

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()

    @property
    def is_member(self) -> bool:
        return self.prev.text in (".", "->")

    @property
    def is_called(self) -> bool:
        return self.next.text == "(" and not self.is_member


Span = Sequence[Token]


@dataclass
class Macro:
    name: Token
    parameters: list[str] | None
    body: list[Token] = field(default_factory=list)


def between(first: Token, last: Token) -> list[Token]:
    """From first to last, both included; empty if last comes just before first."""
    tokens = []
    while first is not last.next and first.text:
        tokens.append(first)
        first = first.next
    return tokens


def inside(opener: Token) -> list[Token]:
    return between(opener.next, opener.mate.prev)


def split(tokens: Span, separator: str) -> list[list[Token]]:
    """Cut at the separators that are in no bracket."""
    parts: list[list[Token]] = [[]]
    for token in tokens:
        if token.text == separator and token.parent is tokens[0].parent:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def arguments(opener: Token) -> list[list[Token]]:
    return split(inside(opener), ",") if opener.next is not opener.mate else []


def unwrapped(tokens: Span) -> Span:
    while len(tokens) > 2 and tokens[0].text == "(" and tokens[0].mate is tokens[-1]:
        tokens = tokens[1:-1]
    return tokens


def expression_from(first: Token) -> list[Token]:
    """Up to the comma, semicolon or bracket that ends it."""
    token = first
    while token.text not in (",", ";", ")", "]", "}", ""):
        token = token.mate.next
    return between(first, token.prev)


def words(tokens: Span) -> list[str]:
    return [token.text for token in tokens]


def one_line(tokens: Span) -> str:
    """The tokens as edited so far, without comments or line breaks."""
    text = ""
    for token in tokens:
        spaced = token.gap and text[-1:] not in ("", "(") and token.new not in (")", ",", "")
        text += " " + token.new if spaced or text.endswith(",") else token.new
    return text


def replace(tokens: Span, text: str) -> None:
    """Put text in the place of the tokens. Comments among them follow it."""
    comments = [comment if comment.startswith("/*") else f"/* {comment[2:].strip().replace('*/', '* /')} */"
                for token in tokens[1:] for comment in re.findall(COMMENT, token.gap, re.DOTALL)]
    for token in tokens[1:]:
        token.gap = token.new = ""
    tokens[0].new = " ".join([text, *comments])


def balanced(tokens: Span) -> bool:
    depth = 0
    for token in tokens:
        depth += (token.text in CLOSERS) - (token.text in CLOSERS.values())
        if depth < 0:
            return False
    return depth == 0


class Source:
    def __init__(self, path: Path, text: str) -> None:
        self.path, self.original = path, text
        self.crlf = 0 < text.count("\r\n") == text.count("\n")
        self.tokens: list[Token] = []
        self.directives: list[list[Token]] = []
        self.macros: dict[str, list[Macro]] = {}
        # Outside directives.
        self.code: list[Token] = []
        # In an #else whose brackets do not pair up, and so left out of the code.
        self.hidden: list[Token] = []
        # Brackets of the code that have no mate.
        self.unpaired: list[Token] = []

        self.scan(text.replace("\r\n", "\n") if self.crlf else text)
        self.unpaired = self.link(self.code)
        # The code and the macros' bodies.
        self.live = self.code + [token for macros in self.macros.values() for macro in macros for token in macro.body]

    @classmethod
    def read(cls, path: Path) -> Source:
        # Latin-1 takes any bytes, and gives the same ones back.
        return cls(path, path.read_bytes().decode("latin-1"))

    def scan(self, text: str) -> None:
        line = 1
        directive: list[Token] | None = None
        # For each open #if, where in the code its second branch begins.
        branches: list[int | None] = []
        for match in PIECE.finditer(text):
            gap, word = match.groups()
            line += gap.count("\n")
            token = Token(self, word, gap, line)
            line += word.count("\n")
            starts_line = not self.tokens or "\n" in gap and "\n" in NOT_A_LINE_END.sub("", gap)
            if directive and (starts_line or not word):
                self.take_directive(directive, branches)
                directive = None
            token.conditions = len(branches)
            self.tokens.append(token)
            if not word:
                break
            if starts_line and word == "#":
                directive = []
            (self.code if directive is None else directive).append(token)

    def take_directive(self, tokens: list[Token], branches: list[int | None]) -> None:
        self.directives.append(tokens)
        kind = tokens[1].text if len(tokens) > 1 else ""
        if kind == "define" and len(tokens) > 2:
            self.take_macro(tokens[2], tokens[3:])
        elif kind.startswith("if"):
            branches.append(None)
        elif kind in ("else", "elif") and branches and branches[-1] is None:
            branches[-1] = len(self.code)
        elif kind == "endif" and branches:
            start = branches.pop()
            if start is not None and not balanced(self.code[start:]):
                self.hidden += self.code[start:]
                del self.code[start:]

    def take_macro(self, name: Token, rest: list[Token]) -> None:
        macro = Macro(name, None, rest)
        if rest and rest[0].text == "(" and not rest[0].gap and ")" in words(rest):
            end = words(rest).index(")")
            macro = Macro(name, [token.text for token in rest[:end] if token.is_name], rest[end + 1:])
        for token in macro.body:
            token.macro = macro
        self.link(macro.body)
        self.macros.setdefault(name.text, []).append(macro)

    def link(self, stream: list[Token]) -> list[Token]:
        """Join the tokens and pair the brackets. Returns the brackets that are left over."""
        previous = Token(self)
        opened: list[Token] = []
        stray = []
        for token in [*stream, Token(self)]:
            previous.next, token.prev, previous = token, previous, token
            if opened and token.text == CLOSERS[opened[-1].text]:
                token.mate = opened.pop()
                token.mate.mate = token
            elif token.text in CLOSERS.values():
                stray.append(token)
            token.parent = opened[-1] if opened else None
            if token.text in CLOSERS:
                opened.append(token)
        return stray + opened

    def has_directive(self, first: Token, last: Token) -> bool:
        return any(first.index < directive[0].index < last.index for directive in self.directives)

    def render(self) -> str:
        text = "".join(token.gap + token.new + token.tail for token in self.tokens)
        return text.replace("\n", "\r\n") if self.crlf else text
