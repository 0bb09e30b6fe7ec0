# SPDX-License-Identifier: GPL-2.0
"""Where statements begin and end, and adding to them."""

from .layout import indentation, newline
from .source import Token


def starts_statement(token: Token) -> bool:
    before = token.prev
    if token.parent and token.parent.text != "{":
        return False
    if before.text == ")":
        return before.mate.prev.is_name and before.mate.prev.text != "return"
    if before.text == ":":
        while before.text not in ("?", ";", "{", "}", ""):
            before = before.prev
        return before.text != "?"
    return before.text in (";", "{", "}", "else", "do", "")


def is_statement(first: Token, last: Token) -> bool:
    """Whether this expression stands alone, so that its value is thrown away."""
    if first.prev.text == ")" and first.prev.prev.text == "void":
        return True
    block = first.parent
    if block and block.prev.text == "(" and last.next.next is block.mate:
        return False
    return last.next.text == ";" and starts_statement(first)


def is_lone_branch(first: Token) -> bool:
    """Whether the statement is the body of an if, an else or a loop, with no braces."""
    return first.prev.text in (")", "else", "do")


def statement_end(first: Token) -> Token:
    if first.text == "{":
        return first.mate
    if first.text in ("if", "for", "while", "switch"):
        last = statement_end(first.next.mate.next)
        return statement_end(last.next.next) if first.text == "if" and last.next.text == "else" else last
    token = first
    while token.text not in (";", "") and not (token.text == "}" and token.mate.prev.text == ")" and first.text != "do"):
        token = token.mate if token.text in ("(", "[", "{") else token.next
    return token


def make_block(first: Token) -> None:
    """Put braces round a lone branch, so that it can take a second statement."""
    if not is_lone_branch(first) or first.prev.new.endswith("{"):
        return
    last = statement_end(first)
    head = first.prev.mate.prev if first.prev.text == ")" else first.prev
    first.prev.new += " {"
    closing = newline(head) + indentation(head) + "}"
    if last.next.text == "else" and not last.next.gap.strip():
        last.next.gap = closing + " "
    else:
        append_line(last, "")
        after = last.source.tokens[last.index + 1]
        after.gap = closing + after.gap


def append_line(last: Token, text: str) -> None:
    """Add text, which starts with a line break, after a token and any comment on its line."""
    after = last.source.tokens[last.index + 1]
    line = after.gap.partition("\n")[0]
    if not last.macro and not last.tail and line != after.gap and line.count("/*") == line.count("*/"):
        last.tail, after.gap = line, after.gap[len(line):]
    last.tail += text


def insert_after(first: Token, *lines: str) -> None:
    """Follow the statement that starts at first with more, in the same branch."""
    make_block(first)
    append_line(statement_end(first), "".join(newline(first) + indentation(first) + line for line in lines))


def insert_first(branch: Token, line: str) -> None:
    """Begin a branch, braced or not, with one more statement."""
    if branch.text == "{":
        append_line(branch, newline(branch) + indentation(branch.mate) + "\t" + line)
    else:
        make_block(branch)
        branch.gap += line + newline(branch) + indentation(branch)


def remove(first: Token) -> None:
    """Take a statement out, with its line."""
    last = statement_end(first)
    for token in first.source.tokens[first.index + 1:last.index + 1]:
        token.gap = token.new = ""
    if is_lone_branch(first) or first.prev.text == ":":
        first.new = "{}"
    else:
        first.gap, first.new = first.gap.rstrip() if not first.macro else first.gap, ""
