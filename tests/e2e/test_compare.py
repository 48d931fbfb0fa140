"""compare against NumPy and SciPy, working from the draws in the run files."""

import io
import json
import shutil

import h5py
import numpy as np
import pytest
from scipy import linalg, special, stats

from harness import run, sample, write_table

FIGURES = [
    "kl_diagonal",
    "kl_full",
    "kl_mixture",
    "jensen_shannon",
    "bhattacharyya",
    "wasserstein2",
]
LINEAR = ("--model", "linear", "--target", "y", "--features", "a,b")
NETWORK = ("--target", "y", "--features", "a,b", "--epochs", 100, "--draws", 20)
RUNS = {
    "first": (1, LINEAR),
    "second": (2, LINEAR),
    "smaller": (1, ("--model", "linear", "--target", "y", "--features", "a")),
    "classes": (1, ("--model", "softmax", "--target", "label", "--features", "a,b")),
    "other classes": (2, ("--model", "softmax", "--target", "label", "--features", "a")),
    "counts": (1, ("--model", "poisson", "--target", "count", "--features", "a")),
    "other counts": (2, ("--model", "poisson", "--target", "count", "--features", "b")),
    "net": (1, ("--model", "mlp:20", *NETWORK)),
    "same net": (2, ("--model", "mlp:20", *NETWORK)),
    "relu net": (1, ("--model", "mlp:20", "--activation", "relu", *NETWORK)),
    "wider net": (1, ("--model", "mlp:21", *NETWORK)),
}


def generate(seed, rows=200):
    """Even seeds give the features in the other order."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=rows)
    b = a + rng.normal(size=rows)
    logits = np.stack([0 * a, a, b], axis=1) + rng.gumbel(size=(rows, 3))
    return ({"a": a, "b": b} if seed % 2 else {"b": b, "a": a}) | {
        "y": 1 + a - 2 * b + rng.normal(size=rows),
        "label": np.array(["x", "y", "z"])[logits.argmax(axis=1)],
        "count": rng.poisson(np.exp(a / 2)),
    }


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")

    def fit(name):
        seed, options = RUNS[name]
        path = folder / f"{name}.h5"
        if not path.exists():
            train = write_table(folder / "train.csv", generate(seed))
            sample(train, path, "--draws", 300, "--chains", 2, "--seed", seed, *options)
        return path

    return fit


def compare(*arguments):
    return json.loads(run("compare", *arguments, "--json").stdout)


def table(text):
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True, deletechars="", dtype=None)


def chains_of(path, names=("intercept", "coef[a]", "coef[b]", "sigma")):
    """The draws as [chain, draw, parameter]."""
    draws = table(run("export", path).stdout)
    return np.stack([draws[name] for name in names], axis=1).reshape(2, -1, len(names))


def moments(draws):
    draws = draws.reshape(-1, draws.shape[-1])
    return draws.mean(axis=0), np.cov(draws.T)


def gaussian_kl(p, q):
    ratio, shift = linalg.solve(q[1], p[1]), p[0] - q[0]
    distance = shift @ linalg.solve(q[1], shift)
    return (np.trace(ratio) - len(shift) - np.log(linalg.det(ratio)) + distance) / 2


def test_figures_equal_those_of_the_draws_matched_by_name(fitted):
    found = compare(fitted("first"), fitted("second"))
    chains = [chains_of(fitted(name)) for name in ("first", "second")]
    p, q = map(moments, chains)
    diagonal = [(mean, np.diag(np.diag(covariance))) for mean, covariance in (p, q)]
    assert found["kl_diagonal"] == pytest.approx(gaussian_kl(*diagonal), rel=1e-9)
    assert found["kl_full"] == pytest.approx(gaussian_kl(p, q), rel=1e-9)
    root, shift, middle = linalg.sqrtm(p[1]), p[0] - q[0], (p[1] + q[1]) / 2
    squared = shift @ shift + np.trace(p[1] + q[1] - 2 * linalg.sqrtm(root @ q[1] @ root))
    assert found["wasserstein2"] == pytest.approx(np.sqrt(squared), rel=1e-7)
    widening = np.log(linalg.det(middle) / np.sqrt(linalg.det(p[1]) * linalg.det(q[1])))
    expected = shift @ linalg.solve(middle, shift) / 8 + widening / 2
    assert found["bhattacharyya"] == pytest.approx(expected, rel=1e-9)

    normals = [stats.multivariate_normal(*side, seed=1) for side in (p, q)]
    terms = []
    for own, other in (normals, normals[::-1]):
        x = own.rvs(50_000)
        terms.append(np.log(2) - np.logaddexp(0, other.logpdf(x) - own.logpdf(x)))
    assert found["jensen_shannon"] == pytest.approx(np.mean(terms), abs=0.015)

    parts = [[stats.multivariate_normal(*moments(c), seed=1) for c in side] for side in chains]
    x = np.concatenate([part.rvs(50_000) for part in parts[0]])
    own, other = (special.logsumexp([part.logpdf(x) for part in side], axis=0) for side in parts)
    mixture = found["kl_mixture"]
    assert mixture["monte_carlo"] == pytest.approx(
        np.mean(own - other), abs=8 * stats.sem(own - other)
    )
    assert mixture["lower_bound"] < mixture["monte_carlo"] < mixture["upper_bound"]
    assert found["reasons"] == {}
    assert "kl_predictive" not in found


@pytest.mark.parametrize("name", ["first", "net"])
def test_a_run_is_no_distance_from_itself(fitted, name):
    found = compare(fitted(name), fitted(name), "--data", write_table("new.csv", generate(3)))
    for figure in (
        "kl_diagonal",
        "jensen_shannon",
        "bhattacharyya",
        "wasserstein2",
        "kl_predictive",
    ):
        assert found[figure] == pytest.approx(0, abs=1e-12)
    assert found["kl_mixture"]["monte_carlo"] == pytest.approx(0, abs=1e-9)


def test_an_unfinished_run_is_measured_from_its_draws(fitted):
    shutil.copy(fitted("first"), "cut.h5")
    with h5py.File("cut.h5", "r+") as file:
        file["chains/finished"][:] = 0
        for variable in file["posterior"].values():
            if variable.ndim > 1:
                variable.resize(100, axis=0)
    cut, whole = moments(chains_of(fitted("first"))[:, :100]), moments(chains_of(fitted("first")))
    assert compare("cut.h5", fitted("first"))["kl_full"] == pytest.approx(gaussian_kl(cut, whole))


def test_parameters_that_follow_from_others_are_left_out(fitted):
    sides = []
    for name in ("first", "second"):
        shutil.copy(fitted(name), f"{name}.h5")
        with h5py.File(f"{name}.h5", "r+") as file:
            file["chains/finished"][:] = 0
            file["posterior/intercept"][:] = 1 - file["posterior/coef"][:].sum(axis=2)
        sides.append(moments(chains_of(f"{name}.h5", ("coef[a]", "coef[b]", "sigma"))))
    assert compare("first.h5", "second.h5")["kl_full"] == pytest.approx(gaussian_kl(*sides))


def test_different_parameters_need_shared(fitted):
    found = compare(fitted("smaller"), fitted("first"))
    assert all(found[figure] is None for figure in FIGURES)
    assert "only the second has coef[b]" in found["reasons"]["kl_full"]
    names = ("intercept", "coef[a]", "sigma")
    sides = [moments(chains_of(fitted(name), names)) for name in ("smaller", "first")]
    found = compare(fitted("smaller"), fitted("first"), "--shared")
    assert found["parameters"] == 3
    assert found["kl_full"] == pytest.approx(gaussian_kl(*sides))


def test_a_network_has_too_few_draws_for_a_full_covariance(fitted):
    found = compare(fitted("net"), fitted("same net"))
    assert list(found["reasons"]) == ["kl_full"]
    assert "more draws" in found["reasons"]["kl_full"]
    assert set(found["covariances"].values()) == {"diagonal"}
    sides = []
    for name, order in (("net", [0, 1]), ("same net", [1, 0])):
        with h5py.File(fitted(name)) as file:
            blocks = [file["posterior/w1"][:][..., order]]
            blocks += [file["posterior"][block][:] for block in ("b1", "w2", "b2")]
        draws = np.concatenate([b.reshape(40, -1) for b in blocks], axis=1, dtype=float)
        sides.append((draws.mean(axis=0), np.diag(draws.var(axis=0, ddof=1))))
    ratio = np.diag(sides[0][1]) / np.diag(sides[1][1])
    shifts = (sides[0][0] - sides[1][0]) ** 2 / np.diag(sides[1][1])
    assert found["kl_diagonal"] == pytest.approx(np.sum(ratio - 1 - np.log(ratio) + shifts) / 2)


@pytest.mark.parametrize("other", ["relu net", "wider net", "first"])
def test_different_models_have_only_their_predictions_in_common(fitted, other):
    data = write_table("new.csv", generate(3))
    found = compare(fitted("net"), fitted(other), "--data", data)
    assert all(found[name] is None and "different" in found["reasons"][name] for name in FIGURES)
    p, q = (table(run("predict", fitted(name), data).stdout) for name in ("net", other))
    ratio = (p["sd"] / q["sd"]) ** 2
    expected = np.mean(ratio - 1 - np.log(ratio) + ((p["mean"] - q["mean"]) / q["sd"]) ** 2) / 2
    assert found["kl_predictive"] == pytest.approx(expected)
    assert "different" in run("compare", fitted("net"), fitted(other)).stdout


def test_predictions_of_classes_and_counts(fitted):
    new = generate(3, rows=30)
    data = write_table("new.csv", new)
    paths = [fitted("classes"), fitted("other classes")]
    tables = [table(run("predict", path, data).stdout) for path in paths]
    p, q = ([side[f"p_{label}"] for label in "xyz"] for side in tables)
    expected = stats.entropy(p, q).mean()
    assert compare(*paths, "--data", data)["kl_predictive"] == pytest.approx(expected)

    masses = []
    for name, feature in (("counts", "a"), ("other counts", "b")):
        draws = chains_of(fitted(name), ("intercept", f"coef[{feature}]")).reshape(-1, 2)
        rates = np.exp(draws[:, :1] + draws[:, 1:] * new[feature])
        masses.append(stats.poisson.pmf(np.arange(40)[:, None, None], rates).mean(axis=1))
    found = compare(fitted("counts"), fitted("other counts"), "--data", data)
    assert found["kl_predictive"] == pytest.approx(stats.entropy(*masses).mean(), rel=0.02)

    found = compare(fitted("counts"), fitted("first"), "--data", data)
    assert found["kl_predictive"] is None
    assert "kinds of target" in found["reasons"]["kl_predictive"]


def test_refusals(fitted):
    first = fitted("first")
    assert "two run files" in run("compare", first, code=64).stderr
    assert "--data" in run("compare", first, first, "--draws", 5, code=64).stderr
    assert "pipe" in run("compare", first, first, "--data", "-", code=64).stderr
    assert "absent.h5" in run("compare", first, "absent.h5", code=74).stderr
