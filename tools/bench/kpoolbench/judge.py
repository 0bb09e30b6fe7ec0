# SPDX-License-Identifier: GPL-2.0
"""From samples to medians, ratios and verdicts."""

from dataclasses import dataclass, field
from statistics import median

from . import rows


@dataclass
class Figure:
    contender: str
    entry: str
    measure: str
    median: float
    low: float
    high: float


@dataclass
class Verdict:
    subject: str
    level: str
    target: str
    # None when noise has left a net cost at or below zero.
    value: float | None
    met: bool
    # The value if the peer were left at its default settings, where others did better.
    untuned: float | None = None


@dataclass
class Result:
    name: str
    title: str
    unit: str
    figures: list[Figure]
    # For kpool and for KPOOL_NO_POLL, the speed as a multiple of each contender's best entry.
    speeds: dict[str, dict[str, float | None]] = field(default_factory=dict)
    verdicts: list[Verdict] = field(default_factory=list)
    # Of the crossover row: None if handing off never won.
    crossover_ns: float | None = None


def ratio(cost: float, base: float) -> float | None:
    return cost / base if cost > 0 and base > 0 else None


def compare(row: rows.Row, result: Result) -> None:
    costs = {figure.contender: figure.median for figure in sorted(result.figures, key=lambda f: -f.median)}
    ours = {name: costs.pop(name) for name in rows.OURS if name in costs}
    costs.pop(rows.INLINE, None)
    costs[rows.BEST] = min(costs.values())
    if row.ideal:
        costs[rows.IDEAL] = row.ideal

    medians = {figure.entry: figure.median for figure in result.figures}
    defaults = {peer: min(medians[name], medians.get(name + rows.COMPLETION, medians[name]))
                for peer, name in rows.DEFAULTS.items() if name in medians}

    for subject, own in ours.items():
        speeds = result.speeds[subject] = {peer: ratio(cost, own) for peer, cost in costs.items()}
        for target in row.targets:
            speed = speeds[target.contender]
            cost = costs[target.contender]
            default = defaults.get(target.contender, cost)
            result.verdicts.append(Verdict(subject, target.level, f"{target.factor:.3g}x {target.contender}",
                                           speed, speed is not None and speed >= target.factor,
                                           ratio(default, own) if default > cost else None))


def at_most(what: str, limit: float, value: float | None, level: str = "must") -> Verdict:
    return Verdict(rows.KPOOL, level, f"{what} at most {limit}", value, value is not None and value <= limit)


def growth(row: rows.Row, result: Result) -> None:
    # The bound is on work. Time also has the cache misses of a larger queue in it.
    level = "must" if row.unit == rows.COUNTED else "aim"
    bases: dict[tuple[str, str], Figure] = {}
    for figure in result.figures:
        base = bases.setdefault((figure.contender, figure.measure), figure)
        if base is not figure:
            what = "whole task" if figure.measure == "ns" else figure.measure
            result.verdicts.append(at_most(f"{what}: {figure.entry} over {base.entry}", rows.GROWTH_LIMIT,
                                           ratio(figure.median, base.median), level))


def memory(result: Result) -> None:
    small, task, large, _ = (figure.median for figure in result.figures)
    result.verdicts += [at_most("largest capacity over small", rows.MEMORY_LIMIT, ratio(large, small)),
                        at_most("bytes of struct kpool_task", rows.TASK_BYTES_LIMIT, task)]


def crossover(result: Result) -> float | None:
    """The length above which handing off always won. A task's length is what it took inline."""
    medians = [figure.median for figure in result.figures]
    points = [(inline, pool - inline) for inline, pool in zip(medians[::2], medians[1::2])]
    if points[-1][1] > 0:
        return None
    for (short, loss), (long, next_loss) in reversed(list(zip(points, points[1:]))):
        if loss > 0:
            return short + (long - short) * loss / (loss - next_loss)
    return 0


def judge(row: rows.Row, samples: dict[str, dict[str, list[float]]]) -> Result:
    result = Result(row.name, row.title, row.unit, [])
    for entry in row.entries:
        base = median(samples["inline"]["ns"]) if row.net and entry.contender != rows.INLINE else 0
        result.figures += [Figure(entry.contender, entry.name, measure,
                                  median(values) - base, min(values) - base, max(values) - base)
                           for measure, values in samples.get(entry.name, {}).items()]

    if row is rows.CROSSOVER:
        result.crossover_ns = crossover(result)
    elif row is rows.MEMORY:
        memory(result)
    elif row.entries is rows.GROWTH_ENTRIES:
        growth(row, result)
    else:
        compare(row, result)
    return result
