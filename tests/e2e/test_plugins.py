"""Plug-ins as users meet them: the examples, every fault, and the commands that need their code."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import special, stats

import harness
from harness import contents, evaluate, run, sample, summary, write_hdf5, write_table
from plugin_cases import built, example, hierarchy
from regression import Moments, moments_of, worst_errors

FAULTY = built("faulty")
SHORT = ("--chains", 2, "--draws", 100, "--warmup", 150, "--seed", 1)


@pytest.fixture
def values():
    return write_table("values.csv", {"y": np.random.default_rng(1).normal(2, 1, 30)})


def draws_of(path, name):
    with h5py.File(path) as file:
        return np.concatenate(np.swapaxes(file["posterior"][name][()], 0, 1))


def predictions(*arguments):
    rows = list(csv.DictReader(io.StringIO(run("predict", *arguments).stdout)))
    return {name: np.array([float(row[name]) for row in rows]) for name in rows[0]}


@pytest.mark.parametrize("name", ["eight_schools", "mixture"])
def test_an_example_matches_its_reference(name, reference_data):
    data = reference_data / "posteriors" / f"{name}.csv"
    reference = json.loads(data.with_suffix(".json").read_text())["parameters"]
    exact = Moments(*(np.array([p[key] for p in reference.values()]) for key in ("mean", "sd")))
    found = summary(sample(data, "run.h5", "--model", example(name), "--draws", 1500, "--seed", 1))
    mean_error, sd_error = worst_errors(moments_of(found, list(reference)), exact)
    assert mean_error < 0.1
    assert sd_error < 0.1
    assert found["verdict"] == "ok"


def test_eight_schools_matches_quadrature():
    y, sd = np.array([20.0, 3, -6, 9, 14]), np.array([6.0, 4, 7, 5, 9])
    data = write_table("schools.csv", {"sigma": sd, "y": y})
    model = ("--model", example("eight_schools"))
    run("check-model", model[1], data)
    mu, tau = np.meshgrid(np.linspace(-40, 40, 401), np.linspace(0.05, 149.95, 1500))
    fit = stats.norm.logpdf(y, mu[..., None], np.hypot(sd, tau[..., None])).sum(-1)
    mass = special.softmax(fit - mu**2 / 128 - np.log1p(tau**2 / 64))
    found = summary(sample(data, "run.h5", *model, "--model-arg", "scale=8", "--seed", 1))
    for name, grid in ("mu", mu), ("tau", tau):
        mean = np.sum(mass * grid)
        spread = np.sqrt(np.sum(mass * (grid - mean) ** 2))
        assert found["parameters"][name]["mean"] == pytest.approx(mean, abs=0.1 * spread)
        assert found["parameters"][name]["sd"] == pytest.approx(spread, rel=0.15)
    parts = [draws_of("run.h5", name) for name in ("mu", "tau", "z", "theta")]
    np.testing.assert_allclose(
        parts[3], parts[0][:, None] + parts[1][:, None] * parts[2], atol=1e-9
    )
    scores = evaluate("run.h5", data, *model)
    each = stats.norm.logpdf(y, parts[3], sd)
    assert scores["log_lik"] == pytest.approx(np.mean(special.logsumexp(each, 0) - np.log(4000)))
    assert scores["rmse"] is None
    assert "no predictions" in run("predict", "run.h5", data, *model, code=64).stderr


def test_random_intercepts_are_recovered_and_predicted():
    script = [harness.ROOT / "jobs" / "random-intercepts", ".", 6000, 60, *SHORT]
    environment = os.environ | {"SGMC_BUILD": str(harness.BINARY.parent)}
    subprocess.run(list(map(str, script)), env=environment, check=True, capture_output=True)
    found = summary("groups.h5")["parameters"]
    truth = {"mu": -0.5, "tau": 0.8, "coef[x1]": 1, "coef[x2]": -0.5, "coef[x3]": 0.25}
    for name, value in truth.items():
        assert abs(found[name]["mean"] - value) < 4 * found[name]["sd"] < 0.7
    model = ("--model", example("random_intercepts"))
    run("check-model", model[1], "groups.csv")
    new = write_table("new.csv", {"x3": [1, 0], "x2": [0, 2], "x1": [-1, 1], "group": [60, 7]})
    log_odds = draws_of("groups.h5", "effect")[:, [59, 6]]
    log_odds += draws_of("groups.h5", "coef") @ [[-1, 1], [0, 2], [1, 0]]
    predicted = predictions("groups.h5", new, *model)["p_1"]
    np.testing.assert_allclose(predicted, special.expit(log_odds).mean(0), rtol=1e-9)
    assert evaluate("groups.h5", "groups.csv", *model)["accuracy"] > 0.7


def test_simulated_predictions_have_the_mixtures_shape():
    rng = np.random.default_rng(2)
    y = rng.normal(np.where(rng.random(300) < 0.7, -2, 3), 0.5)
    data, model = write_table("y.csv", {"y": y}), ("--model", example("mixture"))
    run("check-model", model[1], data)
    sample(data, "run.h5", *model, "--seed", 1)
    mu, sigma, theta = (draws_of("run.h5", name) for name in ("mu", "sigma", "theta"))
    weights = np.stack([theta, 1 - theta], 1)
    options = (
        "run.h5",
        write_table("few.csv", {"y": y[:80]}),
        *model,
        "--quantiles",
        "0.1,0.6,0.8",
    )
    found = predictions(*options, "--threads", 1)
    np.testing.assert_allclose(found["mean"], (weights * mu).sum(1).mean())
    np.testing.assert_allclose(found["sd_epistemic"], (weights * mu).sum(1).std())
    for level in 0.1, 0.6, 0.8:
        quantile = found[f"q{100 * level:.0f}"].mean()
        reached = (weights * stats.norm.cdf(quantile, mu, sigma)).sum(1).mean()
        assert reached == pytest.approx(level, abs=0.006)
    np.testing.assert_array_equal(predictions(*options, "--threads", 2)["q80"], found["q80"])
    scores = evaluate("run.h5", data, *model, "--pointwise", "each.h5")
    density = (weights * stats.norm.pdf(y[:, None, None], mu, sigma)).sum(2).mean(1)
    assert scores["log_lik"] == pytest.approx(np.log(density).mean())
    assert scores["crps"] == pytest.approx(np.abs(y - y[:, None]).mean() / 2, rel=0.03)
    assert scores["coverage_90"] == pytest.approx(0.9, abs=0.05)


def test_the_manuals_plugin_builds_with_one_line_and_samples():
    page = (harness.ROOT / "docs" / "models.md").read_text()
    Path("line.c").write_text(re.findall(r"```c\n(.*?)```", page, re.DOTALL)[0])
    include = harness.ROOT / "include"
    words = ["cc", "-O2", "-Wall", "-Werror", "-shared", "-fPIC", "-I", include, "line.c", "-lm"]
    subprocess.run([*words, "-o", "line.so"], check=True)
    rng = np.random.default_rng(3)
    x = rng.normal(size=200)
    data = write_table("line.csv", {"x": x, "y": 1 + 2 * x + 0.5 * rng.normal(size=200)})
    assert "log_likelihood: ok" in run("check-model", "line.so", data).stdout
    found = summary(sample(data, "run.h5", "--model", "line.so", *SHORT))["parameters"]
    for name, value in {"a": 1, "b": 2, "sigma": 0.5}.items():
        assert abs(found[name]["mean"] - value) < 4 * found[name]["sd"] < 0.25
    assert evaluate("run.h5", data, "--model", "line.so")["rmse"] < 0.6


@pytest.mark.parametrize(
    ("library", "code", "words"),
    [
        (built("wrong_abi"), 1, "ABI version 99"),
        (built("no_descriptor"), 1, "sgmc_plugin_descriptor"),
        (built("no_create"), 1, "'create'"),
        ("./values.csv", 1, "cannot load the plug-in"),
        ("absent.so", 74, "absent.so"),
    ],
)
def test_a_bad_library_is_named(library, code, words, values):
    assert words in run("sample", values, "--model", library, "-o", "run.h5", code=code).stderr
    assert words in run("check-model", library, values, code=code).stderr
    assert not Path("run.h5").exists()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("create", "no licence for 30 rows"),
        ("twice", "block 'mu': it is declared twice"),
        ("bound", "block 'rate': it has a bound"),
        ("initialize", "initialize set sigma to -1"),
        ("nan", "log_likelihood returned NaN at mu[1] ="),
        ("nan-gradient", "NaN as the gradient of sigma"),
        ("nowhere", "-infinity at every starting point"),
        ("improper", "bound unused"),
        ("late-error", "the solver gave up"),
        ("late-nan", "log_likelihood returned NaN"),
        ("tail-nan", "log_likelihood returned NaN at mu[1] = 2.5"),
        ("derive", "derive gave NaN for total"),
    ],
)
def test_a_fault_stops_the_run_and_is_named(fault, words, values):
    options = ("--model", FAULTY, "--model-arg", f"fault={fault}", "--draws", 5000, "--seed", 1)
    assert words in run("sample", values, *options, "-o", "run.h5", code=1).stderr


@pytest.mark.parametrize("sampler", ["sgld", "mala", "sgd"])
def test_a_late_error_stops_other_samplers(sampler, values):
    options = ("--model-arg", "fault=late-error", "--sampler", sampler, "--warmup", 50000)
    result = run("sample", values, "--model", FAULTY, *options, "-o", "run.h5", code=1)
    assert "the solver gave up" in result.stderr


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("gradient", "log_likelihood has a wrong gradient for mu[2]\n"),
        ("prior-gradient", "log_prior has a wrong gradient for sigma\n"),
        ("index", "rows[0]"),
        ("nan", "log_likelihood returned NaN"),
        ("predict", "predict gave NaN for data row 3"),
    ],
)
def test_check_model_finds_the_fault(fault, words, values):
    run("check-model", FAULTY, values)
    result = run("check-model", FAULTY, values, "--model-arg", f"fault={fault}", code=1)
    assert words in result.stderr


@pytest.mark.parametrize("shape", ["funnel", "scaled", "bimodal", "laplace", "wall"])
def test_check_model_passes_awkward_models_that_are_right(shape, values):
    run("check-model", built("shapes"), values, f"--model-arg=shape={shape}", "--model-arg=size=3")


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        (
            ["--model-arg", "nubmer=1"],
            64,
            "no --model-arg 'nubmer'; it takes fault, column, number",
        ),
        (["--model-arg", "number=one"], 64, "takes a number"),
        (["--model-arg", "number"], 64, "KEY=VALUE"),
        (["--prior", "flat"], 64, "--prior has no effect"),
        (["--sampler", "sgrld"], 64, "simplex"),
        (["--model", "linear", "--target", "y", "--model-arg", "a=1"], 64, "no effect"),
        (["--model", example("eight_schools")], 65, "a column named 'sigma'"),
        (["--model", built("constraints"), "--sampler", "sgld", "--batch", 5], 64, "no batches"),
    ],
)
def test_bad_options_are_refused(options, code, words, values):
    result = run("sample", values, "--model", FAULTY, *options, "-o", "run.h5", code=code)
    assert words in result.stderr


def test_a_run_file_never_loads_a_library(values):
    sample(values, "run.h5", "--model", shutil.copy(FAULTY, "./mine.so"), *SHORT)
    Path("other.so").write_bytes(FAULTY.read_bytes() + b"\0")
    watched = os.environ | {"SGMC_TEST_LOADED": "loaded"}
    run("summary", "run.h5", env=watched)
    run("export", "run.h5", "--model", "mine.so", env=watched)
    for command in ["predict", "run.h5", values], ["evaluate", "run.h5", values]:
        assert "--model PLUGIN.so" in run(*command, code=64, env=watched).stderr
        assert "hash" in run(*command, "--model", "other.so", code=64, env=watched).stderr
    assert "hash" in run("summary", "run.h5", "--model", "other.so", code=64, env=watched).stderr
    run("resume", "run.h5", "--draws", 200, code=64, env=watched)
    assert not Path("loaded").exists()
    run("predict", "run.h5", values, "--model", FAULTY, env=watched)
    assert Path("loaded").exists()


def test_gaussian_predictions_and_their_faults(values):
    sample(values, "run.h5", "--model", FAULTY, *SHORT)
    total, sigma = draws_of("run.h5", "total"), draws_of("run.h5", "sigma")
    found = predictions("run.h5", values, "--model", FAULTY)
    np.testing.assert_allclose(found["mean"], total.mean())
    np.testing.assert_allclose(found["sd"], np.sqrt(total.var() + np.mean(sigma**2)))
    new = write_table("new.csv", {"y": [1, 2, 3]})
    for fault, words in ("predict", "NaN for data row 3"), ("rows", "other blocks"):
        sample(values, "run.h5", "--model", FAULTY, "--model-arg", f"fault={fault}", *SHORT)
        assert words in run("predict", "run.h5", new, "--model", FAULTY, code=1).stderr


def test_a_constant_derived_quantity_is_no_problem(values):
    sample(values, "run.h5", "--model", FAULTY, "--model-arg", "fault=constant", "--seed", 1)
    assert summary("run.h5")["problems"] == []


def test_what_create_learnt_is_remembered(scratch):
    case = hierarchy(scratch, groups=5, rows=50, tau=2, centred=True)
    run("check-model", built("hierarchy"), case.data)
    sample(case.data, "run.h5", *case.options, *SHORT)
    new = write_table("new.csv", {"y": [3.0], "group": [1]})
    density = stats.norm.pdf(3, draws_of("run.h5", "effect")[:, 1]).mean()
    scores = evaluate("run.h5", new, "--model", built("hierarchy"))
    assert scores["log_lik"] == pytest.approx(np.log(density))


def test_cells_of_every_type_read_alike():
    y = np.random.default_rng(4).integers(200, size=(40, 2))
    means = []
    for kind in np.uint8, np.float32, np.float64:
        data = write_hdf5("cells.h5", X=y.astype(kind), y=np.arange(40.0))
        sample(data, "run.h5", "--model", FAULTY, "--model-arg", "column=2", *SHORT)
        means.append(draws_of("run.h5", "sigma").mean())
    table = write_table("cells.csv", {"y": y[:, 1]})
    sample(table, "run.h5", "--model", FAULTY, *SHORT)
    assert means == [draws_of("run.h5", "sigma").mean()] * 3


def test_ranks_and_resuming_change_no_draw(scratch):
    case = hierarchy(scratch, groups=4, rows=6000, tau=2, centred=True)
    whole = contents(sample(case.data, "whole.h5", *case.options, *SHORT, "--draws", 120))
    sample(case.data, "run.h5", *case.options, *SHORT, ranks=2)
    run("resume", "run.h5", "--draws", 120, "--model", built("hierarchy"))
    assert contents("run.h5")["posterior/effect"] == whole["posterior/effect"]
    options = (*case.options, "--ranks-per-chain", 2, "-o", "split.h5")
    assert "divisible" in run("sample", case.data, *options, ranks=2, code=64).stderr


@pytest.mark.slow
def test_ranks_that_share_a_chain_get_the_same_posterior():
    y = np.sort(np.random.default_rng(5).normal(2, 3, 8000))
    data = write_table("sorted.csv", {"y": y})
    options = ("--model", FAULTY, "--chains", 1, "--ranks-per-chain", 2, "--warmup", 100)
    sample(data, "run.h5", *options, "--draws", 800, "--thin", 1, "--seed", 1, ranks=2)
    for name, mean, sd in ("total", y.mean(), 3 / 8000**0.5), ("sigma", y.std(), 3 / 16000**0.5):
        draws = draws_of("run.h5", name)
        assert draws.mean() == pytest.approx(mean, abs=0.25 * sd)
        assert draws.std() == pytest.approx(sd, rel=0.17)
