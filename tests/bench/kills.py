"""Kills runs, and checks that each resumes to the draws of one that was left alone.

    python tests/bench/kills.py [KILLS]

KILLS (300) are at random moments, of the coordinator or a worker. Then comes a kill before each
write of a new run, and of a lengthened one.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np

from harness import command, contents, run, sample, write_table

PATIENCE = 120  # seconds, after which a job has hung
# Without this mpirun gives ranks that have already exited a second to die, twice.
QUICK = {**os.environ, "OMPI_MCA_odls_base_sigkill_timeout": "0"}
RECIPES = [
    "--model mlp:40,40 --epochs 2000 --draws 300 --chains 3",
    "--model linear --draws 30000 --chains 3",
    "--model mlp:20 --sampler sgld --warmup 2000 --thin 10 --draws 2000 --chains 2",
    "--model mlp:40,40 --sampler swag --epochs 2000 --draws 100 --chains 3",
]


def write_data() -> Path:
    rng = np.random.default_rng(0)
    a, noise = rng.normal(size=(2, 300))
    return write_table("data.csv", {"a": a, "g": rng.choice(list("uvw"), 300), "y": a + noise})


def shown_draws(path: Path | str, reference: Path | str) -> int:
    """Reads every dataset in plain h5py, and insists that the draws are the reference's first."""
    contents(path)
    with h5py.File(path) as file, h5py.File(reference) as whole:
        draws = len(file["posterior/draw"])
        if draws == 1 and file["run/state"][()] == 0:
            return 0
        for group in {"posterior", "sample_stats", "probe"} & set(whole):
            for name, item in file[group].items():
                if item.maxshape[0] is None:
                    assert item[()].tobytes() == whole[group][name][:draws].tobytes(), item.name
    return draws


def assert_same(path: Path | str, reference: Path | str) -> None:
    ours, theirs = contents(path), contents(reference)
    assert ours.keys() == theirs.keys()
    assert not (different := [name for name in ours if ours[name] != theirs[name]]), different


def process_of(launcher: int, rank: int) -> int | None:
    """The launcher's child with this rank, or None if it has ended."""
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
            mark = f"\0OMPI_COMM_WORLD_RANK={rank}\0".encode()
            if parent == launcher and mark in b"\0" + (folder / "environ").read_bytes():
                return int(folder.name)
        except OSError:
            continue
    return None


def start(*words: object, ranks: int | None = None) -> subprocess.Popen[str]:
    """Returns once the run has read its data, or has ended."""
    job = subprocess.Popen(
        command(*words, ranks=ranks),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=QUICK,
    )
    assert job.stderr
    while (line := job.stderr.readline()) and "parameters;" not in line:
        pass
    return job


def kill_once(words: list[str], ranks: int | None, rng: random.Random) -> int:
    """Returns the job's status, which is 0 if it finished first."""
    with start(*words, ranks=ranks) as job:
        try:
            time.sleep(rng.uniform(0, 0.15))
            victim = process_of(job.pid, rng.randrange(ranks)) if ranks else job.pid
            if victim and job.poll() is None:
                os.kill(victim, signal.SIGKILL)
        except ProcessLookupError:
            pass
        log = job.communicate(timeout=PATIENCE)[1]
    assert "sgmc: error" not in log, log
    return job.returncode


def kill_at_random(kills: int, recipes: list[str], launches: list[int | None]) -> int:
    """Returns the number of runs that it took."""
    rng, runs = random.Random(1), 0
    while kills > 0:
        options = [*recipes[runs % len(recipes)].split(), "--target", "y", "--seed", "7"]
        reference = Path(f"whole{runs % len(recipes)}.h5")
        if not reference.exists():
            sample("data.csv", reference, *options)
        words = ["sample", "data.csv", *options, "-o", "run.h5", "--resume"]
        Path("run.h5").unlink(missing_ok=True)
        seen, runs = 0, runs + 1
        while kills > 0 and kill_once(
            [*words, "--checkpoint-every", "0.02"], rng.choice(launches), rng
        ):
            kills -= 1
            draws = shown_draws("run.h5", reference) if Path("run.h5").exists() else 0
            assert draws >= seen
            seen = draws
        run(*words)
        assert_same("run.h5", reference)
    return runs


def fault_at(write: int, full: bool = False) -> dict[str, str]:
    """The environment in which sgmc is killed before this write, or finds the disk full."""
    library = Path("faults.so").absolute()
    if not library.exists():
        source = Path(__file__).with_name("faults.c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return {
        **QUICK,
        "LD_PRELOAD": str(library),
        "SGMC_FAULT_AT": str(write),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        **({"SGMC_FAULT_FULL": "1"} if full else {}),
    }


def kill_before_each_write(options: str, lengthen: bool, stride: int = 1) -> int:
    """Returns the number of writes."""
    words = ["data.csv", *options.split(), "--target", "y", "--seed", "7", "--draws", "6"]
    sample("data.csv", "short.h5", *words[1:])
    shutil.copy("short.h5", "whole.h5")
    run("resume", "whole.h5", "--draws", 9 if lengthen else 6)
    job = ["resume", "run.h5", "--draws", "9"] if lengthen else ["sample", *words, "-o", "run.h5"]
    for write in range(0, sys.maxsize, stride):
        Path("run.h5").unlink(missing_ok=True)
        if lengthen:
            shutil.copy("short.h5", "run.h5")
        status = run(*job, code=None, env=fault_at(write)).returncode
        assert status in (0, -signal.SIGKILL)
        assert shown_draws("run.h5", "whole.h5") >= 6 * lengthen
        run("resume", "run.h5")
        assert_same("run.h5", "whole.h5")
        if status == 0:
            break
    return write


def main() -> None:
    kills = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_data()
        runs = kill_at_random(kills, RECIPES, [None, 2, 3, 4])
        print(f"{kills} kills at random in {runs} runs: nothing lost, and every bit the same")
        for options, lengthen in [
            ("--model linear --chains 2", False),
            ("--model mlp:4 --epochs 50 --chains 2", True),
            ("--model mlp:4 --sampler swag --swag-rank 2 --epochs 50 --chains 2", False),
        ]:
            writes = kill_before_each_write(options, lengthen)
            print(f"a kill before each of {writes} writes of {options}: the same")


if __name__ == "__main__":
    main()
