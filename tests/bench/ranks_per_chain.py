"""What --ranks-per-chain saves in memory and time, and runs on 64 ranks. Needs two idle cores."""

import time
from pathlib import Path

import h5py
import numpy as np

import harness
from fashion import files_of
from measure import MEGABYTE, sample_cost, scratch, use_cores
from networks import SGLD, Network
from report import Check, Report, add_subset, at_least, at_most, make_parser

NETWORK = Network((784, 400, 400, 10), batch=1024)


def write_rows(path: Path, rows: int, columns: int) -> Path:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, columns)).round(2)
    y = (rng.logistic(x[:, 0]) > 0).astype(int)
    if path.suffix == ".h5":
        return harness.write_hdf5(path, X=x, y=y)
    return harness.write_table(path, {**{f"x{j}": x[:, j] for j in range(columns)}, "y": y})


def memory(report: Report, folder: Path, extra: list[str]) -> None:
    report.table(
        "Peak memory of the largest rank, above that on 1,000 rows: logistic, 50 features",
        *("file", "rows", "K = 1, MB", "K = 2, MB", "K = 4, MB", "K = 2 against K = 1"),
    )
    options = ("--model", "logistic", "--target", "y", "--chains", 1, "--draws", 50, *extra)
    for name, rows in [("rows.csv", 400_000), ("rows.h5", 1_000_000)]:
        peaks = []
        for size in [1000, rows]:
            data = write_rows(folder / name, size, 50)
            peaks += [
                sample_cost(data, folder / "run.h5", *options, "--ranks-per-chain", k, ranks=k)
                for k in [1, 2, 4]
            ]
        grown = [(peaks[i + 3].peak_bytes - peaks[i].peak_bytes) / MEGABYTE for i in range(3)]
        report.row(name.split(".")[1], f"{rows:,}", *grown, at_most(grown[1] / grown[0], 0.55))


def speed(report: Report, folder: Path, rounds: int, extra: list[str]) -> None:
    report.table(
        f"{NETWORK} at batch {NETWORK.batch}, one chain: ms a step, best of {rounds}",
        *("data", "sampler", "K = 1", "K = 2", "speed-up"),
    )
    images, labels = files_of("train")
    cases: list[tuple[str, Path, list[object]]] = [
        ("generated", NETWORK.write_data(folder / "dense.h5", 20_000), []),
        ("Fashion-MNIST", images, ["--labels", labels]),
    ]
    length = ("--chains", 1, "--warmup", 160, "--thin", 10, "--draws", 4)
    use_cores(2)
    for name, data, source in cases:
        for sampler in [SGLD, ("--sampler", "auto")]:
            best = {1: np.inf, 2: np.inf}
            for k in [1, 2] * rounds:
                options = [*source, *NETWORK.options(), *sampler, *length, "--ranks-per-chain", k]
                run = harness.sample(data, folder / "run.h5", *options, *extra, ranks=k)
                with h5py.File(run) as file:
                    step = file["chains/seconds"][0] / file["chains/gradients"][0]
                best[k] = min(best[k], 1e3 * float(step))
            report.row(name, sampler[1], best[1], best[2], at_least(best[1] / best[2], 1.6))


def crowd(report: Report, folder: Path, extra: list[str]) -> None:
    report.table(
        "64 ranks on this machine's cores, against the fewest ranks that can run the chains",
        *("model", "chains", "ranks for each", "seconds", "the same bits"),
    )
    data = write_rows(folder / "crowd.csv", 20_000, 5)
    cases = [("logistic --draws 200", 63, 1), ("mlp:20 --epochs 2 --draws 10", 16, 4)]
    for model, chains, k in cases:
        options = ["--model", *model.split(), "--target", "y", "--seed", 1, "--chains", chains]
        options += ["--ranks-per-chain", k, *extra]
        few = harness.contents(harness.sample(data, folder / "few.h5", *options, ranks=k))
        start = time.perf_counter()
        same = harness.contents(harness.sample(data, folder / "all.h5", *options, ranks=64)) == few
        seconds = time.perf_counter() - start
        report.row(model.split()[0], chains, k, seconds, Check("yes" if same else "no", same))


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", ["memory", "crowd", "speed"])
    parser.add_argument("--rounds", type=int, default=2)
    arguments, extra = parser.parse_known_args()
    report = Report()
    with scratch() as folder:
        if "memory" in arguments.parts:
            memory(report, folder, extra)
        if "crowd" in arguments.parts:
            crowd(report, folder, extra)
        if "speed" in arguments.parts:
            speed(report, folder, arguments.rounds, extra)
    report.finish()


if __name__ == "__main__":
    main()
