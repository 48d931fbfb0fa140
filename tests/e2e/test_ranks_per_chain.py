"""Chains whose rows are dealt among several ranks."""

import os
import re
import signal
import time

import h5py
import numpy as np
import pytest

import kills
from harness import contents, run, sample, summary, write_hdf5, write_table
from kills import PATIENCE, QUICK


def shared(data, output, *options, k=2, ranks=2):
    words = [*options, "--ranks-per-chain", k]
    return sample(data, output, *words, ranks=ranks, timeout=PATIENCE)


def posterior(path):
    with h5py.File(path) as file:
        blocks = [item[()] for item in file["posterior"].values() if item.ndim > 1]
        return np.dstack([block.reshape(*block.shape[:2], -1) for block in blocks])


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    a, noise, offset = rng.normal(size=(3, 301))
    columns = {"a": a, "g": rng.choice(list("uvw"), 301), "o": offset, "y": 1 + 2 * a + noise}
    return write_table("data.csv", columns)


@pytest.mark.slow
def test_a_sorted_file_gives_the_same_posterior():
    """One level has a single row, and another has only even rows."""
    rng = np.random.default_rng(1)
    a = rng.normal(size=8000)
    y = rng.logistic(a - 1) > 0
    a, y = a[np.argsort(y)], np.sort(y).astype(int)
    group = np.full(8000, "common", dtype=object)
    group[::100], group[1] = "even", "once"
    data = write_table("data.csv", {"a": a, "g": group, "y": y})
    options = ["--model", "logistic", "--target", "y", "--chains", 2, "--draws", 400, "--seed", 1]
    whole = summary(sample(data, "whole.h5", *options, "--sampler", "hmc"))["parameters"]
    dealt = summary(shared(data, "dealt.h5", *options))["parameters"]
    assert list(dealt) == ["intercept", "coef[a]", "coef[g=even]", "coef[g=once]"] == list(whole)
    for name, found in dealt.items():
        error = np.hypot(found["mcse_mean"], whole[name]["mcse_mean"])
        assert abs(found["mean"] - whole[name]["mean"]) < 5 * error < 0.5 * found["sd"], name
        assert found["sd"] == pytest.approx(whole[name]["sd"], rel=0.25), name


@pytest.mark.parametrize(
    ("model", "k", "ranks"),
    [
        pytest.param("linear --offset o --step-size 1e-4", 2, 3, marks=pytest.mark.slow),
        ("mlp:300,200 --activation tanh --step-size 1e-7", 3, 3),
    ],
)
def test_plain_batches_give_the_draws_of_one_rank_but_for_rounding(table, model, k, ranks):
    options = ["--model", *model.split(), "--target", "y", "--seed", 2, "--chains", 2]
    options += ["--warmup", 5, "--thin", 2, "--draws", 5]
    whole = sample(table, "whole.h5", *options)
    dealt = shared(table, "dealt.h5", *options, k=k, ranks=ranks)
    np.testing.assert_allclose(posterior(dealt), posterior(whole), atol=1e-5)
    with h5py.File(whole) as one, h5py.File(dealt) as other:
        assert one.attrs["data_fingerprint"] == other.attrs["data_fingerprint"]
        energies = [file["sample_stats/energy"][()] for file in (one, other)]
    np.testing.assert_allclose(*energies, rtol=1e-4)


@pytest.mark.slow
def test_more_ranks_do_not_change_a_bit(table):
    options = ["--model", "mlp:7,5", "--target", "y", "--seed", 3, "--epochs", 40, "--draws", 6]
    two = contents(shared(table, "two.h5", *options))
    assert two == contents(shared(table, "five.h5", *options, ranks=5))


@pytest.mark.slow
def test_arrays_with_missing_values_are_dealt_after_those_are_dropped():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(200, 3)).astype(np.float32)
    x[:, 2] = rng.integers(0, 3, 200)
    y = 10 * rng.integers(0, 3, 200)
    x[1:120:2, 0] = x[8, 2] = np.nan
    kept = np.isfinite(x).all(axis=1)
    options = ["--model", "softmax", "--categorical", 3, "--seed", 4, "--chains", 1, "--draws", 10]
    options += ["--warmup", 20]
    clean = shared(write_hdf5("clean.h5", X=x[kept], y=y[kept]), "a.h5", *options)
    holed = shared(write_hdf5("holed.h5", X=x, y=y), "b.h5", *options, "--drop-missing")
    assert contents(clean) == contents(holed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("counts.csv --model poisson", 65, r"counts\.csv, line 5, .* 2\.5 is not a count"),
        ("- --model linear", 64, "save it to a file"),
        ("data.csv --model mlp:9 --step-size 1e6", 1, r"chain \d diverged at step \d+"),
    ],
)
def test_a_failure_ends_every_rank_and_is_printed_once(table, options, code, message):
    write_table("counts.csv", {"x": [1, 2, 3, 4], "y": [1, 0, 3, 2.5]})
    words = ["sample", *options.split(), "--target", "y", "--ranks-per-chain", 2, "-o", "run.h5"]
    stderr = run(*words, ranks=3, code=code, timeout=PATIENCE, env=QUICK).stderr
    assert len(re.findall(message, stderr)) == 1, stderr


def test_too_few_ranks_are_refused(table):
    words = ["sample", table, "--model", "linear", "--target", "y", "-o", "run.h5"]
    assert "mpirun -np 2" in run(*words, "--ranks-per-chain", 2, code=64).stderr
    assert os.listdir() == ["data.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["mlp:7,5", "linear"])
def test_a_run_resumes_bit_for_bit_on_other_ranks(table, model):
    options = ["--model", model, "--sampler", "sghmc", "--gradient", "plain", "--target", "y"]
    options += ["--seed", 5, "--chains", 2, "--warmup", 60, "--thin", 3]
    whole = shared(table, "whole.h5", *options, "--draws", 20)
    part = shared(table, "run.h5", *options, "--draws", 7, ranks=3)
    assert "mpirun -np 2" in run("resume", part, "--draws", 20, code=64).stderr
    run("resume", part, "--draws", 20, ranks=4, timeout=PATIENCE)
    assert (posterior(part) == posterior(whole)).all()


@pytest.mark.slow
def test_a_signal_to_a_chains_second_rank_stops_the_run(table):
    options = ["--model", "mlp:5", "--sampler", "sgld", "--target", "y", "--chains", 1]
    options += ["--warmup", 10, "--thin", 50, "--draws", 100_000, "--ranks-per-chain", 2]
    with kills.start("sample", table, *options, "-o", "run.h5", ranks=2) as job:
        try:
            while not (os.path.exists("run.h5") and summary("run.h5")["draws"]):
                assert job.poll() is None
                time.sleep(0.05)
            os.kill(kills.process_of(job.pid, 1), signal.SIGUSR1)
            log = job.communicate(timeout=PATIENCE)[1]
        finally:
            job.terminate()
    assert job.returncode == 75, log
