"""Stopping, killing, resuming, lengthening and merging runs."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pytest

import kills
import torn
from harness import BINARY, command, contents, run, sample, summary
from kills import PATIENCE, QUICK, assert_same, shown_draws

LINEAR = ["--model", "linear", "--target", "y", "--seed", 1]
NETWORK = ["--model", "mlp:5", "--target", "y", "--seed", 1, "--sampler", "sgld", "--chains", 2]
ENDLESS = [*NETWORK, "--warmup", 1000, "--thin", 3000, "--draws", 30000]


@pytest.fixture(autouse=True)
def table(scratch):
    kills.write_data()


def killed_run(*options):
    """A run that was killed before it wrote anything but its skeleton."""
    words = ["sample", "data.csv", *options, "-o", "run.h5"]
    run(*words, code=-signal.SIGKILL, env=kills.fault_at(0))
    Path("run.h5.lock").unlink()
    return Path("run.h5")


def wait_until(condition, job):
    while not condition():
        assert job.poll() is None
        time.sleep(0.05)


def has_draws():
    return Path("run.h5").exists() and summary("run.h5")["draws"] > 3


@pytest.mark.parametrize(
    "options",
    [
        pytest.param("--model linear --draws 3000 --chains 3", marks=pytest.mark.slow),
        pytest.param(
            "--model mlp:150,150 --epochs 40 --draws 12 --chains 2", marks=pytest.mark.slow
        ),
        "--model mlp:150,150 --sampler swag --epochs 40 --draws 5 --swag-rank 3 --chains 2",
    ],
)
def test_a_run_in_pieces_on_changing_ranks_equals_a_whole_one(options):
    words = [*options.split(), "--target", "y", "--seed", 2]
    sample("data.csv", "whole.h5", *words)
    job = ["sample", "data.csv", *words, "-o", "run.h5", "--resume"]
    run(*job, "--time-limit", 1e-6, code=75)
    for ranks in [None, 3, None, None]:
        result = run(*job, "--time-limit", 0.01, ranks=ranks, code=None, env=QUICK)
        assert result.returncode in (0, 75), result.stderr
    run(*job, ranks=2)
    assert_same("run.h5", "whole.h5")


@pytest.mark.parametrize(
    ("ranks", "victim", "number"),
    [
        (None, None, signal.SIGINT),
        (None, None, signal.SIGTERM),
        pytest.param(3, None, signal.SIGUSR1, marks=pytest.mark.slow),
        pytest.param(3, 2, signal.SIGTERM, marks=pytest.mark.slow),
        pytest.param(3, 0, signal.SIGINT, marks=pytest.mark.slow),
    ],
)
def test_a_signal_stops_at_a_checkpoint_that_readers_can_use(ranks, victim, number):
    with kills.start("sample", "data.csv", *ENDLESS, "-o", "run.h5", ranks=ranks) as job:
        try:
            wait_until(has_draws, job)
            for words in [
                ["resume", "run.h5"],
                ["sample", "data.csv", *LINEAR, "--force", "-o", "run.h5"],
            ]:
                assert "another run is writing" in run(*words, code=74).stderr
            run("predict", "run.h5", "data.csv", "--draws", 2)
            for _ in range(1 if ranks else 2):  # Slurm sends TERM twice
                os.kill(
                    kills.process_of(job.pid, victim) if victim is not None else job.pid, number
                )
            log = job.communicate(timeout=PATIENCE)[1]
        finally:
            job.terminate()
    assert job.returncode == 75 and log.count("'sgmc resume run.h5' continues") == 1, log
    assert sorted(os.listdir()) == ["data.csv", "run.h5"]
    data = az.from_netcdf("run.h5")
    draws = data.posterior.sizes["draw"]
    assert draws == summary("run.h5")["draws"] == data.moments["chain_count"].min()
    assert data.moments["count"] == data.moments["chain_count"].sum()
    shortest = int(data.moments["chain_count"].argmin("chain"))
    weights = data.posterior.w1.isel(chain=shortest).values.reshape(draws, -1).astype(float)
    assert data.moments["chain_mean"][shortest, : weights.shape[1]].values == pytest.approx(
        weights.mean(0)
    )


@pytest.mark.parametrize("how", ["signal", "time limit"])
def test_loading_is_abandoned_with_nothing_written(how):
    os.mkfifo("pipe.csv")
    limit = ["--time-limit", 0.01] if how == "time limit" else []
    words = command("sample", "pipe.csv", *LINEAR, *limit, "-o", "run.h5")
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as job:
        if limit:
            log = job.communicate(timeout=PATIENCE)[1]
        else:
            with open("pipe.csv", "w"):  # which waits until sgmc is reading
                job.send_signal(signal.SIGUSR1)
                log = job.communicate(timeout=PATIENCE)[1]
    assert job.returncode == 75 and "nothing written" in log
    assert sorted(os.listdir()) == ["data.csv", "pipe.csv"]


@pytest.mark.slow
def test_kills_at_random_moments_lose_nothing():
    kills.kill_at_random(30, kills.RECIPES[:2], [None, None, 3])


@pytest.mark.slow
def test_a_kill_before_every_third_write_loses_nothing():
    assert kills.kill_before_each_write("--model linear --chains 1", lengthen=True, stride=3) > 30


def test_all_extents_grow_in_one_page():
    assert torn.check_each_prefix(4) == 1


@pytest.mark.slow
def test_extents_of_more_than_a_page_show_no_wrong_number():
    assert torn.check_each_prefix(31) == 2


@pytest.mark.parametrize("ranks", [None, pytest.param(3, marks=pytest.mark.slow)])
def test_a_full_disk_ends_the_run_at_once(ranks):
    words = ["sample", "data.csv", *ENDLESS, "--checkpoint-every", 0.02, "-o", "run.h5"]
    result = run(*words, ranks=ranks, code=74, env=kills.fault_at(400, full=True), timeout=PATIENCE)
    assert result.stderr.count("cannot write run.h5: No space left") == 1
    assert not summary("run.h5")["finished"]


def test_a_run_that_met_a_full_disk_resumes():
    words = [*NETWORK, "--warmup", 200, "--thin", 20, "--draws", 200]
    sample("data.csv", "whole.h5", *words)
    run("sample", "data.csv", *words, "-o", "run.h5", code=74, env=kills.fault_at(45, full=True))
    shown_draws("run.h5", "whole.h5")
    run("resume", "run.h5")
    assert_same("run.h5", "whole.h5")


@pytest.mark.parametrize(
    ("words", "code", "named"),
    [
        ("resume run.h5 --seed 2", 64, "with --seed 1, and cannot continue with --seed 2"),
        ("resume run.h5 --chains 3", 64, "with --chains 4,"),
        ("resume run.h5 --no-intercept", 64, "without --no-intercept"),
        ("resume run.h5 --model poisson", 64, "--model linear"),
        ("resume run.h5 --model ./other.so", 64, "--model linear"),
        ("resume run.h5 --init-from run.h5", 64, "without --init-from"),
        ("resume run.h5 --draws 19", 64, "cannot shrink"),
        ("resume run.h5 --force", 64, "--force"),
        ("resume run.h5 --data changed.csv", 65, "other values"),
        ("resume run.h5 --data short.csv", 65, "299 rows, not 300"),
        ("resume run.h5 --data renamed.csv", 65, "names of columns"),
        ("resume run.h5 --time-limit 1:75", 64, "H:MM:SS"),
        ("resume run.h5 data.csv", 64, "--data"),
        ("resume", 64, "name the run file"),
        ("resume absent.h5", 74, "absent.h5"),
        ("resume data.csv", 65, "not an HDF5 file"),
        ("sample data.csv -o run.h5 --resume --draws 30", 64, "sgmc resume --draws"),
        ("sample data.csv -o run.h5 --resume --force", 64, "--force"),
        ("sample data.csv -o run.h5 --model linear --target y", 64, "--resume"),
        ("sample changed.csv -o run.h5 --resume", 65, "other values"),
    ],
)
def test_a_change_is_refused_and_the_file_untouched(words, code, named):
    before = killed_run(*LINEAR, "--draws", 20).read_bytes()
    lines = Path("data.csv").read_text().splitlines(keepends=True)
    Path("changed.csv").write_text("".join([*lines[:-1], "0,u,0\n"]))
    Path("short.csv").write_text("".join(lines[:-1]))
    Path("renamed.csv").write_text("".join(["b,g,y\n", *lines[1:]]))
    assert named in run(*words.split(), code=code).stderr
    assert Path("run.h5").read_bytes() == before and not Path("run.h5.lock").exists()


def test_omitted_options_come_from_the_file_and_data_may_move(monkeypatch):
    killed_run("--model", "linear", "--target", "y", "--draws", 20, "--temperature", 2)
    with h5py.File("run.h5") as file:
        seed = file.attrs["seed"]
    sample("data.csv", "whole.h5", *LINEAR, "--draws", 20, "--temperature", 2, "--seed", seed)
    os.mkdir("elsewhere")
    shutil.copy("run.h5", "elsewhere")
    monkeypatch.chdir("elsewhere")
    run("resume", "run.h5", "--sampler", "auto", "--temperature", "2.0", "--time-limit", "1:00:00")
    assert_same("run.h5", "../whole.h5")
    os.rename("../data.csv", "moved.csv")
    assert "--data" in run("resume", "../run.h5", code=74).stderr
    run("resume", "../run.h5", "--data", "moved.csv")
    assert_same("../run.h5", "../whole.h5")


def test_a_finished_run_is_left_alone():
    path = sample("data.csv", "run.h5", *LINEAR, "--draws", 20)
    before = path.stat().st_mtime_ns, path.read_bytes()
    assert "already finished" in run("sample", "data.csv", *LINEAR, "-o", path, "--resume").stderr
    Path("data.csv").write_text("a,g,y\n1,u,2\n2,v,3\n4,u,1\n0,v,7\n5,u,5\n")
    run("sample", "data.csv", *LINEAR, "-o", path, "--resume", code=65)
    os.remove("data.csv")
    run("resume", path, "--draws", 20)
    assert (path.stat().st_mtime_ns, path.read_bytes()) == before


def test_another_cpu_continues_with_a_note():
    killed_run(*LINEAR, "--draws", 20)
    with h5py.File("run.h5", "r+") as file:
        file.attrs["instruction_set"] = "other"
        file["posterior/sigma"].attrs["units"] = "metres"
    assert "another type of CPU" in run("resume", "run.h5").stderr
    assert az.from_netcdf("run.h5").posterior.sizes["draw"] == 20


def test_a_run_file_never_names_a_library_to_load():
    killed_run(*LINEAR, "--draws", 20)
    with h5py.File("run.h5", "r+") as file:
        request = json.loads(file["model"].attrs["request"])
        request["options"]["model"] = "./library.so"
        file["model"].attrs["request"] = json.dumps(request)
    assert "--model PLUGIN.so" in run("resume", "run.h5", code=64).stderr


def test_a_plug_in_is_named_again_and_must_be_the_same():
    library = BINARY.parent / "plugins" / "mixture.so"
    words = ["--target", "y", "--features", "", "--seed", 1, "--chains", 2, "--draws", 40]
    sample("data.csv", "whole.h5", "--model", library, *words)
    sample("data.csv", "run.h5", "--model", library, *words, "--draws", 15)
    shutil.copy(library, "moved.so")
    Path("changed.so").write_bytes(library.read_bytes() + b"\0")
    longer = ["resume", "run.h5", "--draws", 40]
    assert "--model PLUGIN.so" in run(*longer, code=64).stderr
    assert "same library" in run(*longer, "--model", "./changed.so", code=64).stderr
    run(*longer, "--model", "./moved.so")
    assert shown_draws("run.h5", "whole.h5") == 40


def test_tiny_draws_share_their_writes():
    words = [*LINEAR, "--chains", 1, "--step-size", 1e-4, "--thin", 1, "--draws", 100000]
    sample("data.csv", "run.h5", *words, env=kills.fault_at(10000))


def test_a_lengthened_run_equals_a_long_one():
    sample("data.csv", "whole.h5", *LINEAR, "--draws", 130)
    sample("data.csv", "run.h5", *LINEAR, "--draws", 50)
    run("resume", "run.h5", "--draws", 70)
    run("resume", "run.h5", "--draws", 130, ranks=2)
    ours, theirs = contents("run.h5"), contents("whole.h5")
    assert [name for name in theirs if ours[name] != theirs[name]] == ["chains/stein"]
    assert summary("run.h5")["finished"]
    run("sample", "data.csv", *LINEAR, "--draws", 50, "-o", "run.h5", "--resume")


def test_lengthening_repeats_cycles_and_ends_annealing():
    words = [*NETWORK, "--step-size", 1e-4, "--schedule", "cyclical", "--temperature", "4:0.5"]
    shutil.copy(sample("data.csv", "short.h5", *words, "--epochs", 100, "--draws", 12), "run.h5")
    run("resume", "run.h5", "--draws", 24)
    assert shown_draws("short.h5", "run.h5") == 12
    with h5py.File("run.h5") as file:
        steps, heat = file["sample_stats/step_size"][()], file["sample_stats/temperature"][()]
    assert np.array_equal(steps[12:], steps[:12]) and steps[0, 0] != steps[1, 0]
    assert (heat[11:] == 0.5).all() and heat[0, 0] > 1


def test_an_optimising_method_is_not_lengthened():
    sample("data.csv", "run.h5", *LINEAR, "--sampler", "swag", "--warmup", 100, "--draws", 5)
    assert "optimising" in run("resume", "run.h5", "--draws", 9, code=64).stderr


def test_merged_runs_are_one_run_of_all_their_chains():
    for seed, chains in [(1, 2), (2, 1), (3, 3)]:
        sample("data.csv", f"{seed}.h5", *LINEAR, "--seed", seed, "--chains", chains, "--draws", 40)
    run("merge", "1.h5", "2.h5", "3.h5", "-o", "all.h5")
    found = summary("all.h5")
    assert (found["chains"], found["draws"], found["finished"]) == (6, 40, True)
    run("predict", "all.h5", "data.csv")
    for draws in [40, 60]:
        for name in ["1.h5", "2.h5", "3.h5", "all.h5"]:
            run("resume", name, "--draws", draws)
        for name, axis in [("posterior/coef", 1), ("sample_stats/energy", 1), ("chains/seed", 0)]:
            parts = []
            for path in ["1.h5", "2.h5", "3.h5", "all.h5"]:
                with h5py.File(path) as file:
                    parts.append(file[name][()])
            assert np.array_equal(np.concatenate(parts[:3], axis), parts[3])
        with h5py.File("all.h5") as file:
            assert file["moments/count"][()] == 6 * draws
            assert file["moments/variance"][-1] == pytest.approx(
                file["posterior/sigma"][()].var(ddof=1)
            )
    assert az.from_netcdf("all.h5").posterior.sizes["chain"] == 6


@pytest.mark.parametrize(
    ("options", "code", "named"),
    [
        ("--seed 1", 64, "share a seed"),
        ("--temperature 2", 64, "with --temperature 2, and a.h5 without"),
        ("--draws 30", 64, "has 30"),
        ("other data", 65, "different data"),
        ("unfinished", 65, "has not finished"),
    ],
)
def test_runs_that_differ_are_not_merged(options, code, named):
    words = [*LINEAR, "--draws", 20]
    sample("data.csv", "a.h5", *words)
    if options == "other data":
        Path("data.csv").write_text(Path("data.csv").read_text() + "0,u,0\n")
    if options == "unfinished":
        killed_run(*words, "--seed", 2)
    else:
        sample(
            "data.csv", "run.h5", *words, "--seed", 2, *(options.split() if "--" in options else [])
        )
    assert named in run("merge", "a.h5", "run.h5", "-o", "all.h5", code=code).stderr
    assert (
        "also the input" in run("merge", "a.h5", "run.h5", "-o", "a.h5", "--force", code=64).stderr
    )
    assert not list(Path().glob("all*")) and not list(Path().glob("*.partial"))


def test_a_run_too_large_for_the_disk_is_refused_with_its_size():
    words = ["--model", "mlp:1000,1000", "--target", "y", "--draws", 1e8, "--thin", 1]
    assert " PB" in run("sample", "data.csv", *words, "-o", "run.h5", code=74).stderr
    assert os.listdir() == ["data.csv"]


@pytest.mark.slow  # the sanitizers cannot start under such a limit
def test_chains_too_large_for_memory_are_refused_with_their_size():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    words = ["--model", "mlp:2000,2000", "--target", "y", "--chains", 40, "-o", "run.h5"]
    message = run("sample", "data.csv", *words, code=1, preexec_fn=limit).stderr
    assert "40 chains needs" in message and " GB of memory" in message
    assert os.listdir() == ["data.csv"]
