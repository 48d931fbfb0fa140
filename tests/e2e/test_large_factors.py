"""Regressions on a factor with hundreds of levels, and with too many for a square Hessian."""

import h5py
import numpy as np
import pytest
from scipy import special

from exact import FLAT, assert_matches
from harness import run, sample, write_table
from regression import Moments, draw_targets

MANY = 3100
# The worst of thousands of estimates strays further than the worst of a few.
SLACK = 1.3


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def labels(codes):
    return [f"v{code:04}" for code in codes]


def names_of(factor, levels):
    return [f"coef[{factor}={label}]" for label in labels(levels)]


def fit(family, columns, *options, output="run.h5", **launch):
    data = write_table("data.csv", columns)
    common = ["--model", family, "--target", "y", "--categorical", "site", "--seed", 1]
    return sample(data, output, *common, *options, **launch)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("levels", "repeats", "order"),
    [(300, 40, ("site", "kind")), (300, 40, ("kind", "site")), (MANY, 1, ("site", "kind"))],
)
def test_poisson_on_two_factors(rng, levels, repeats, order):
    """In a balanced table under flat priors, each factor's shares of the events are Dirichlet."""
    site, kind, _ = np.indices((levels, 3, repeats)).reshape(3, -1)
    y = rng.poisson(np.exp(rng.normal(1, 0.6, levels)[site] + 0.3 * kind) / repeats) + (kind == 0)
    codes = {"site": site, "kind": kind}
    path = fit("poisson", {**{name: labels(codes[name]) for name in order}, "y": y}, *FLAT)
    names = ["intercept"]
    means = [-special.digamma(y.sum()) - np.log(repeats)]
    variances = [-special.polygamma(1, y.sum())]
    for name in order:
        events = np.bincount(codes[name], y)
        mean, variance = special.digamma(events), special.polygamma(1, events)
        names += names_of(name, range(1, len(events)))
        means = [means[0] + mean[0], *means[1:], *(mean[1:] - mean[0])]
        variances = [variances[0] + variance[0], *variances[1:], *(variance[1:] + variance[0])]
    assert_matches(path, names, Moments(np.array(means), np.sqrt(variances)), SLACK)


@pytest.mark.slow
def test_logistic_where_many_levels_have_no_events(rng):
    """With no intercept the levels are independent, so quadrature gives each."""
    site, rows = np.repeat(np.arange(MANY), 4), 4
    y = draw_targets(rng, "logistic", rng.normal(-1, 1, MANY)[site, None])
    options = "--no-intercept", "--prior", "normal(0,20)"
    path = fit("logistic", {"site": labels(site), "y": y}, *options)
    grid = np.linspace(-120, 120, 24001)
    energy = rows * np.logaddexp(0, grid) - np.arange(rows + 1)[:, None] * grid + grid**2 / 800
    shares = special.softmax(-energy, axis=1)
    mean, events = shares @ grid, np.bincount(site, y).astype(int)
    exact = Moments(mean[events], np.sqrt(shares @ grid**2 - mean**2)[events])
    assert_matches(path, names_of("site", range(MANY)), exact, SLACK)


@pytest.mark.slow
def test_linear_with_a_slope_within_levels(rng):
    site, rows = np.repeat(np.arange(MANY), 3), 3
    x = rng.normal(size=len(site)) + rng.normal(5, 2, MANY)[site]
    y = 2 * x + rng.normal(0, 3, MANY)[site] + rng.normal(size=len(site))
    path = fit("linear", {"x": x, "site": labels(site), "y": y}, *FLAT, "--prior-sigma", "flat")
    x_means, y_means = (np.bincount(site, values) / rows for values in (x, y))
    dx, dy = x - x_means[site], y - y_means[site]
    slope, free = dx @ dy / (dx @ dx), len(site) - MANY - 1
    variance = ((dy - slope * dx) ** 2).sum() / (free - 3)
    x_means[1:] -= x_means[0]
    y_means[1:] -= y_means[0]
    shares = np.minimum(np.arange(1, MANY + 1), 2) / rows + x_means**2 / (dx @ dx)
    exact = Moments(
        np.r_[y_means - slope * x_means, slope, np.sqrt(variance)],
        np.sqrt(variance * np.r_[shares, 1 / (dx @ dx), 1 / (2 * free)]),
    )
    names = ["intercept", *names_of("site", range(1, MANY)), "coef[x]", "sigma"]
    assert_matches(path, names, exact, SLACK)


@pytest.fixture
def sparse_events(rng):
    site, x = np.repeat(np.arange(MANY), 2), rng.normal(size=2 * MANY)
    return {"site": labels(site), "x": x, "y": draw_targets(rng, "poisson", 0.3 * x[:, None] + 1)}


@pytest.mark.slow
def test_ranks_share_the_fit(sparse_events):
    short = "--chains", 2, "--warmup", 20, "--draws", 5
    alone = fit("poisson", sparse_events, *short, output="alone.h5")
    with h5py.File(alone) as one, h5py.File(fit("poisson", sparse_events, *short, ranks=3)) as many:
        assert (one["posterior/coef"][:] == many["posterior/coef"][:]).all()


def test_a_level_with_no_events_is_refused_under_a_flat_prior(sparse_events):
    sparse_events["y"] += 1
    sparse_events["y"][200:202] = 0
    options = "--model", "poisson", "--target", "y", "--categorical", "site", "-o", "run.h5"
    result = run("sample", write_table("data.csv", sparse_events), *options, *FLAT, code=65)
    assert "site=v0100" in result.stderr


@pytest.mark.slow
def test_noisy_first_batches_do_not_leave_the_step_short(rng):
    site = rng.integers(600, size=120_000)
    y = draw_targets(rng, "logistic", rng.normal(size=600)[site, None])
    with h5py.File(fit("logistic", {"site": site, "y": y}, "--draws", 1)) as file:
        assert (file["chains/gradients"][:] < 10 * file["chains/warmup"][:]).all()
