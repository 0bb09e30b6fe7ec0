# SPDX-License-Identifier: GPL-2.0
"""The kernel's style for new text: columns, indentation and line breaks."""

import re

from .source import Source, Span, Token, arguments, one_line, replace

PREFERRED_WIDTH = 80
MAX_WIDTH = 100


def width(text: str) -> int:
    return len(text.rpartition("\n")[2].expandtabs())


def line_before(token: Token) -> str:
    """What is now to the left of the token."""
    text, index = token.gap, token.index
    while "\n" not in text and index:
        index -= 1
        earlier = token.source.tokens[index]
        text = earlier.gap + earlier.new + earlier.tail + text
    return text.rpartition("\n")[2]


def line_after(token: Token) -> str:
    """The code to the right of the token."""
    text = ""
    for later in token.source.tokens[token.index + 1:token.index + MAX_WIDTH]:
        if "\n" in later.gap + later.new:
            break
        text += later.gap + later.new
        if later.tail:
            break
    return text


def indentation(token: Token) -> str:
    line = line_before(token)
    return line[:len(line) - len(line.lstrip())]


def newline(token: Token) -> str:
    return " \\\n" if token.macro else "\n"


def padding(column: int) -> str:
    return "\t" * (column // 8) + " " * (column % 8)


def gaps_beside(token: Token, column: int) -> list[str]:
    """The space before whatever starts in this column on the lines above and below."""
    nearby = token.source.tokens[max(token.index - 16, 0):token.index + 16]
    return [other.gap for other in nearby if abs(other.line - token.line) == 1 and width(line_before(other)) == column]


def rename(token: Token, name: str) -> None:
    """Change a type's name. What was lined up after it stays in its column, if there is room."""
    after, before = token.next, line_before(token)
    column, end = width(before + token.text + after.gap), width(before + name)
    gaps = [gap for gap in (after.gap, *gaps_beside(token, column)) if re.fullmatch(r"[ \t]+", gap) and gap != " "]
    if gaps and re.fullmatch(r"[ \t]+", after.gap):
        if column <= end:
            after.gap = " "
        elif "\t" in gaps[0] and column // 8 > end // 8:
            after.gap = "\t" * (column // 8 - end // 8) + " " * (column % 8)
        else:
            after.gap = " " * (column - end)
    token.new = name


def fill(parts: list[Span], start: int, margin: int, tail: int, limit: int) -> str:
    """Arguments, as many on each line as fit."""
    text, column = "", start
    for number, part in enumerate(parts):
        after = tail if number == len(parts) - 1 else 1
        if number and (column + 2 + len(one_line(part)) + after > limit or "\n" in folded(parts[number - 1], margin, 1, limit)):
            text, column = text + ",\n" + padding(margin), margin
        elif number:
            text, column = text + ", ", column + 2
        piece = folded(part, column, after, limit)
        text, column = text + piece, width(" " * column + piece)
    return text


def folded(tokens: Span, column: int, tail: int, limit: int, margin: int | None = None) -> str:
    """An expression that starts at a column, broken between the arguments of its last call if it is too long."""
    text = one_line(tokens)
    calls = [number for number, token in enumerate(tokens) if token.text == "(" and token.prev.is_name
             and token.parent is tokens[0].parent and len(arguments(token)) > 1]
    if column + len(text) + tail <= limit or not calls:
        return text
    opener = tokens[calls[-1]]
    head, end = one_line(tokens[:calls[-1] + 1]), one_line(tokens[tokens.index(opener.mate):])
    start = column + len(head)
    return head + fill([*arguments(opener)], start, margin or start, tail + len(end), limit) + end


def fitted(text: str, like: Token, before: str, after: str) -> str:
    """Break a one-line expression to suit the text before and after it on its line."""
    tokens = Source(like.source.path, text).code
    indent = width(before[:len(before) - len(before.lstrip())])

    def ugliness(result: str) -> int:
        widths = list(map(width, (before + result + after).split("\n")))
        return 12 * len(widths) + sum(max(each - PREFERRED_WIDTH, 0) + 100 * (each > MAX_WIDTH) for each in widths)

    # Lined up with the bracket, or if that cannot fit, two tabs in.
    layouts = [folded(tokens, width(before), len(after), limit) for limit in (PREFERRED_WIDTH, MAX_WIDTH)]
    if max(map(width, (before + layouts[-1] + after).split("\n"))) > MAX_WIDTH:
        layouts.append(folded(tokens, width(before), len(after), MAX_WIDTH, indent + 16))
    return min(layouts, key=ugliness).replace("\n", newline(like))


def rewrite(tokens: Span, text: str) -> None:
    """Replace an expression with another, given on one line."""
    replace(tokens, fitted(text, tokens[0], line_before(tokens[0]), line_after(tokens[-1])))
