"""The job scripts, a real Slurm, and several hosts. The tests start and stop what they use."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from harness import BINARY, contents, sample, summary, write_table
from hosts import Unavailable, network
from slurm_cluster import JOBS, PATIENCE, slurm

OPTIONS = ["--model", "logistic", "--target", "y", "--seed", "1", "--draws", "30", "--warmup", "30"]


@pytest.fixture(autouse=True)
def table(scratch):
    rng = np.random.default_rng(0)
    a = rng.normal(size=5000)
    columns = {"a": a, "g": rng.choice(list("uv"), 5000), "y": (rng.logistic(a) > 0).astype(int)}
    write_table("data.csv", columns)


@pytest.fixture
def start():
    with ExitStack() as stack:

        def enter(component):
            try:
                return stack.enter_context(component)
            except Unavailable as reason:
                return pytest.skip(str(reason))

        yield enter


@pytest.mark.slow
def test_slurm_runs_the_shipped_script(start):
    cluster = start(slurm())
    job = cluster.submit("-n", 3, JOBS / "sample.slurm", "data.csv", *OPTIONS, "-o", "my run.h5")
    cluster.drain()
    assert cluster.facts(job)["JobState"] == "COMPLETED", cluster.logs()
    assert contents("my run.h5") == contents(sample("data.csv", "alone.h5", *OPTIONS))


@pytest.mark.slow
@pytest.mark.parametrize(("k", "ranks"), [(1, [1, 2, 1]), (3, [1, 1, 1])])
def test_three_hosts_give_the_bits_of_one(start, scratch, k, ranks):
    hosts = start(network(3, scratch))
    options = [*OPTIONS, "--chains", 4 // k, "--ranks-per-chain", k]
    words = hosts.command("sample", "data.csv", *options, "-o", "three.h5", ranks=ranks)
    result = subprocess.run(
        words, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 0, result.stderr
    assert min(hosts.bytes_received()[1:]) > (100_000 if k == 1 else 10_000)  # the rows, or sums
    one = sample("data.csv", "one.h5", *options, ranks=k, timeout=PATIENCE)
    assert contents("three.h5") == contents(one)


def with_stand_ins(script, *arguments, programs, **variables):
    """Runs a job script where only the given shell programs stand for the scheduler's."""
    Path("bin").mkdir(exist_ok=True)
    Path("calls").write_text("")
    for name, body in programs.items():
        Path("bin", name).write_text(f'#!/bin/bash\necho {name} "$@" >>calls\n{body}\n')
        Path("bin", name).chmod(0o700)
    environment = {"PATH": f"{Path('bin').absolute()}:{os.defpath}", **variables}
    result = subprocess.run(
        [JOBS / script, *arguments], env=environment, capture_output=True, timeout=PATIENCE
    )
    return result.returncode, Path("calls").read_text().splitlines()


WARNED = "trap 'exit 75' USR1; kill -USR1 $PPID; while :; do sleep 0.05; done"


@pytest.mark.parametrize(
    ("srun", "state", "restarts", "code", "requeued"),
    [
        (WARNED, "RUNNING", 0, 75, True),
        ("exit 75", "RUNNING", 100, 75, False),
        ("kill -TERM $PPID; exit 75", "COMPLETING", 0, 75, False),
        ("exit 65", "RUNNING", 0, 65, False),
        ("exit 0", "RUNNING", 3, 0, False),
    ],
)
def test_only_a_stopped_job_that_still_runs_requeues(srun, state, restarts, code, requeued):
    status, calls = with_stand_ins(
        *("sample.slurm", "d.csv", "-o", "run.%a.h5"),
        programs={"srun": srun, "squeue": f"echo {state}", "scontrol": ""},
        SLURM_JOB_ID="9",
        SLURM_ARRAY_JOB_ID="7",
        SLURM_ARRAY_TASK_ID="2",
        SLURM_RESTART_COUNT=str(restarts),
    )
    assert calls[0] == "srun --mpi=pmix sgmc sample d.csv -o run.2.h5 --resume"
    assert (status, "scontrol requeue 7_2" in calls) == (code, requeued)


def test_an_array_is_followed_by_its_merge():
    programs = {"sbatch": "echo '7;cluster'"}
    words = ["submit-array", "2", "all.h5", "-p", "short", "--", "d.csv"]
    status, (array, merge) = with_stand_ins(*words, programs=programs)
    assert status == 0 and "--array=1-2 -p short" in array
    assert array.endswith("sample.slurm d.csv --seed %a -o all.%a.h5")
    assert "afterok:7 " in merge and merge.endswith("merge.slurm all.1.h5 all.2.h5 -o all.h5")
    assert with_stand_ins(*words, "--seed", "1", programs=programs) == (64, [])


def test_the_pbs_script_submits_itself_until_the_run_is_finished(scratch):
    variables = {"PBS_O_WORKDIR": str(scratch), "PBS_NODEFILE": "nodes", "SGMC": str(BINARY)}
    programs = {"mpirun": "exit 75", "qsub": 'echo "$SGMC_RESTARTS" >>calls'}
    status, calls = with_stand_ins("sample.pbs", programs=programs, **variables)
    assert (status, calls[1:]) == (75, [f"qsub {JOBS / 'sample.pbs'}", "1"])
    programs["mpirun"] = 'shift 2; exec "$@"'
    status, calls = with_stand_ins("sample.pbs", programs=programs, **variables)
    assert (status, len(calls)) == (0, 1) and summary("run.h5")["finished"]
