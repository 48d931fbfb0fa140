"""Each sampler against an exact posterior, and the verdict on runs that are right and wrong."""

import h5py
import numpy as np
import pytest
from scipy import stats

from exact import FLAT, assert_matches, flat_linear
from harness import run, sample, summary, write_table
from regression import Moments, exact_linear, moments_of

LINEAR = ["--model", "linear", "--target", "y", "--seed", 1]
ALL_FLAT = [*FLAT, "--prior-sigma", "flat"]
NAMES = ["intercept", "coef[a]", "coef[b]", "sigma"]


def table(rows, correlation=0.9, noise=2.0):
    """Writes data.csv, and returns its design, with a column of ones, and its targets."""
    a, b, z = np.random.default_rng(rows).normal(size=(3, rows))
    a, b = 5 + 3 * a, 0.1 * (correlation * a + np.sqrt(1 - correlation**2) * b)
    y = 1 + 0.7 * a - 9 * b + noise * z
    write_table("data.csv", {"a": a, "b": b, "y": y})
    return np.column_stack([np.ones(rows), a, b]), y


@pytest.mark.parametrize(
    "options",
    [
        "--sampler auto",
        "--sampler auto --precondition diagonal",
        "--sampler auto --no-standardize",
        "--sampler hmc",
        "--sampler sgld",
        "--sampler sgld --schedule polynomial",
        "--sampler sgld --schedule cyclical",
        "--sampler swag",
    ],
)
def test_samplers_find_a_linear_posterior(options):
    design, y = table(40)
    path = sample("data.csv", "run.h5", *LINEAR, *options.split())
    slack = 1.5 if "swag" in options else 1
    assert_matches(path, NAMES, exact_linear(design[:, 1:], y), slack)


@pytest.mark.slow
def test_sgld_tunes_itself_to_plain_batches():
    design, y = table(300, correlation=0)
    options = ["--sampler", "sgld", "--gradient", "plain", "--batch", 32]
    path = sample("data.csv", "run.h5", *LINEAR, *options, "--thin", 60)
    assert_matches(path, NAMES, exact_linear(design[:, 1:], y), slack=1.5, verdict=None)


@pytest.mark.parametrize("sampler", ["auto", "hmc", "sgld"])
@pytest.mark.parametrize("temperature", [0.25, 3])
def test_a_temperature_tempers_the_posterior(sampler, temperature):
    design, y = table(100)
    options = ["--sampler", sampler, "--temperature", temperature]
    path = sample("data.csv", "run.h5", *LINEAR, *ALL_FLAT, *options)
    assert_matches(path, NAMES, flat_linear(design, y, temperature=temperature))


@pytest.mark.parametrize("stiffness", [0.5, 1.2])
def test_textbook_sgld_has_the_variance_of_its_discretisation(stiffness):
    """On curvature c, steps of h give the variance 1 / (c (1 - h c / 2))."""
    design, y = table(2000, correlation=0, noise=0.5)
    exact = flat_linear(design, y)
    curvature = len(y) * (y.std(ddof=1) / exact.mean[-1]) ** 2
    options = ["--step-size", stiffness / curvature, "--gradient", "full"]
    path = sample("data.csv", "run.h5", *LINEAR, *ALL_FLAT, *options)
    ratios = moments_of(summary(path), NAMES).sd / exact.sd
    assert ratios[:3] == pytest.approx(1 / np.sqrt(1 - stiffness / 2), rel=0.05)


@pytest.mark.parametrize("rows", [100, 1000, 10000])
def test_textbook_sgld_narrows_as_the_root_of_the_rows(rows):
    design, y = table(rows, correlation=0, noise=10)
    options = ["--step-size", 0.04 / rows, "--batch", rows // 2, "--thin", 20, "--draws", 250]
    options += ["--gradient", "control-variate"] if rows > 1000 else []
    found = moments_of(summary(sample("data.csv", "run.h5", *LINEAR, *options)), NAMES)
    expected = np.array([1 / 3, 1 / 0.1, np.sqrt(0.5)]) * 10 / np.sqrt(rows)
    assert found.sd[1:] == pytest.approx(expected, rel=0.2)
    assert found.sd == pytest.approx(exact_linear(design[:, 1:], y).sd, rel=0.12)


@pytest.mark.parametrize(
    ("options", "law"),
    [
        ("--prior normal(0,1)", stats.norm()),
        ("--prior normal(0,1) --temperature 0.25", stats.norm(0, 0.5)),
        ("--prior normal(0,1) --schedule constant", stats.norm()),
        ("--prior normal(2,0.5)", stats.norm(2, 0.5)),
        ("--prior laplace(0,3)", stats.laplace(0, 3)),
        ("--prior student_t(8,0,0.1)", stats.t(8, 0, 0.1)),
        ("--prior normal(0,1) --sampler sgld --step-size 0.02", stats.norm()),
    ],
)
def test_a_network_samples_its_prior(options, law):
    table(8)
    model = ["--model", "mlp:12,12", "--prior-only", "--warmup", 4000, "--thin", 100]
    path = sample("data.csv", "run.h5", *LINEAR[2:], *model, "--chains", 2, *options.split())
    with h5py.File(path) as file:
        weights = np.concatenate([file["posterior"][n][:].ravel() for n in ["w1", "w2", "w3"]])
    assert abs(weights.mean() - law.mean()) < 0.05 * law.std()
    assert weights.std() == pytest.approx(law.std(), rel=0.05)
    assert stats.kstest(weights, law.cdf).statistic < 0.025


@pytest.mark.parametrize("sampler", ["sgld", "auto"])
def test_annealing_ends_at_the_last_temperature(sampler):
    design, y = table(400)
    options = ["--sampler", sampler, "--temperature", "4:0.01"]
    path = sample("data.csv", "run.h5", *LINEAR, *ALL_FLAT, *options)
    exact = flat_linear(design, y)
    with h5py.File(path) as file:
        temperature, slope = file["sample_stats/temperature"][:], file["posterior/coef"][..., 0]
    assert np.all(np.diff(temperature, axis=0) < 0) and temperature[-1] == pytest.approx(0.01)
    z = (slope - exact.mean[1]) / (exact.sd[1] * np.sqrt(temperature))
    assert z.std() == pytest.approx(1, abs=0.1)


def test_swag_by_descent_centres_on_least_squares():
    design, y = table(2000, correlation=0)
    options = ["--sampler", "swag", "--learning-rate", 0.003, "--epochs", 300]
    found = summary(sample("data.csv", "run.h5", *LINEAR, *options))
    exact = flat_linear(design, y)
    assert np.all(np.abs(moments_of(found, NAMES).mean - exact.mean) < 0.5 * exact.sd)
    assert any("approximation" in note for note in found["notes"])


def test_an_overheated_chain_is_suspect_though_it_mixes():
    design, y = table(5000, correlation=0)
    options = ["--sampler", "sgld", "--step-size", 1e-5, "--batch", 32, "--thin", 40]
    result = run("sample", "data.csv", *LINEAR, *options, "-o", "run.h5")
    found, exact = summary("run.h5"), exact_linear(design[:, 1:], y)
    assert max(p["r_hat"] for p in found["parameters"].values()) < 1.01
    assert np.all(moments_of(found, NAMES).sd > 1.2 * exact.sd)
    assert found["verdict"] == "suspect" and "--step-size" in " ".join(found["problems"])
    assert "suspect" in result.stdout + result.stderr


@pytest.mark.parametrize(("step", "problem"), [(1e-8, "R-hat"), (1e-30, "constant")])
def test_chains_that_barely_move_are_suspect(step, problem):
    table(40)
    found = summary(sample("data.csv", "run.h5", *LINEAR, "--step-size", step, "--thin", 1))
    assert found["verdict"] == "suspect" and problem in " ".join(found["problems"])


@pytest.mark.slow
def test_good_runs_are_ok_in_nineteen_seeds_of_twenty():
    design, y = table(40)
    exact = exact_linear(design[:, 1:], y)
    runs = [summary(sample("data.csv", "run.h5", *LINEAR[:4], "--seed", s)) for s in range(20)]
    assert sum(found["verdict"] == "ok" for found in runs) >= 19
    each = [moments_of(found, NAMES) for found in runs]
    pooled = Moments(np.mean([m.mean for m in each], 0), np.mean([m.sd for m in each], 0))
    assert np.all(np.abs(pooled.mean - exact.mean) < 0.02 * exact.sd)
    assert pooled.sd == pytest.approx(exact.sd, rel=0.012)
