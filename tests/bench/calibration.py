"""Simulation-based calibration (Talts et al., 2018) of the default sampler.

Each data set comes from parameters drawn from the prior, so the rank of each true value among the
posterior draws is uniform. A family passes if no parameter's chi-square test rejects that at the
1% level, shared among its parameters.
"""

import csv
from functools import partial

import numpy as np
from scipy import stats

import harness
import regression
from measure import in_parallel, scratch
from regression import Array
from report import Report, add_subset, at_least, make_parser

FEATURES = ["x1", "x2", "x3"]
COEFFICIENT, INTERCEPT, SIGMA_SD = (0.2, 0.7), (0.5, 1), 2  # the priors' means and sds
KEPT, BINS = 99, 10


def simulate(family: str, rows: int, seed: int) -> tuple[dict[str, Array], Array]:
    """A table and its true parameters.

    One that lacks a class or has a constant target is drawn again. That choice depends on the data
    alone, so it leaves each posterior as it is.
    """
    rng = np.random.default_rng([regression.FAMILIES.index(family), seed])
    count = regression.predictor_count(family)
    while True:
        x = (rng.normal(size=(rows, 3)) + rng.normal(size=(rows, 1))) * [0.2, 0.5, 0.7] + [3, 0, -1]
        slopes, at_mean = rng.normal(*COEFFICIENT, (3, count)), rng.normal(*INTERCEPT, count)
        intercepts, sigma = at_mean - x.mean(0) @ slopes, abs(rng.normal(0, SIGMA_SD))
        y = regression.draw_targets(rng, family, intercepts + x @ slopes, sigma)
        if len(np.unique(y)) > count:
            break
    truth = np.vstack([intercepts, slopes]).T.ravel()
    table = dict(zip(FEATURES, x.T, strict=True), y=regression.target_column(family, y))
    return table, np.append(truth, sigma) if family == "linear" else truth


def ranks_of_truth(family: str, rows: int, extra: list[str], seed: int) -> Array:
    table, truth = simulate(family, rows, seed)
    options = [
        *("--target", "y", "--model", family, "--seed", seed),
        *("--prior", "normal({},{})".format(*COEFFICIENT)),
        *("--prior-intercept", "normal({},{})".format(*INTERCEPT)),
        *(("--prior-sigma", f"normal(0,{SIGMA_SD})") if family == "linear" else ()),
    ]
    with scratch() as folder:
        data = harness.write_table(folder / "data.csv", table)
        run = harness.sample(data, folder / "run.h5", *options, *extra)
        header, *lines = harness.run("export", run).stdout.splitlines()
    columns = next(csv.reader([header]))
    wanted = [columns.index(name) for name in regression.parameter_names(family, FEATURES)]
    # Draws far apart are close to independent, as the test assumes.
    spaced = [lines[index] for index in np.linspace(0, len(lines) - 1, KEPT).astype(int)]
    return np.sum(np.loadtxt(spaced, delimiter=",", usecols=wanted) < truth, axis=0)


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--families", regression.FAMILIES)
    parser.add_argument("--sets", type=int, default=500)
    parser.add_argument("--rows", type=int, default=100)
    options, extra = parser.parse_known_args()
    report = Report()
    report.table(
        f"Calibration over {options.sets} data sets of {options.rows:,} rows",
        *("family", "parameters", "least uniform", "its ranks, by tenths", "its p-value"),
    )
    for family in options.families:
        work = partial(ranks_of_truth, family, options.rows, extra)
        bins = np.array(in_parallel(work, range(1, options.sets + 1))) * BINS // (KEPT + 1)
        counts = np.array([np.bincount(column, minlength=BINS) for column in bins.T])
        p_values = stats.chisquare(counts, axis=1).pvalue
        worst = int(p_values.argmin())
        report.row(
            *(family, len(counts), regression.parameter_names(family, FEATURES)[worst]),
            " ".join(map(str, counts[worst])),
            at_least(p_values[worst], 0.01 / len(counts), 2),
        )
    report.finish()


if __name__ == "__main__":
    main()
