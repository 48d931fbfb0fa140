"""What each sampler, schedule and estimator is for, and the description of gradient noise."""

import h5py
import numpy as np
import pytest
from scipy import special, stats

from exact import assert_matches
from harness import BINARY, sample, summary, write_table
from regression import exact_linear

WELL = ["--model", BINARY.parent / "plugins" / "double_well.so", "--seed", 1]
LINEAR = ["--model", "linear", "--target", "y", "--seed", 1]


def explore(options, rows=2, **arguments):
    """The draws [draw, chain] of the double well, and the run's summary."""
    write_table("z.csv", {"z": np.random.default_rng(0).normal(size=rows)})
    words = [word for pair in arguments.items() for word in ("--model-arg", "{}={}".format(*pair))]
    with h5py.File(sample("z.csv", "run.h5", *WELL, *words, *options.split())) as file:
        return file["posterior/x"][:]


def mean_energy(x, barrier):
    """Of these draws, over that of exact ones. It rises with the temperature."""

    def energy(x):
        return barrier * (x**2 - 1) ** 2 / (x**2 + 1)

    exact = energy(np.linspace(-8, 8, 4001))
    return energy(x).mean() / (special.softmax(-exact) @ exact)


def crossings(x):
    """From the bottom of one well to that of the other, over all chains."""
    return sum(np.count_nonzero(np.diff(np.sign(c[np.abs(c) > 0.8]))) for c in x.T)


def test_sgnht_holds_the_temperature_where_sghmc_overheats():
    """Batches of one row have the variance (20,000 noise)^2 = 200, which doubles the heat."""
    options = "--step-size 0.02 --friction 2 --batch 1 --thin 40 --draws 2500 --sampler "
    for sampler, heat in (("sghmc", 2), ("sgnht", 1)):
        x = explore(options + sampler, rows=20_000, barrier=2, noise=np.sqrt(200) / 20_000)
        found = summary("run.h5")
        assert found["gradient_noise"]["sd"] == pytest.approx(np.sqrt(200), rel=0.1)
        (temperatures,) = found["temperatures"].values()
        assert temperatures["kinetic"] == pytest.approx(heat, rel=0.07)
        assert ("too hot" in " ".join(found["problems"])) == (heat > 1)
        assert mean_energy(x, 2) > 1.5 if heat > 1 else abs(mean_energy(x, 2) - 1) < 0.12


def test_fuld_crosses_a_barrier_that_sgld_stays_behind():
    """With as many gradients each, at steps that leave each within a few percent of the target."""
    length = "--chains 32 --warmup 500 --thin 40 --draws 500 --sampler "
    slow = explore(length + "sgld --step-size 0.002", barrier=7)
    fast = explore(length + "fuld --step-size 0.2 --friction 2.5", barrier=7)
    assert crossings(slow) < 19 < crossings(fast)  # about 6 and 40
    assert mean_energy(fast, 7) == pytest.approx(1, abs=0.12)


def test_cyclical_steps_cross_a_barrier_that_small_ones_stay_behind():
    length = "--chains 8 --warmup 500 --thin 20 --draws 600 --sampler sgld "
    assert np.all(explore(length + "--step-size 0.002", barrier=20) > 0)
    x = explore(length + "--step-size 0.028 --schedule cyclical", barrier=20)
    assert np.sum((x.min(0) < -0.8) & (x.max(0) > 0.8)) >= 4


@pytest.mark.parametrize("sampler", ["sgld --step-size 0.004", "sghmc", "mala"])
def test_annealing_finds_the_deeper_well(sampler):
    options = f"--chains 16 --warmup 1000 --thin 200 --draws 100 --sampler {sampler}"
    assert np.sum(explore(options, barrier=20, tilt=6)[-1] < 0) <= 2
    assert np.sum(explore(options + " --temperature 12:1", barrier=20, tilt=6)[-1] < 0) >= 11


def noise_of(*options):
    return summary(sample("data.csv", "run.h5", *options))["gradient_noise"]


def test_svrg_and_control_variates_cut_the_variance_as_expected():
    """In whitened coordinates, with d coefficients, N rows, and events of probability p."""
    d, rows, batch, p = 4, 4000, 40, 0.2
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=rows) for name in "abc"}
    write_table("data.csv", {**columns, "y": (rng.random(rows) < p).astype(int)})
    options = ["--model", "logistic", *LINEAR[2:], "--sampler", "sghmc", "--batch", batch]
    options += ["--draws", 100, "--thin", 100, "--gradient"]
    plain, svrg, control = (
        noise_of(*options, g)["sd"] ** 2 for g in ("plain", "svrg", "control-variate")
    )
    assert plain == pytest.approx(rows / batch, rel=0.2)
    # The anchor is an independent draw, and what is left is linear in the distance from it.
    assert 2 / 3 < svrg / plain / (2 * (d + 1) / rows) < 3 / 2
    # What is left is quadratic in the distance from the mode.
    assert 1 / 3 < control / plain / (0.75 * (1 - 2 * p) ** 2 / (p * (1 - p)) * (d / rows) ** 2) < 3


@pytest.mark.parametrize("shared", [0, 0.9])
def test_the_noise_has_the_size_and_shape_of_the_rows_gradients(shared):
    rng = np.random.default_rng(1)
    x = np.sqrt(1 - shared) * rng.normal(size=(3000, 12)) + np.sqrt(shared) * rng.normal(
        size=(3000, 1)
    )
    y = rng.integers(2, size=len(x))
    write_table("data.csv", {**{f"x{i}": column for i, column in enumerate(x.T)}, "y": y})
    design = np.column_stack([np.ones(len(x)), (x - x.mean(0)) / x.std(0)])
    covariance = len(x) ** 2 / 30 * np.cov(design.T * (y - y.mean()))
    options = ["--step-size", 1e-6, "--batch", 30, "--thin", 10, "--warmup", 100, "--draws", 200]
    noise = noise_of("--model", "logistic", *LINEAR[2:], *options)
    assert noise["sd"] == pytest.approx(np.sqrt(np.trace(covariance) / 13), rel=0.08)
    assert noise["anisotropy"] == pytest.approx(
        13 * np.sum(covariance**2) / np.trace(covariance) ** 2, rel=0.2
    )
    assert noise["tail_index"] > 1.85


def test_the_tail_index_is_that_of_the_rows():
    z = stats.levy_stable.rvs(1.3, 0, size=20_000, random_state=0)
    write_table("data.csv", {"z": z})
    options = ["--model-arg", "noise=1e-4", "--step-size", 1e-4, "--batch", 2, "--chains", 8]
    assert noise_of(*WELL, *options, "--thin", 1)["tail_index"] == pytest.approx(1.3, abs=0.15)


def test_exact_gradients_have_no_noise():
    write_table("data.csv", {"a": np.arange(50), "y": np.arange(50) % 7})
    assert noise_of(*LINEAR, "--sampler", "sghmc") == {
        "sd": 0,
        "anisotropy": None,
        "tail_index": None,
    }


@pytest.mark.parametrize("step", [0.001, 1e6])
def test_sgfs_is_right_at_any_step_with_noisy_batches(step):
    a, b, z = np.random.default_rng(0).normal(size=(3, 1000))
    write_table("data.csv", {"a": a, "b": a + 0.3 * b, "y": a + z})
    exact = exact_linear(np.column_stack([a, a + 0.3 * b]), a + z)
    options = [
        "--sampler",
        "sgfs",
        "--step-size",
        step,
        "--batch",
        50,
        "--thin",
        40,
        "--draws",
        600,
    ]
    path = sample("data.csv", "run.h5", *LINEAR, *options)
    assert_matches(path, ["intercept", "coef[a]", "coef[b]", "sigma"], exact, 1.5, verdict=None)
