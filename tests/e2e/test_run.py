"""A run as a job: its ranks, its failures, its messages, and the C interface to it."""

import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import BINARY, command, contents, run, sample, summary, write_table

LINEAR = ["--model", "linear", "--target", "y"]
ENDLESS = ["--model", "mlp:5", "--target", "y", "--sampler", "sgld", "--chains", 2]
ENDLESS += ["--warmup", 1000, "--thin", 2000, "--draws", 50000, "-o", "run.h5"]
PATIENCE = 120  # seconds, after which a job has hung


@pytest.fixture(autouse=True)
def table(scratch):
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 300))
    columns = {"a": a, "g": rng.choice(list("uvw"), 300), "y": 1 + 2 * a + noise}
    write_table("data.csv", columns)


def tall_logistic():
    rng = np.random.default_rng(1)
    a, weights = rng.normal(size=20000).round(2), rng.integers(1, 3, 20000)
    columns = {"a": a, "g": rng.choice(["u", "v"], 20000, p=[0.999, 0.001]), "w": weights}
    write_table("data.csv", {**columns, "y": (rng.logistic(a) > 0).astype(int)})


@pytest.mark.parametrize(
    "options",
    [
        "--model logistic --weights w --draws 100",
        "--model mlp:7,5 --epochs 200 --draws 20 --chains 3",
        "--model mlp:150,150 --sampler swag --epochs 8 --draws 6 --swag-rank 3",
    ],
)
@pytest.mark.parametrize(
    "ranks", [pytest.param(2, marks=pytest.mark.slow), 3, pytest.param(5, marks=pytest.mark.slow)]
)
def test_ranks_do_not_change_a_bit(options, ranks):
    if "logistic" in options:
        tall_logistic()
    words = [*options.split(), "--target", "y", "--seed", 5]
    alone = contents(sample("data.csv", "alone.h5", *words))
    shared = contents(sample("data.csv", "shared.h5", *words, ranks=ranks, timeout=PATIENCE))
    assert {"moments/mean", "moments/chain_variance"} < alone.keys() == shared.keys()
    assert [name for name in alone if alone[name] != shared[name]] == []


def test_moments_are_those_of_the_draws():
    options = ["--model", "mlp:4", "--likelihood", "gaussian", "--epochs", 200, "--draws", 17]
    path = sample("data.csv", "run.h5", *options, "--target", "y", "--chains", 3)
    with h5py.File(path) as file:
        blocks = [file["posterior"][name][:] for name in ["w1", "b1", "w2", "b2", "sigma"]]
        draws = np.dstack([block.reshape(17, 3, -1) for block in blocks]).astype(float)
        moments = {name: item[()] for name, item in file["moments"].items()}
    assert moments["count"] == 51 and list(moments["chain_count"]) == [17] * 3
    for prefix, axes in [("", (0, 1)), ("chain_", 0)]:
        assert moments[f"{prefix}mean"] == pytest.approx(draws.mean(axes), rel=1e-9)
        assert moments[f"{prefix}variance"] == pytest.approx(draws.var(axes, ddof=1), rel=1e-9)


def test_neighbouring_seeds_share_no_chain():
    traces = []
    for seed in [1, 2]:
        path = sample("data.csv", "run.h5", *LINEAR, "--chains", 8, "--seed", seed)
        with h5py.File(path) as file:
            traces.extend(file["posterior/sigma"][:].T)
    assert np.abs(np.corrcoef(traces) - np.eye(16)).max() < 0.15


def test_a_random_seed_is_printed_and_repeats_the_run():
    message = run("sample", "data.csv", *LINEAR, "--draws", 20, "-o", "first.h5").stderr
    seed = re.search(r"seed (\d+)", message)[1]
    again = sample("data.csv", "again.h5", *LINEAR, "--draws", 20, "--seed", seed)
    fresh = sample("data.csv", "fresh.h5", *LINEAR, "--draws", 20)
    assert contents(again) == contents("first.h5") != contents(fresh)


@pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ("data.csv --model linear --step-size 1e6", 1, r"chain \d diverged at step \d+; lower"),
        ("data.csv --model mlp:9 --step-size 1e6", 1, r"chain \d diverged at step \d+; lower"),
        ("data.csv --model poisson", 65, r"data\.csv.*\b2\b"),
        ("absent.csv --model linear", 74, r"absent\.csv"),
        ("data.csv --model linear --chains none", 64, "--chains takes a whole number"),
        ("data.csv --model linear --nonsense", 64, "--nonsense"),
        ("data.csv --model linear -o absent/run.h5", 74, "absent/run.h5"),
    ],
)
def test_a_failure_ends_every_rank_and_is_printed_once(options, code, message, ranks):
    words = ["sample", "--target", "y", "-o", "run.h5", *options.split()]
    # Without this mpirun gives ranks that have already exited a second to die, twice.
    quick = {**os.environ, "OMPI_MCA_odls_base_sigkill_timeout": "0"}
    stderr = run(*words, ranks=ranks, code=code, timeout=PATIENCE, env=quick).stderr
    assert len([line for line in stderr.splitlines() if re.search(message, line)]) == 1, stderr
    assert Path("run.h5").exists() == (code == 1)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--model linear --activation relu", "--activation"),
        ("--model linear --learning-rate 0.1", "--learning-rate"),
        ("--model linear --schedule cyclical", "--schedule"),
        ("--model linear --sampler hmc --batch 8", "--batch"),
        ("--model linear --sampler hmc --step-size 0.1", "--step-size"),
        ("--model linear --sampler swag --temperature 2", "--temperature"),
        ("--model linear --sampler swag --swag-rank 1", "--swag-rank"),
        ("--model linear --epochs 5 --thin 2", "--epochs"),
        ("--model linear --epochs 5 --draws 1000", "--epochs"),
        ("--model linear --prior-only --prior flat", "--prior-only"),
        ("--model linear --prior gamma(1,1)", "--prior"),
        ("--model linear --sampler nuts", "nuts"),
        ("--model poisson --prior-sigma flat", "--prior-sigma"),
        ("--model mlp:5 --offset a", "--offset"),
        ("--model mlp:5 --gradient control-variate", "--gradient"),
        ("--model mlp:5 --prior flat", "--prior"),
        ("--model mlp:5,0", "mlp:5,0"),
        ("--model mlp", "mlp:50"),
        ("--model forest", "forest"),
        ("--model linear data.csv", "one data file"),
        ("", "--model"),
    ],
)
def test_options_that_cannot_take_effect_are_refused(options, named):
    words = ["sample", "data.csv", "--target", "y", "-o", "run.h5", *options.split()]
    assert named in run(*words, code=64).stderr
    assert os.listdir() == ["data.csv"]


def test_no_file_is_lost():
    data = Path("data.csv").read_bytes()
    Path("run.h5").write_text("precious")
    Path("link.h5").symlink_to("data.csv")
    assert "--force" in run("sample", "data.csv", *LINEAR, "-o", "run.h5", code=64).stderr
    for output in ["data.csv", "./data.csv", "link.h5"]:
        result = run("sample", "data.csv", *LINEAR, "--force", "-o", output, code=64)
        assert "an input" in result.stderr
    run("sample", "data.csv", *LINEAR, "--drop", "absent", "--force", "-o", "run.h5", code=None)
    assert Path("data.csv").read_bytes() == data and Path("run.h5").read_text() == "precious"


def test_a_file_size_limit_is_an_error_and_keeps_the_old_run():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    Path("run.h5").write_text("precious")
    words = ["sample", "data.csv", *LINEAR, "--force", "-o", "run.h5"]
    assert "run.h5" in run(*words, code=74, preexec_fn=limit).stderr
    assert sorted(os.listdir()) == ["data.csv", "run.h5"]
    assert Path("run.h5").read_text() == "precious"


def child_with_rank(parent, rank):
    for children in Path(f"/proc/{parent}/task").glob("*/children"):
        for child in children.read_text().split():
            if (
                f"OMPI_COMM_WORLD_RANK={rank}\0".encode()
                in Path(f"/proc/{child}/environ").read_bytes()
            ):
                return int(child)
    return pytest.skip("this system does not list a process's children")


def test_progress_is_logged_and_a_killed_worker_ends_the_job():
    words = command("sample", "data.csv", *ENDLESS, ranks=3)
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as job:
        try:
            log = b""
            while not re.search(rb"%, [1-9]\d* of 50000 draws.* \d+:\d\d:\d\d left\n", log):
                line = job.stderr.readline()
                assert line, log
                log += line
            while not (seen := summary("run.h5")["draws"]):
                time.sleep(0.1)
            os.kill(child_with_rank(job.pid, 2), signal.SIGKILL)
            log += job.communicate(timeout=PATIENCE)[1]
        finally:
            job.terminate()
    assert job.returncode != 0 and b"\r" not in log and b"\033" not in log
    found = summary("run.h5")
    assert found["draws"] >= seen and not found["finished"]
    with h5py.File("run.h5") as file:
        assert np.isfinite(file["posterior/w1"][: found["draws"]]).all()


def test_help_and_version():
    assert re.fullmatch(r"sgmc \d+\.\d+\.\d+\n", run("--version").stdout)
    commands = ["sample", "summary", "predict", "evaluate", "export"]
    overview = run("--help").stdout
    for name in commands:
        assert name in overview and f"Usage: sgmc {name}" in run(name, "--help").stdout
    text = run("sample", "--help", ranks=2).stdout
    assert text.count("Usage:") == 1
    assert all(word in text for word in ["--step-size", "--prior-only", "softmax", "swag"])
    assert "Usage" in run(code=64).stderr and "simple" in run("simple", code=64).stderr


@pytest.mark.parametrize("launcher", [[], command(ranks=3)[:-1]], ids=["alone", "mpirun"])
def test_a_c_program_gets_the_draws_of_the_command(launcher):
    program = BINARY.parent / "tests" / "sample_from_c"
    if not program.exists():
        pytest.skip("built without SGMC_TESTS")
    result = subprocess.run([*launcher, program], capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == ["50 of 50 draws"] and "300 rows" in result.stderr
    path = sample("data.csv", "command.h5", *LINEAR, "--draws", 50, "--seed", 3)
    assert contents("library.h5") == contents(path)
