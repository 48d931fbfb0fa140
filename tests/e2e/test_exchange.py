"""--init-from and export: the same predictions on both sides of a .safetensors or a run file."""

import json
import struct
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from scipy import special

from harness import run, sample, write_table
from sequential import blocks, forward, predictions

ONE = ["--target", "y", "--seed", 1, "--chains", 1, "--draws", 1]
STILL = [*ONE, "--sampler", "sgd", "--learning-rate", 0, "--warmup", 0, "--thin", 1]
BRIEF = [*ONE, "--sampler", "swa", "--warmup", 200]


def table(path="data.csv", seed=0, classes=0, shift=0.0):
    """Returns the inputs as PyTorch takes them: numbers, then an indicator for each level."""
    rng = np.random.default_rng(seed)
    a, b, z = rng.normal(size=(3, 90))
    level = np.arange(90) % 3
    y = np.array(list("pqr"))[rng.integers(classes, size=90)] if classes else 300 + 40 * (a + z)
    a, b = shift + 20 + 7 * a, b / 50
    write_table(path, {"g": np.array(list("uvw"))[level], "a": a, "b": b, "y": y})
    return np.column_stack([a, b, np.eye(3)[level]])


def random_state(widths, norm=False, dtype=np.float32):
    rng, state, index = np.random.default_rng(1), {}, 0
    for layer, (fan, width) in enumerate(pairwise(widths), 2):
        state[f"{index}.weight"] = rng.normal(size=(width, fan)) / (fan if index else 20)
        state[f"{index}.bias"] = rng.normal(size=width)
        if norm and layer < len(widths):
            index += 1
            for name in ("weight", "bias", "running_mean", "running_var"):
                state[f"{index}.{name}"] = rng.uniform(0.5, 2, width)
        index += 2
    return {name: values.astype(dtype) for name, values in state.items()}


@pytest.mark.parametrize(
    "options",
    [
        "--model mlp:6 --activation relu",
        "--model mlp:6,4 --activation silu --likelihood gaussian",
        "--model mlp:6,4 --activation tanh --batch-norm",
    ],
)
def test_an_export_predicts_numbers_as_the_run_does(options):
    x = table()
    found = predictions(sample("data.csv", "run.h5", *BRIEF, *options.split()), "data.csv")
    run("export", "run.h5", "-o", "state.safetensors")
    with safe_open("state.safetensors", "numpy") as file:
        notes = file.metadata()
    assert json.loads(notes["features"]) == ["a", "b", "g=u", "g=v", "g=w"]
    outputs = forward(load_file("state.safetensors"), notes["activation"], x)
    assert outputs[:, 0] == pytest.approx(found["mean"], rel=1e-5)
    if "sigma" in notes:
        assert found["sd"] == pytest.approx(json.loads(notes["sigma"])[0])
    else:
        variance = np.exp(outputs[:, 1]) + json.loads(notes["variance_floor"])
        assert found["sd"] == pytest.approx(np.sqrt(variance), rel=1e-4)


def test_an_export_of_large_features_keeps_their_digits():
    x = table(classes=3, shift=1.7e9)
    found = predictions(sample("data.csv", "run.h5", *BRIEF, "--model", "mlp:6"), "data.csv")
    assert "double" in run("export", "run.h5", "-o", "state.safetensors").stderr
    chances = special.softmax(forward(load_file("state.safetensors"), "tanh", x), axis=1)
    assert chances[:, 2] == pytest.approx(found["p_r"], abs=1e-5)


def test_an_export_is_the_draw_that_was_asked_for():
    table(classes=3)
    options = ["--model", "mlp:4", "--chains", 2, "--draws", 3, "--epochs", 40]
    biases = blocks(sample("data.csv", "run.h5", *ONE, *options))["b2"]
    for choice, wanted in [
        ([], biases[2, 0]),
        (["--chain", 2, "--draw", 1], biases[0, 1]),
        (["--chain", 2, "--mean-weights"], biases[:, 1].mean(0)),
    ]:
        notes = run("export", "run.h5", *choice, "-o", "state.safetensors").stderr
        assert ("--all-draws" in notes) == (not choice)
        assert load_file("state.safetensors")["2.bias"] == pytest.approx(wanted)
    run("export", "run.h5", "--chain", 3, "-o", "state.safetensors", code=64)
    run("export", "run.h5", "--chain", 1, "-o", "draws.csv", code=64)


@settings(max_examples=20, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    hidden=st.lists(st.integers(1, 9), min_size=1, max_size=6),
    activation=st.sampled_from(["relu", "tanh", "silu"]),
    outputs=st.sampled_from([(0, 1), (0, 2), (2, 1), (3, 3)]),
    norm=st.booleans(),
    dtype=st.sampled_from([np.float16, np.float32, np.float64]),
)
def test_pytorchs_weights_predict_the_same_here(hidden, activation, outputs, norm, dtype):
    classes, width = outputs
    x, state = table(classes=classes), random_state([5, *hidden, width], norm, dtype)
    save_file(state, "state.safetensors")
    model = ["--model", "mlp:" + ",".join(map(str, hidden)), "--activation", activation]
    sample("data.csv", "run.h5", *STILL, *model, "--init-from", "state.safetensors")
    found = predictions("run.h5", "data.csv")
    wanted = forward({name: values.astype(float) for name, values in state.items()}, activation, x)
    if classes:
        logits = wanted if width > 1 else np.column_stack([0 * wanted, wanted])
        assert found["p_q"] == pytest.approx(special.softmax(logits, axis=1)[:, 1], abs=1e-4)
    else:
        assert found["mean"] == pytest.approx(wanted[:, 0], abs=1e-3)


@pytest.mark.parametrize("start", ["first.h5", "first.safetensors"])
@pytest.mark.parametrize("more", ["--likelihood gaussian", "--likelihood heteroscedastic"])
def test_weights_carry_over_to_other_data_in_another_order(start, more):
    table()
    model = ["--model", "mlp:6,3", *more.split()]
    before = predictions(sample("data.csv", "first.h5", *BRIEF, *model), "data.csv")
    run("export", "first.h5", "-o", "first.safetensors")
    table("other.csv", seed=5, shift=30)
    rows = [row.split(",") for row in Path("other.csv").read_text().splitlines()]
    Path("other.csv").write_text("".join(",".join(row[::-1]) + "\n" for row in rows))
    after = predictions(
        sample("other.csv", "run.h5", *STILL, *model, "--init-from", start), "data.csv"
    )
    assert after["mean"] == pytest.approx(before["mean"], rel=1e-5)
    assert after["sd"] == pytest.approx(before["sd"], rel=1e-3)


def test_batch_norm_carries_over_whole():
    table()
    model = ["--model", "mlp:6", "--batch-norm"]
    before = blocks(sample("data.csv", "first.h5", *BRIEF, *model))
    run("export", "first.h5", "-o", "first.safetensors")
    after = blocks(sample("data.csv", "run.h5", *STILL, *model, "--init-from", "first.safetensors"))
    assert all(after[name] == pytest.approx(values, abs=1e-5) for name, values in before.items())


@pytest.mark.parametrize("precondition", ["none", "diagonal", "dense"])
@pytest.mark.parametrize(
    ("model", "classes"),
    [("linear", 0), ("linear --no-intercept", 0), ("logistic", 2), ("softmax", 3)],
)
def test_each_chain_of_a_regression_starts_at_a_last_draw(model, classes, precondition):
    table(classes=classes)
    options = [*ONE, "--model", *model.split()]
    before = blocks(sample("data.csv", "first.h5", *options, "--chains", 2, "--draws", 3))
    table(seed=5, classes=classes, shift=3)
    still = ["--step-size", 1e-20, "--precondition", precondition, "--warmup", 0, "--thin", 1]
    sample("data.csv", "run.h5", *options, *still, "--chains", 3, "--init-from", "first.h5")
    for name, values in blocks("run.h5").items():
        assert values[0] == pytest.approx(before[name][-1, [0, 1, 0]], rel=1e-4, abs=1e-4)


def refusal(path, *options, code=65):
    words = ["sample", "data.csv", *STILL, "--model", "mlp:4", "--init-from", path, *options]
    message = run(*words, "-o", "refused.h5", code=code).stderr
    assert not Path("refused.h5").exists()
    return message


def test_weights_that_do_not_fit_are_refused():
    table()
    good, normed = random_state([5, 4, 2]), random_state([5, 4, 2], norm=True)
    for state, named in [
        (random_state([6, 4, 2]), "the features"),
        (random_state([5, 3, 2]), "--model"),
        (random_state([5, 4, 4, 2]), "3 layers"),
        (random_state([5, 4, 3]), "--likelihood"),
        (good | {"1.weight": np.ones(4)}, "'1.weight'"),
        (good | {"0.bias": np.full(4, np.nan)}, "not finite"),
        (good | {"0.bias": np.ones(4, int)}, "'0.bias'"),
        ({name.replace("1.", "2."): v for name, v in normed.items()}, "straight after"),
    ]:
        save_file(state, "state.safetensors")
        assert named in refusal("state.safetensors")
    save_file(good, "state.safetensors")
    assert "--batch-norm" in refusal("state.safetensors", "--batch-norm", code=64)
    assert "not a .safetensors" in refusal("data.csv")
    assert "absent" in refusal("absent", code=74)
    whole = Path("state.safetensors").read_bytes()
    for damaged in (whole[:-4], whole[:20], struct.pack("<Q", 2**63) + whole[8:]):
        Path("state.safetensors").write_bytes(damaged)
        refusal("state.safetensors")


def test_runs_that_do_not_fit_are_refused():
    table()
    sample("data.csv", "net.h5", *BRIEF, "--model", "mlp:4", "--activation", "relu")
    sample("data.csv", "line.h5", *ONE, "--model", "linear", "--drop", "b")
    assert "--activation relu" in refusal("net.h5", code=64)
    assert "not a run of --model mlp" in refusal("line.h5")
    assert "other coefficients" in refusal("line.h5", "--model", "linear")
    before = Path("net.h5").read_bytes()
    sample("data.csv", "net.h5", *STILL, "--model", "mlp:4", "--init-from", "net.h5", code=64)
    assert Path("net.h5").read_bytes() == before
