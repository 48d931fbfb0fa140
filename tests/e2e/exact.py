"""Posteriors that are known without sampling, and the check of a run against one."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, special, stats

from harness import summary
from regression import MEAN_TOLERANCE, SD_TOLERANCE, Array, Moments, moments_of, worst_errors

FLAT = ("--prior", "flat", "--prior-intercept", "flat")


def assert_matches(
    path: Path, names: list[str], exact: Moments, slack: float = 1, verdict: str | None = "ok"
) -> dict[str, Any]:
    """Means within 0.1 sd and sds within 7%, times `slack`. Returns the summary."""
    found = summary(path)
    assert sorted(found["parameters"]) == sorted(names)
    mean_error, sd_error = worst_errors(moments_of(found, names), exact)
    assert mean_error < slack * MEAN_TOLERANCE, (found["parameters"], exact)
    assert sd_error < slack * SD_TOLERANCE, (found["parameters"], exact)
    assert verdict in (None, found["verdict"]), found["problems"]
    return found


def flat_linear(
    design: Array, y: Array, weights: Array | None = None, temperature: float = 1
) -> Moments:
    """Coefficients, then sigma, under flat priors. Tempering acts on the density of log sigma."""
    root = np.ones(len(y)) if weights is None else np.sqrt(weights)
    q, r = np.linalg.qr(design * root[:, None])
    coefficients = np.linalg.solve(r, q.T @ (y * root))
    squares = np.sum(((y - design @ coefficients) * root) ** 2)
    shape = ((np.count_nonzero(root) - 1) / temperature - design.shape[1]) / 2
    sigma = stats.gengamma(shape, -2, scale=np.sqrt(squares / (2 * temperature)))
    sds = np.sqrt(temperature * sigma.moment(2)) * np.linalg.norm(np.linalg.inv(r), axis=1)
    return Moments(np.append(coefficients, sigma.mean()), np.append(sds, sigma.std()))


def quadrature(log_density: Callable[[Array], Array], size: int) -> Moments:
    """Integrates a density of (points, size) on a grid that is laid out again by its moments."""
    mode = optimize.minimize(lambda x: -log_density(x[None])[0], np.zeros(size))
    mean, covariance = mode.x, mode.hess_inv
    axis = np.linspace(-8, 8, {1: 401, 2: 301, 3: 25}[size])
    grid = np.stack(np.meshgrid(*[axis] * size), -1).reshape(-1, size)
    for _ in range(30):
        variances = np.diag(covariance)
        points = mean + grid @ np.linalg.cholesky(covariance).T
        mass = special.softmax(log_density(points))
        mean = mass @ points
        covariance = (points - mean).T * mass @ (points - mean)
        if np.allclose(np.diag(covariance), variances, rtol=0.02, atol=0):
            return Moments(mean, np.sqrt(np.diag(covariance)))
    raise AssertionError("the quadrature did not settle")


def default_prior(design: Array) -> Callable[[Array], Array]:
    """The log prior of one predictor's coefficients. A column of ones is the intercept."""
    constant = design.std(0) == 0
    arguments = np.where(constant[:, None], design.mean(0), np.diag(design.std(0, ddof=1)))
    return lambda theta: -0.5 * np.sum((theta @ arguments.T / 2.5) ** 2, axis=-1)


def generalised_linear(
    family: str,
    design: Array,
    y: Array,
    offset: Array | float = 0,
    log_prior: Callable[[Array], Array] | None = None,
) -> Moments:
    """Up to three coefficients in all, predictor by predictor. Equal rows are counted once."""
    prior = log_prior or default_prior(design)
    predictors = int(y.max()) if family == "softmax" else 1
    table = np.column_stack([design, offset + np.zeros(len(y)), y])
    table, repeats = np.unique(table, axis=0, return_counts=True)
    design, offset, y = table[:, :-2], table[:, -2], table[:, -1]

    def log_density(points: Array) -> Array:
        theta = points.reshape(len(points), predictors, -1)
        eta = theta @ design.T + offset
        if family == "poisson":
            rows = y * eta[:, 0] - np.exp(eta[:, 0])
        else:
            chosen = y == np.arange(1, predictors + 1)[:, None]
            rows = np.sum(chosen * eta, axis=1) - np.log1p(np.exp(eta).sum(axis=1))
        return rows @ repeats + prior(theta).sum(axis=1)

    return quadrature(log_density, predictors * design.shape[1])
