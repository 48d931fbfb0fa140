"""Generated regressions, their reference posteriors, and how far a run lies from one."""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from measure import peer_command
from report import Check, at_most, number

Array = NDArray[Any]
FAMILIES = ("linear", "logistic", "poisson", "softmax")
CLASSES = ("a", "b", "c")
MEAN_TOLERANCE, SD_TOLERANCE = 0.1, 0.07


def predictor_count(family: str) -> int:
    return len(CLASSES) - 1 if family == "softmax" else 1


def draw_targets(rng: np.random.Generator, family: str, eta: Array, sigma: float = 1) -> Array:
    """Targets given linear predictors (rows, predictor_count). Classes are numbered from 0."""
    if family == "linear":
        return rng.normal(eta[:, 0], sigma)
    if family == "poisson":
        return rng.poisson(np.exp(eta[:, 0]))
    logits = np.pad(eta, ((0, 0), (1, 0)))
    return np.argmax(logits + rng.gumbel(size=logits.shape), axis=1)


def target_column(family: str, targets: Array) -> Array:
    return np.array(CLASSES)[targets] if family == "softmax" else targets


def parameter_names(family: str, features: list[str]) -> list[str]:
    """sgmc's names, in the order (predictor, intercept then features), with sigma last."""
    if family == "softmax":
        return [
            name
            for label in CLASSES[1:]
            for name in (f"intercept[{label}]", *(f"coef[{label},{f}]" for f in features))
        ]
    names = ["intercept", *(f"coef[{feature}]" for feature in features)]
    return [*names, "sigma"] if family == "linear" else names


@dataclass(frozen=True)
class Moments:
    """A posterior's means and sds, and the smallest bulk ESS of the draws behind them."""

    mean: Array
    sd: Array
    ess: float = np.inf


def column_of(summary: dict[str, Any], statistic: str, names: list[str]) -> Array:
    return np.array([number(summary["parameters"][name][statistic]) for name in names])


def moments_of(summary: dict[str, Any], names: list[str]) -> Moments:
    mean, sd, ess = (column_of(summary, key, names) for key in ("mean", "sd", "ess_bulk"))
    return Moments(mean, sd, float(ess.min()))


def worst_errors(run: Moments, reference: Moments) -> tuple[float, float]:
    """The largest error of a mean, in reference sds, and of an sd, as a share of the reference."""
    return (
        float(np.max(np.abs(run.mean - reference.mean) / reference.sd)),
        float(np.max(np.abs(run.sd / reference.sd - 1))),
    )


def accuracy_checks(mean_error: float, sd_error: float) -> tuple[Check, Check]:
    return at_most(mean_error, MEAN_TOLERANCE, 2), at_most(sd_error, SD_TOLERANCE, 2)


def verdict_check(summary: dict[str, Any]) -> Check:
    return Check(summary["verdict"], summary["verdict"] == "ok")


def nuts(data: Path, result: Path, family: str, *options: object) -> tuple[Moments, float]:
    """NumPyro's posterior for an HDF5 file and its seconds. An existing `result` is reused."""
    if not result.exists():
        result.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(peer_command("nuts.py", family, data, result, *options), check=True)
    with np.load(result) as saved:
        return Moments(saved["mean"], saved["sd"], float(saved["ess"])), float(saved["seconds"])


def exact_linear(x: Array, y: Array) -> Moments:
    """The posterior of `linear` under the default priors, with no Monte Carlo error.

    Given sigma the coefficients are Gaussian, and independent along the design's singular vectors;
    sigma is integrated on a grid. NUTS is no yardstick here: more columns than rows make a funnel.
    """
    rows, size = len(y), x.shape[1] + 1
    centre, scale, y_sd = x.mean(0), x.std(0, ddof=1), y.std(ddof=1)
    design = 2.5 * y_sd * np.column_stack([np.ones(rows), (x - centre) / scale])
    left, singular, right = np.linalg.svd(design, full_matrices=size > rows)
    along = left.T @ (y - y.mean())
    residual = np.sum((y - y.mean() - left @ along) ** 2) if rows > size else 0

    def log_density(sigma: Array) -> Array:  # of log sigma
        variance = singular**2 + sigma[:, None] ** 2
        fitted = -0.5 * np.sum(np.log(variance) + along**2 / variance, axis=1)
        unfitted = -(rows - len(singular)) * np.log(sigma) - 0.5 * residual / sigma**2
        return fitted + unfitted - sigma / y_sd + np.log(sigma)

    sigma = y_sd * np.geomspace(1e-10, 50, 60_000)
    weight = np.exp((density := log_density(sigma)) - density.max())
    weight /= weight.sum()

    singular_all, along_all = (np.pad(v, (0, size - len(v))) for v in (singular, along))
    total = singular_all**2 + sigma[:, None] ** 2
    to_data_units = 2.5 * y_sd * np.diag([1, *(1 / scale)])
    to_data_units[0, 1:] = -2.5 * y_sd * centre / scale
    basis = to_data_units @ right.T
    means = np.column_stack([singular_all * along_all / total @ basis.T, sigma])
    means[:, 0] += y.mean()
    variances = np.pad(sigma[:, None] ** 2 / total @ basis.T**2, ((0, 0), (0, 1)))
    mean = weight @ means
    return Moments(mean, np.sqrt(weight @ (variances + (means - mean) ** 2)))
