# SPDX-License-Identifier: GPL-2.0
"""Results as Markdown tables."""

import re
from collections.abc import Sequence
from pathlib import Path

from . import rows
from .judge import Result, Verdict, crossover, null_crypt_mean, speed_over


def table(headers: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """Leaves out the columns that are empty, and is empty itself without lines."""
    from tabulate import tabulate  # type: ignore[import]

    columns = {header: cells for header, cells in zip(headers, zip(*lines)) if any(cells)}
    return str(tabulate(columns, "keys", tablefmt="github", disable_numparse=True)) if columns else ""


def amount(value: float, unit: str) -> str:
    if unit != "ns":
        return f"{value:,.0f}"
    scale, name = next((step for step in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if abs(value) >= step[0]), (1, "ns"))
    return f"{value / scale:.{2 if value < 10 * scale else 1 if value < 100 * scale else 0}f} {name}"


def factor(value: float | None) -> str:
    return "lost in noise" if value is None else f"{value:.{2 if value < 10 else 0}f}x"


def cost(result: Result, contender: str) -> str:
    return amount(result.costs[contender], result.row.unit) if result.has(contender) else ""


def speed(result: Result, subject: str, peer: str) -> str:
    return factor(result.speed(subject, peer)) if result.has(subject, peer) else ""


def details(result: Result) -> str:
    """Every entry of one row."""
    unit = result.row.unit
    subjects = [subject for subject in rows.SUBJECTS if result.has(subject) and result.row is not rows.CROSSOVER]
    return table(["Entry", "Median", "Range", *(f"Speed of {subject}" for subject in subjects)], [
        [figure.entry if figure.measure == "ns" else f"{figure.entry} {figure.measure}",
         amount(figure.median, unit), f"{amount(figure.low, unit)} to {amount(figure.high, unit)}",
         *("" if figure.contender in rows.SUBJECTS else factor(speed_over(result.figures_of(subject), [figure]))
           for subject in subjects)] for figure in result.figures])


def beside_workqueues(results: Sequence[Result]) -> str:
    def over_default(result: Result) -> str:
        default = [figure for figure in result.figures if figure.entry.removesuffix(rows.COMPLETION) == "unbound"]
        return factor(speed_over(result.figures_of(rows.PLAIN), default)) if default and result.has(rows.PLAIN) else ""

    return table(["Row", "Load", "Plain pool", "over default unbound", "over best unbound", "over per-CPU",
                  "Local pool", "over the better"],
                 [[f"`{result.name}`", result.row.title, cost(result, rows.PLAIN), over_default(result),
                   speed(result, rows.PLAIN, rows.UNBOUND), speed(result, rows.PLAIN, rows.PERCPU),
                   cost(result, rows.LOCAL), speed(result, rows.LOCAL, rows.WORKQUEUE)] for result in results])


def beside_peers(results: Sequence[Result]) -> str:
    return table(["Load", "Peer", "Its cost", *(f"Speed of {subject}" for subject in rows.SUBJECTS)],
                 [[result.row.title, peer, cost(result, peer),
                   *(speed(result, subject, peer) for subject in rows.SUBJECTS)]
                  for result in results for peer in result.costs if peer not in rows.SUBJECTS])


def beside_stock_crypt(results: Sequence[Result]) -> str:
    text = table(["Cipher and load", "Stock, each request", "Local pool", "over default", "over `same_cpu_crypt`",
                  "Plain pool over default"],
                 [[result.row.title, cost(result, rows.STOCK_CRYPT), cost(result, rows.LOCAL),
                   speed(result, rows.LOCAL, rows.STOCK_CRYPT), speed(result, rows.LOCAL, rows.SAME_CPU_CRYPT),
                   speed(result, rows.PLAIN, rows.STOCK_CRYPT)] for result in results])
    mean = null_crypt_mean(results)
    if mean is None:
        return text
    return f"{text}\n\nWith the null cipher, the local pool's geometric mean is {factor(mean)} stock's default."


def alone(results: Sequence[Result]) -> str:
    return table(["Load", *rows.POOLS],
                 [[result.row.title, *(cost(result, pool) for pool in rows.POOLS)] for result in results])


def side_by_side(results: Sequence[Result]) -> str:
    contenders = [rows.PLAIN, rows.LOCAL, rows.UNBOUND, rows.PERCPU, rows.KTHREAD, rows.INLINE]
    return table(["Instructions for", *contenders],
                 [[result.row.title, *(cost(result, contender) for contender in contenders)] for result in results])


def by_size(results: Sequence[Result]) -> str:
    """A line for each measure, with its figure at each size."""
    cells: dict[tuple[str, str, str], dict[str, list[str]]] = {}
    for result in results:
        for figure in result.figures:
            executor, _, size = figure.entry.partition("/")
            key = result.name, result.row.title, "task" if figure.measure == "ns" else figure.measure
            cells.setdefault(key, {}).setdefault(executor, []).append(
                f"{size}: {amount(figure.median, result.row.unit)}")
    return table(["Row", "What", "Measure", "Plain pool", "Local pool"],
                 [[f"`{name}`", title, measure, *("; ".join(sizes.get(executor, [])) for executor in ("kpool", "local"))]
                  for (name, title, measure), sizes in cells.items()])


def worth_handing_off(results: Sequence[Result]) -> str:
    if not results or len(results[0].figures) < len(rows.CROSSOVER.entries):
        return ""
    length = crossover(results[0])
    return "Handing off did not win at any length." if length is None else \
        f"A burst of tasks shorter than {amount(length, 'ns')} ends sooner in its submitter than handed off."


def misses(results: Sequence[Result]) -> str:
    verdicts = [(result.name, verdict) for result in results for verdict in result.verdicts]
    if mean := null_crypt_mean(results):
        verdicts.append(("crypt-null-*", Verdict(f"{rows.LOCAL}: a mean of {rows.NULL_CRYPT_MEAN}x {rows.STOCK_CRYPT}",
                                                 mean, mean >= rows.NULL_CRYPT_MEAN)))
    missed = [[f"`{name}`", verdict.target, "lost in noise" if verdict.value is None else
               f"{verdict.value:,.{2 if verdict.value < 100 else 0}f}"]
              for name, verdict in verdicts if not verdict.met]
    count = f"{len(verdicts) - len(missed)} of {len(verdicts)} floors and limits are met."
    return f"{count}\n\n{table(['Row', 'Missed', 'Measured'], missed)}".strip() if verdicts else ""


def sections(results: Sequence[Result]) -> dict[str, str]:
    """The summaries that these results have anything for."""
    def of(chosen: Sequence[rows.Row]) -> list[Result]:
        return [result for result in results if result.row in chosen]

    found = {
        "everyday": beside_workqueues(of(rows.EVERYDAY)),
        "crossover": worth_handing_off(of([rows.CROSSOVER])),
        "groups": beside_peers(of(rows.GROUPED)),
        "priority": alone(of([rows.PRIORITY])),
        "hogs": beside_peers(of([rows.HOGS])),
        "programs": beside_peers(of(rows.PROGRAMS)),
        "dm-crypt": beside_stock_crypt(of(rows.DM_CRYPT)),
        "instructions": side_by_side(of(rows.INSTRUCTIONS)),
        "scaling": by_size(of([*rows.SCALING, *rows.COUNTED_SCALING, rows.MEMORY])),
        "misses": misses(results),
    }
    return {name: text for name, text in found.items() if text}


def paste(texts: dict[str, str], page: Path) -> None:
    """Replace what stands between each section's two marks in the page."""
    def fill(marked: re.Match[str]) -> str:
        return f"<!-- bench {marked[1]} -->\n{texts[marked[1]]}\n<!-- end -->" if marked[1] in texts else marked[0]

    page.write_text(re.sub(r"<!-- bench (\S+) -->.*?<!-- end -->", fill, page.read_text(), flags=re.DOTALL))
