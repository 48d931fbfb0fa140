"""The run file in other tools' hands, and `summary` and `export` against them."""

import csv
import shutil
import signal
import subprocess
import time
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pytest
import xarray as xr
from safetensors.numpy import load_file
from scipy.signal import lfilter

from harness import command, run, sample, summary, write_table

FEATURES = ["a", 'größe, "net"']
NAMES = ["intercept", *(f"coef[{name}]" for name in FEATURES), "sigma"]
LINEAR = ["--model", "linear", "--target", "y", "--seed", 1]


def table():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 200))
    return write_table("data.csv", {FEATURES[0]: a, FEATURES[1]: b, "y": 1 + 2 * a - b + noise})


def linear_run(chains=4, draws=200):
    return sample(table(), "run.h5", *LINEAR, "--chains", chains, "--draws", draws)


def stored_draws(path):
    """(chain, draw, parameter), in the order of NAMES."""
    with h5py.File(path) as file:
        blocks = [file["posterior"][name][:] for name in ["intercept", "coef", "sigma"]]
    return np.dstack(blocks).swapaxes(0, 1)


def autoregression(rng, shape, correlation):
    return lfilter([1], [1, -correlation], rng.normal(size=shape))


SERIES = {
    "independent": lambda rng, shape: rng.normal(size=shape),
    "slow": lambda rng, shape: autoregression(rng, shape, 0.98),
    "antithetic": lambda rng, shape: autoregression(rng, shape, -0.8),
    "random walk": lambda rng, shape: autoregression(rng, shape, 1),
    "ties": lambda rng, shape: np.round(autoregression(rng, shape, 0.5) * 2),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(size=shape) ** 3,
    "narrow": lambda rng, shape: 1000 + 1e-6 * autoregression(rng, shape, 0.3),
    "apart": lambda rng, shape: rng.normal(size=shape) + np.arange(shape[0])[:, None],
    "unequal": lambda rng, shape: rng.normal(size=shape) * 2 ** np.arange(shape[0])[:, None],
}


@pytest.mark.parametrize("shape", [(4, 1000), (3, 333), (1, 501), (8, 24), (2, 7)])
def test_diagnostics_equal_arviz(shape):
    path = linear_run(*shape)
    rng = np.random.default_rng(shape)
    for kind, make in SERIES.items():
        draws = make(rng, shape)
        with h5py.File(path, "r+") as file:
            file["posterior/intercept"][:] = draws.T
        expected = az.summary({"x": draws}, round_to="none").loc["x"]
        found = summary(path)["parameters"]["intercept"]
        for figure in ["mean", "sd", "mcse_mean", "ess_bulk", "ess_tail", "r_hat"]:
            if np.isnan(expected[figure]):
                assert found[figure] is None, (kind, figure)
            else:
                assert found[figure] == pytest.approx(expected[figure], rel=1e-3), (kind, figure)
        quantiles = [found[name] for name in ["q5", "q50", "q95"]]
        assert quantiles == pytest.approx(np.quantile(draws, [0.05, 0.5, 0.95]), rel=1e-12), kind


def test_arviz_and_xarray_open_the_file():
    path = linear_run()
    draws = stored_draws(path)
    found = summary(path)["parameters"]
    assert list(found) == NAMES
    theirs = az.summary(az.from_netcdf(str(path)), round_to="none")
    for name in NAMES:
        assert theirs.loc[name, "ess_bulk"] == pytest.approx(found[name]["ess_bulk"], rel=1e-3)
    with xr.open_datatree(path, engine="netcdf4") as tree:
        tree.load()
        assert tree.attrs["sgmc_format"] == 1
        assert list(tree["posterior"].draw.values) == list(range(200))
        assert np.array_equal(tree["posterior"].sigma.values.T, draws[..., -1])
        assert tree["moments"]["count"] == 800
        flat = draws.reshape(800, -1)
        assert np.allclose(tree["moments"]["mean"], flat.mean(0))
        assert np.allclose(tree["moments"]["variance"], flat.var(0, ddof=1))


def test_check_fails_on_a_constant_chain():
    path = linear_run(draws=1000)
    assert "verdict: ok" in run("summary", path, "--check").stdout
    with h5py.File(path, "r+") as file:
        file["posterior/sigma"][:, 2] = 1.0
    assert "constant in sigma (chain 3)" in run("summary", path, "--check", code=1).stderr
    assert summary(path)["verdict"] == "suspect"


def test_export_round_trips():
    path = linear_run(3, 50)
    draws = stored_draws(path)
    header, *rows = csv.reader(run("export", path).stdout.splitlines())
    assert header == [".chain", ".draw", *NAMES]
    values = np.array(rows, dtype=float)
    assert values[:, :2].tolist() == [[c, d] for c in range(1, 4) for d in range(1, 51)]
    assert np.array_equal(values[:, 2:], draws.reshape(150, -1))
    run("export", path, "-o", "draws.safetensors")
    tensors = load_file("draws.safetensors")
    assert np.array_equal(tensors["coef"], draws[..., 1:3])
    assert np.array_equal(tensors["sigma"], draws[..., 3])


def test_a_network_is_digested_and_exported_whole():
    path = sample(
        table(), "net.h5", *LINEAR[2:], "--model", "mlp:5", "--draws", 12, "--epochs", 300
    )
    assert not any(name.startswith("w1[") for name in summary(path)["parameters"])
    assert any(name.startswith("rms[") for name in summary(path)["parameters"])
    with h5py.File(path) as file:
        weights = file["posterior/w1"][:].swapaxes(0, 1)
    run("export", path, "--all-draws", "-o", "net.safetensors")
    assert np.array_equal(load_file("net.safetensors")["w1"], weights)
    rows = csv.DictReader(run("export", path).stdout.splitlines())
    column = np.array([row[f"w1[4,{FEATURES[1]}]"] for row in rows], dtype=np.float32)
    assert np.array_equal(column, weights[:, :, 3, 1].ravel())


def test_export_never_overwrites_a_run():
    path = linear_run()
    shutil.copy(path, "copy")
    run("export", "copy", "-o", "copy", code=64)
    run("export", "copy", "-o", path, code=64)
    assert path.read_bytes() == Path("copy").read_bytes()


@pytest.mark.parametrize("name", ["summary", "export"])
def test_bad_arguments_are_named(name):
    assert "name a run file" in run(name, code=64).stderr
    assert "absent.h5" in run(name, "absent.h5", code=74).stderr
    assert "not an HDF5 file" in run(name, table(), code=65).stderr


def test_a_live_and_then_killed_run_opens():
    options = [*LINEAR[2:], "--model", "mlp:5", "--sampler", "sgld", "--chains", 2]
    options += ["--warmup", 1000, "--thin", 2000, "--draws", 50000]
    words = command("sample", table(), *options, "-o", "run.h5")
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        try:
            seen = 0
            while seen < 4:
                assert process.poll() is None
                time.sleep(0.1)
                seen = summary("run.h5")["draws"] if Path("run.h5").exists() else 0
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    found = summary("run.h5")
    assert found["draws"] >= seen and not found["finished"]
    assert any("not finished" in note for note in found["notes"])
    data = az.from_netcdf("run.h5")
    assert data.posterior.sizes["draw"] == data.sample_stats.sizes["draw"] == found["draws"]
    assert np.isfinite(data.posterior.w1).all()
    assert data.moments["count"] == 0 and np.isnan(data.moments["mean"]).all()
