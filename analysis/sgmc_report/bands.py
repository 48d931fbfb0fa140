"""Predictions along the only feature of a run."""

from collections.abc import Sequence

import numpy as np

from .figures import COLOURS, Band
from .run import Floats, Run

GRID_POINTS = 200
FUNCTIONS = 12
MOST_TARGETS = 4


def grid_for(run: Run, points: Sequence[Sequence[float]]) -> Floats:
    """A little past the points, or without them two training sds either way of the mean."""
    feature = run.schema["numeric"][0]
    values = [x for x, _ in points]
    if values and min(values) < max(values):
        middle, reach = (max(values) + min(values)) / 2, 0.6 * (max(values) - min(values))
    else:
        middle, reach = feature["mean"], 2 * feature["sd"] or 1
    return np.linspace(middle - reach, middle + reach, GRID_POINTS)


def class_band(run: Run, grid: Floats, points: Sequence[Sequence[float]]) -> Band:
    table = run.predict_along(grid)
    target = run.schema["targets"][0]
    curves = list(zip(target["levels"], table.values(), strict=False))
    names = (run.label, run.schema["numeric"][0]["name"])
    if len(curves) > 2:
        likeliest = sorted(curves, key=lambda curve: -curve[1].max())[: len(COLOURS)]
        return Band(*names, f"P({target['name']})", grid, dict(likeliest))
    limits = (table["q5"], table["q95"])
    event = f"P({target['name']} = {curves[1][0]})"
    return Band(*names, event, grid, dict(curves[1:]), limits, points=points)


def bands_of(run: Run, points: Sequence[Sequence[float]] = ()) -> list[Band]:
    """A band for each target. `points` are rows of [feature, target], to draw on it."""
    grid, targets = grid_for(run, points), run.schema["targets"]
    if "levels" in targets[0]:
        return [class_band(run, grid, points)]
    count = min(FUNCTIONS, run.draws * run.summary["chains"])
    table = run.predict_along(grid) | run.predict_along(grid, "--functions", count)
    found = []
    for target in targets[:MOST_TARGETS]:
        prefix = f"{target['name']}_" if len(targets) > 1 else ""
        # A header that a spreadsheet would take for a formula starts with an apostrophe.
        prefix = prefix if f"{prefix}mean" in table else f"'{prefix}"
        found.append(
            Band(
                run.label,
                run.schema["numeric"][0]["name"],
                target["name"],
                grid,
                {"mean": table[f"{prefix}mean"]},
                (table[f"{prefix}q5"], table[f"{prefix}q95"]),
                [table[f"{prefix}f{number + 1}"] for number in range(count)],
                points,
            )
        )
    return found
