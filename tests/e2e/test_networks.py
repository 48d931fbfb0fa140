"""The default recipe for networks, on small tables whose answer is known."""

import numpy as np
import pytest
from scipy import stats

from harness import evaluate, run, sample, write_table

NETWORK = ["--target", "y", "--model", "mlp:16", "--seed", 1, "--chains", 2]
SHORT = ["--warmup", 4000, "--thin", 60]


def curve(rows, seed):
    """A sine whose noise grows from left to right, and the truth's own mean log density."""
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(-2, 2, rows), rng.normal(size=rows)
    sd = 0.2 * np.exp(x / 2)
    return {"x": x, "y": np.sin(2 * x) + sd * z}, stats.norm.logpdf(sd * z, scale=sd).mean()


@pytest.mark.parametrize("rows", [400, 3000])
def test_a_curve_and_its_noise_are_learnt(rows):
    test, best = curve(2000, seed=2)
    path = sample(write_table("train.csv", curve(rows, seed=1)[0]), "run.h5", *NETWORK, *SHORT)
    scores = evaluate(path, write_table("test.csv", test))
    assert scores["log_lik"] > best - 0.06  # one variance for all would lose 0.28
    assert scores["coverage_90"] == pytest.approx(0.9, abs=0.035)


def test_a_ring_is_classified_better_than_by_logistic():
    a, b = np.random.default_rng(1).normal(size=(2, 1300))
    columns = {"a": a, "b": b, "y": np.where(np.hypot(a, b) < 1.2, "in", "out")}
    write_table("train.csv", {name: values[:300] for name, values in columns.items()})
    write_table("test.csv", {name: values[300:] for name, values in columns.items()})
    line = sample("train.csv", "line.h5", "--target", "y", "--model", "logistic", "--seed", 1)
    assert evaluate(line, "test.csv")["accuracy"] < 0.7
    assert evaluate(sample("train.csv", "run.h5", *NETWORK, *SHORT), "test.csv")["accuracy"] > 0.93


def rows_used(columns, *options, ranks=None):
    write_table("data.csv", columns)
    brief = ["--warmup", 10, "--thin", 1, "--draws", 2, "--force", "-o", "run.h5"]
    notes = run("sample", "data.csv", *NETWORK, *brief, *options, ranks=ranks).stderr
    return next(int(line.split()[1]) for line in notes.splitlines() if " parameters; " in line)


def test_copied_rows_count_once_unless_weighted():
    columns, _ = curve(50, seed=1)
    tripled = {name: np.tile(values, 3) for name, values in columns.items()}
    assert rows_used(tripled) == rows_used(tripled, ranks=2) == 50
    assert rows_used(tripled | {"w": np.ones(150)}, "--weights", "w") == 150


def test_repeated_measurements_all_count():
    rng = np.random.default_rng(1)
    x = np.repeat(np.arange(40), 30)
    assert rows_used({"x": x, "y": np.round(x / 10 + rng.normal(size=x.size)) + 0.5}) == x.size
