"""The posteriors of plug-ins and of --model dirichlet, against exact ones."""

from functools import partial

import h5py
import numpy as np
import pytest
from scipy import special, stats

import plugin_cases as cases
from exact import assert_matches
from harness import evaluate, run, sample, summary, write_table
from regression import Moments

COUNTS = {"a": 2, "b": 0, "c": 40, "d": 700, "e": 9000}


def assert_case(case, *options, slack=1):
    sample(case.data, "run.h5", *case.options, *options, "--seed", 1)
    mean_error, sd_error = case.errors("run.h5")
    assert mean_error < 0.1 * slack
    assert sd_error < 0.07 * slack


def batches():
    with h5py.File("run.h5") as file:
        return file["chains/batch"][()]


@pytest.mark.parametrize(
    "make",
    [
        partial(cases.shape, name="scaled", size=60),
        partial(cases.shape, name="dense", size=60),
        partial(cases.shape, name="bimodal", size=2),
        partial(cases.shape, name="laplace", size=2),
        partial(cases.shape, name="wall", size=1),
        partial(cases.hierarchy, groups=60, rows=120, tau=3, centred=False),
        partial(cases.components, count=3, rows=120, center=2000, scale=30),
    ],
    ids=["scales", "dense", "modes", "kink", "wall", "ridge", "mixture"],
)
@pytest.mark.slow
def test_auto_gets_an_awkward_posterior(make, scratch):
    assert_case(make(scratch), slack=1.3)


@pytest.mark.slow
def test_auto_reaches_both_ends_of_a_funnel(scratch):
    assert_case(cases.shape(scratch, "funnel", 3), "--thin", 20, slack=1.5)
    with h5py.File("run.h5") as file:
        log_variances = file["posterior/x"][..., 0]
    assert np.mean(log_variances < -4.5) == pytest.approx(stats.norm.cdf(-1.5), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        partial(cases.hierarchy, groups=60, rows=60_000, tau=1, centred=True),
        partial(cases.logistic, rows=40_000),
    ],
    ids=["groups", "rare"],
)
def test_auto_gets_tall_data_from_small_batches(make, scratch):
    assert_case(make(scratch), "--chains", 2, "--draws", 1500, slack=1.2)
    assert max(batches()) < 10_000


@pytest.mark.parametrize(
    "options",
    [
        ["--sampler", "sgld"],
        ["--sampler", "sghmc", "--gradient", "control-variate", "--batch", 20],
        ["--sampler", "sgld", "--step-size", 3e-4, "--batch", 40, "--thin", 100],
        ["--sampler", "mala", "--precondition", "diagonal"],
    ],
    ids=["whitened", "control-variate", "textbook", "diagonal"],
)
def test_named_samplers_work_on_a_plugin(options, scratch):
    y = np.random.default_rng(1).normal(0, 1, 100)
    data = write_table("y.csv", {"y": y})
    sample(data, "run.h5", "--model", cases.built("faulty"), *options, "--seed", 1)
    total, sigma = np.meshgrid(np.linspace(-1, 1, 201), np.linspace(0.4, 2, 161))
    fit = stats.norm.logpdf(y, total[..., None], sigma[..., None]).sum(-1)
    mass = special.softmax(fit - total**2 / 4 - sigma)
    found = summary("run.h5")["parameters"]
    for name, grid in ("total", total), ("sigma", sigma):
        mean = np.sum(mass * grid)
        sd = np.sqrt(np.sum(mass * (grid - mean) ** 2))
        assert found[name]["mean"] == pytest.approx(mean, abs=0.15 * sd)
        assert found[name]["sd"] == pytest.approx(sd, rel=0.07)


@pytest.mark.parametrize("sampler", ["auto", "sgrld"])
def test_every_constraint_has_its_jacobian(sampler, scratch):
    options = ("--model", cases.built("constraints"), "--sampler", sampler, "--draws", 2500)
    sample(cases.one_row(scratch), "run.h5", *options, "--seed", 1)
    shares = [stats.dirichlet([1, 2, 3]), stats.dirichlet([4, 5, 6])]
    names = ["above", "below", "between", "sorted[1]", "sorted[2]", "sorted[3]"]
    names += ["rising[1]", "rising[2]"]
    names += [f"shares[{row},{part}]" for row in ("first", "second") for part in "abc"]
    means = [4, -3, 2, -0.84628, 0, 0.84628, 1.5, 2.5, *shares[0].mean(), *shares[1].mean()]
    variances = [1, 1, 3, 0.55947, 0.44867, 0.55947, 0.25, 1.25, *shares[0].var(), *shares[1].var()]
    exact = Moments(np.array(means), np.sqrt(variances))
    assert_matches("run.h5", names, exact, slack=1.4, verdict=None)


def assert_dirichlet(counts, concentration, slack=1):
    exact = stats.dirichlet(np.array(list(counts.values())) + concentration)
    names = [f"p[{name}]" for name in counts]
    assert_matches("run.h5", names, Moments(exact.mean(), np.sqrt(exact.var())), slack, None)


@pytest.mark.parametrize("sampler", ["auto", "sgrld"])
def test_dirichlet_from_counts(sampler):
    data = write_table("counts.csv", {k: [n // 3, n - n // 3] for k, n in COUNTS.items()})
    options = ("--target", ",".join(COUNTS), "--sampler", sampler, "--draws", 4000, "--seed", 1)
    sample(data, "run.h5", "--model", "dirichlet", *options)
    assert_dirichlet(COUNTS, 1)
    assert summary("run.h5")["verdict"] == "ok"
    with h5py.File("run.h5") as file:
        p = file["posterior/p"][()].reshape(-1, 5)
    rows = np.loadtxt(data, delimiter=",", skiprows=1)
    each = [
        special.gammaln(r.sum() + 1) - special.gammaln(r + 1).sum() + np.log(p) @ r for r in rows
    ]
    expected = np.mean(special.logsumexp(each, axis=1) - np.log(len(p)))
    assert evaluate("run.h5", data)["log_lik"] == pytest.approx(expected)


def test_sgrld_gets_a_sparse_prior_near_zero():
    data = write_table("counts.csv", {k: [n] for k, n in COUNTS.items()})
    options = ("--prior", "dirichlet(0.2)", "--sampler", "sgrld", "--seed", 1)
    sample(data, "run.h5", "--model", "dirichlet", "--target", ",".join(COUNTS), *options)
    with h5py.File("run.h5") as file:
        empty = file["posterior/p"][..., 1].ravel()
    assert stats.kstest(empty, stats.beta(0.2, sum(COUNTS.values()) + 0.8).cdf).statistic < 0.05


def test_textbook_sgrld_in_batches():
    counts = {"x": 12, "y": 40, "z": 148}
    data = write_table("labels.csv", {"kind": np.repeat(list(counts), list(counts.values()))})
    options = ("--sampler", "sgrld", "--step-size", 1e-4, "--batch", 50, "--thin", 300, "--seed", 1)
    sample(data, "run.h5", "--model", "dirichlet", "--target", "kind", *options)
    assert_dirichlet(counts, 1, slack=1.2)
    assert list(batches()) == [50] * 4


def test_dirichlet_from_labels_with_weights_and_other_columns():
    counts = {"cat": 3, "dog": 10, "eel": 25}
    columns = {"id": ["r1", "r2", "r3"], "pet": list(counts), "n": list(counts.values())}
    data = write_table("pets.csv", columns)
    options = ("--model", "dirichlet", "--target", "pet", "--weights", "n", "--seed", 1)
    sample(data, "run.h5", *options, "--prior", "dirichlet(2)")
    assert_dirichlet(counts, 2)
    header, first = run("predict", "run.h5", data).stdout.splitlines()[:2]
    assert header.startswith("class,p_cat,p_dog,p_eel")
    assert float(first.split(",")[3]) == pytest.approx(27 / 44, abs=0.01)
    sample(data, "run.h5", *options, "--prior", "dirichlet(2)", "--prior-only")
    assert_dirichlet(dict.fromkeys(counts, 0), 2)
    refused = run("sample", data, *options, "--prior", "normal(0,1)", "-o", "x.h5", code=64)
    assert "dirichlet(a)" in refused.stderr
