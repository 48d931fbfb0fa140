"""sgd, swa, swag, dropout and vi, against their definitions."""

import h5py
import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy import optimize, special

from exact import FLAT
from harness import evaluate, run, sample, summary, write_table
from sequential import blocks, predictions

NETWORK = ["--target", "y", "--model", "mlp:12", "--seed", 1]
LINEAR = ["--target", "y", "--model", "linear", "--seed", 1]


def line(rows=200, correlation=0.9):
    a, b, z = np.random.default_rng(rows).normal(size=(3, rows))
    a, b = 5 + 3 * a, 0.1 * (correlation * a + np.sqrt(1 - correlation**2) * b)
    y = 1 + 0.7 * a - 9 * b + 2 * z
    write_table("data.csv", {"a": a, "b": b, "y": y})
    return np.column_stack([a, b]), y


def standard(x):
    return (x - x.mean(0)) / x.std(0, ddof=1)


def flat(path):
    """(draw, chain, parameter)"""
    return np.concatenate([v.reshape(*v.shape[:2], -1) for v in blocks(path).values()], axis=2)


def stored(path, name):
    with h5py.File(path) as file:
        return file[name][()]


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "adamw"])
def test_optimizers_take_pytorchs_steps(optimizer):
    x, y = line(50)
    rate, momentum, decay = 0.02, 0.8, 0.1
    options = ["--optimizer", optimizer, "--learning-rate", rate, "--momentum", momentum]
    length = ["--warmup", 0, "--thin", 1, "--draws", 30, "--chains", 1, "--batch", 50]
    sample(
        "data.csv",
        "run.h5",
        *LINEAR,
        "--sampler",
        "sgd",
        *options,
        "--weight-decay",
        decay,
        *length,
    )
    design, theta, first, second = np.column_stack([np.ones(50), standard(x)]), np.zeros(4), 0, 0
    for step, draw in enumerate(flat("run.h5")[:, 0], 1):
        residual, precision = design @ theta[:3] - standard(y), np.exp(-2 * theta[3])
        gradient = np.append(
            precision * design.T @ residual / 50, 1 - precision * np.mean(residual**2)
        )
        pull = decay * np.append(theta[:3], 0)
        if optimizer == "adamw":
            theta = theta - rate * pull
        else:
            gradient += pull
        if optimizer == "sgd":
            move = first = momentum * first + gradient
        else:
            first = momentum * first + (1 - momentum) * gradient
            second = 0.999 * second + 0.001 * gradient**2
            move = first / (1 - momentum**step) / (np.sqrt(second / (1 - 0.999**step)) + 1e-8)
        theta = theta - rate * move
        scaled = np.append(draw[1:3] * x.std(0, ddof=1), draw[3]) / y.std(ddof=1)
        assert scaled == pytest.approx([*theta[1:3], np.exp(theta[3])], abs=1e-3)


@pytest.mark.parametrize(
    "model", ["linear", "mlp:6", "mlp:5,4 --likelihood gaussian --optimizer adam"]
)
def test_moments_are_those_of_the_iterates(model):
    line()
    shared = ["--target", "y", "--model", *model.split(), "--seed", 3, "--chains", 2]
    shared += ["--learning-rate", 0.01, "--batch", 16, "--sampler"]
    sample("data.csv", "sgd.h5", *shared, "sgd", "--warmup", 200, "--thin", 5, "--draws", 20)
    iterates = flat("sgd.h5")
    running = np.cumsum(iterates, axis=0) / np.arange(1, 21)[:, None, None]
    snapshots = ["--warmup", 300, "--swa-start", 200, "--swa-every", 5]
    sample("data.csv", "swa.h5", *shared, "swa", *snapshots, "--draws", 4)
    sample("data.csv", "swag.h5", *shared, "swag", *snapshots, "--swag-rank", 6)
    for path in ("swa.h5", "swag.h5"):
        assert stored(path, "moments/count") == 40
        pooled = iterates.reshape(40, -1)
        assert stored(path, "moments/mean") == pytest.approx(pooled.mean(0), rel=1e-12)
        assert stored(path, "moments/variance") == pytest.approx(pooled.var(0, ddof=1), rel=1e-9)
    # The last parameter may be sigma, which is averaged as its logarithm.
    assert flat("swa.h5")[..., :-1] == pytest.approx(running[4::5, :, :-1], abs=1e-5)
    deviations = (iterates - running)[-6:].swapaxes(0, 1)
    found = stored("swag.h5", "moments/deviations")
    assert found[..., :-1] == pytest.approx(deviations[..., :-1], abs=1e-5)


def rates(*options):
    """The rate of each step that is averaged."""
    line()
    every = ["--warmup", 100, "--swa-start", 0.6, "--swa-every", 1, "--draws", 40, "--chains", 1]
    sample(
        "data.csv",
        "run.h5",
        *NETWORK,
        "--sampler",
        "swa",
        "--learning-rate",
        0.01,
        *every,
        *options,
    )
    return stored("run.h5", "sample_stats/step_size")[:, 0]


def test_swa_follows_its_rates():
    assert rates() == pytest.approx(0.01)
    assert rates("--swa-rate", 0.002) == pytest.approx(0.002)
    cycle = np.linspace(0.01, 0.002, 11)[1:]
    assert rates("--swa-rate", 0.002, "--swa-cycle", 10) == pytest.approx(np.tile(cycle, 4))
    assert np.sum(np.diff(rates("--schedule", "cyclical")) > 0) == 4


def test_swa_starts_at_an_epoch():
    line()
    options = ["--epochs", 10, "--batch", 20, "--swa-start", 7, "--swa-every", 1, "--chains", 1]
    assert (
        stored(
            sample("data.csv", "run.h5", *NETWORK, "--sampler", "swa", *options), "moments/count"
        )
        == 30
    )


def mean_field(design, y, prior_precisions):
    """The best independent normals for the coefficients and log sigma, whose prior is flat."""
    rows, gram = len(y), design.T @ design
    precision = 1 / y.var()
    for _ in range(200):
        posterior = precision * gram + np.diag(prior_precisions)
        means, variances = (
            np.linalg.solve(posterior, precision * design.T @ y),
            1 / np.diag(posterior),
        )
        precision = (rows - 1) / (np.sum((y - design @ means) ** 2) + variances @ np.diag(gram))
    return means, np.sqrt(variances), np.sqrt(np.diag(np.linalg.inv(posterior)))


@pytest.mark.parametrize(("correlation", "prior_sd"), [(0.9, None), (0.999, None), (0.9, 0.5)])
def test_vi_finds_the_mean_field_solution(correlation, prior_sd):
    x, y = line(60, correlation)
    prior = ["--prior", f"normal(0,{prior_sd})"] if prior_sd else []
    options = [*FLAT, "--prior-sigma", "flat", *prior, "--draws", 4000]
    draws = flat(sample("data.csv", "run.h5", *LINEAR, "--sampler", "vi", *options)).reshape(-1, 4)
    draws[:, 0] += draws[:, 1:3] @ x.mean(0)
    design = np.column_stack([np.ones(60), x - x.mean(0)])
    means, sds, exact_sds = mean_field(design, y, [0, *[prior_sd**-2 if prior_sd else 0] * 2])
    assert np.all(np.abs(draws[:, :3].mean(0) - means) < 0.06 * exact_sds)
    assert draws[:, :3].std(0) == pytest.approx(sds, rel=0.04)
    assert np.log(draws[:, 3]).std() == pytest.approx((2 * 59) ** -0.5, rel=0.04)


def test_vi_minimises_the_divergence_of_a_logistic_regression():
    rng = np.random.default_rng(1)
    x = standard(rng.normal(size=30))
    y = (x + 1 > rng.logistic(size=30)).astype(int)
    nodes, weights = special.roots_hermitenorm(40)

    def divergence(p):
        means, variances = p[:2], np.exp(2 * p[2:])
        eta = means[0] + means[1] * x + np.outer(nodes, np.sqrt(variances[0] + variances[1] * x**2))
        loss = weights @ (np.logaddexp(0, eta) - y * eta).sum(1) / weights.sum()
        return loss + np.sum((means**2 + variances) / (2 * 2.5**2) - p[2:])

    best = optimize.minimize(divergence, np.zeros(4)).x
    options = ["--model", "logistic", "--sampler", "vi", "--draws", 4000]
    draws = flat(sample(write_table("data.csv", {"x": x, "y": y}), "run.h5", *LINEAR, *options))
    assert draws.mean((0, 1)) == pytest.approx(best[:2], abs=0.03)
    assert draws.std((0, 1)) == pytest.approx(np.exp(best[2:]), rel=0.04)


def test_vi_leaves_a_weight_that_meets_no_data_at_its_prior():
    x, y = line()
    write_table("data.csv", {"zero": np.zeros(len(y)), "a": x[:, 0], "y": y})
    options = ["--sampler", "vi", "--prior", "normal(0,0.7)", "--warmup", 4000, "--draws", 1000]
    idle = blocks(sample("data.csv", "run.h5", *NETWORK, *options, "--chains", 1))["w1"][..., 0]
    assert idle.mean() == pytest.approx(0, abs=0.04) and idle.std() == pytest.approx(0.7, rel=0.04)


def test_a_dropout_draw_is_one_mask():
    line()
    options = ["--model", "mlp:30,20", "--dropout-rate", 0.25, "--warmup", 50, "--draws", 400]
    found = blocks(
        sample("data.csv", "run.h5", *NETWORK, "--sampler", "dropout", *options, "--chains", 1)
    )
    assert all(np.ptp(found[name], axis=0).max() == 0 for name in ("w1", "b1", "b2", "b3"))
    for weights in (found["w2"][:, 0], found["w3"][:, 0]):
        kept = np.any(weights != 0, axis=1)
        whole = weights.sum(0) / kept.sum(0)
        assert weights == pytest.approx(whole * kept[:, None, :])
        assert kept.mean() == pytest.approx(0.75, abs=0.025)


def test_dropout_masks_keep_the_mean_weights():
    line()
    still = [*NETWORK, "--learning-rate", 0, "--warmup", 4, "--chains", 1, "--sampler", "dropout"]
    plain = blocks(sample("data.csv", "plain.h5", *still, "--dropout-rate", 0))["w2"]
    masked = blocks(sample("data.csv", "run.h5", *still, "--dropout-rate", 0.6))["w2"]
    assert masked == pytest.approx(plain * (masked != 0) / 0.4, rel=1e-6)


@pytest.mark.parametrize("sampler", ["sgd", "swa", "swag", "dropout"])
def test_batch_norm_statistics_are_those_of_each_draw(sampler):
    x, y = line(1000)
    order = np.argsort(x[:, 0])
    write_table("data.csv", {"a": x[order, 0], "b": x[order, 1], "y": y[order]})
    options = ["--model", "mlp:7,5", "--batch-norm", "--epochs", 20, "--draws", 3, "--chains", 1]
    sample("data.csv", "run.h5", *NETWORK, *options, "--sampler", sampler)
    for choice in (["--draw", 1], ["--draw", 3], ["--mean-weights"]):
        run("export", "run.h5", *choice, "-o", "state.safetensors")
        state = load_file("state.safetensors")
        first = x @ state["0.weight"].T + state["0.bias"]
        assert state["1.running_mean"] == pytest.approx(first.mean(0), abs=1e-4)
        assert state["1.running_var"] == pytest.approx(first.var(0), rel=1e-3)
        normal = (first - first.mean(0)) / np.sqrt(first.var(0) + 1e-5)
        second = np.tanh(normal * state["1.weight"] + state["1.bias"]) @ state["3.weight"].T
        assert state["4.running_var"] == pytest.approx(second.var(0), rel=0.1)


def sine(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 4, rows) * rng.choice([-1, 1], rows)
    return {"x": x, "y": np.sin(x) + 0.1 * rng.normal(size=rows)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "sampler", ["sgd", "sgd --draws 1", "swa", "swa --batch-norm", "swag", "dropout", "vi"]
)
def test_defaults_fit_a_sine_with_a_gap(sampler):
    options = ["--model", "mlp:50", "--chains", 2, "--sampler", *sampler.split()]
    path = sample(write_table("data.csv", sine(100, 1)), "run.h5", *NETWORK, *options)
    scores = evaluate(path, write_table("test.csv", sine(1000, 2)))
    assert scores["rmse"] < 0.14 and scores["log_lik"] > 0.2 and scores["coverage_90"] > 0.75
    found = summary(path)
    assert found["verdict"] == "ok" and any("approximation" in note for note in found["notes"])
    assert np.all(predictions(path, "test.csv")["sd_epistemic"] > 0)


@pytest.mark.parametrize("sampler", ["sgd", "sgd --draws 1", "swa"])
def test_untuned_descent_centres_on_a_regressions_posterior(sampler):
    line()
    exact = flat(sample("data.csv", "exact.h5", *LINEAR))
    found = flat(sample("data.csv", "run.h5", *LINEAR, "--sampler", *sampler.split()))
    assert np.all(np.abs(found.mean((0, 1)) - exact.mean((0, 1))) < 0.5 * exact.std((0, 1)))
    if len(found) > 1:
        assert found.std((0, 1)) == pytest.approx(exact.std((0, 1)), rel=0.1)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--model linear --sampler dropout", "hidden units"),
        ("--model linear --sampler swa --batch-norm", "--batch-norm"),
        ("--sampler vi --batch-norm", "--batch-norm"),
        ("--batch-norm", "--batch-norm"),
        ("--sampler sgd --batch-norm --batch 1", "--batch"),
        ("--sampler sgd --swa-start 0.5", "--swa-start"),
        ("--sampler sgd --prior normal(0,1)", "--prior"),
        ("--sampler swa --swag-rank 5", "--swag-rank"),
        ("--sampler swa --dropout-rate 0.1", "--dropout-rate"),
        ("--sampler swa --thin 5", "--thin"),
        ("--sampler swa --epochs 5 --swa-start 5", "--swa-start"),
        ("--sampler swa --schedule polynomial", "--schedule"),
        ("--sampler swa --schedule constant --swa-cycle 9", "--swa-cycle"),
        ("--sampler swag --warmup 100 --swa-every 90", "--swa-every"),
        ("--sampler vi --optimizer adamw", "adamw"),
        ("--sampler vi --prior cauchy(0,1)", "--prior"),
        ("--sampler vi --prior normal(0,1) --weight-decay 1", "--weight-decay"),
    ],
)
def test_senseless_options_are_refused(options, named):
    line(20)
    result = run("sample", "data.csv", *NETWORK, *options.split(), "-o", "run.h5", code=64)
    assert named in result.stderr
