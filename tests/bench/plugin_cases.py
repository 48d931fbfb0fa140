"""Plug-ins and data whose posteriors are known, for the tests and the benchmarks."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

import harness
from regression import Moments, moments_of, worst_errors


def example(name: str) -> Path:
    return harness.BINARY.parent / "plugins" / f"{name}.so"


def built(name: str) -> Path:
    """A plug-in of tests/plugins."""
    return harness.BINARY.parent / "tests" / "plugins" / f"{name}.so"


@dataclass(frozen=True)
class Case:
    data: Path
    options: list[object]
    names: list[str]
    exact: Moments

    def errors(self, run_file: Path) -> tuple[float, float]:
        """The worst of a mean, in sds, and of an sd, as a fraction."""
        return worst_errors(moments_of(harness.summary(run_file), self.names), self.exact)


def one_row(folder: Path) -> Path:
    """For a plug-in that reads no data."""
    return harness.write_table(folder / "row.csv", {"unused": [1]})


def shape(folder: Path, name: str, size: int = 1) -> Case:
    """A shape of tests/plugins/shapes.c, with the coordinates whose moments are finite and tame."""
    scales = 10.0 ** (np.arange(size) % 5 * 4 - 8)
    cut = stats.truncnorm(1, np.inf)
    known: dict[str, tuple[ArrayLike, ArrayLike]] = {
        "funnel": ([0], [3]),
        "banana": ([0, 1], [1, np.sqrt(2.01)]),
        "scaled": (1000 * scales, scales),
        "dense": ([0] * size, [np.sqrt(1 - 1 / size)] * size),
        "bimodal": ([0.6] * size, [np.sqrt(0.3 * 25.04 + 0.7 * 9.25 - 0.36)] * size),
        "laplace": ([7] * size, [50 * np.sqrt(2)] * size),
        "wall": ([cut.mean()] * size, [cut.std()] * size),
    }
    means, sds = map(np.asarray, known[name])
    options: list[object] = ["--model", built("shapes"), "--model-arg", f"shape={name}"]
    options += [] if name == "banana" else ["--model-arg", f"size={size}"]
    names = [f"x[{i + 1}]" for i in range(len(means))]
    return Case(one_row(folder), options, names, Moments(means, sds))


def hierarchy(folder: Path, groups: int, rows: int, tau: float, centred: bool) -> Case:
    """Given tau everything is Gaussian, so one quadrature gives the posterior."""
    rng = np.random.default_rng(groups)
    group = np.sort(np.append(np.arange(groups), rng.integers(groups, size=rows - groups)))
    y = rng.normal(3, tau, groups)[group] + rng.normal(size=rows)
    counts = np.bincount(group)
    averages = np.bincount(group, y) / counts
    taus = np.geomspace(1e-4, 30 + 3 * tau, 4000)[:, None]
    weights = 1 / (taus**2 + 1 / counts)
    precision = weights.sum(1, keepdims=True)
    mu = (weights * averages).sum(1, keepdims=True) / precision
    fit = (np.log(weights) - weights * (averages - mu) ** 2).sum(1, keepdims=True)
    mass = special.softmax(((fit - np.log(precision)) / 2 - taus + np.log(taus))[:, 0])
    kept = taus**2 * weights
    effect = mu + kept * (averages - mu) if centred else taus * weights * (averages - mu)
    from_mu = (1 - kept if centred else taus * weights) ** 2 / precision
    spread = kept / counts / (1 if centred else taus**2) + from_mu
    means = np.hstack([mu, taus, effect])
    variances = np.hstack([1 / precision, 0 * taus, spread])
    mean = mass @ means
    return Case(
        harness.write_table(folder / "hierarchy.csv", {"group": group, "y": y}),
        ["--model", built("hierarchy"), "--model-arg", f"centred={centred:d}"],
        ["mu", "tau", *(f"effect[{g + 1}]" for g in range(groups))],
        Moments(mean, np.sqrt(mass @ (variances + (means - mean) ** 2))),
    )


def components(folder: Path, count: int, rows: int, center: float, scale: float) -> Case:
    """Clusters so far apart that each has the posterior of a lone normal."""
    rng = np.random.default_rng(count)
    label = rng.choice(count, rows, p=rng.dirichlet(np.full(count, 10)))
    y = center + scale * (14 * label + rng.uniform(0.5, 1, count)[label] * rng.normal(size=rows))
    sizes = np.bincount(label)
    averages = np.bincount(label, y) / sizes
    squares = np.bincount(label, (y - averages[label]) ** 2)
    ratio = np.exp(special.gammaln((sizes - 3) / 2) - special.gammaln((sizes - 2) / 2))
    sigma, second = np.sqrt(squares / 2) * ratio, squares / (sizes - 4)
    weight = stats.dirichlet(sizes + 1)
    return Case(
        harness.write_table(folder / "components.csv", {"y": y}),
        ["--model", built("components"), "--model-arg", f"count={count}"],
        [f"{block}[{k + 1}]" for block in ("mu", "sigma", "weight") for k in range(count)],
        Moments(
            np.concatenate([averages, sigma, weight.mean()]),
            np.sqrt(np.concatenate([second / sizes, second - sigma**2, weight.var()])),
        ),
    )


def logistic(folder: Path, rows: int) -> Case:
    """Unix times and rare indicators, against a long run of the built-in model."""
    rng = np.random.default_rng(rows)
    x = np.column_stack([rng.normal(size=(rows, 2)), np.zeros((rows, 2))])
    x[:30, 2] = x[-300:, 3] = 1
    y = rng.random(rows) < special.expit(x @ [1, -0.5, 0.5, 1] - 0.5)
    x[:, 1] = 1.7e9 + 1e6 * x[:, 1]
    data = harness.write_hdf5(folder / "logistic.h5", X=x, y=y.astype(float))
    flat = ["--model", "logistic", "--prior", "flat", "--prior-intercept", "flat"]
    reference = harness.sample(data, folder / "reference.h5", *flat, "--draws", 5000, "--seed", 1)
    names = ["intercept", *(f"coef[{j + 1}]" for j in range(4))]
    exact = moments_of(harness.summary(reference), names)
    return Case(data, ["--model", built("logistic")], names, exact)
