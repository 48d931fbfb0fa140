"""Classification by networks: three jobs on Fashion-MNIST, and a small non-linear table.

Tune with --validation, which trains on the first 50,000 images and scores the other 10,000, so that
the test images stay unseen.
"""

import gzip
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
from measure import CORES, sample_cost, scratch
from report import Report, add_subset, at_least, at_most, make_parser, number

Files = tuple[Path, Path]  # images and labels


@dataclass(frozen=True)
class Job:
    model: str
    chains: int
    ranks: int
    accuracy: float
    log_loss: float | None = None
    ece: float | None = None


JOBS = {
    "sgld": Job("mlp:100", chains=2, ranks=3, accuracy=0.88),
    "swag": Job("mlp:100", chains=2, ranks=3, accuracy=0.89),
    "auto": Job("mlp:400,400", 4, min(4, len(CORES)), accuracy=0.905, log_loss=0.28, ece=0.02),
}


def files_of(part: str) -> Files:
    folder = harness.FASHION
    return folder / f"{part}-images-idx3-ubyte.gz", folder / f"{part}-labels-idx1-ubyte.gz"


def split_idx(source: Path, folder: Path, count: int = 50_000) -> Files:
    """Writes the first `count` items of an IDX file of bytes, and the rest, as two such files."""
    content = gzip.decompress(source.read_bytes())
    start = 4 + 4 * content[3]
    items = np.frombuffer(content, np.uint8, offset=start)
    items = items.reshape(int.from_bytes(content[4:8], "big"), -1)
    paths = folder / f"fit-{source.stem}", folder / f"held-out-{source.stem}"
    for path, part in zip(paths, np.split(items, [count]), strict=True):
        header = content[:4] + struct.pack(">I", len(part)) + content[8:start]
        path.write_bytes(header + part.tobytes())
    return paths


def images(report: Report, samplers: list[str], validation: bool, extra: list[str]) -> None:
    report.table(
        f"Fashion-MNIST, on the {'validation' if validation else 'test'} images",
        *("sampler", "model", "chains", "accuracy", "log loss", "ECE", "seconds"),
    )
    with scratch() as folder:
        run, train, test = folder / "run.h5", files_of("train"), files_of("t10k")
        if validation:
            pixels, labels = (split_idx(path, folder) for path in train)
            train, test = (pixels[0], labels[0]), (pixels[1], labels[1])
        for sampler in samplers:
            job = JOBS[sampler]
            options = ("--model", job.model, "--sampler", sampler, "--chains", job.chains)
            shared = ("--labels", train[1], "--epochs", 30, "--seed", 1)
            cost = sample_cost(train[0], run, *options, *shared, *extra, ranks=job.ranks)
            scores = harness.evaluate(run, test[0], "--labels", test[1])
            log_loss, ece = -number(scores["log_lik"]), number(scores["ece"])
            report.row(
                *(sampler, job.model, job.chains, at_least(scores["accuracy"], job.accuracy, 4)),
                at_most(log_loss, job.log_loss) if job.log_loss else log_loss,
                at_most(ece, job.ece) if job.ece else ece,
                cost.seconds,
            )


def write_rings(path: Path, rows: int, seed: int) -> Path:
    """Two features whose distance from the origin decides the class, and two that do nothing."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4, rows))
    inside = 4 * (1.2 - np.hypot(x[0], x[1])) + x[0] > rng.logistic(size=rows)
    return harness.write_table(path, dict(zip("abcd", x, strict=True), y=inside.astype(int)))


def small_table(report: Report, extra: list[str]) -> None:
    report.table("A non-linear table of 300 rows", "model", "accuracy", "log loss", "seconds")
    with scratch() as folder:
        train = write_rings(folder / "train.csv", 300, seed=1)
        test = write_rings(folder / "test.csv", 5000, seed=2)

        def fit(model: str, *more: str) -> tuple[float, float, float]:
            run = folder / "run.h5"
            cost = sample_cost(train, run, "--target", "y", "--model", model, "--seed", 1, *more)
            scores = harness.evaluate(run, test)
            return scores["accuracy"], -number(scores["log_lik"]), cost.seconds

        baseline = fit("logistic")
        report.row("logistic", *baseline)
        accuracy, log_loss, seconds = fit("mlp:50", *extra)
        report.row(
            "mlp:50", at_least(accuracy, baseline[0]), at_most(log_loss, baseline[1]), seconds
        )


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--jobs", [*JOBS, "table"])
    parser.add_argument("--validation", action="store_true")
    options, extra = parser.parse_known_args()
    report = Report()
    if samplers := [job for job in options.jobs if job in JOBS]:
        images(report, samplers, options.validation, extra)
    if "table" in options.jobs:
        small_table(report, extra)
    report.finish()


if __name__ == "__main__":
    main()
