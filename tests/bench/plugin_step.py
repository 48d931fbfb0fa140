"""The cost of a step of logistic regression as a plug-in, against the same model built in.

Both take textbook SGLD steps on the same batches, on one core. A step's cost is the difference
between a long and a short run. The plug-in is tests/plugins/logistic.c, compiled here as
docs/models.md advises, and again for any x86-64 or ARM machine.
"""

import subprocess
from pathlib import Path

import numpy as np

import harness
from measure import sample_cost, scratch, use_cores
from report import Report, at_most, make_parser

SHAPES = [(10_000, 5, 32), (10_000, 20, 128), (200_000, 50, 128), (10_000, 200, 512)]
REPEATS = 2


def compile_plugin(output: Path, *flags: str) -> Path:
    source = harness.ROOT / "tests" / "plugins" / "logistic.c"
    words = ["cc", *flags, "-shared", "-fPIC", "-I", harness.ROOT / "include", source]
    subprocess.run([*map(str, words), "-o", str(output)], check=True)
    return output


def step_seconds(data: Path, steps: int, *options: object) -> float:
    def seconds(warmup: int) -> float:
        length = "--warmup", warmup, "--draws", 1, "--thin", 1, "--chains", 1
        return sample_cost(data, data.with_name("run.h5"), *options, *length).core_seconds

    return (min(seconds(steps) for _ in range(REPEATS)) - seconds(0)) / steps


def main() -> None:
    _, extra = make_parser(__doc__).parse_known_args()
    use_cores(1)
    report = Report()
    headings = "rows", "features", "batch", "built in, µs", "plug-in, µs", "ratio", "at plain -O2"
    report.table("A step of SGLD", *headings)
    with scratch() as folder:
        native = compile_plugin(folder / "native.so", "-O3", "-march=native")
        plain = compile_plugin(folder / "plain.so", "-O2")
        for rows, features, batch in SHAPES:
            rng = np.random.default_rng(1)
            x = rng.normal(size=(rows, features))
            y = x.sum(1) / features**0.5 + rng.logistic(size=rows) > 0
            data = harness.write_hdf5(folder / "data.h5", X=x, y=y.astype(float))
            steps = int(1e9 / (batch * (features + 20)))
            common = "--step-size", 0.01 / rows, "--batch", batch, "--seed", 1, *extra
            flat = "--prior", "flat", "--prior-intercept", "flat"
            own = step_seconds(data, steps, "--model", "logistic", *flat, *common)
            fast, slow = (step_seconds(data, steps, "--model", p, *common) for p in (native, plain))
            ratio = at_most(fast / own, 1.2)
            report.row(f"{rows:,}", features, batch, 1e6 * own, 1e6 * fast, ratio, slow / own)
    report.finish()


if __name__ == "__main__":
    main()
