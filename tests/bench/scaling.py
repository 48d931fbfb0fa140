"""What more chains, ranks and draws cost, in time and in memory. Needs two idle cores."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import harness
from fashion import files_of
from measure import MEGABYTE, sample_cost, scratch, use_cores
from networks import SGLD, Network
from report import Report, add_subset, at_most, make_parser

SWAG_RANK = 20


def watch(data: Path, output: Path, *options: object) -> Iterator[list[psutil.Process]]:
    """Samples on three ranks, and yields their processes every 20 ms while all are alive."""
    output.unlink(missing_ok=True)
    words = harness.command("sample", data, *options, "-o", output, ranks=3)
    log = output.with_suffix(".log")
    with (
        log.open("w") as file,
        subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=file, stderr=file) as launcher,
    ):
        ranks: list[psutil.Process] = []
        while launcher.poll() is None:
            if len(ranks) == 3:
                yield ranks
            else:
                with suppress(psutil.Error, KeyError):
                    children = psutil.Process(launcher.pid).children(recursive=True)
                    ranks = sorted(children, key=lambda p: p.environ()["OMPI_COMM_WORLD_RANK"])
            time.sleep(0.02)
    if launcher.returncode:
        raise RuntimeError(f"{words} failed:\n{log.read_text()}")


def fashion_job(epochs: int, chains: int, extra: list[str]) -> tuple[Path, list[object]]:
    images, labels = files_of("train")
    model = ("--labels", labels, "--model", "mlp:100", "--sampler", "sgld", "--seed", 1)
    return images, [*model, "--epochs", epochs, "--chains", chains, *extra]


def chains(report: Report, run: Path, epochs: int, rounds: int, extra: list[str]) -> None:
    report.table(
        f"Fashion-MNIST, mlp:100, sgld, {epochs} epochs: the whole command, best of {rounds}",
        *("chains", "cores", "ranks", "seconds", "against one chain"),
    )
    layouts = [(1, None), (2, 2), (2, 3)]
    best = dict.fromkeys(layouts, np.inf)
    for _ in range(rounds):
        for count, ranks in layouts:
            use_cores(count)
            data, options = fashion_job(epochs, count, extra)
            seconds = sample_cost(data, run, *options, ranks=ranks).seconds
            best[count, ranks] = min(best[count, ranks], seconds)
    for (count, ranks), seconds in best.items():
        ratio = at_most(seconds / best[1, None], 1.1) if ranks else ""
        report.row(count, count, ranks or "no launcher", seconds, ratio)


def coordinator(report: Report, run: Path, epochs: int, extra: list[str]) -> None:
    data, options = fashion_job(epochs, 2, extra)
    readings = []
    for ranks in watch(data, run, *options):
        with suppress(psutil.Error):
            readings.append((time.perf_counter(), sum(ranks[0].cpu_times()[:2])))

    def percent(first: int, last: int) -> float:
        seconds, core_seconds = np.subtract(readings[last], readings[first])
        return float(100 * core_seconds / seconds)

    report.table("A coordinator on its own rank, on the same job", "period", "% of a core")
    quarter = len(readings) // 4
    report.row(
        "sampling (25% to 90% of the run)", at_most(percent(quarter, -len(readings) // 10), 5)
    )
    report.row("the whole run, with reading the data", percent(0, -1))


def peak_bytes(data: Path, run: Path, *options: object) -> float:
    """The largest sum over ranks of the proportional set size, which counts shared pages once."""
    peak = 0
    for ranks in watch(data, run, *options, "--chains", 2):
        with suppress(psutil.Error):
            peak = max(peak, sum(rank.memory_full_info().pss for rank in ranks))
    return peak


def memory(report: Report, run: Path, extra: list[str]) -> None:
    network, tiny, rows = Network((784, 400, 400, 10)), Network((4, 4, 2)), 20_000
    data = network.write_data(run.with_name("data.h5"), rows)
    tiny_data = tiny.write_data(run.with_name("tiny.h5"), 200)
    idle = peak_bytes(tiny_data, run, *tiny.options(), *SGLD, "--draws", 10, "--thin", 10_000)
    data_bytes, vector = 4 * rows * network.widths[0], 4 * network.parameter_count()
    report.table(
        f"Peak memory of {network}, 2 chains on 3 ranks."
        f" The data are {data_bytes / MEGABYTE:.0f} MB,"
        f" a parameter vector {vector / MEGABYTE:.1f} MB, and a tiny run takes"
        f" {idle / MEGABYTE:.0f} MB",
        *("sampler", "draws", "MB", "vectors per chain beyond those", "against few draws"),
    )
    samplers = {"sgld": SGLD, "swag": ("--sampler", "swag", "--swag-rank", SWAG_RANK)}
    for name, sampler in samplers.items():
        allowed = 12 + (SWAG_RANK if name == "swag" else 0)  # "about ten"
        options = (*network.options(), *sampler, "--epochs", 4, *extra)
        peaks = {draws: peak_bytes(data, run, *options, "--draws", draws) for draws in (10, 200)}
        for draws, peak in peaks.items():
            vectors = at_most((peak - idle - data_bytes) / vector / 2, allowed)
            growth = at_most(peak / peaks[10], 1.05) if draws > 10 else ""
            report.row(name, draws, peak / MEGABYTE, vectors, growth)


def tiny_draws(report: Report, run: Path, rounds: int, extra: list[str]) -> None:
    use_cores(1)
    data = Network((5, 2)).write_data(run.with_name("table.h5"), 1000)
    model = ("--model", "logistic", "--sampler", "sgld", "--step-size", 1e-4, "--batch", 128)
    report.table(
        "100,000 draws of 6 parameters, against the same steps thinned to 100 draws",
        *("steps per draw", "seconds", "thinned", "ratio", "µs per draw"),
    )

    def seconds(draws: int, thin: int) -> float:
        options = (*model, "--chains", 1, "--warmup", 100, "--draws", draws, "--thin", thin, *extra)
        return min(sample_cost(data, run, *options).seconds for _ in range(rounds))

    for thin in (1, 10):
        every, thinned = seconds(100_000, thin), seconds(100, 1000 * thin)
        ratio = at_most(every / thinned, 2 if thin == 1 else 1.2)
        report.row(thin, every, thinned, ratio, (every - thinned) * 10)


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", ["chains", "coordinator", "memory", "draws"])
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=2)
    options, extra = parser.parse_known_args()
    report = Report()
    with scratch() as folder:
        run = folder / "run.h5"
        parts = {
            "chains": lambda: chains(report, run, options.epochs, options.rounds, extra),
            "coordinator": lambda: coordinator(report, run, options.epochs, extra),
            "memory": lambda: memory(report, run, extra),
            "draws": lambda: tiny_draws(report, run, options.rounds, extra),
        }
        for part in options.parts:
            use_cores(2)
            parts[part]()
    report.finish()


if __name__ == "__main__":
    main()
