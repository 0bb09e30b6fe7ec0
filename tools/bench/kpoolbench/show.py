# SPDX-License-Identifier: GPL-2.0
"""Results as Markdown tables, and as a chart."""

from collections.abc import Sequence
from pathlib import Path

from kpoolvm import host

from . import rows
from .judge import Figure, Result, ratio


def table(title: str, headers: Sequence[str], lines: Sequence[Sequence[str]]) -> None:
    from tabulate import tabulate  # type: ignore[import]

    if lines:
        print(f"\n{title}\n\n{tabulate(lines, headers, tablefmt='github', disable_numparse=True)}")


def amount(value: float, unit: str) -> str:
    if unit != "ns":
        return f"{value:,.0f}"
    scale, name = next((step for step in ((1e9, "s"), (1e6, "ms"), (1e3, "µs")) if abs(value) >= step[0]), (1, "ns"))
    return f"{value / scale:.{2 if value < 10 * scale else 1 if value < 100 * scale else 0}f} {name}"


def factor(value: float | None) -> str:
    return "lost in noise" if value is None else f"{value:.2f}"


def details(result: Result) -> None:
    def line(figure: Figure) -> list[str]:
        return [figure.entry if figure.measure == "ns" else f"{figure.entry} {figure.measure}",
                amount(figure.median, result.unit),
                f"{amount(figure.low, result.unit)} to {amount(figure.high, result.unit)}",
                *(factor(ratio(figure.median, own[subject])) if figure.contender in speeds else ""
                  for subject, speeds in result.speeds.items())]

    own = {figure.contender: figure.median for figure in result.figures}
    table(f"{result.name}: {result.title}",
          ["Entry", "Median" if result.unit == "ns" else f"Median {result.unit}", "Range",
           *(f"Speed of {subject}" for subject in result.speeds)], [line(figure) for figure in result.figures])
    if result.name == rows.CROSSOVER.name:
        print("\nHanding off did not win at the longest length." if result.crossover_ns is None else
              f"\nInline wins for tasks shorter than {amount(result.crossover_ns, 'ns')}.")


def tables(results: Sequence[Result]) -> None:
    host.need("python3-tabulate")
    for result in results:
        details(result)
    for subject in reversed(rows.OURS):
        verdicts = [(result, verdict) for result in results for verdict in result.verdicts
                    if verdict.subject == subject]
        musts = [verdict.met for _, verdict in verdicts if verdict.level == "must"]
        table(f"{subject}: {sum(musts)} of {len(musts)} musts met",
              ["Load", "Level", "Target", "Measured", "Verdict", "Over the untuned peer"],
              [[result.title, verdict.level, verdict.target, factor(verdict.value),
                "met" if verdict.met else "MISSED" if verdict.level == "must" else "missed",
                factor(verdict.untuned) if verdict.untuned else ""]
               for result, verdict in verdicts])


def chart(results: Sequence[Result], caption: str, path: Path) -> None:
    """kpool's speed over each peer that it must match, with and without polling."""
    bars = [(result, target) for result in results for target in rows.ROWS[result.name].targets
            if target.level == "must"]
    if not bars:
        raise host.Failure("none of these rows has a peer to draw")
    host.need("python3-matplotlib")
    import matplotlib.figure  # type: ignore[import]

    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "kpool", "font.size": 9})
    figure = matplotlib.figure.Figure(figsize=(9, 1.4 + 0.45 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for subject, shift, colour in ((rows.KPOOL, -0.19, "#1f6fb2"), (rows.NO_POLL, 0.19, "#a9c7e2")):
        speeds = [result.speeds[subject][target.contender] for result, target in bars]
        drawn = axes.barh([place + shift for place in range(len(bars))], [(speed or 1) - 1 for speed in speeds],
                          height=0.36, left=1, color=colour, label=subject)
        axes.bar_label(drawn, [factor(speed) for speed in speeds], padding=3, fontsize=8)
    axes.scatter([target.factor for _, target in bars], range(len(bars)), marker="|", s=500, color="#c2410c",
                 label="must reach", zorder=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.use_sticky_edges = False
    axes.margins(0.08, 0.02)
    axes.set_yticks(range(len(bars)), [f"{result.title}\nover {target.contender}" for result, target in bars])
    axes.invert_yaxis()
    axes.set_xlabel(f"Speed as a multiple of the peer's; above 1x, kpool is ahead\n{caption}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="upper right", ncols=3, frameon=False, markerscale=0.5)
    axes.set_title(" ")
    figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
