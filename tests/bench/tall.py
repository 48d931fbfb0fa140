"""A tall logistic regression with 50 correlated features, from HDF5, on one core.

Sets sgmc's whole command against NumPyro's whole fit (NUTS in float64 with a dense mass matrix and
the same priors), each divided by its thousands of effective draws, then runs ten times the rows.
`--rows 50000000` runs sgmc alone, once; the file takes 10 GB in $TMPDIR.
"""

import argparse
from pathlib import Path

import h5py
import numpy as np

import harness
import regression
from measure import MEGABYTE, Cost, sample_cost, scratch, use_cores
from regression import Moments
from report import Report, at_least, at_most, make_parser

COLUMNS, PIECE, LARGEST_COMPARED = 50, 50_000, 1_000_000
NAMES = regression.parameter_names("logistic", [str(index + 1) for index in range(COLUMNS)])


def true_coefficients() -> regression.Array:
    return np.random.default_rng(0).normal(0, 0.2, COLUMNS).astype(np.float32)


def write_data(path: Path, rows: int) -> Path:
    """Normal float32 features, with correlation 0.9 between neighbouring columns."""
    rng = np.random.Generator(np.random.SFC64(1))
    index = np.arange(COLUMNS)
    mixing = np.linalg.cholesky(0.9 ** np.abs(index - index[:, None])).T.astype(np.float32)
    with h5py.File(path, "w") as file:
        features = file.create_dataset("X", (rows, COLUMNS), np.float32)
        targets = file.create_dataset("y", (rows,), np.int8)
        for start in range(0, rows, PIECE):
            x = rng.standard_normal((min(PIECE, rows - start), COLUMNS), np.float32) @ mixing
            eta = x @ true_coefficients() - 0.5
            features[start : start + len(x)] = x
            targets[start : start + len(x)] = eta > rng.logistic(size=len(x))
    return path


def fit(
    report: Report, data: Path, rows: int, rounds: int, extra: list[str]
) -> tuple[Cost, Moments]:
    run = data.with_name("run.h5")
    options = ("--model", "logistic", "--seed", 1, *extra)
    cost = min((sample_cost(data, run, *options) for _ in range(rounds)), key=lambda c: c.seconds)
    summary = harness.summary(run)
    moments = regression.moments_of(summary, NAMES)
    distance = np.abs(moments.mean - [-0.5, *true_coefficients()]) / moments.sd
    report.row(
        *(f"{rows:,}", cost.seconds, cost.peak_bytes / MEGABYTE, moments.ess),
        *(regression.verdict_check(summary), at_most(float(distance.max()), 4.5)),
    )
    return cost, moments


def against_nuts(
    report: Report, data: Path, cost: Cost, moments: Moments, options: argparse.Namespace
) -> None:
    length = ("--warmup", options.nuts_warmup, "--draws", options.nuts_draws)
    reference, seconds = regression.nuts(data, data.with_name("nuts.npz"), "logistic", *length)
    ours, theirs = 1000 * cost.seconds / moments.ess, 1000 * seconds / reference.ess
    mean_error, sd_error = regression.worst_errors(moments, reference)
    noise = np.sqrt(1 / moments.ess + 1 / min(reference.ess, options.nuts_draws))
    report.table(
        f"Against NUTS ({options.nuts_warmup} warm-up and {options.nuts_draws} kept draws)."
        " The posteriors should agree to four Monte Carlo errors",
        *("", "sgmc", "NumPyro", "comparison"),
    )
    report.row("seconds", cost.seconds, seconds, seconds / cost.seconds)
    report.row("smallest bulk ESS", moments.ess, reference.ess)
    report.row("seconds per 1,000 effective draws", ours, theirs, at_least(theirs / ours, 500))
    report.row("worst difference of means, in sds", "", "", at_most(mean_error, 4 * noise, 2))
    report.row("worst difference of sds, as a share", "", "", at_most(sd_error, 4 * noise, 2))


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--nuts-warmup", type=int, default=500)
    parser.add_argument("--nuts-draws", type=int, default=1000)
    parser.add_argument("--no-nuts", action="store_true")
    options, extra = parser.parse_known_args()
    use_cores(1)
    report = Report()
    report.table(
        "Logistic regression with 50 features: the whole command on one core",
        *("rows", "seconds", "peak MB", "bulk ESS", "verdict", "sds from the truth, at worst"),
    )
    with scratch() as folder:
        rows, data = options.rows, write_data(folder / "data.h5", options.rows)
        cost, moments = fit(report, data, rows, 3 if rows <= LARGEST_COMPARED else 1, extra)
        if rows <= LARGEST_COMPARED:
            tenfold, _ = fit(report, write_data(folder / "more.h5", 10 * rows), 10 * rows, 2, extra)
            report.row(
                "ratio",
                at_most(tenfold.seconds / cost.seconds, 10),
                at_most(tenfold.peak_bytes / cost.peak_bytes, 10),
            )
            if not options.no_nuts:
                against_nuts(report, data, cost, moments, options)
    report.finish()


if __name__ == "__main__":
    main()
