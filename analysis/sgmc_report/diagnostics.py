"""The sections that need only the run files: verdict, traces, intervals and temperatures."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from . import figures
from .command import Json
from .page import picture, remark, table, tag
from .run import Floats, Run
from .text import digits_for, figure, fixed

MOST_TRACES = 8
MOST_PROBES = 2
MOST_INTERVALS = 24
MOST_BLOCKS = 4
MOST_PARTS = 40
MOST_ROWS = 5000


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def verdict(run: Run) -> Element:
    summary = run.summary
    facts = [
        f"model {run.model}",
        f"sampler {run.sampler}",
        counted(run.schema["rows"], "row"),
        f"{counted(summary['chains'], 'chain')} of {counted(run.draws, 'draw')}",
        "finished" if summary["finished"] else "not finished",
    ]
    if (evidence := summary.get("log_marginal_likelihood")) is not None:
        facts.append(f"log marginal likelihood {fixed(evidence, 2)}")
    return tag(
        "div",
        tag("h3", f"{run.label}: ", tag("strong", summary["verdict"])),
        tag("p", " · ".join(facts)),
        tag(
            "ul",
            *(tag("li", tag("strong", "Problem: "), line) for line in summary["problems"]),
            *(tag("li", f"Note: {line}") for line in summary["notes"]),
        ),
        tag("code", run.command_line),
        class_=f"verdict {summary['verdict']}",
    )


def worst(run: Run, count: int) -> list[str]:
    """The `count` parameters that mix worst, in the run's own order."""

    def badness(name: str) -> tuple[float, float]:
        estimate = run.parameters[name]
        return estimate["r_hat"] or 0, -(estimate["ess_bulk"] or 0)

    chosen = set(sorted(run.parameters, key=badness, reverse=True)[:count])
    return [name for name in run.parameters if name in chosen]


def probe_series(run: Run) -> dict[str, Floats]:
    """A network's weights never mix, so its predictions are what there is to watch."""
    if run.summary["probe"]["ess_bulk"] is None:
        return {}
    count = run.groups["probe"]["prediction"].shape[2]
    rows = range(0, count, max(count // MOST_PROBES, 1))[:MOST_PROBES]
    return {f"prediction of probe row {r + 1}": run.series("probe", "prediction", r) for r in rows}


def traces(run: Run) -> Iterator[Element]:
    if run.draws < 2 or all(estimate["sd"] == 0 for estimate in run.parameters.values()):
        return
    series = probe_series(run)
    names = worst(run, MOST_TRACES - len(series))
    series |= {name: draws for name in names if (draws := run.draws_of(name)) is not None}
    if not series:
        return
    # Without R-hat there is one chain, or the draws are from an approximation and need not agree.
    ranked = any(estimate["r_hat"] is not None for estimate in run.parameters.values())
    caption = "Each chain's draws, in a colour of its own."
    if ranked:
        caption += " With good mixing the traces overlap, and the ranks are level with the line."
    if len(names) < len(run.parameters):
        caption += f" Of {len(run.parameters):,} parameters, these mix worst."
    if run.summary["chains"] > figures.MOST_CHAINS:
        caption += f" The first {figures.MOST_CHAINS} chains are shown."
    yield picture(figures.traces(series, ranked), caption)


def estimate_row(name: str, estimate: Json) -> list[str]:
    digits = digits_for(estimate["mean"], estimate["sd"])
    return [
        name,
        figure(estimate["mean"], digits),
        figure(estimate["sd"], 3),
        *(figure(estimate[key], digits) for key in ("q5", "q50", "q95")),
        figure(estimate["mcse_mean"], 2),
        *(fixed(estimate[key], 0) for key in ("ess_bulk", "ess_tail")),
        fixed(estimate["r_hat"], 3),
    ]


def estimates(run: Run) -> Iterator[Element]:
    names = worst(run, MOST_ROWS)
    if not names:
        return
    header = ["", "mean", "sd", "q5", "q50", "q95", "mcse_mean", "ess_bulk", "ess_tail", "r_hat"]
    yield table(header, (estimate_row(name, run.parameters[name]) for name in names))
    if len(names) < len(run.parameters):
        yield remark(f"These {len(names):,} mix worst; 'sgmc summary' lists every parameter.")


def blocks_of(run: Run) -> dict[str, dict[str, Json]]:
    """The estimates that have an interval, by block."""
    blocks: dict[str, dict[str, Json]] = defaultdict(dict)
    for name, estimate in run.parameters.items():
        if figures.has_interval(estimate):
            blocks[name.partition("[")[0]][name] = estimate
    return blocks


def notable(run: Run) -> list[str]:
    """Small blocks whole, and then the parameters that lie most sds from zero."""
    ranks = {
        name: (len(block), -abs(estimate["mean"] or 0) / (estimate["sd"] or float("inf")))
        for block in blocks_of(run).values()
        for name, estimate in block.items()
    }
    chosen = set(sorted(ranks, key=ranks.__getitem__)[:MOST_INTERVALS])
    return [name for name in run.parameters if name in chosen]


def intervals(runs: Sequence[Run]) -> Iterator[Element]:
    every = list(dict.fromkeys(itertools.chain(*map(notable, runs))))
    shared = sorted(every, key=lambda name: -sum(name in run.parameters for run in runs))
    names = [name for name in every if name in shared[:MOST_INTERVALS]]
    if names:
        caption = "Medians and 90% intervals, each on its own scale; a dashed line is zero."
        if any(len(run.parameters) > len(names) for run in runs):
            caption += " Of a large block, those furthest from zero in sds are shown."
        yield picture(figures.intervals(names, {r.label: r.parameters for r in runs}), caption)
    for run in runs:
        large = {
            name: list(block.values())
            for name, block in blocks_of(run).items()
            if len(block) > MOST_INTERVALS
        }
        if large:
            plot = figures.caterpillars(dict(itertools.islice(large.items(), MOST_BLOCKS)))
            yield picture(plot, f"Every interval in the large blocks of {run.label}.")


def temperatures(run: Run) -> Iterator[Element]:
    measured = {
        name: part
        for name, part in run.summary["temperatures"].items()
        if part["kinetic"] is not None or part["configurational"] is not None
    }
    if measured:
        caption = "A sampler that is right measures 1; a step that is too large runs hot."
        if len(measured) > MOST_PARTS:
            caption += f" The first {MOST_PARTS} of {len(measured):,} parts are shown."
        plot = figures.temperatures(dict(itertools.islice(measured.items(), MOST_PARTS)))
        yield picture(plot, caption)
    stein = run.summary["stein"]
    if stein["spread"] is not None:
        yield tag(
            "p",
            f"By Stein's identities, the means are within {fixed(stein['gradient'], 3)} sd of the "
            f"posterior's, and the variances are {fixed(stein['spread'], 3)} times its own.",
        )
