"""--model gp: a fixed kernel against scikit-learn on one core, and the default on kin8nm.

Each side fits, gives the marginal likelihood, and predicts 1,000 rows with their sds. sgmc's time
is that of three whole commands on CSV files; scikit-learn's leaves out starting and reading.
"""

import time
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from threadpoolctl import threadpool_limits

import harness
from measure import command_cost, sample_cost, scratch, use_cores
from regression import Array
from report import Report, add_subset, at_least, at_most, make_parser

NEW_ROWS, SIGNAL, NOISE = 1000, 1.3, 0.1
GP = ("--model", "gp", "--target", "y", "--seed", 1)


def write(path: Path, rows: Array) -> Path:
    names = [*(f"x{index}" for index in range(1, rows.shape[1])), "y"]
    return harness.write_table(path, dict(zip(names, rows.T, strict=True)))


def fixed(report: Report, folder: Path, rows: int, features: int) -> None:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows + NEW_ROWS, features))
    y = np.sin(x.sum(axis=1) / np.sqrt(features)) + NOISE * rng.normal(size=len(x))
    lengthscale, table = float(np.sqrt(features)), np.column_stack([x, y])
    train, new = write(folder / "train.csv", table[:rows]), write(folder / "new.csv", table[rows:])
    run, output = folder / "run.h5", folder / "out.csv"
    kernel = f"lengthscale={lengthscale},signal_sd={SIGNAL},noise_sd={NOISE}"
    seconds = sample_cost(train, run, *GP, "--kernel", kernel).seconds
    seconds += command_cost("predict", run, new, "-o", output).seconds
    start = time.perf_counter()
    evidence = harness.summary(run)["log_marginal_likelihood"]
    with_summary = seconds + time.perf_counter() - start

    start, center = time.perf_counter(), y[:rows].mean()
    with threadpool_limits(1):
        peer = GaussianProcessRegressor(
            ConstantKernel(SIGNAL**2) * RBF(lengthscale), alpha=NOISE**2, optimizer=None
        ).fit(x[:rows], y[:rows] - center)
        mean, sd = peer.predict(x[rows:], return_std=True)
    peer_seconds = time.perf_counter() - start
    found = np.genfromtxt(output, delimiter=",", names=True)
    error = max(
        np.abs(found["mean"] - center - mean).max(),
        np.abs(found["sd_epistemic"] - sd).max(),
        abs(evidence - peer.log_marginal_likelihood_value_),
    )
    ratio = at_least(peer_seconds / with_summary, 1)
    report.row(rows, features, seconds, with_summary, peer_seconds, ratio, at_most(error, 1e-6))


def untuned(report: Report, folder: Path, extra: list[str]) -> None:
    source = harness.REFERENCE_DATA / "uci" / "kin8nm.csv"
    rows = np.loadtxt(source, delimiter=",", skiprows=1)
    held_out = np.array(source.with_suffix(".splits").read_text().splitlines()[0].split(), int)
    train = write(folder / "train.csv", np.delete(rows, held_out, axis=0))
    fit = sample_cost(train, folder / "run.h5", *GP, *extra).seconds
    start = time.perf_counter()
    scores = harness.evaluate(folder / "run.h5", write(folder / "test.csv", rows[held_out]))
    total = fit + time.perf_counter() - start
    report.row(fit, at_most(total, 120), at_least(scores["log_lik"], 1.15), scores["rmse"])


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", ["fixed", "kin8nm"])
    arguments, extra = parser.parse_known_args()
    use_cores(1)
    report = Report()
    with scratch() as folder:
        if "fixed" in arguments.parts:
            seconds = ("sample and predict, s", "with summary, s", "scikit-learn, s")
            report.table("A fixed kernel", "rows", "features", *seconds, "ratio", "largest error")
            for features in (1, 8, 100):
                fixed(report, folder, 5000, features)
        if "kin8nm" in arguments.parts:
            headings = ("sample, s", "with evaluate, s", "test log-likelihood", "RMSE")
            report.table("kin8nm, first split, untuned", *headings)
            untuned(report, folder, extra)
    report.finish()


if __name__ == "__main__":
    main()
