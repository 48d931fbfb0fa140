"""predict and evaluate against NumPy and SciPy, working from the draws in the run file."""

import csv
import io
import shutil
from pathlib import Path

import arviz
import h5py
import numpy as np
import pytest
from scipy import special, stats

from harness import evaluate, run, sample, write_table

ROWS = 300
CHAINS, DRAWS = 2, 31
SHORT = ("--chains", CHAINS, "--draws", DRAWS, "--seed", 1)
LABELS = np.array(["=1+1", "a,b", 'say "c"'])
MODELS = {
    "linear": ("--model", "linear", "--target", "y"),
    "weighted": ("--model", "linear", "--target", "y", "--weights", "w"),
    "poisson": ("--model", "poisson", "--target", "few", "--weights", "w"),
    "millions": ("--model", "poisson", "--target", "many", "--offset", "exposure"),
    "logistic": ("--model", "logistic", "--target", "yes", "--weights", "w"),
    "softmax": ("--model", "softmax", "--target", "label"),
    "network": ("--model", "mlp:8", "--target", "y,z", "--epochs", 300, "--no-standardize"),
}


def generate(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    exposure = rng.uniform(14, 15, rows)
    logits = np.stack([0 * a, a, b], axis=1) + rng.gumbel(size=(rows, 3))
    return {
        "b": b,
        "a": a,
        "y": 1 + a - b + rng.normal(size=rows),
        "z": a * b + rng.normal(size=rows) / 2,
        "few": rng.poisson(np.exp(1 + a / 2)),
        "many": rng.poisson(np.exp(exposure + a / 4)),
        "yes": (a + rng.logistic(size=rows) > 0).astype(int),
        "label": LABELS[logits.argmax(axis=1)],
        "exposure": exposure,
        "w": rng.uniform(0.2, 3, rows),
    }


NEW = generate(2)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """Gives the run file of one of MODELS, sampling it the first time."""
    folder = tmp_path_factory.mktemp("runs")
    train = write_table(folder / "train.csv", generate(1))

    def fit(name):
        path = folder / f"{name}.h5"
        if not path.exists():
            sample(train, path, *MODELS[name], "--features", "b,a", *SHORT)
        return path

    return fit


@pytest.fixture
def new():
    return write_table("new.csv", dict(reversed(NEW.items())))


def predict(*arguments):
    header, *rows = csv.reader(io.StringIO(run("predict", *arguments).stdout))
    return {
        name: np.array(column, dtype=str if name == "class" else float)
        for name, column in zip(header, zip(*rows, strict=True), strict=True)
    }


def draws_of(path, name):
    """[chain * draw, ...], chain after chain."""
    with h5py.File(path) as file:
        values = file["posterior"][name][...].astype(float).swapaxes(0, 1)
    return values.reshape(-1, *values.shape[2:])


def features(data=NEW):
    return np.stack([data["b"], data["a"]])


def linear_predictor(path, data=NEW):
    return draws_of(path, "intercept")[..., None] + draws_of(path, "coef") @ features(data)


def class_logs(path):
    """[draw, class, row]"""
    logits = linear_predictor(path).reshape(CHAINS * DRAWS, -1, ROWS)
    return special.log_softmax(np.pad(logits, ((0, 0), (1, 0), (0, 0))), axis=1)


def log_mean(logs):
    return special.logsumexp(logs, axis=0) - np.log(len(logs))


def mean_distance(mean, sd):
    return stats.foldnorm.mean(np.abs(mean) / sd) * sd


def assert_close(actual, expected, tolerance=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def check_gaussian_table(table, means, sds, prefix="", tolerance=1e-9):
    assert_close(table[prefix + "mean"], means.mean(0), tolerance)
    assert_close(table[prefix + "sd_epistemic"], means.std(0), tolerance)
    assert_close(table[prefix + "sd"], np.sqrt(means.var(0) + np.mean(sds**2, 0)), tolerance)
    for name, level in (("q5", 0.05), ("q95", 0.95)):
        reached = stats.norm.cdf(table[prefix + name], means, sds).mean(0)
        assert_close(reached, level, max(tolerance, 1e-6))


def check_gaussian_scores(scores, y, means, sds, tolerance=1e-9):
    log_lik = log_mean(stats.norm.logpdf(y, means, sds))
    between = mean_distance(means - means[:, None], np.hypot(sds, sds[:, None])).mean((0, 1))
    rank = stats.norm.cdf(y, means, sds).mean(0)
    assert scores["rows"] == len(y)
    assert_close(scores["log_lik"], log_lik.mean(), tolerance)
    assert_close(scores["log_lik_se"], stats.sem(log_lik), tolerance)
    assert_close(scores["rmse"], np.sqrt(np.mean((y - means.mean(0)) ** 2)), tolerance)
    assert_close(scores["crps"], np.mean(mean_distance(means - y, sds).mean(0) - between / 2), 1e-5)
    assert_close(scores["coverage_90"], np.mean((rank >= 0.05) & (rank <= 0.95)))


@pytest.mark.parametrize("name", ["linear", "weighted"])
def test_linear(fitted, new, name):
    path = fitted(name)
    means = linear_predictor(path)
    sds = draws_of(path, "sigma")[:, None] / np.sqrt(NEW["w"] if name == "weighted" else 1)
    table = predict(path, new)
    assert list(table) == ["mean", "sd", "q5", "q95", "sd_epistemic"]
    check_gaussian_table(table, means, sds)
    check_gaussian_scores(evaluate(path, new), NEW["y"], means, sds)
    rank = stats.norm.cdf(NEW["y"], means, sds).mean(0)
    curve = evaluate(path, new, "--plot-data")["calibration"]
    assert_close([point["predicted"] for point in curve], np.arange(1, 20) / 20)
    for point in curve:
        covered = np.mean(np.abs(rank - 0.5) <= point["predicted"] / 2)
        assert_close(point["observed"], covered, 1.5 / ROWS)


@pytest.mark.parametrize(("name", "target"), [("poisson", "few"), ("millions", "many")])
def test_poisson(fitted, name, target):
    path, data = fitted(name), generate(3, rows=40 if name == "poisson" else 3)
    new = write_table("new.csv", data)
    y, weights = data[target], data["w"] if name == "poisson" else None
    rates = np.exp(linear_predictor(path, data) + (name == "millions") * data["exposure"])
    low, high, crps = np.zeros((3, len(y)))
    for row, rate in enumerate(rates.T):
        ends = stats.poisson.ppf([1e-12, 1 - 1e-12], [rate.min(), rate.max()])
        counts = np.arange(min(ends[0], y[row]), max(ends[1], y[row]) + 1)
        cdf = stats.poisson.pmf(counts, rate[:, None]).mean(0).cumsum()
        low[row], high[row] = counts[np.searchsorted(cdf, [0.05, 0.95])]
        crps[row] = np.sum((cdf - (counts >= y[row])) ** 2)

    table, scores = predict(path, new), evaluate(path, new)
    assert_close(table["mean"], rates.mean(0))
    assert_close(table["sd"], np.sqrt(rates.mean(0) + rates.var(0)))
    assert_close(table["sd_epistemic"], rates.std(0))
    assert table["q5"].tolist() == low.tolist() and table["q95"].tolist() == high.tolist()
    log_lik = log_mean(stats.poisson.logpmf(y, rates))
    assert_close(scores["log_lik"], np.average(log_lik, weights=weights), 1e-7)
    assert_close(scores["rmse"] ** 2, np.average((y - rates.mean(0)) ** 2, weights=weights))
    assert_close(scores["crps"], np.average(crps, weights=weights), 1e-5)
    assert_close(scores["coverage_90"], np.average((y >= low) & (y <= high), weights=weights))


@pytest.mark.parametrize("name", ["logistic", "softmax"])
def test_classes(fitted, new, name):
    path, two = fitted(name), name == "logistic"
    labels = ["0", "1"] if two else list(LABELS)
    y = NEW["yes"] if two else np.searchsorted(LABELS, NEW["label"])
    weights = NEW["w"] if two else np.ones(ROWS)
    each = np.exp(class_logs(path))
    p = each.mean(0)

    table = predict(path, new)
    columns = ["class", *(f"p_{label}" for label in labels), "entropy", "mutual_information"]
    assert list(table) == columns + ["q5", "q95"] * two
    shown = np.array([label.replace("=", "'=") for label in labels])
    assert table["class"].tolist() == shown[p.argmax(0)].tolist()
    assert_close([table[f"p_{label}"] for label in labels], p)
    assert_close(table["entropy"], stats.entropy(p))
    assert_close(
        table["mutual_information"], stats.entropy(p) - stats.entropy(each, axis=1).mean(0)
    )
    median = predict(path, new, "--quantiles", 0.5)["q50" if two else "p_a,b_q50"]
    assert_close(median, np.median(each[:, 1], axis=0))
    if two:
        assert_close([table["q5"], table["q95"]], np.quantile(each[:, 1], [0.05, 0.95], axis=0))

    scores, correct = evaluate(path, new), p.argmax(0) == y
    gaps = np.bincount(np.ceil(15 * p.max(0)).astype(int), weights * (p.max(0) - correct))
    brier = np.sum((p - np.eye(len(p))[:, y]) ** 2, axis=0)
    assert_close(scores["log_lik"], np.average(np.log(p[y, np.arange(ROWS)]), weights=weights))
    assert_close(scores["accuracy"], np.average(correct, weights=weights))
    assert_close(scores["brier"], np.average(brier, weights=weights))
    assert_close(scores["ece"], np.abs(gaps).sum() / weights.sum())
    curve = evaluate(path, new, "--plot-data")["calibration"]
    found = [point["share"] * (point["predicted"] - point["observed"]) for point in curve]
    assert_close(found, gaps[gaps != 0] / weights.sum())


def test_network_with_two_targets(fitted, new):
    path = fitted("network")
    table, scores = predict(path, new), evaluate(path, new, "--pointwise", "each.h5")
    functions = predict(path, new, "--functions", CHAINS * DRAWS)
    hidden = np.tanh(draws_of(path, "w1") @ features() + draws_of(path, "b1")[..., None])
    outputs = draws_of(path, "w2") @ hidden + draws_of(path, "b2")[..., None]
    joint = 0
    for index, name in enumerate("yz"):
        means, sds = outputs[:, index], np.exp(outputs[:, 2 + index] / 2)
        assert_close([functions[f"{name}_f{k + 1}"] for k in range(len(means))], means, 1e-4)
        check_gaussian_table(table, means, sds, f"{name}_", 1e-3)
        check_gaussian_scores(scores["outputs"][name], NEW[name], means, sds, 1e-3)
        joint = joint + stats.norm.logpdf(NEW[name], means, sds)
    assert_close(scores["log_lik"], log_mean(joint).mean(), 1e-3)
    with h5py.File("each.h5") as file:
        assert_close(
            log_mean(file["log_likelihood/y"][...].reshape(-1, ROWS)).mean(), scores["log_lik"]
        )


def test_far_outliers_have_finite_scores(fitted):
    data = {"a": [3000.0], "b": [0.0], "y": [-1e7], "yes": [0], "w": [1]}
    far = write_table("far.csv", data)
    path = fitted("linear")
    logs = stats.norm.logpdf(-1e7, linear_predictor(path, data)[:, 0], draws_of(path, "sigma"))
    scores = evaluate(path, far)
    assert_close(scores["log_lik"], log_mean(logs))
    assert scores["log_lik_se"] is None
    logs = special.log_expit(-linear_predictor(fitted("logistic"), data))
    assert logs.max() < -800
    assert_close(evaluate(fitted("logistic"), far)["log_lik"], log_mean(logs))


def test_choosing_draws(fitted, new):
    path = fitted("linear")
    means = linear_predictor(path).reshape(CHAINS, DRAWS, ROWS)
    assert_close(predict(path, new, "--draws", 3)["mean"], means[:, [9, 19, 30]].mean((0, 1)))
    assert_close(predict(path, new, "--mean-weights")["sd_epistemic"], means.mean(1).std(0))
    functions = predict(path, new, "--functions", 2)
    assert list(functions) == ["f1", "f2"]
    assert_close(list(functions.values()), means[:, -1])
    assert run("predict", path, new, "--draws", 99).stdout == run("predict", path, new).stdout


def test_the_mean_is_the_stored_one_or_that_of_an_unfinished_chains_draws(fitted, new):
    shutil.copy(fitted("linear"), "run.h5")
    with h5py.File("run.h5", "r+") as file:
        file["moments/chain_mean"][...] = [0, 0, 0, 1]
        file["chains/finished"][1] = 0
        file["run/state"][...] = 1
    functions = predict("run.h5", new, "--mean-weights", "--functions", 2)
    assert_close(functions["f1"], 0)
    assert_close(functions["f2"], linear_predictor("run.h5")[DRAWS:].mean(0))


def test_levels_are_fractions_or_percentages(fitted, new):
    fractions = predict(fitted("linear"), new, "--quantiles", "0.025,0.5")
    assert list(fractions) == ["mean", "sd", "q2.5", "q50", "sd_epistemic"]
    percentages = predict(fitted("linear"), new, "--quantiles", "2.5,50")
    assert_close(percentages["q2.5"], fractions["q2.5"])


@pytest.mark.parametrize("target", ["y", "label"])
def test_a_run_larger_than_the_memory_gives_the_same_results(target):
    train = write_table("train.csv", generate(1))
    model = ("--model", "mlp:80,80", "--target", target, "--features", "a,b", "--epochs", 300)
    path = sample(train, "run.h5", *model, *SHORT)
    assert draws_of(path, "w2").size * 4 > 1 << 20
    new = write_table("new.csv", generate(2, rows=1600))
    arguments = ("predict", path, new, "--quantiles", 0.5)
    assert run(*arguments, "--memory", 1).stdout == run(*arguments).stdout
    assert evaluate(path, new, "--memory", 1, "--pointwise", "each.h5") == evaluate(path, new)


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
@pytest.mark.parametrize("name", ["linear", "logistic"])
def test_arviz_loo_takes_the_pointwise_file(fitted, new, name):
    path = fitted(name)
    if name == "linear":
        logs = stats.norm.logpdf(NEW["y"], linear_predictor(path), draws_of(path, "sigma")[:, None])
    else:
        logs = class_logs(path)[:, NEW["yes"], np.arange(ROWS)] * NEW["w"]
    assert evaluate(path, new, "--pointwise", "each.h5") == evaluate(path, new)
    opened = arviz.from_netcdf("each.h5")
    assert opened.log_likelihood["y"].dims == ("chain", "draw", "row")
    assert_close(opened.log_likelihood["y"].values.reshape(-1, ROWS), logs)
    assert_close(opened.posterior["log_lik"].values.ravel(), logs.sum(1))
    loo = arviz.loo(opened)
    elpd = loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo
    assert elpd == pytest.approx(-log_mean(-logs).sum(), rel=0.01)


@pytest.mark.parametrize("name", ["weighted", "poisson", "logistic"])
def test_rows_of_weight_zero_are_not_scored(fitted, name):
    kept = np.arange(ROWS) % 3 > 0
    zeroed = write_table("zeroed.csv", NEW | {"w": NEW["w"] * kept})
    without = write_table("without.csv", {key: column[kept] for key, column in NEW.items()})
    scores = evaluate(fitted(name), zeroed, "--pointwise", "each.h5")
    assert scores == pytest.approx(evaluate(fitted(name), without))
    with h5py.File("each.h5") as file:
        assert np.all((file["log_likelihood/y"][...] != 0) == kept)


def test_missing_values(fitted):
    Path("gaps.csv").write_text("a,b,y\n1,2,0\nNA,1,1\n3,4,\n")
    assert "gaps.csv" in run("predict", fitted("linear"), "gaps.csv", code=65).stderr
    assert evaluate(fitted("linear"), "gaps.csv", "--drop-missing")["rows"] == 1


@pytest.mark.parametrize(
    "options",
    [
        "--draws 0",
        "--draws -1",
        "--draws 2 --mean-weights",
        "--header --no-header",
        "--quantiles 0,0.5",
        "--quantiles 5,100",
        "--quantiles 5,5",
        "--quantiles 5,",
        "--quantiles nan",
        "--functions 63",
        "--functions 2 --quantiles 0.5",
        "third.csv",
    ],
)
def test_bad_options(fitted, new, options):
    result = run("predict", fitted("linear"), new, *options.split(), code=64)
    assert options.split()[0] in result.stderr and not result.stdout


@pytest.mark.parametrize(("command", "option"), [("predict", "-o"), ("evaluate", "--pointwise")])
def test_nothing_is_lost(fitted, new, command, option):
    shutil.copy(fitted("poisson"), "run.h5")
    Path("old").write_text("precious")
    write_table("wild.csv", {"a": [0, 1e6], "b": [0, 0], "few": [1, 1]})
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run(command, "run.h5", new, option, "./new.csv", code=64)
    run(command, "run.h5", new, option, "run.h5", code=64)
    run(command, "run.h5", new, option, "absent/out", code=74)
    run(command, "absent.h5", new, option, "old", code=74)
    assert "row 2" in run(command, "run.h5", "wild.csv", option, "old", code=65).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    run(command, "run.h5", new, option, "old")
    assert Path("old").read_bytes() != b"precious"
