"""Reading tables, against pandas.read_csv, on one core.

sgmc's time is that of a whole `sample` command that takes four steps of a tiny network, so it also
holds start-up, the columns' statistics and the run file. pandas's is that of the call alone. The
matrix is 8 bytes for each number and 4 for each level. `--scale 0.1` is a quick look.
"""

import gzip
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from measure import MEGABYTE, Cost, sample_cost, scratch, use_cores
from report import Report, add_subset, at_least, at_most, make_parser

FEW_STEPS = (
    *("--model", "mlp:1", "--target", "y", "--chains", 1, "--draws", 4),
    *("--sampler", "sgld", "--step-size", 1e-12, "--warmup", 0, "--thin", 1),
)
DISTINCT_CELLS = 500_000


@dataclass(frozen=True)
class Table:
    rows: int
    numbers: int  # columns of features
    words: int = 0
    form: str = "%.17g"
    quote: str = ""
    packed: bool = False
    target: float = 1.5  # speed-up

    def matrix_bytes(self, rows: int) -> int:
        return rows * (8 * self.numbers + 4 * self.words + 8)


TABLES = {
    "17-digits": Table(300_000, 49, target=2),
    "savetxt": Table(100_000, 49, form="%.18e"),
    "short": Table(300_000, 49, form="%.3f"),
    "wide": Table(5_000, 1_999, target=2),
    "text": Table(300_000, 9, words=40, form="%.3f"),
    "quoted": Table(300_000, 9, words=40, form="%.3f", quote='"'),
    "gzip": Table(100_000, 49, packed=True, target=1),  # both spend most of their time in zlib
}


def write(path: Path, table: Table, rows: int) -> Path:
    """The features repeat after DISTINCT_CELLS, which saves time; the targets never do."""
    rng = np.random.default_rng(1)
    width = table.numbers + table.words
    levels = ["".join(rng.choice(list("abcdefghijklmnop"), rng.integers(4, 14))) for _ in range(30)]
    quoted = np.char.add(np.char.add(table.quote, levels), table.quote)
    starts = [
        ",".join([*(table.form % x for x in rng.normal(size=table.numbers)), *words])
        for words in rng.choice(quoted, (DISTINCT_CELLS // width, table.words)).tolist()
    ]
    with gzip.open(path, "wt", compresslevel=1) if table.packed else open(path, "w") as file:
        file.write("".join(f"x{j}," for j in range(width)) + "y\n")
        for row, target in enumerate(rng.normal(size=rows).tolist()):
            file.write(f"{starts[row % len(starts)]},{table.form % target}\n")
    return path


def best(measure: Callable[[], Cost]) -> Cost:
    return min((measure() for _ in range(3)), key=lambda cost: cost.seconds)


def sgmc_cost(data: Path, extra: list[str]) -> Cost:
    return best(lambda: sample_cost(data, data.with_name("run.h5"), *FEW_STEPS, *extra))


def pandas_cost(data: Path, packed: bool) -> Cost:
    start, cpu_start = time.perf_counter(), time.process_time()
    pd.read_csv(data, compression="gzip" if packed else None)
    return Cost(time.perf_counter() - start, time.process_time() - cpu_start, 0)


def compare(report: Report, name: str, rows: int, folder: Path, extra: list[str]) -> None:
    table = TABLES[name]
    data = write(folder / "data", table, rows)
    ours, theirs = sgmc_cost(data, extra), best(lambda: pandas_cost(data, table.packed))
    tenth = sgmc_cost(write(folder / "tenth", table, rows // 10), extra)
    share = ours.peak_bytes / table.matrix_bytes(rows)
    report.row(
        *(name, f"{rows:,} × {table.numbers + table.words + 1:,}", data.stat().st_size / MEGABYTE),
        *(ours.seconds, theirs.seconds, at_least(theirs.seconds / ours.seconds, table.target)),
        theirs.core_seconds / ours.core_seconds,
        at_most(share, 1.5) if name == "17-digits" else share,
        at_most(ours.seconds / tenth.seconds, 10),
    )


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--tables", TABLES)
    parser.add_argument("--scale", type=float, default=1, help="of the rows")
    options, extra = parser.parse_known_args()
    use_cores(1)
    report = Report()
    report.table(
        f"Reading a CSV file on one core, against pandas {pd.__version__}",
        *("table", "cells", "file MB", "sgmc s", "pandas s", "speed-up", "in CPU time"),
        *("peak memory / matrix", "time / that of a tenth"),
    )
    with scratch() as folder:
        for name in options.tables:
            compare(report, name, int(options.scale * TABLES[name].rows), folder, extra)
    report.finish()


if __name__ == "__main__":
    main()
