"""The page: its sections in order, and those that ask the command about data or other runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from . import diagnostics, figures
from .bands import bands_of
from .command import BAD_DATA, BAD_FILE, Json, SgmcError
from .page import document, picture, remark, table, tag
from .run import Run
from .text import figure

SCORES = ["log_lik", "log_lik_se", "rmse", "crps", "coverage_90", "accuracy", "brier", "ece"]


def for_each(runs: Sequence[Run], part: Callable[[Run], Iterable[Element]]) -> Iterator[Element]:
    for run in runs:
        elements = list(part(run))
        if elements and len(runs) > 1:
            yield tag("h3", run.label)
        yield from elements


def score(
    runs: Sequence[Run], data: Path | str, options: Sequence[str]
) -> tuple[dict[str, Json], list[Element]]:
    """The scores by label, and why a run has none. Data that no run can read is an error."""
    scores, failures = {}, {}
    for run in runs:
        try:
            scores[run.label] = run.evaluate(data, options)
        except SgmcError as error:
            failures[run.label] = error
    for failure in failures.values():
        if not scores and failure.code in (BAD_DATA, BAD_FILE):
            raise failure
    return scores, [remark(f"{label} has no scores: {why}") for label, why in failures.items()]


def calibration(scores: Mapping[str, Json]) -> Iterator[Element]:
    if not scores:
        return
    keys = [key for key in SCORES if any(s.get(key) is not None for s in scores.values())]
    rows = []
    for label, found in scores.items():
        outputs = {f"{label}: {name}": each for name, each in found.get("outputs", {}).items()}
        for name, each in {label: found, **outputs}.items():
            rows.append([name, f"{each['rows']:,}", *(figure(each.get(key)) for key in keys)])
    yield table(["", "rows", *keys], rows)
    for key, caption in [
        ("ece", "Below the diagonal, the model is too sure. A point's area shows its rows."),
        ("crps", "Below the diagonal, the predictive intervals are too narrow."),
    ]:
        curves = {k: s for k, s in scores.items() if s.get(key) is not None and s["calibration"]}
        if curves:
            yield picture(figures.calibration(curves), caption)


def predictions(runs: Sequence[Run], scores: Mapping[str, Json]) -> Iterator[Element]:
    found = []
    for run in runs:
        if run.only_feature:
            try:
                found += bands_of(run, scores.get(run.label, {}).get("points", []))
            except SgmcError as error:
                yield remark(f"{run.label} has no band: {error}")
    if found:
        caption = "The mean prediction and its 90% band."
        if any(band.functions for band in found):
            caption += " The band includes the noise; thin lines are single draws, without it."
        yield picture(figures.bands(found), caption)


def divergences(found: Json) -> dict[str, float | None]:
    """The figures of `sgmc compare --json`, in one level."""
    flat: dict[str, float | None] = {}
    for key, value in found.items():
        if key == "kl_mixture" and isinstance(value, dict):
            flat |= {f"{key} ({method})": each for method, each in value.items()}
        elif value is None or isinstance(value, float):
            flat[key] = value
    return flat


def comparison(
    runs: Sequence[Run], scores: Mapping[str, Json], data: Path | str | None, options: Sequence[str]
) -> Iterator[Element]:
    columns, remarks = {}, []
    for run in runs[1:]:
        try:
            both = runs[0].label in scores and run.label in scores
            found = runs[0].compare(run, data if both else None, options)
        except SgmcError as error:
            remarks.append(f"{run.label} cannot be compared: {error}")
            continue
        columns[run.label] = divergences(found)
        reasons = dict.fromkeys(found.get("reasons", {}).values())
        remarks += [f"Missing for {run.label}: {reason}." for reason in reasons]
    keys = dict.fromkeys(
        key for column in columns.values() for key, value in column.items() if value is not None
    )
    if keys:
        yield tag("p", f"Divergences from the first run. Each KL is KL({runs[0].label} ‖ other).")
        rows = ([key, *(figure(column.get(key)) for column in columns.values())] for key in keys)
        yield table(["", *columns], rows)
    yield from map(remark, remarks)


def render(runs: Sequence[Run], data: Path | str | None = None, options: Sequence[str] = ()) -> str:
    """One self-contained page. `options` say how to read `data`, as for `sgmc evaluate`."""
    drawn = [run for run in runs if run.draws]
    scores, unscored = score(drawn, data, options) if data else ({}, [])
    sections = {
        "Traces and ranks": for_each(drawn, diagnostics.traces),
        "Intervals": [*diagnostics.intervals(drawn), *for_each(drawn, diagnostics.estimates)],
        "Temperatures": for_each(drawn, diagnostics.temperatures),
        "Scores and calibration": [*calibration(scores), *unscored],
        "Predictive band": predictions(drawn, scores),
        "Runs side by side": comparison(drawn, scores, data, options),
    }
    links, body = [], []
    for title, content in sections.items():
        if elements := list(content):
            anchor = title.split()[0].lower()
            links.append(tag("a", title, href=f"#{anchor}"))
            body.append(tag("section", tag("h2", title), *elements, id=anchor))
    if not data:
        body.append(remark("For scores and calibration, give held-out rows with --data."))
    opening = [tag("h1", "Verdict"), *map(diagnostics.verdict, runs), tag("nav", *links)]
    return document(f"sgmc: {', '.join(run.label for run in runs)}", [*opening, *body])
