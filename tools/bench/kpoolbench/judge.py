# SPDX-License-Identifier: GPL-2.0
"""From samples to medians, ratios and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean, median

from . import rows


@dataclass
class Figure:
    contender: str
    entry: str
    measure: str
    median: float
    low: float
    high: float
    rounds: list[float]


@dataclass
class Verdict:
    target: str
    # None when a cost was zero.
    value: float | None
    met: bool


@dataclass
class Result:
    name: str
    figures: list[Figure]
    # Each contender's best figure.
    costs: dict[str, float]
    verdicts: list[Verdict] = field(default_factory=list)

    @property
    def row(self) -> rows.Row:
        return rows.ROWS[self.name]

    def figures_of(self, contender: str) -> list[Figure]:
        kinds = (rows.UNBOUND, rows.PERCPU) if contender == rows.WORKQUEUE else (contender,)
        return [figure for figure in self.figures if figure.contender in kinds]

    def speed(self, subject: str, peer: str) -> float | None:
        return speed_over(self.figures_of(subject), self.figures_of(peer))

    def has(self, *contenders: str) -> bool:
        return all(contender in self.costs for contender in contenders)

    def first_like(self, figure: Figure) -> Figure:
        return next(first for first in self.figures
                    if (first.contender, first.measure) == (figure.contender, figure.measure))


def ratio(cost: float, base: float) -> float | None:
    return cost / base if cost > 0 and base > 0 else None


def speed_over(subjects: Sequence[Figure], peers: Sequence[Figure]) -> float | None:
    """The cheapest subject's speed over whichever peer does best against it.

    It is taken round by round, since the host may change its own speed between two.
    """
    subject = min(subjects, key=lambda figure: figure.median)
    speeds = [[speed for pair in zip(peer.rounds, subject.rounds) if (speed := ratio(*pair))] for peer in peers]
    return min(median(each) for each in speeds) if all(speeds) else None


def check_floors(result: Result) -> None:
    for floor in result.row.floors:
        if result.has(floor.subject, floor.peer):
            speed = result.speed(floor.subject, floor.peer)
            result.verdicts.append(Verdict(f"{floor.subject}: {floor.factor:.3g}x {floor.peer}", speed,
                                           speed is not None and speed >= floor.factor))


def check_limits(result: Result) -> None:
    row = result.row
    for figure in result.figures:
        what, first = f"{figure.entry} {figure.measure}", result.first_like(figure)
        if row.ceiling:
            result.verdicts.append(Verdict(f"{what}: at most {row.ceiling:,} {row.unit}", figure.median,
                                           figure.median <= row.ceiling))
        if row.growth_limit and first is not figure:
            growth = ratio(figure.median, first.median)
            result.verdicts.append(Verdict(f"{what}: at most {row.growth_limit}x {first.entry}", growth,
                                           growth is not None and growth <= row.growth_limit))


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


def null_crypt_mean(results: Sequence[Result]) -> float | None:
    """The local pool's speed over stock's default, if every row of the null cipher was measured."""
    speeds = [speed for result in results if result.row in rows.NULL_CRYPT and
              result.has(rows.STOCK_CRYPT, rows.LOCAL) and (speed := result.speed(rows.LOCAL, rows.STOCK_CRYPT))]
    return geometric_mean(speeds) if len(speeds) == len(rows.NULL_CRYPT) else None


def judge(row: rows.Row, samples: dict[str, dict[str, list[float]]]) -> Result:
    figures = [Figure(entry.contender, entry.name, measure, median(values), min(values), max(values), values)
               for entry in row.entries for measure, values in samples.get(entry.name, {}).items()]

    result = Result(row.name, figures,
                    {figure.contender: figure.median for figure in sorted(figures, key=lambda f: -f.median)})
    if result.has(rows.UNBOUND, rows.PERCPU):
        result.costs[rows.WORKQUEUE] = min(result.costs[rows.UNBOUND], result.costs[rows.PERCPU])
    check_floors(result)
    check_limits(result)
    return result
