"""Default runs of five regressions from posteriordb against Stan's reference draws.

Reads $SGMC_DATA/posteriors. With several seeds, each figure is the worst among them.
"""

import json
import math
import shlex

import numpy as np

import harness
import regression
from measure import sample_cost, scratch, use_cores
from report import Report, add_subset, at_least, at_most, make_parser

POSTERIORS = ("diamonds", "kidiq", "logmesquite", "nes2000", "sblri")
LEAST_ESS = 2500  # default thinning aims at 3,000, and the smallest of many estimates falls short


def fit(name: str, seed: int, extra: list[str]) -> list[float]:
    """The worst errors of a mean and an sd, the least bulk and tail ESS, ok or not, seconds."""
    data = harness.REFERENCE_DATA / "posteriors" / f"{name}.csv"
    reference = json.loads(data.with_suffix(".json").read_text())
    names = list(reference["parameters"])
    with scratch() as folder:
        options = (*shlex.split(reference["options"]), "--seed", seed, *extra)
        cost = sample_cost(data, folder / "run.h5", *options)
        summary = harness.summary(folder / "run.h5")
    moments = regression.moments_of(summary, names)
    mean, sd = (regression.column_of(reference, key, names) for key in ("mean", "sd"))
    tail = regression.column_of(summary, "ess_tail", names).min()
    errors = regression.worst_errors(moments, regression.Moments(mean, sd))
    return [*errors, moments.ess, tail, summary["verdict"] == "ok", cost.seconds]


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--posteriors", POSTERIORS)
    parser.add_argument("--seeds", type=int, default=1)
    options, extra = parser.parse_known_args()
    use_cores(1)
    report = Report()
    report.table(
        "Reference posteriors: the worst error of a mean (in sds) and of an sd (as a share),"
        f" over {options.seeds} seed(s)",
        *("posterior", "mean", "sd", "bulk ESS", "tail ESS", "verdicts ok", "seconds"),
    )
    for name in options.posteriors:
        fits = np.array([fit(name, seed + 1, extra) for seed in range(options.seeds)])
        mean, sd, bulk, tail, ok, seconds = fits.T
        report.row(
            name,
            *regression.accuracy_checks(mean.max(), sd.max()),
            at_least(bulk.min(), LEAST_ESS),
            at_least(tail.min(), LEAST_ESS),
            at_least(ok.sum(), math.ceil(19 * options.seeds / 20)),
            at_most(seconds.max(), 1, 2),
        )
    report.finish()


if __name__ == "__main__":
    main()
