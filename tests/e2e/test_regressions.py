"""Default runs of each regression, with each kind of column and prior, against exact answers."""

import json
import shlex

import h5py
import numpy as np
import pytest
from scipy import stats

from exact import FLAT, assert_matches, flat_linear, generalised_linear
from harness import run, sample, write_hdf5, write_table
from regression import (
    Moments,
    column_of,
    draw_targets,
    exact_linear,
    parameter_names,
    predictor_count,
    target_column,
)

ALL_FLAT = [*FLAT, "--prior-sigma", "flat"]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def fit(family, columns, *options):
    data = write_table("data.csv", columns)
    return sample(data, "run.h5", "--model", family, "--target", "y", "--seed", 1, *options)


def with_ones(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns])


def choices(path):
    with h5py.File(path) as file:
        return json.loads(file.attrs["options"])


@pytest.mark.parametrize("family", ["logistic", "poisson"])
@pytest.mark.parametrize("sampler", ["auto", "hmc", "sgld", "auto --batch 8"])
def test_few_rows_give_a_skewed_posterior(rng, family, sampler):
    a, b = rng.normal(size=(2, 25)).round(1)
    y = draw_targets(rng, family, (a - 0.5 * b - 0.5)[:, None])
    path = fit(family, {"a": 10 + a, "b": 100 * b, "y": y}, "--sampler", *sampler.split())
    exact = generalised_linear(family, with_ones(10 + a, 100 * b), y)
    assert_matches(path, parameter_names(family, ["a", "b"]), exact)


@pytest.mark.parametrize("rows", [30, 30000])
def test_softmax(rng, rows):
    a = rng.integers(-2, 5, rows).astype(float)
    y = draw_targets(rng, "softmax", a[:, None] * [0.5, -0.7])
    path = fit("softmax", {"a": a, "y": target_column("softmax", y)}, "--no-intercept")
    exact = generalised_linear("softmax", a[:, None], y)
    assert_matches(path, ["coef[b,a]", "coef[c,a]"], exact)


def test_softmax_of_four_classes_and_no_feature():
    y = np.repeat([0, 1, 2, 3], [20, 1, 7, 3])
    path = fit("softmax", {"y": np.array(list("abcd"))[y]})
    exact = generalised_linear("softmax", np.ones((len(y), 1)), y)
    assert_matches(path, [f"intercept[{label}]" for label in "bcd"], exact)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
@pytest.mark.parametrize("sampler", ["auto", "sgld"])
def test_control_variates_on_a_tall_table_with_a_rare_level(rng, family, sampler):
    a, rare = rng.normal(size=40000).round(), np.arange(40000) < 12
    y = draw_targets(rng, family, (0.5 * a + rare - 1)[:, None])
    data = write_hdf5("data.h5", X=np.column_stack([a, rare]), y=y)
    options = ["--model", family, "--sampler", sampler, "--seed", 1]
    options += ["--chains", 2, "--thin", 20] if sampler == "sgld" else []
    path = sample(data, "run.h5", *options)
    assert choices(path)["gradient"] == "control-variate"
    exact = generalised_linear(family, with_ones(a, rare), y)
    leeway = {"slack": 1.7, "verdict": None} if sampler == "sgld" else {}
    assert_matches(path, parameter_names(family, ["1", "2"]), exact, **leeway)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
@pytest.mark.parametrize("rows", [200, 30000])
def test_a_level_with_no_events(rng, family, rows):
    rare = np.arange(rows) < 10
    y = draw_targets(rng, family, np.full((rows, 1), -0.5)) * ~rare
    path = fit(family, {"g": np.where(rare, "rare", "common"), "y": y})
    exact = generalised_linear(family, with_ones(rare), y)
    assert_matches(path, ["intercept", "coef[g=rare]"], exact)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
@pytest.mark.parametrize("rows", [60, 20000])
def test_an_offset_and_weights_that_stand_for_repeats(rng, family, rows):
    a, offset, weights = rng.integers(0, 4, size=(3, rows))
    y = draw_targets(rng, family, (0.4 * a + 0.3 * offset - 1)[:, None])
    columns = {"a": a, "o": 0.3 * offset, "w": weights, "y": y}
    path = fit(family, columns, "--offset", "o", "--weights", "w", *FLAT)
    a, offset, y = (np.repeat(column, weights) for column in (a, offset, y))
    exact = generalised_linear(family, with_ones(a), y, 0.3 * offset, lambda t: 0 * t[..., 0])
    assert_matches(path, ["intercept", "coef[a]"], exact)


@pytest.mark.parametrize(
    ("prior", "law"),
    [
        ("normal(1,0.3)", stats.norm(1, 0.3)),
        ("student_t(3,-1,0.2)", stats.t(3, -1, 0.2)),
        ("cauchy(0,0.1)", stats.cauchy(0, 0.1)),
        ("laplace(0.5,0.1)", stats.laplace(0.5, 0.1)),
    ],
)
def test_priors_are_in_the_data_units_and_at_the_mean(rng, prior, law):
    a = rng.integers(3, 12, 40)
    y = draw_targets(rng, "logistic", 0.3 * (a[:, None] - 7))
    path = fit("logistic", {"a": a, "y": y}, "--prior", prior, "--prior-intercept", "normal(1,0.4)")

    def log_prior(theta):
        return law.logpdf(theta[..., 1]) + stats.norm(1, 0.4).logpdf(theta @ [1, a.mean()])

    exact = generalised_linear("logistic", with_ones(a), y, log_prior=log_prior)
    assert_matches(path, ["intercept", "coef[a]"], exact)


def test_linear_weights_are_precisions_beside_an_offset(rng):
    a, offset, z = rng.normal(size=(3, 50))
    weights = rng.choice([0, 0.1, 1, 30], 50)
    y = 2 * a + 5 * offset + z / np.sqrt(weights + 1e-6)
    columns = {"a": a, "o": 5 * offset, "w": weights, "y": y}
    path = fit("linear", columns, "--offset", "o", "--weights", "w", *ALL_FLAT)
    exact = flat_linear(with_ones(a), y - 5 * offset, weights)
    assert_matches(path, parameter_names("linear", ["a"]), exact)


def test_no_intercept_goes_through_the_origin_or_gives_every_level_a_mean(rng):
    a, second = rng.normal(3, 1, 50), np.arange(50) % 3 == 0
    y = rng.normal(10 + a + second)
    path = fit("linear", {"a": a, "y": y}, "--no-intercept", *ALL_FLAT[:2], *ALL_FLAT[4:])
    assert_matches(path, ["coef[a]", "sigma"], flat_linear(a[:, None], y))
    columns = {"a": a, "g": np.where(second, "v", "u"), "y": y}
    path = fit("linear", columns, "--no-intercept", *ALL_FLAT[:2], *ALL_FLAT[4:])
    exact = flat_linear(np.column_stack([a, ~second, second]), y)
    assert_matches(path, ["coef[a]", "coef[g=u]", "coef[g=v]", "sigma"], exact)


@pytest.mark.parametrize("constant", [1, -4])
def test_a_constant_column_is_dropped_or_becomes_the_intercept(rng, constant):
    a = rng.normal(3, 1, 50)
    columns = {"a": a, "c": np.full(50, constant), "y": rng.normal(10 + a)}
    exact = exact_linear(a[:, None], columns["y"])
    assert_matches(fit("linear", columns), ["intercept", "coef[a]", "sigma"], exact)
    scaled = Moments(exact.mean / [constant, 1, 1], exact.sd / [abs(constant), 1, 1])
    path = fit("linear", columns, "--no-intercept")
    assert_matches(path, ["coef[c]", "coef[a]", "sigma"], scaled)


def test_unix_times_keep_their_spread(rng):
    time = 1_700_000_000 + rng.integers(0, 60, 200)
    y = rng.normal(0.05 * (time - time.min()))
    exact = exact_linear(time[:, None].astype(float), y)
    assert_matches(fit("linear", {"t": time, "y": y}), parameter_names("linear", ["t"]), exact)


@pytest.mark.parametrize("sampler", ["auto", "sgld"])
def test_an_sd_of_a_millionth_around_a_thousand(rng, sampler):
    a = rng.normal(size=400)
    y = rng.normal(1000 + 1000 * a, 2e-5)
    exact = flat_linear(with_ones(a), y)
    assert exact.sd[:2] == pytest.approx(1e-6, rel=0.2)
    path = fit("linear", {"a": a, "y": y}, "--sampler", sampler)
    assert_matches(path, parameter_names("linear", ["a"]), exact)


def test_more_columns_than_rows(rng):
    x = rng.normal(size=(12, 20))
    y = rng.normal(x[:, 0])
    features = [f"x{j}" for j in range(20)]
    path = fit("linear", {**dict(zip(features, x.T, strict=True)), "y": y})
    assert_matches(path, parameter_names("linear", features), exact_linear(x, y))


@pytest.mark.parametrize(
    ("prior", "law", "sigma_prior", "sigma_law"),
    [
        ("normal(3,20)", stats.norm(3, 20), "exponential(4)", stats.expon(0, 0.25)),
        ("student_t(3,1,2)", stats.t(3, 1, 2), "normal(0,7)", stats.halfnorm(0, 7)),
        ("cauchy(-5,0.01)", stats.cauchy(-5, 0.01), "cauchy(0,2)", stats.halfcauchy(0, 2)),
        ("laplace(2,3)", stats.laplace(2, 3), "normal(1,2)", stats.truncnorm(-0.5, 99, 1, 2)),
    ],
)
def test_prior_only_draws_from_each_prior(rng, prior, law, sigma_prior, sigma_law):
    a = rng.normal(50, 4, 30)
    options = ["--prior", prior, "--prior-intercept", prior, "--prior-sigma", sigma_prior]
    path = fit("linear", {"a": a, "y": rng.normal(a, 9)}, "--prior-only", *options)
    with h5py.File(path) as file:
        intercept, coef, sigma = (
            file["posterior"][name][:].ravel() for name in ["intercept", "coef", "sigma"]
        )
    at_mean = intercept + coef * a.mean()
    for draws, expected in [(coef, law), (at_mean, law), (sigma, sigma_law)]:
        assert stats.kstest(draws, expected.cdf).statistic < 0.035
    assert abs(stats.spearmanr(coef, at_mean).statistic) < 0.07


@pytest.mark.parametrize("family", ["logistic", "poisson", "softmax"])
def test_prior_only_shows_the_default_priors(rng, family):
    a = rng.normal(2, 0.5, 30)
    y = draw_targets(rng, family, np.zeros((30, predictor_count(family))))
    path = fit(family, {"a": a, "y": target_column(family, y)}, "--prior-only")
    slope = 2.5 / a.std(ddof=1)
    sd = np.tile([np.hypot(2.5, slope * a.mean()), slope], predictor_count(family))
    assert_matches(path, parameter_names(family, ["a"]), Moments(0 * sd, sd))


@pytest.mark.parametrize("name", ["diamonds", "kidiq", "logmesquite", "nes2000", "sblri"])
def test_reference_posteriors(reference_data, name):
    data = reference_data / "posteriors" / f"{name}.csv"
    reference = json.loads(data.with_suffix(".json").read_text())
    names = list(reference["parameters"])
    path = sample(data, "run.h5", *shlex.split(reference["options"]), "--seed", 1)
    exact = Moments(*(column_of(reference, key, names) for key in ("mean", "sd")))
    found = assert_matches(path, names, exact)
    assert min(column_of(found, key, names).min() for key in ("ess_bulk", "ess_tail")) > 2300


@pytest.mark.parametrize(
    ("family", "fault", "named"),
    [
        ("linear", "collinear", ["left", "right"]),
        ("logistic", "collinear", ["left", "right"]),
        ("logistic", "separated", ["left"]),
        ("poisson", "no events", ["left"]),
    ],
)
def test_an_improper_posterior_is_refused_with_its_columns(rng, scratch, family, fault, named):
    left, right, other = rng.normal(size=(3, 400))
    y = draw_targets(rng, family, 0.3 * other[:, None])
    if fault == "collinear":
        right = 1 - 3 * left
    else:
        left = (left > 1.5).astype(int)
        y = np.where(left, fault == "separated", y)
    data = write_table("data.csv", {"left": left, "other": other, "right": right, "y": y})
    options = ["--model", family, "--target", "y", "-o", "run.h5"]
    message = run("sample", data, *options, *FLAT, code=65).stderr
    assert [name for name in ["left", "other", "right"] if name in message] == named, message
    assert "--prior" in message and not (scratch / "run.h5").exists()
    run("sample", data, *options, "--draws", 20)
