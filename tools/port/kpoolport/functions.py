# SPDX-License-Identifier: GPL-2.0
"""Work functions become run functions, which return an int."""

from . import api, layout, statements
from .declarations import Declaration
from .driver import Driver
from .source import Refusal, Token, inside, words


def work_functions(driver: Driver) -> list[Declaration]:
    """Each declaration of the functions that take a work item, and are not only called directly."""
    return [each for each in driver.declarations if each.takes_one_work_item and any(
        not token.is_called and not token.is_member and token not in driver.declared and not driver.designated_in(token)
        and (found := driver.lookup(token)) and found.takes_one_work_item
        and (each.storage != "static" or found.name.source is each.name.source)
        for token in driver.by_name[each.name.text])]


def port_return(keyword: Token) -> None:
    if keyword.next.text == ";":
        keyword.new = "return 0"
    else:
        # It returns the nothing that another function returned.
        keyword.new = keyword.next.gap = ""
        statements.insert_after(keyword, "return 0;")


def ends_in_return(body: Token) -> bool:
    first = body.mate.prev
    if first.text != ";":
        return False
    while first.prev.text not in (";", "{", "}", ":"):
        first = first.prev.mate
    return first.text == "return" and not body.source.has_directive(first, body.mate)


def add_last_return(body: Token) -> None:
    end = body.mate
    above, line_break, margin = end.gap.rpartition("\n")
    if not line_break or margin.strip():
        end.gap += "return 0; "
        return
    # A body of one statement, or one that ends in a label, needs no blank line.
    simple = words(inside(body)).count(";") <= 1 and "{" not in words(inside(body)) or end.prev.text == ":"
    blank = "" if simple or end.macro else "\n"
    above = above.rstrip() if not end.macro else above
    end.gap = f"{above}\n{blank}{margin}\treturn 0;{layout.newline(end)}{margin}"


def port_function(driver: Driver, function: Declaration) -> None:
    function.type_word.new = "int"
    if not (body := function.body):
        return
    if any(token.text == "return" and body.index < token.index < body.mate.index for token in body.source.hidden):
        raise Refusal(function.name, f"{function.name.text}() returns in an #else whose brackets do not pair up")
    for token in inside(body):
        macro = driver.macro(token) if token.is_name else None
        if macro and "return" in words(macro.body):
            raise Refusal(token, f"{token.text} hides a return, which would have to give a result")
        if token.text == "return":
            port_return(token)
    if not ends_in_return(body):
        add_last_return(body)
    for call in driver.calls(function.name.text):
        caller = driver.file_of(call).function_around(call)
        if call.prev.text == "return" and not (caller and caller.takes_one_work_item):
            raise Refusal(call, f"{call.text}() will return an int, which its caller cannot pass on")


def port_pointer(declaration: Declaration) -> None:
    """A variable, member or parameter that holds a work function."""
    word, name = declaration.type_word, declaration.name
    if declaration.spelled_out:
        word.new = "int"
    elif word.text == api.RUN:
        if declaration.type.depth or declaration.parameters is not None or not name.is_name:
            raise Refusal(word, f"only a plain, named {api.RUN} can be spelled out for kpool")
        layout.rename(word, "int")
        name.new = f"(*{name.text})(struct kpool_task *task)"
