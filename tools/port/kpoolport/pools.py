# SPDX-License-Identifier: GPL-2.0
"""alloc_workqueue() and its kin become kpool_create(), with settings that match and an ERR_PTR for failure."""

import itertools
from dataclasses import dataclass, field

from . import api, layout, statements
from .declarations import Declaration
from .driver import Driver, postfix_start
from .source import Refusal, Span, Token, arguments, between, expression_from, inside, one_line, replace, split
from .source import unwrapped, words

MAX_WORKERS = "KPOOL_MAX_WORKERS"
CPU_COUNTS = ("num_online_cpus()", "num_possible_cpus()", "num_present_cpus()", "nr_cpu_ids")


@dataclass
class Flags:
    # Workqueue flags that are always set.
    fixed: list[str] = field(default_factory=list)
    # Expressions for kpool's flags that are known only at run time.
    varying: list[str] = field(default_factory=list)
    nice: str = ""

    def terms(self) -> list[str]:
        return [api.FLAGS[flag] for flag in self.fixed if api.FLAGS[flag]] + self.varying


def declare(function: Declaration, line: str) -> None:
    assert function.body
    first = function.body.next
    has_others = first.text in ("struct", "const", "static") or first.is_name and first.next.is_name and \
        first.text not in ("return", "goto") or first.next.text == "*"
    statements.append_line(function.body, f"\n\t{line}" + ("" if has_others else "\n"))


class Pools:
    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self.variables: dict[Declaration, Flags] = {}
        self.tested: set[Token] = set()
        # For each function, the variable for settings that are known only at run time, and all the new names.
        self.configs: dict[Declaration, str] = {}
        self.names: dict[Declaration, set[str]] = {}

    def unused_name(self, function: Declaration, *choices: str) -> str:
        assert function.body
        taken = self.names.setdefault(function, {
            *(token.text for token in inside(function.body) if not token.is_member),
            *(each.name.text for each in function.parameters or []), *function.name.source.macros,
            *self.driver.file_of(function.name).scopes[None]})
        numbered = (f"{choices[-1]}{number}" for number in itertools.count(2))
        name = next(choice for choice in itertools.chain(choices, numbered) if choice not in taken)
        taken.add(name)
        return name

    def is_alone(self, call: Token, function: Declaration) -> bool:
        return all(other is call or self.driver.file_of(other).function_around(other) is not function
                   for other in self.driver.api_calls(*api.CREATORS))

    def flags(self, tokens: Span) -> Flags:
        found = Flags()
        for term in map(unwrapped, split(unwrapped(tokens), "|")):
            names = words(term)
            variable = self.driver.lookup(term[0]) if len(term) == 1 else None
            if names == ["0"]:
                continue
            if len(term) == 1 and names[0] in api.FLAGS:
                found.fixed.append(names[0])
            elif variable:
                held = self.variables[variable] = self.variables.get(variable) or self.port_variable(variable)
                found = Flags(found.fixed + held.fixed, found.varying + held.varying, held.nice or found.nice)
            elif names[-4:] == ["?", "WQ_HIGHPRI", ":", "0"]:
                found.nice = f"{one_line(term[:-4])} ? MIN_NICE : 0"
            elif names[-4:-3] == ["?"] and names[-2:] == [":", "0"] and api.FLAGS.get(names[-3]):
                found.varying.append(f"({one_line(term[:-4])} ? {api.FLAGS[names[-3]]} : 0)")
            else:
                raise Refusal(tokens[0], f"cannot work out the workqueue flags {one_line(term)}")
        return found

    def port_variable(self, variable: Declaration) -> Flags:
        """A local variable that gathers flags: it now gathers kpool's, and a second one has the priority."""
        name = variable.name
        function = self.driver.file_of(name).function_around(name)
        if not function or not function.body:
            raise Refusal(name, f"the workqueue flags in {name.text} come from outside the function")
        held = Flags(varying=[name.text])
        for use in (token for token in inside(function.body) if token.text == name.text and not token.is_member):
            if use.next.text not in ("=", "|="):
                if use is not name and not any(call.next is use.parent for call in self.driver.calls(*api.CREATORS)):
                    raise Refusal(use, f"the workqueue flags in {name.text} are used for something else too")
                continue
            value = expression_from(use.next.next)
            if name.text in words(value):
                raise Refusal(use, f"cannot work out the workqueue flags {one_line(value)}")
            added = self.flags(value)
            always = use.parent is function.body and not statements.is_lone_branch(use)
            shaping = [flag for flag in added.fixed if flag in ("WQ_UNBOUND", "WQ_HIGHPRI")]
            if use.next.text == "=" and (held.fixed or held.nice) or added.nice:
                raise Refusal(use, f"cannot follow the workqueue flags in {name.text}")
            if always or not shaping:
                held.fixed += shaping
                replace(value, " | ".join(added.terms()) or "0")
            elif added.fixed == ["WQ_HIGHPRI"] and use.next.text == "|=" and not added.varying:
                if not held.nice:
                    held.nice = self.unused_name(function, "nice", f"{name.text}_nice")
                    statements.insert_after(statement_start(name), f"int {held.nice} = 0;")
                replace([use, use.next, *value], f"{held.nice} = MIN_NICE")
            else:
                raise Refusal(use, f"{shaping[0]} is set only at times, together with what decides the kind of pool")
        return held

    def number(self, tokens: Span) -> int | None:
        tokens = unwrapped(tokens)
        if len(tokens) != 1:
            return None
        if macro := self.driver.macro(tokens[0]):
            return self.number(macro.body) if words(macro.body) != words(tokens) else None
        return int(tokens[0].text) if tokens[0].text.isdecimal() else api.LIMITS.get(tokens[0].text)

    def workers(self, limit: Span, per_cpu: bool) -> tuple[str, bool]:
        """max_active as a pool's limit, which is for all CPUs together; and whether that is a constant."""
        default = api.LIMITS["WQ_DFL_ACTIVE"]
        number = self.number(limit) if limit else 1
        text = str(number) if not limit or limit[0].text in api.LIMITS and number else one_line(limit)
        if number is not None and (number == 0 or number >= default or not per_cpu):
            return (text if 0 < number <= api.LIMITS["WQ_MAX_ACTIVE"] else str(min(number, 2 * default) or default)), True
        if number == 1:
            return "num_possible_cpus()", False
        if number is None and text not in CPU_COUNTS:
            text = f"{text if len(limit) == 1 or postfix_start(limit[-1]) is limit[0] else f'({text})'} ?: {default}"
            text = f"({text})" if per_cpu else text
        if not per_cpu and text in CPU_COUNTS:
            return text, False
        return f"min_t(u32, {text}{' * num_possible_cpus()' if per_cpu else ''}, {MAX_WORKERS})", False

    def settings(self, call: Token) -> tuple[str, bool, list[str]]:
        """The initialiser, whether it is a constant, and the arguments that name the pool."""
        parts = arguments(call.next)
        count = {"alloc_workqueue": 3, "alloc_ordered_workqueue": 2}.get(call.text, 1)
        if len(parts) < count or not all(parts):
            raise Refusal(call, f"{call.text}() has too few arguments")
        naming = [one_line(part) for part in [parts[0], *parts[count:]]]
        if call.text in api.LEGACY_CREATORS:
            flags = Flags(list(api.LEGACY_CREATORS[call.text]))
        else:
            flags = self.flags(parts[1])
        is_literal = all(token.text.startswith('"') and "%" not in token.text for token in parts[0])
        if len(naming) == 1 and not is_literal and (call.text in api.LEGACY_CREATORS or '"' not in naming[0]):
            naming.insert(0, '"%s"')

        limit = parts[2] if count == 3 else []
        per_cpu = "WQ_UNBOUND" not in flags.fixed and count != 2
        ordered = not per_cpu and (not limit or self.number(limit) == 1)
        size, constant = ("KPOOL_UNBOUNDED", True) if ordered else self.workers(limit, per_cpu)
        terms = flags.terms() if ordered else ["KPOOL_LOCAL", *flags.terms()]
        nice = "MIN_NICE" if "WQ_HIGHPRI" in flags.fixed else flags.nice
        fields = [size, *([f".flags = {' | '.join(terms)}"] if terms else []), *([f".nice = {nice}"] if nice else [])]
        initialiser = f"{'KPOOL_ORDERED' if ordered else 'KPOOL_ELASTIC'}({', '.join(fields)})"
        return initialiser, constant and not flags.varying and not flags.nice, naming

    def port(self, call: Token) -> None:
        whole = between(call, call.next.mate)
        function = self.driver.file_of(call).function_around(call)
        target = between(postfix_start(call.prev.prev), call.prev.prev)
        first = statement_start(call) if target and target[0] in self.driver.declared else target[0] if target else call
        if not function or not function.body or call.prev.text != "=" or call.macro or \
                not statements.is_statement(first, whole[-1]) or call.source.has_directive(call, whole[-1]):
            raise Refusal(call, f"{call.text}() gives NULL where kpool_create() gives an ERR_PTR: "
                          "assign it in a statement of its own, and test it there")
        initialiser, constant, naming = self.settings(call)
        stem = next(token.text for token in reversed(target) if token.is_name and token.parent is target[0].parent)
        if call.conditions != function.body.conditions or not constant and first is not target[0]:
            config = f"(struct kpool_config){initialiser}"
        elif constant:
            config = self.unused_name(function, "config", f"{stem}_config") if self.is_alone(call, function) else \
                self.unused_name(function, f"{stem}_config")
            head = f"static const struct kpool_config {config} ="
            fits = layout.width(f"\t{head} {initialiser};") <= layout.PREFERRED_WIDTH
            declare(function, f"{head} {initialiser};" if fits else f"{head}\n\t\t" +
                    layout.fitted(initialiser, call, "\t\t", ";") + ";")
        else:
            if function not in self.configs:
                self.configs[function] = self.unused_name(function, "config", "pool_config")
                declare(function, f"struct kpool_config {self.configs[function]};")
            config = self.configs[function]
            statements.make_block(first)
            margin = layout.indentation(first)
            first.gap += f"{config} = (struct kpool_config)\n{margin}\t" + \
                layout.fitted(initialiser, call, margin + "\t", ";") + f";\n{margin}"
        layout.rewrite(whole, f"kpool_create(&{config}, {', '.join(naming)})")
        self.port_failure(first, target)

    def port_failure(self, first: Token, target: Span) -> None:
        """The test for NULL becomes one for an ERR_PTR, which must not linger where NULL is expected."""
        name = one_line(target)
        following = next_statement(first)
        test = null_test(following, words(target))
        if not test:
            statements.insert_after(first, f"if (IS_ERR({name}))", f"\t{name} = NULL;")
        elif following not in self.tested:
            self.tested.add(following)
            adjacent = following.prev is statements.statement_end(first) and not statements.is_lone_branch(first)
            replace(test, f"{'IS_ERR' if adjacent else 'IS_ERR_OR_NULL'}({name})")
            if self.is_looked_at(target, test):
                statements.insert_first(following.next.mate.next, f"{name} = NULL;")

    def is_looked_at(self, target: Span, test: Span) -> bool:
        """Whether anything but this test and the workqueue's own calls reads the pointer."""
        value = self.driver.value(target)
        if not value or not value.origin:
            return True
        for token in self.driver.by_name[value.origin.name.text]:
            in_call = token.parent and token.parent.prev.text in api.CALLS and token.next.text in (",", ")")
            if not (token in test or token in self.driver.declared or token.next.text == "=" or in_call):
                other = self.driver.postfix(token)
                if other and other.origin is value.origin:
                    return True
        return False


def statement_start(token: Token) -> Token:
    while token.prev.text not in (";", "{", "}", ""):
        token = token.prev.mate
    return token


def next_statement(first: Token) -> Token:
    """Where control goes after a statement, leaving the if and else that it is the end of."""
    after = statements.statement_end(first).next
    while after.text in ("}", "else"):
        head = after.mate.prev
        if after.text == "else":
            after = statements.statement_end(after.next).next
        elif head.text == "else" or head.text == ")" and head.mate.prev.text == "if":
            after = after.next
        else:
            break
    return after


def null_test(statement: Token, target: list[str]) -> Span:
    """The condition, if the statement is an if that tests only whether the target is NULL."""
    if statement.text != "if":
        return []
    test = unwrapped(inside(statement.next))
    if test and test[0].text == "unlikely" and test[0].next.mate is test[-1]:
        inner = unwrapped(test[1:])
    else:
        inner = test
    return test if words(inner) in (["!", *target], [*target, "==", "NULL"], ["NULL", "==", *target]) else []
