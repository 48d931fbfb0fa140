"""Default regressions with many coefficients, on one core: large factors, columns and classes."""

from pathlib import Path

import numpy as np

import harness
from measure import MEGABYTE, sample_cost, scratch, use_cores
from report import Report, add_subset, make_parser

CASES = {  # model, rows, numeric columns, levels of a factor, classes
    "levels": ("logistic", 200_000, 3, 1000, 2),
    "more-levels": ("logistic", 40_000, 3, 4000, 2),
    "linear-levels": ("linear", 200_000, 3, 4000, 0),
    "columns": ("linear", 20_000, 2000, 0, 0),
    "logistic-columns": ("logistic", 5000, 500, 0, 2),
    "classes": ("softmax", 30_000, 20, 0, 1000),
}


def write_data(folder: Path, rows: int, columns: int, levels: int, classes: int) -> list[object]:
    """Returns the file and the options that read it."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)).astype(np.float32)
    eta = x @ rng.normal(size=(columns, max(classes - 1, 1))) / columns**0.5
    site = rng.integers(max(levels, 1), size=rows)
    eta += rng.normal(size=(max(levels, 1), 1))[site]
    if classes:
        y = np.argmax(np.c_[np.zeros(rows), eta] + rng.gumbel(size=(rows, classes)), axis=1)
    else:
        y = eta[:, 0] + rng.normal(size=rows)
    if not levels:
        return [harness.write_hdf5(folder / "data.h5", X=x, y=y)]
    table = {f"x{j}": column for j, column in enumerate(x.T)} | {"site": site, "y": y}
    path = harness.write_table(folder / "data.csv", table)
    return [path, "--target", "y", "--categorical", "site"]


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--cases", CASES)
    options, extra = parser.parse_known_args()
    use_cores(1)
    report = Report()
    report.table(
        "Many coefficients: the whole default command",
        *("model", "rows", "columns", "levels", "classes", "seconds", "peak MB", "verdict"),
    )
    with scratch() as folder:
        for name in options.cases:
            model, *shape = CASES[name]
            data, *reading = write_data(folder, *shape)
            run = folder / "run.h5"
            cost = sample_cost(
                Path(str(data)), run, "--model", model, "--seed", 1, *reading, *extra
            )
            sizes = (f"{size:,}" if size else "" for size in shape)
            verdict = harness.summary(run)["verdict"]
            report.row(model, *sizes, cost.seconds, cost.peak_bytes / MEGABYTE, verdict)
    report.finish()


if __name__ == "__main__":
    main()
