"""Default runs on generated regressions that are hard for minibatch samplers.

The reference is NumPyro's NUTS, whose results are cached in $SGMC_BENCH_CACHE (`linear` has an
exact one), or `--sampler hmc`. Features of the tall cases lie on a grid: NUTS can then weight each
distinct row by its count, which gives the same posterior in seconds rather than hours.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

import harness
import regression
from measure import CACHE, sample_cost, scratch
from regression import Array, Moments, draw_targets, predictor_count
from report import Check, Report, add_subset, make_parser

TALL = 100_000
NUTS_OPTIONS = ("--warmup", 1500, "--draws", 16_000, "--acceptance", 0.9, "--merge-rows")


@dataclass
class Case:
    x: Array
    y: Array
    factor: Array | None = None

    def table(self, family: str) -> dict[str, Array]:
        columns = {f"x{index + 1}": column for index, column in enumerate(self.x.T)}
        if self.factor is not None:
            columns["g"] = self.factor
        return {**columns, "y": regression.target_column(family, self.y)}

    def design(self) -> tuple[Array, list[str]]:
        """The features with an indicator for each level but the first, and their names."""
        names = [f"x{index + 1}" for index in range(self.x.shape[1])]
        levels = [] if self.factor is None else np.unique(self.factor)[1:].tolist()
        matrix = np.column_stack([self.x, *(self.factor == level for level in levels)])
        return matrix, names + [f"g={level}" for level in levels]


def on_grid(values: Array, step: float) -> Array:
    return np.round(values / step) * step


def effects(rng: Generator, family: str, count: int, sd: float = 0.5) -> Array:
    return rng.normal(0, sd, (count, predictor_count(family)))


def levels(rng: Generator, family: str, rare: dict[str, int], no_events: str | None = None) -> Case:
    """Common levels m and n, and `rare` ones with the given numbers of rows."""
    factor = rng.choice(["m", "n"], TALL)
    factor[: sum(rare.values())] = np.repeat(list(rare), list(rare.values()))
    rng.shuffle(factor)
    names, codes = np.unique(factor, return_inverse=True)
    x = on_grid(rng.normal(size=(TALL, 1)), 0.1)
    eta = x @ effects(rng, family, 1) + effects(rng, family, len(names))[codes]
    y = draw_targets(rng, family, eta)
    y[factor == no_events] = 0
    return Case(x, y, factor)


def separation(rng: Generator, family: str, rows: int) -> Case:
    """The first feature decides the class, or that a count is zero; `linear` fits to 1e-6."""
    x = np.column_stack([on_grid(rng.normal(size=rows), 0.02), rng.integers(2, size=rows)])
    y = draw_targets(rng, family, x @ effects(rng, family, 2), sigma=1e-6)
    if family == "poisson":
        x[:, 0] = np.maximum(x[:, 0], 0)
        y[x[:, 0] > 0] = 0
    elif family != "linear":
        y = np.digitize(x[:, 0], [0.01] if family == "logistic" else [-0.49, 0.49])
    return Case(x, y)


def heavy_tails(rng: Generator, family: str) -> Case:
    student, lognormal = rng.standard_t(1.5, TALL), rng.lognormal(0, 2, TALL)
    x = np.column_stack([on_grid(student, 0.5), on_grid(lognormal, 2)])
    slopes = effects(rng, family, 2) * [[1], [0.1]]
    if family == "poisson":
        slopes = 5 * np.sign(slopes) / np.abs(x).max(0)[:, None]
    return Case(x, draw_targets(rng, family, x @ slopes))


def scales(rng: Generator, family: str) -> Case:
    """Columns of size 1e-6, 1 and 1e9, and one of Unix times within a few days."""
    z = np.round(rng.normal(size=(TALL, 4)) + 0.5 * rng.normal(size=(TALL, 1)))
    y = draw_targets(rng, family, z @ effects(rng, family, 4, sd=0.25))
    return Case(z * [1e-6, 1, 1e9, 1e5] + [0, 0, 0, 1.7e9], y)


def wide(rng: Generator, family: str) -> Case:
    x = rng.normal(size=(30, 50))
    return Case(x, draw_targets(rng, family, 1 + x[:, :4] @ effects(rng, family, 4)))


CASES: dict[str, Callable[[Generator, str], Case]] = {
    "separation": partial(separation, rows=200),
    "rare-levels": partial(levels, rare={"r": 8, "s": 15, "t": 40}),
    "no-events": partial(levels, rare={"r": 12, "s": 40}, no_events="r"),
    "rare-baseline": partial(levels, rare={"a": 10, "s": 40}),
    "wide": wide,
    "scales": scales,
    "heavy-tails": heavy_tails,
    "tall-separation": partial(separation, rows=TALL),
}


def independent_reference(family: str, name: str, case: Case) -> Moments:
    x, _ = case.design()
    if family == "linear":
        return regression.exact_linear(x, case.y)
    key = hashlib.sha256(x.tobytes() + case.y.tobytes() + repr(NUTS_OPTIONS).encode()).hexdigest()
    with scratch() as folder:
        data = harness.write_hdf5(folder / "data.h5", X=x, y=case.y)
        result = CACHE / f"{family}-{name}-{key[:12]}.npz"
        return regression.nuts(data, result, family, *NUTS_OPTIONS)[0]


def compare(family: str, case: Case, reference: Moments | None, extra: list[str]) -> list[object]:
    """The cells of a case's row. With no `reference`, `hmc` provides one."""
    names = regression.parameter_names(family, case.design()[1])
    model = ("--target", "y", "--model", family)
    with scratch() as folder:
        data, run = harness.write_table(folder / "data.csv", case.table(family)), folder / "run.h5"
        if reference is None:
            harness.sample(data, run, *model, "--sampler", "hmc", "--draws", 2500, "--seed", 99)
            reference = regression.moments_of(harness.summary(run), names)
        cost = sample_cost(data, run, *model, "--seed", 1, *extra)
        summary = harness.summary(run)
    moments = regression.moments_of(summary, names)
    return [
        "exact" if np.isinf(reference.ess) else reference.ess,
        *regression.accuracy_checks(*regression.worst_errors(moments, reference)),
        moments.ess,
        regression.verdict_check(summary),
        cost.seconds,
    ]


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--families", regression.FAMILIES)
    add_subset(parser, "--cases", CASES)
    parser.add_argument("--reference", choices=["numpyro", "hmc"], default="numpyro")
    parser.add_argument("--prepare", action="store_true", help="only fill the cache")
    options, extra = parser.parse_known_args()
    report = Report()
    report.table(
        "Hard cases: the worst error of a mean (in reference sds) and of an sd (as a share)",
        *("case", "family", "reference ESS", "mean", "sd", "bulk ESS", "verdict", "seconds"),
    )
    for name in options.cases:
        for family in options.families:
            case = CASES[name](np.random.default_rng(1), family)
            independent = options.prepare or options.reference == "numpyro"
            reference = independent_reference(family, name, case) if independent else None
            if options.prepare and reference:
                report.row(name, family, reference.ess)
                continue
            try:
                report.row(name, family, *compare(family, case, reference, extra))
            except RuntimeError as error:
                report.row(
                    name, family, Check(str(error).split("sgmc: ")[-1].split("\n")[0], False)
                )
    report.finish()


if __name__ == "__main__":
    main()
