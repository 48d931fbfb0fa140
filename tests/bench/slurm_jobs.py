"""The shipped job scripts, on a real Slurm that this starts and stops.

Needs root and `jobs/install cluster`. A run must outlast Slurm's shortest time limit, so this takes
about two minutes.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import harness
from hosts import Unavailable
from measure import sample_cost, scratch
from report import Check, Report, add_subset, make_parser
from slurm_cluster import CPUS, JOBS, Cluster, slurm

DATA = Path("data.csv")
MODEL = ("--target", "y", "--model", "mlp:50", "--sampler", "sgld", "--chains", 1)
# Slurm looks at its clocks every 30 s, so the warning comes 15 to 45 s into a job of a minute.
LIMIT = ("--time", 1, "--signal", "B:USR1@15")
RUN_SECONDS = 60


def verdict(met: bool) -> Check:
    return Check("yes" if met else "no", met)


def draws(path: str) -> int:
    return harness.summary(path)["draws"] if Path(path).exists() else 0


def long_run(extra: list[str]) -> list[object]:
    """Options for about RUN_SECONDS of work."""
    steps, count = 100_000, 300
    seconds = sample_cost(
        DATA, Path("trial.h5"), *MODEL, "--warmup", steps, "--draws", 4, "--thin", 1
    )
    thin = round(RUN_SECONDS * steps / seconds.core_seconds / count)
    return [*MODEL, "--seed", 1, "--warmup", thin, "--thin", thin, "--draws", count, *extra]


def interrupt(report: Report, cluster: Cluster, options: list[object]) -> None:
    with ThreadPoolExecutor() as pool:
        whole = pool.submit(harness.sample, DATA, "whole.h5", *options)
        job = cluster.submit("-n", 2, *LIMIT, JOBS / "sample.slurm", DATA, *options, "-o", "run.h5")
        log = Path(f"slurm-{job}.out")

        def has_restarted(times: int) -> bool:
            facts = cluster.facts(job)
            return int(facts["Restarts"]) >= times or facts["JobState"] in ("COMPLETED", "FAILED")

        cluster.wait_until(lambda: has_restarted(1))
        first = draws("run.h5")
        report.row(
            "warned of its time limit, it requeues", first, verdict("requeueing" in log.read_text())
        )
        cluster.wait_until(lambda: draws("run.h5") > first or has_restarted(2))
        cluster.submit("--partition", "urgent", "-n", CPUS, "--wrap", "true")
        cluster.wait_until(lambda: has_restarted(2))
        report.row(
            "it is pre-empted", draws("run.h5"), verdict("DUE TO PREEMPTION" in log.read_text())
        )
        cluster.drain()
        same = harness.contents("run.h5") == harness.contents(whole.result())
    finished = cluster.facts(job)["JobState"] == "COMPLETED"
    report.row(
        "it finishes with the uninterrupted run's bits", draws("run.h5"), verdict(finished and same)
    )


def cancel(report: Report, cluster: Cluster, options: list[object]) -> None:
    job = cluster.submit("-n", 2, JOBS / "sample.slurm", DATA, *options, "-o", "cancelled.h5")
    cluster.wait_until(lambda: draws("cancelled.h5"))
    cluster.call("scancel", job)
    cluster.drain()
    stays = cluster.facts(job)["JobState"] == "CANCELLED"
    report.row("a cancelled job stays so", draws("cancelled.h5"), verdict(stays))


def array(report: Report, cluster: Cluster) -> None:
    options = ("--target", "y", "--model", "linear", "--chains", 2)
    cluster.call(JOBS / "submit-array", 3, "all.h5", "-n", 2, "--", DATA, *options)
    cluster.drain()
    pooled = harness.summary("all.h5")
    met = pooled["chains"] == 6 and pooled["verdict"] == "ok"
    report.row("an array's three runs are pooled", pooled["draws"], verdict(met))


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", ["interrupt", "cancel", "array"])
    parser.add_argument("--launcher", default="srun --mpi=pmix", help="or 'mpirun --oversubscribe'")
    arguments, extra = parser.parse_known_args()
    os.environ["SGMC_LAUNCHER"] = arguments.launcher
    report = Report()
    with scratch() as folder:
        os.chdir(folder)
        x, noise = np.random.default_rng(0).normal(size=(2, 1000))
        harness.write_table(DATA, {"x": x, "y": np.sin(x) + noise / 4})
        options = long_run(extra)
        try:
            with slurm(requeue_delay=5) as cluster:
                version = cluster.call("sbatch", "--version")
                report.table(
                    f"{version}, {arguments.launcher}", "jobs/sample.slurm", "draws", "seen"
                )
                if "interrupt" in arguments.parts:
                    interrupt(report, cluster, options)
                if "cancel" in arguments.parts:
                    cancel(report, cluster, options)
                if "array" in arguments.parts:
                    array(report, cluster)
        except Unavailable as reason:
            sys.exit(str(reason))
    report.finish()


if __name__ == "__main__":
    main()
