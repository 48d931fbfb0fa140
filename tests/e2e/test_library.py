"""The C API through the example programs, and predictions on several threads."""

import io
import subprocess

import h5py
import numpy as np
import pytest
from scipy import stats

from harness import BINARY, command, run, sample, summary, write_table


def program(name, *arguments, ranks=None):
    launcher = command(ranks=ranks)[:-1]
    words = [*launcher, BINARY.parent / "programs" / name, *arguments]
    result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("ranks", [None, 3])
def test_a_program_samples_its_own_model_from_memory(ranks):
    draws = np.array(program("own_model", ranks=ranks).split(), float)
    with h5py.File("rate.h5") as file:
        assert np.array_equal(draws, file["posterior/rate"][:].T.ravel())
    exact = stats.gamma(9, scale=1 / 8)
    assert draws.mean() == pytest.approx(exact.mean(), abs=0.12 * exact.std())
    assert draws.std() == pytest.approx(exact.std(), rel=0.1)


def test_two_communicators_sample_at_once_and_match_the_command():
    program("communicators", ranks=3)
    i = np.arange(200)
    for name, slope in ("even", 2), ("odd", -3):
        table = write_table("rows.csv", {"x": i / 200, "y": slope * i / 200 + 0.1 * np.sin(i * i)})
        expected = summary(sample(table, "x.h5", "--model", "linear", "--target", "y", "--seed", 1))
        for parameter, found in summary(f"{name}.h5")["parameters"].items():
            wanted = expected["parameters"][parameter]
            assert found["mean"] == pytest.approx(wanted["mean"], abs=0.15 * wanted["sd"])


@pytest.mark.parametrize("model", ["linear", "mlp:5", "gp"])
def test_a_surrogate_follows_its_rows_from_call_to_call(model):
    rng = np.random.default_rng(1)
    x = rng.uniform(-2, 3, 60)
    table = write_table("train.csv", {"x": x, "y": 2 + np.sin(x) + rng.normal(0, 0.1, 60)})
    sample(table, "run.h5", "--model", model, "--target", "y", "--draws", 5, "--thin", 5)
    steps = np.loadtxt(io.StringIO(program("surrogate", "run.h5")), delimiter=",")
    rows = write_table("new.csv", {"x": steps[:, 0]})
    expected = np.loadtxt(run("predict", "run.h5", rows).stdout.splitlines()[1:], delimiter=",")
    assert len(set(steps[:, 1])) == 10
    np.testing.assert_allclose(steps[:, 1:], expected[:, :2], rtol=1e-6)


@pytest.mark.parametrize("model", [("linear", "y"), ("softmax", "label"), ("mlp:100", "label")])
def test_threads_change_no_prediction(model):
    rng = np.random.default_rng(2)
    a, b = rng.normal(size=(2, 3000))
    label = np.array(["x", "y", "z"])[
        np.argmax(np.stack([a, b, 0 * a]) + rng.gumbel(size=(3, 3000)), 0)
    ]
    table = write_table(
        "rows.csv", {"a": a, "b": b, "y": a + rng.normal(size=3000), "label": label}
    )
    options = ("--features", "a,b", "--draws", 9, "--warmup", 100, "--thin", 1)
    sample(table, "run.h5", "--model", model[0], "--target", model[1], *options)
    for words in ("predict",), ("evaluate", "--json"):
        one, several = (run(*words, "run.h5", table, "--threads", n).stdout for n in (1, 5))
        assert one == several != ""
