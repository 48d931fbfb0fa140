"""--model gp against scikit-learn, and its sampled kernel against quadrature."""

import io

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from harness import evaluate, run, sample, summary, write_table

GP = ("--model", "gp", "--target", "y", "--seed", 1)
FIXED = (*GP, "--kernel", "lengthscale=0.7,signal_sd=1.5,noise_sd=0.2", "--draws", 5)


def sine(rows, seed=1, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-3, 3, rows)
    return {"x": x, "y": 5 + np.sin(2 * x) + noise * rng.normal(size=rows)}


def predict(run_file, data, *options):
    text = run("predict", run_file, data, *options).stdout
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True)


def functions(run_file, data, count):
    text = run("predict", run_file, data, "--functions", count).stdout
    assert text.startswith("f1,f2,")
    return np.loadtxt(io.StringIO(text), delimiter=",", skiprows=1)


def peer(x, y, lengthscale, signal, noise):
    """scikit-learn's process for the function alone, about the targets' mean."""
    kernel = ConstantKernel(signal**2) * RBF(lengthscale)
    process = GaussianProcessRegressor(kernel, alpha=noise**2, optimizer=None)
    return process.fit(np.reshape(x, (len(y), -1)), y - y.mean())


def check_against(process, y, x_new, noise, run_file, data):
    mean, sd = process.predict(np.reshape(x_new, (len(x_new), -1)), return_std=True)
    found = predict(run_file, data)
    np.testing.assert_allclose(found["mean"], y.mean() + mean, rtol=0, atol=1e-7)
    np.testing.assert_allclose(found["sd_epistemic"], sd, rtol=0, atol=1e-7)
    np.testing.assert_allclose(found["sd"], np.hypot(sd, noise), rtol=0, atol=1e-7)
    figures = summary(run_file)
    evidence = figures["log_marginal_likelihood"]
    assert evidence == pytest.approx(process.log_marginal_likelihood_value_, abs=1e-6)
    terms = figures["marginal_likelihood_terms"]
    assert terms["data_fit"] == pytest.approx(-(y - y.mean()) @ process.alpha_ / 2)
    assert sum(terms.values()) == pytest.approx(evidence)
    assert figures["verdict"] == "ok"
    return found


@settings(max_examples=6, deadline=None, derandomize=True, database=None)
@given(st.integers(2, 150), st.integers(1, 6), st.integers(0, 99))
def test_a_fixed_kernel_equals_scikit_learn(tmp_path_factory, rows, features, seed):
    folder, rng = tmp_path_factory.mktemp("gp"), np.random.default_rng(seed)
    units, (signal, noise) = 10 ** rng.uniform(-2, 3, features), rng.uniform(0.05, 3, 2)
    x = (rng.normal(size=(rows + 600, features)) + 50) * units
    y = 20 + np.sin(x / units).sum(axis=1) + noise * rng.normal(size=len(x))
    lengthscales = units * rng.uniform(0.5, 3, features)
    columns = {f"x{j}": x[:, j] for j in range(features)} | {"y": y}
    train = write_table(folder / "train.csv", {k: v[:rows] for k, v in columns.items()})
    new = write_table(folder / "new.csv", {k: v[rows:] for k, v in reversed(columns.items())})
    kernel = [f"lengthscale[x{j}]={value}" for j, value in enumerate(lengthscales)]
    kernel = ",".join([*kernel, f"signal_sd={signal}", f"noise_sd={noise}"])
    path = sample(train, folder / "run.h5", *GP, "--kernel", kernel)
    train.unlink()
    process = peer(x[:rows], y[:rows], lengthscales, signal, noise)
    found = check_against(process, y[:rows], x[rows:], noise, path, new)
    expected = stats.norm(found["mean"], found["sd"])
    np.testing.assert_allclose(found["q95"], expected.ppf(0.95), rtol=1e-6)
    assert evaluate(path, new)["log_lik"] == pytest.approx(expected.logpdf(y[rows:]).mean())


def test_weights_factors_and_duplicate_inputs():
    rng = np.random.default_rng(1)
    x, level = np.tile(rng.uniform(-3, 3, 20), 4), rng.integers(0, 3, 80)
    y, weights = np.sin(x) + level + rng.normal(size=80) / 5, rng.integers(0, 4, 80)
    columns = {"x": x, "kind": np.array(["a", "b", "c"])[level], "y": y}
    sample(write_table("train.csv", columns | {"w": weights}), "run.h5", *FIXED, "--weights", "w")
    inputs, used = np.column_stack([x, np.eye(3)[level] / np.sqrt(2)]), weights > 0
    process = peer(inputs[used], y[used], 0.7, 1.5, 0.2 / np.sqrt(weights[used]))
    check_against(process, y[used], inputs, 0.2, "run.h5", write_table("new.csv", columns))


@pytest.mark.parametrize("kernel", ["optimize", "lengthscale=0.7,signal_sd=1,noise_sd=0"])
def test_copied_rows_without_noise_are_interpolated(kernel):
    rows = {name: np.tile(values, 3) for name, values in sine(25, noise=0).items()}
    sample(write_table("train.csv", rows), "run.h5", *GP, "--kernel", kernel)
    found = predict("run.h5", "train.csv")
    np.testing.assert_allclose(found["mean"], rows["y"], atol=1e-3)
    assert np.all((found["sd"] > 0) & (found["sd"] < 1e-2))


def test_copied_rows_do_not_hide_the_noise():
    rows = {name: np.tile(values, 2) for name, values in sine(100).items()}
    sample(write_table("train.csv", rows), "run.h5", *GP, "--kernel", "optimize")
    assert summary("run.h5")["parameters"]["noise_sd"]["mean"] == pytest.approx(0.2, rel=0.3)


def test_optimize_reaches_scikit_learns_maximum():
    rows = sine(80) | {"other": np.random.default_rng(2).normal(size=80)}
    rows["y"] += rows["other"] ** 2 / 4
    sample(write_table("train.csv", rows), "run.h5", *GP, "--kernel", "optimize")
    process = GaussianProcessRegressor(ConstantKernel() * RBF([1, 1]) + WhiteKernel(0.1))
    process.fit(np.column_stack([rows["x"], rows["other"]]), rows["y"] - rows["y"].mean())
    best = process.log_marginal_likelihood_value_
    assert summary("run.h5")["log_marginal_likelihood"] == pytest.approx(best, abs=0.01)


def test_above_500_rows_the_default_optimises_and_finds_fine_detail():
    rng = np.random.default_rng(1)
    x = np.sort(rng.uniform(0, 250, 600))
    data = write_table("train.csv", {"x": 1.7e9 + x, "y": np.sin(x) + rng.normal(size=600) / 10})
    found = summary(sample(data, "run.h5", *GP))["parameters"]
    assert found["noise_sd"]["sd"] == 0
    assert found["noise_sd"]["mean"] == pytest.approx(0.1, rel=0.2)


@pytest.mark.slow
def test_a_sampled_kernel_has_the_exact_posterior():
    rows = sine(25)
    x, y = rows["x"], rows["y"] - rows["y"].mean()
    sample(write_table("train.csv", rows), "run.h5", *GP)
    medians = np.log([x.std(ddof=1), y.std(ddof=1), y.std(ddof=1) / 4])
    axes = [median + np.linspace(-4, 4, 81) for median in medians]
    grid = np.meshgrid(*axes, indexing="ij")
    density = sum(map(stats.norm.logpdf, grid, medians, (1.5, 1, 1.5)))
    for i, lengthscale in enumerate(np.exp(axes[0])):
        values, vectors = np.linalg.eigh(RBF(lengthscale)(x[:, None]))
        variances = np.exp(2 * grid[1][i, ..., None]) * values + np.exp(2 * grid[2][i, ..., None])
        density[i] -= np.sum((y @ vectors) ** 2 / variances + np.log(variances), axis=-1) / 2
    masses = np.exp(density - density.max())
    with h5py.File("run.h5") as file:
        draws = [file["posterior"][name][:] for name in ("lengthscale", "signal_sd", "noise_sd")]
    for logs, found in zip(grid, map(np.log, draws), strict=True):
        mean = np.average(logs, weights=masses)
        sd = np.sqrt(np.average((logs - mean) ** 2, weights=masses))
        assert found.mean() == pytest.approx(mean, abs=0.15 * sd)
        assert found.std() == pytest.approx(sd, rel=0.12)


def test_predictions_mix_the_sampled_kernels_in_any_memory():
    rows, new = sine(30), sine(4000, seed=2)
    options = ("--kernel", "noise_sd=0.2", "--chains", 2, "--draws", 10)
    sample(write_table("train.csv", rows), "run.h5", *GP, *options)
    with h5py.File("run.h5") as file:
        assert np.all(file["posterior/noise_sd"][:] == 0.2)
        kernels = [file["posterior"][name][:].ravel() for name in ("lengthscale", "signal_sd")]
    each = [
        peer(rows["x"], rows["y"], *kernel, 0.2).predict(new["x"][:, None], return_std=True)
        for kernel in zip(*kernels, strict=True)
    ]
    means, sds = np.swapaxes(each, 0, 1)
    variance = means.var(axis=0) + np.mean(sds**2, axis=0)
    for memory in (1, 100):
        found = predict("run.h5", write_table("new.csv", new), "--memory", memory)
        np.testing.assert_allclose(found["mean"], rows["y"].mean() + means.mean(axis=0))
        np.testing.assert_allclose(found["sd_epistemic"], np.sqrt(variance))
        np.testing.assert_allclose(found["sd"], np.sqrt(variance + 0.2**2))
    assert not [line for line in summary("run.h5")["problems"] if "noise_sd" in line]


@pytest.mark.parametrize("prior_only", [False, True])
def test_functions_are_joint_draws(prior_only):
    rows, count = sine(12), 4000
    sample(write_table("train.csv", rows), "run.h5", *FIXED, *["--prior-only"] * prior_only)
    grid = np.append(np.linspace(-4, 4, 25), 0)
    found = functions("run.h5", write_table("grid.csv", {"x": grid}), count)
    process = peer(rows["x"], rows["y"], 0.7, 1.5, 0.2)
    mean, covariance = process.predict(grid[:, None], return_cov=True)
    if prior_only:
        mean, covariance = 0, process.kernel_(grid[:, None])
    sds, error = np.sqrt(np.diag(covariance)), 1 / np.sqrt(count)
    assert np.max(np.abs(found.mean(axis=1) - rows["y"].mean() - mean) / sds) < 6 * error
    assert np.max(np.abs(np.cov(found) - covariance) / np.outer(sds, sds)) < 8 * error
    np.testing.assert_allclose(found[12], found[-1], atol=1e-5)


def test_prior_only_samples_the_prior_of_the_kernel():
    rows = sine(30_000)
    sample(write_table("train.csv", rows), "run.h5", *GP, "--prior-only")
    with h5py.File("run.h5") as file:
        logs = np.log(file["posterior/lengthscale"][:] / rows["x"].std())
    assert logs.mean() == pytest.approx(0, abs=0.2)
    assert logs.std() == pytest.approx(1.5, rel=0.1)
    found = functions("run.h5", write_table("grid.csv", {"x": np.linspace(-3, 3, 50)}), 100)
    assert np.median(found) == pytest.approx(rows["y"].mean(), abs=0.4)
    assert "log_marginal_likelihood" not in summary("run.h5")


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["optimize", "sample"])
def test_ranks_resume_and_merge_keep_the_rows(kernel):
    data = write_table("train.csv", sine(30))
    options = ("--model", "gp", "--target", "y", "--kernel", kernel, "--chains", 2)
    sample(data, "whole.h5", *options, "--seed", 1, "--draws", 20)
    sample(data, "longer.h5", *options, "--seed", 1, "--draws", 10, ranks=2)
    run("resume", "longer.h5", "--draws", 20)
    expected = predict("whole.h5", data)
    np.testing.assert_array_equal(predict("longer.h5", data), expected)
    other = predict(sample(data, "other.h5", *options, "--seed", 2, "--draws", 20), data)
    run("merge", "whole.h5", "other.h5", "-o", "both.h5")
    mean = (expected["mean"] + other["mean"]) / 2
    np.testing.assert_allclose(predict("both.h5", data)["mean"], mean)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--kernel", "matern"), "'matern' is not understood"),
        (("--kernel", "optimize,"), "not understood"),
        (("--kernel", "lengthscale=-1"), "positive"),
        (("--kernel", "noise_sd=nan"), "positive"),
        (("--kernel", "signal_sd=1,signal_sd=2"), "twice"),
        (("--kernel", "lengthscale=1,lengthscale[z]=2"), "'z', which is not a feature"),
        (("--kernel", "lengthscale=1,signal_sd=1,noise_sd=1,optimize"), "nothing to optimize"),
        (("--kernel", "optimize", "--thin", 2), "--thin has no effect"),
        (("--kernel", "optimize", "--sampler", "hmc"), "--sampler has no effect"),
        (("--kernel", "optimize", "--prior-only"), "--prior-only"),
        (("--prior", "flat"), "--prior has no effect"),
        (("--kernel", "optimize", "--model", "linear"), "--kernel has no effect"),
    ],
)
def test_bad_options(options, words):
    data = write_table("train.csv", sine(10))
    assert words in run("sample", data, *GP, *options, "-o", "run.h5", code=64).stderr


def test_too_many_rows_are_sent_to_a_network():
    data = write_table("train.csv", sine(20_001))
    message = run("sample", data, *GP, "-o", "run.h5", code=65).stderr
    assert "20000" in message
    assert "mlp" in message


def test_pointwise_is_refused():
    data = write_table("train.csv", sine(10))
    sample(data, "run.h5", *FIXED)
    assert "loo" in run("evaluate", "run.h5", data, "--pointwise", "loo.h5", code=64).stderr
