"""What storing draws and checkpoints costs: its share of the Fashion-MNIST job, the coordinator's
time for a message and a megabyte, and from those a projection of the workers that it can feed.
"""

import math
import os
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

import harness
from fashion import files_of
from kills import process_of, start
from measure import CORES, MEGABYTE, scratch
from report import Report, add_subset, at_most, make_parser

NETS = [  # layers and batch
    ([13, 50, 1], 32),
    ([54, 128, 128, 7], 128),
    ([784, 100, 10], 128),
    ([784, 400, 400, 10], 128),
    ([784, 1200, 1200, 10], 128),
]
STEPS_A_DRAW, CHECKPOINT_SECONDS, REPORTS_A_SECOND, BOX_BYTES = 500, 30, 4, 1 << 17


def while_sampling(words: list[object], ranks: int | None, clock: Callable[[int], float]) -> float:
    """How far `clock` of rank 0's process moves from before the file exists to its last commit."""
    with start("sample", *words, "--force", ranks=ranks) as job:
        process = process_of(job.pid, 0) if ranks else job.pid
        assert job.stderr and process
        before = clock(process)
        assert any("100%" in line for line in job.stderr)
        spent = clock(process) - before
        job.communicate()
    assert job.returncode == 0
    return spent


def cpu_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def fashion(report: Report, folder: Path, extra: list[str]) -> None:
    """Whatever time the busiest rank does not spend in its chains is put down to storing."""
    ranks, run = 4 if len(CORES) >= 4 else 2, folder / "run.h5"
    images, labels = files_of("train")
    words: list[object] = [images, "--labels", labels, "--model", "mlp:400,400", "--epochs", 30]
    words += ["--chains", 4, "--seed", 1, "-o", run, *extra]
    seconds = while_sampling(words, ranks, lambda _: time.perf_counter())
    with h5py.File(run) as file:
        stepping = file["chains/seconds"][()].reshape(-1, ranks).sum(0).max()
    report.table("Fashion-MNIST, 784-400-400-10", "ranks", "seconds", "file, MB", "storing, %")
    share = at_most(100 * (1 - stepping / seconds), 3)
    report.row(ranks, seconds, run.stat().st_size / MEGABYTE, share)


def network(folder: Path, layers: list[int]) -> list[object]:
    rng, classes = np.random.default_rng(0), layers[-1]
    y = np.arange(1000) % classes if classes > 1 else rng.normal(size=1000)
    x = rng.normal(size=(1000, layers[0])).astype(np.float32)
    return [
        harness.write_hdf5(folder / "data.h5", X=x, y=y),
        *("--model", "mlp:" + ",".join(map(str, layers[1:-1])), "--chains", 1),
        *("--likelihood", "categorical" if classes > 1 else "gaussian", "-o", folder / "run.h5"),
    ]


def draw_bytes(run: Path) -> int:
    with h5py.File(run) as file:
        items = [
            item for name in ["posterior", "sample_stats", "probe"] for item in file[name].values()
        ]
        return sum(item.nbytes // len(item) for item in items if item.ndim > 1)


def message_cost(folder: Path, layers: list[int], draws: int) -> tuple[float, float]:
    """The megabytes of a message, and the CPU seconds that the coordinator spends on each."""
    words = [*network(folder, layers), "--sampler", "sgld", "--step-size", 1e-9, "--batch", 1]
    words += ["--warmup", 0, "--thin", 1, "--draws", draws]
    seconds = while_sampling(words, 2, cpu_seconds)
    return draw_bytes(folder / "run.h5") / MEGABYTE, seconds / draws


def sync_cost(folder: Path, megabytes: int = 256) -> float:
    """The seconds a megabyte for which a commit waits on this disk."""
    with open(folder / "probe", "wb", buffering=0) as file:
        file.write(os.urandom(int(megabytes * MEGABYTE)))
        before = time.perf_counter()
        os.fdatasync(file.fileno())
        return (time.perf_counter() - before) / megabytes


def coordinator(report: Report, folder: Path) -> None:
    small, quick = message_cost(folder, [170, 100, 10], 6000)
    large, slow = message_cost(folder, [784, 400, 400, 10], 300)
    per_megabyte = (slow - quick) / (large - small)
    per_message, syncing = max(quick - per_megabyte * small, 0), sync_cost(folder)
    report.table("The coordinator's cost", "µs a message", "µs a MB, CPU", "µs a MB, syncing")
    report.row(1e6 * per_message, 1e6 * per_megabyte, 1e6 * syncing)
    report.table(
        f"Projection: a draw every {STEPS_A_DRAW} steps, a checkpoint every {CHECKPOINT_SECONDS} s",
        *("layers", "µs a step", "draw, MB", "checkpoint, MB", "workers a coordinator"),
    )
    for layers, batch in NETS:
        steps = max(200, int(2e7) // math.prod(layers[:2]) // 2)
        words = [*network(folder, layers), "--batch", batch, "--warmup", steps, "--thin", 1]
        harness.run("sample", *words, "--draws", 1, "--force")
        with h5py.File(folder / "run.h5") as file:
            step = file["chains/seconds"][0] / file["chains/gradients"][0]
            state = file["checkpoints/state"].nbytes / 2 + 2 * file["moments/mean"].nbytes
        draw, draws = draw_bytes(folder / "run.h5"), 1 / (STEPS_A_DRAW * step)
        box = max(draw, BOX_BYTES)
        messages = REPORTS_A_SECOND + draws * draw / box + (3 + state / box) / CHECKPOINT_SECONDS
        megabytes = (draws * draw + state / CHECKPOINT_SECONDS) / MEGABYTE
        busy = messages * per_message + megabytes * (per_megabyte + syncing)
        name = "-".join(map(str, layers))
        report.row(name, 1e6 * step, draw / MEGABYTE, state / MEGABYTE, 1 / busy)


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", ["coordinator", "fashion"])
    options, extra = parser.parse_known_args()
    report = Report()
    with scratch() as folder:
        if "coordinator" in options.parts:
            coordinator(report, folder)
        if "fashion" in options.parts:
            fashion(report, folder, extra)
    report.finish()


if __name__ == "__main__":
    main()
