"""The plots. Each takes figures as the command prints them, or draws as [chain, draw]."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .command import Json
from .run import Floats
from .text import visible

WIDTH = 10  # inches
MOST_CHAINS = 8
MOST_TRACE_POINTS = 2000
# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#b8a900"]
GUIDE = "#8a94a0"
ROUND = [1, 2, 5, 10]  # steps between ticks


@contextmanager
def style() -> Iterator[None]:
    """For making a figure, and for saving it. Dollar signs in names are not mathematics."""
    with matplotlib.rc_context():
        matplotlib.rcParams.update(
            {
                "text.parse_math": False,
                "text.usetex": False,
                "svg.fonttype": "none",
                "svg.hashsalt": "sgmc",
                "savefig.dpi": 144,
                "font.size": 9,
                "axes.titlesize": 9,
                "axes.titlelocation": "left",
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.formatter.use_mathtext": False,
                "axes.formatter.limits": (-4, 6),
                "legend.frameon": False,
            }
        )
        yield


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def panels(count: int, columns: int, height: float, extra: float = 0) -> tuple[Figure, list[Axes]]:
    """`count` axes in rows of `columns`, each row `height` inches high."""
    rows = math.ceil(count / columns)
    figure = Figure((WIDTH, rows * height + extra), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def draw_trace(axes: Axes, draws: Floats) -> None:
    step = math.ceil(draws.shape[1] / MOST_TRACE_POINTS)
    numbers = np.arange(1, draws.shape[1] + 1, step)
    marker = "." if len(numbers) < 10 else ""
    for chain, values in enumerate(draws[:MOST_CHAINS, ::step]):
        axes.plot(
            numbers, values, marker + "-", c=colour(chain), lw=0.6, alpha=0.8, rasterized=True
        )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=ROUND))
    axes.margins(x=0.01)


def draw_ranks(axes: Axes, draws: Floats) -> None:
    """A histogram for each chain of its draws' ranks among all (Vehtari et al., 2021)."""
    from scipy.stats import rankdata  # slow to import, and not every page needs it

    ranks = rankdata(np.nan_to_num(draws)).reshape(draws.shape)[:MOST_CHAINS]
    edges = np.linspace(0.5, draws.size + 0.5, min(max(draws.shape[1] // 10, 2), 20) + 1)
    counts = np.array([np.histogram(chain, edges)[0] for chain in ranks])
    even = draws.shape[1] / (len(edges) - 1)
    spacing = 1.15 * max(counts.max(), 1.5 * even)
    bases = -spacing * np.arange(len(ranks))
    for chain, base in enumerate(bases):
        axes.stairs(base + counts[chain], edges, baseline=base, fill=True, color=colour(chain))
    axes.hlines(bases + even, edges[0], edges[-1], color="black", lw=0.5)
    axes.set_yticks(bases + even / 2, [str(chain + 1) for chain in range(len(ranks))], size=7)
    axes.set(xticks=[], xlim=edges[[0, -1]])


@style()
def traces(series: Mapping[str, Floats], ranked: bool) -> Figure:
    """A trace for each name,  and beside it the ranks if `ranked`."""
    # Fixed margins and titles: fitting them to this many axes would take most of the page's time.
    height = 1.2 * len(series) + 0.5
    figure = Figure((WIDTH, height))
    figure.subplots_adjust(0.08, 0.5 / height, 0.99, 1 - 0.25 / height, wspace=0.1, hspace=0.35)
    grid = figure.subplots(
        len(series), 1 + ranked, squeeze=False, width_ratios=[2.5, 1][: 1 + ranked]
    )
    for row, (name, draws) in zip(grid, series.items(), strict=True):
        row[0].set_title(visible(name, 60), loc="center", y=1)
        draw_trace(row[0], draws)
        if ranked:
            draw_ranks(row[1], draws)
            row[1].set_ylabel("chain")
    for axes in grid[:-1, 0]:
        axes.set_xticks([])
    grid[-1, 0].set_xlabel("draw")
    if ranked:
        grid[-1, 1].set_xlabel("rank among all draws")
    return figure


def has_interval(estimate: Json | None) -> bool:
    return estimate is not None and None not in (estimate["q5"], estimate["q50"], estimate["q95"])


@style()
def intervals(names: Sequence[str], runs: Mapping[str, Mapping[str, Json]]) -> Figure:
    """A panel for each name, on a scale of its own, with each run's median and 90% interval."""
    several = len(runs) > 1
    figure, all_axes = panels(len(names), 3, 0.75 + 0.13 * len(runs), 0.4 * several)
    figure.set_layout_engine("constrained", h_pad=0.08, wspace=0.08)
    lines = {}
    for axes, name in zip(all_axes, names, strict=True):
        for place, (label, estimates) in enumerate(runs.items()):
            if has_interval(found := estimates.get(name)) and found:
                points = [found["q5"], found["q50"], found["q95"]]
                (lines[label],) = axes.plot(
                    points, [-place] * 3, "o-", c=colour(place), markevery=[1], lw=2, ms=5
                )
        low, high = axes.get_xlim()
        if low - (high - low) < 0 < high + (high - low):
            axes.axvline(0, c=GUIDE, lw=0.8, ls="--")
        axes.set(title=visible(name, 40), yticks=[], ylim=(0.3 - len(runs), 0.7))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=ROUND))
        axes.spines["left"].set_visible(False)
    if several:
        shown = {visible(label, 36): lines[label] for label in runs if label in lines}
        figure.legend(shown.values(), shown, loc="outside upper left", ncols=3)
    return figure


@style()
def caterpillars(blocks: Mapping[str, Sequence[Json]]) -> Figure:
    """Every interval of each block, in the order of the medians."""
    figure, all_axes = panels(len(blocks), 1, 2.4)
    for axes, (name, estimates) in zip(all_axes, blocks.items(), strict=True):
        median, low, high = np.array(sorted((e["q50"], e["q5"], e["q95"]) for e in estimates)).T
        places = np.arange(1, len(median) + 1)
        axes.vlines(places, low, high, color=colour(4), lw=0.8, rasterized=True)
        axes.plot(places, median, ".", c=colour(0), ms=3, rasterized=True)
        axes.set(title=visible(name, 60), xlabel="in the order of the medians")
    return figure


@style()
def temperatures(parts: Mapping[str, Json]) -> Figure:
    figure = Figure((WIDTH * 0.7, 0.25 * len(parts) + 1), layout="constrained")
    axes = figure.add_subplot()
    for place, (kind, marker) in enumerate([("kinetic", "o"), ("configurational", "x")]):
        values = np.array([part[kind] for part in parts.values()], dtype=float)
        if not np.isnan(values).all():
            axes.plot(values, range(len(parts)), marker, c=colour(place), label=kind)
    axes.axvline(1, c=GUIDE, lw=0.8, ls="--")
    low, high = axes.get_xlim()
    axes.set_yticks(range(len(parts)), [visible(name, 30) for name in parts])
    axes.set(xlim=(min(low, 0.5), max(high, 1.5)), ylim=(len(parts) - 0.5, -0.5))
    axes.set_xlabel("measured temperature over the one asked for")
    figure.legend(loc="outside right upper")
    return figure


@style()
def calibration(runs: Mapping[str, Json]) -> Figure:
    """Takes each run's output of `sgmc evaluate --plot-data`."""
    figure = Figure((WIDTH * 0.7, 3.8), layout="constrained")
    axes = figure.add_subplot(aspect="equal", xlim=(0, 1.02), ylim=(0, 1.02), anchor="W")
    axes.plot([0, 1], [0, 1], c=GUIDE, lw=0.8, ls="--")
    lines = []
    classes = any("ece" in scores for scores in runs.values())
    for place, scores in enumerate(runs.values()):
        x, y, share = np.array(
            [[p["predicted"], p["observed"], p["share"]] for p in scores["calibration"]]
        ).T
        lines += axes.plot(x, y, c=colour(place), lw=1.2)
        axes.scatter(x, y, 4 + 200 * share if classes else 8, color=colour(place), clip_on=False)
    axes.set_xlabel("confidence in the likeliest class" if classes else "level of the interval")
    axes.set_ylabel("share that was right" if classes else "share of targets in it")
    if len(runs) > 1:
        labels = [visible(label, 36) for label in runs]
        axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1.02, 1))
    return figure


@dataclass
class Band:
    """Predictions along one feature. `curves` has one mean, or a probability for each class."""

    title: str
    feature: str
    target: str
    grid: Floats
    curves: Mapping[str, Floats]
    limits: tuple[Floats, Floats] | None = None
    functions: Sequence[Floats] = field(default_factory=list)
    points: Sequence[Sequence[float]] = field(default_factory=list)


def draw_band(axes: Axes, band: Band) -> None:
    if band.limits:
        axes.fill_between(band.grid, *band.limits, color=colour(4), alpha=0.3, lw=0)
    for function in band.functions:
        axes.plot(band.grid, function, c=colour(0), lw=0.4, alpha=0.4)
    lines = [axes.plot(band.grid, y, c=colour(i))[0] for i, y in enumerate(band.curves.values())]
    if len(lines) > 1:
        axes.legend(lines, [visible(name, 24) for name in band.curves])
    if band.points:
        axes.plot(*np.transpose(band.points), ".", c="black", ms=2.5, alpha=0.7)
    axes.set(title=visible(band.title, 60), xlim=band.grid[[0, -1]])
    axes.set(xlabel=visible(band.feature, 50), ylabel=visible(band.target, 30))


@style()
def bands(found: Sequence[Band]) -> Figure:
    """A panel each. Those of one target share a scale."""
    figure, all_axes = panels(len(found), min(len(found), 2), 2.8 if len(found) > 1 else 3.8)
    first: dict[str, Axes] = {}
    for axes, band in zip(all_axes, found, strict=True):
        if first.setdefault(band.target, axes) is not axes:
            axes.sharey(first[band.target])
        draw_band(axes, band)
    return figure
