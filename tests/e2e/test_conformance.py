"""What every sampler in the registry must do. The list comes from `sgmc sample --help`."""

import json
import re
from functools import cache
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exact import assert_matches, generalised_linear
from harness import evaluate, run, sample, summary, write_table
from regression import Moments, column_of, exact_linear

LINEAR = ["--model", "linear", "--target", "y", "--seed", 1]
NETWORK = ["--model", "mlp:8", "--target", "y", "--seed", 1, "--chains", 2]
NAMES = ["intercept", "coef[a]", "coef[b]", "sigma"]


@cache
def registry():
    listing = re.split(r"(?m)^\s*Samplers.*\n", run("sample", "--help").stdout)[1]
    return re.findall(r"(?m)^  (\w+) ", listing.split("\n\n")[0])


def taking(*options):
    """The samplers that accept these options on a regression."""
    with TemporaryDirectory() as folder:
        data = write_table(f"{folder}/data.csv", {"x": range(9), "y": [0, 1, 1] * 3})
        words = [
            "sample",
            data,
            *LINEAR,
            "--draws",
            1,
            "--warmup",
            8,
            "--force",
            "-o",
            f"{folder}/run.h5",
            *options,
        ]
        return [s for s in registry() if run(*words, "--sampler", s, code=None).returncode != 64]


MCMC = taking("--temperature", 1)
STEPPED = [name for name in taking("--step-size", 1) if name != "auto"]
BATCHED = taking("--batch", 8)
MINIBATCH = [name for name in BATCHED if name in STEPPED]


def gaussian_table(rows=200, correlation=0.95):
    """Writes data.csv, and returns its exact posterior."""
    a, b, z = np.random.default_rng(rows).normal(size=(3, rows))
    a, b = 5 + 3 * a, 0.1 * (correlation * a + np.sqrt(1 - correlation**2) * b)
    y = 1 + 0.7 * a - 9 * b + 2 * z
    write_table("data.csv", {"a": a, "b": b, "y": y})
    return exact_linear(np.column_stack([a, b]), y)


def assert_conforms(path, names, exact):
    """Means within 0.15 sd, and sds within 10%."""
    return assert_matches(path, names, exact, slack=10 / 7)


def assert_short_run_conforms(path, names, exact):
    """With a third of the draws: means within 0.2 sd, and sds within 14%."""
    assert_matches(path, names, exact, slack=2, verdict=None)


def test_the_registry_is_found():
    assert {"auto", "hmc", "mala"} <= set(MCMC) - set(MINIBATCH)
    assert {"sgld", "psgld", "sghmc", "sgnht", "sgfs", "fuld"} <= set(MINIBATCH)
    assert "sgd" in set(registry()) - set(MCMC)


@pytest.mark.parametrize("sampler", MCMC)
def test_untuned_each_finds_a_correlated_gaussian(sampler):
    exact = gaussian_table()
    assert_conforms(sample("data.csv", "run.h5", *LINEAR, "--sampler", sampler), NAMES, exact)


@pytest.mark.parametrize("sampler", MCMC)
def test_untuned_each_finds_the_published_nes2000(sampler, reference_data):
    data = reference_data / "posteriors" / "nes2000.csv"
    reference = json.loads(data.with_suffix(".json").read_text())
    path = sample(data, "run.h5", *reference["options"].split(), "--sampler", sampler, "--seed", 1)
    names = list(reference["parameters"])
    assert_conforms(path, names, Moments(*(column_of(reference, k, names) for k in ("mean", "sd"))))


@pytest.mark.slow
@pytest.mark.parametrize("sampler", MCMC)
def test_untuned_each_finds_a_skewed_posterior_from_batches(sampler):
    """A level of 12 rows in 1,500 has one event."""
    rare = np.arange(1500) < 12
    y = np.arange(1500) % np.where(rare, 12, 3) == 0
    write_table("data.csv", {"rare": rare.astype(int), "y": y.astype(int)})
    exact = generalised_linear("logistic", np.column_stack([np.ones(len(y)), rare]), y)
    batch = ["--batch", 8] if sampler in MINIBATCH else []
    options = ["--model", "logistic", *LINEAR[2:], "--sampler", sampler, "--chains", 2, *batch]
    assert_short_run_conforms(
        sample("data.csv", "run.h5", *options), ["intercept", "coef[rare]"], exact
    )


@pytest.mark.slow
@pytest.mark.parametrize("sampler", STEPPED)
@pytest.mark.parametrize(
    "option",
    [
        "--schedule polynomial --precondition diagonal",
        "--schedule cyclical --precondition none",
    ],
)
def test_each_combines_with_schedules_and_coordinates(sampler, option):
    exact = gaussian_table(correlation=0.3)
    options = ["--sampler", sampler, "--chains", 1, "--draws", 1200, *option.split()]
    assert_short_run_conforms(sample("data.csv", "run.h5", *LINEAR, *options), NAMES, exact)


@pytest.mark.slow
@pytest.mark.parametrize("sampler", MINIBATCH)
@pytest.mark.parametrize("gradient", ["plain", "svrg"])
def test_each_combines_with_the_estimators(sampler, gradient):
    exact = gaussian_table(32)
    options = [
        "--sampler",
        sampler,
        "--chains",
        2,
        "--gradient",
        gradient,
        "--batch",
        24,
        "--draws",
        750,
    ]
    assert_short_run_conforms(sample("data.csv", "run.h5", *LINEAR, *options), NAMES, exact)


@pytest.mark.parametrize("sampler", MCMC)
def test_each_follows_an_annealed_temperature(sampler):
    exact = gaussian_table(2000)
    options = ["--sampler", sampler, "--temperature", "4:0.01"]
    with h5py.File(sample("data.csv", "run.h5", *LINEAR, *options)) as file:
        temperature, slope = file["sample_stats/temperature"][:], file["posterior/coef"][..., 0]
    assert np.all(np.diff(temperature, axis=0) < 0) and temperature[-1] == pytest.approx(0.01)
    z = (slope - exact.mean[1]) / (exact.sd[1] * np.sqrt(temperature))
    assert z.std() == pytest.approx(1, abs=0.1)
    assert summary("run.h5")["problems"] == []


@pytest.mark.parametrize("sampler", STEPPED)
@pytest.mark.parametrize("fineness", [1, 3])
def test_the_noise_is_right_at_two_step_sizes(sampler, fineness):
    """On a standard normal, where psgld's preconditioner is about the number of rows."""
    exact = gaussian_table()
    step = {"sgld": 0.09, "psgld": 0.09 / 200}.get(sampler, 0.3) / fineness
    options = ["--sampler", sampler, "--step-size", step, "--precondition", "dense"]
    options += ["--gradient", "full"] if sampler in MINIBATCH else []
    path = sample("data.csv", "run.h5", *LINEAR, *options, "--chains", 2)
    assert_short_run_conforms(path, NAMES, exact)


@pytest.mark.parametrize("sampler", [name for name in STEPPED if name != "sgfs"])
@pytest.mark.parametrize("model", ["linear", "logistic", "mlp:4"])
def test_a_huge_step_fails_and_names_chain_and_step(sampler, model):
    """sgfs is left out, since its step is bounded by the gradients' covariance."""
    write_table("data.csv", {"a": np.sin(np.arange(300)), "y": np.arange(300) % 2})
    options = ["--model", model, "--target", "y", "--sampler", sampler, "--step-size", 1e6]
    result = run("sample", "data.csv", *options, "--seed", 1, "-o", "run.h5", code=1)
    assert re.search(r"chain \d \w+ at step \d+.*lower --step-size", result.stderr)


@pytest.mark.parametrize("sampler", MCMC)
def test_each_samples_a_networks_prior(sampler):
    gaussian_table(8)
    options = ["--sampler", sampler, "--prior-only", "--prior", "normal(0,0.5)", "--draws", 200]
    options += ["--thin", 2] if sampler == "hmc" else ["--warmup", 2000, "--thin", 100]
    with h5py.File(sample("data.csv", "run.h5", *NETWORK, *options)) as file:
        weights = file["posterior/w1"][:]
    assert abs(weights.mean()) < 0.05
    assert weights.std() == pytest.approx(0.5, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        *MCMC,
        "sgld --precondition diagonal",
        "sghmc --precondition diagonal --gradient svrg --batch 25",
        "sgnht --schedule cyclical --temperature 3:1",
        "sgfs --fisher full",
        "auto --gradient svrg --batch 25",
    ],
)
def test_each_fits_a_curve_with_a_network(options):
    x, z = np.random.default_rng(0).normal(size=(2, 100))
    write_table("data.csv", {"x": x, "y": np.sin(2 * x) + 0.2 * z})
    length = ["--epochs", 200 if options == "hmc" else 2000 if "svrg" in options else 6000]
    words = [*NETWORK, "--likelihood", "gaussian", *length, "--sampler", *options.split()]
    scores = evaluate(sample("data.csv", "run.h5", *words), "data.csv")
    assert scores["rmse"] < 0.3 and scores["coverage_90"] > 0.8


@pytest.mark.parametrize("sampler", BATCHED)
def test_each_describes_its_gradient_noise(sampler):
    gaussian_table()
    options = ["--sampler", sampler, "--batch", 8, "--epochs", 20, "--draws", 20]
    noise = summary(sample("data.csv", "run.h5", *NETWORK, *options))["gradient_noise"]
    assert noise["sd"] > 0 and noise["anisotropy"] > 1.5 and 0.5 < noise["tail_index"] <= 2
    assert f"gradient noise: sd {noise['sd']:.3g}," in run("summary", "run.h5").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--sampler sgld --friction 1", "--friction has no effect"),
        ("--sampler sghmc --tail-index 1.5", "--tail-index has no effect"),
        ("--sampler sghmc --smoothing 0.9", "--smoothing has no effect"),
        ("--sampler psgld --fisher full", "--fisher has no effect"),
        ("--sampler mala --batch 8", "--batch has no effect"),
        ("--sampler fuld --tail-index 0.5", "from 1 to 2"),
        ("--sampler sgld --svrg-every 5", "needs --gradient svrg"),
        ("--sampler sgfs --fisher full --model mlp:400", "at most 1000 parameters"),
        ("--sampler sgfs --precondition diagonal --model mlp:4", "drop --precondition"),
        ("--sampler sgld --precondition dense --model mlp:4", "no dense preconditioner"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, cause):
    gaussian_table()
    assert (
        cause
        in run("sample", "data.csv", *LINEAR, *options.split(), "-o", "run.h5", code=64).stderr
    )


@settings(max_examples=30, derandomize=True, database=None, deadline=None)
@given(
    sampler=st.sampled_from(STEPPED),
    model=st.sampled_from(["linear", "logistic", "mlp:3"]),
    options=st.fixed_dictionaries(
        {"--warmup": st.sampled_from([0, 1, 60])},
        optional={
            "--batch": st.sampled_from([1, 7, 1000]),
            "--gradient": st.sampled_from(["plain", "svrg"]),
            "--precondition": st.sampled_from(["none", "diagonal"]),
            "--schedule": st.sampled_from(["polynomial", "cyclical"]),
            "--temperature": st.sampled_from(["1e-9", "3", "2:1e-3"]),
        },
    ),
)
def test_untuned_any_combination_stays_finite_or_is_refused(sampler, model, options):
    write_table("data.csv", {"a": np.sin(np.arange(30)), "y": np.arange(30) % 2})
    words = ["--model", model, *LINEAR[2:], "--sampler", sampler, "--draws", 12, "--thin", 5]
    words += [word for pair in options.items() for word in pair]
    result = run("sample", "data.csv", *words, "--force", "-o", "run.h5", code=None)
    refusable = sampler not in MINIBATCH or (sampler, model) == ("sgfs", "mlp:3")
    assert result.returncode == 0 or (refusable and result.returncode == 64), result.stderr
    assert "not finite" not in result.stderr
