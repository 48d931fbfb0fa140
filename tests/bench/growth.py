"""Every command's time and memory at ten times the rows, parameters, draws or chains, on one core.

Nothing may grow faster than its work. That is tenfold, with a fifth more allowed for caches and
for sorting, except for the square matrices of a regression's fit and of `compare`.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import harness
from measure import Cost, command_cost, sample_cost, scratch, use_cores
from report import Report, add_subset, at_most, figure, make_parser

LINEAR, QUADRATIC = 12, 120
COMMANDS = ("sample", "summary", "predict", "evaluate", "export", "merge", "compare")


@dataclass(frozen=True)
class Size:
    rows: int
    parameters: int  # a regression's features, or a network's hidden units
    draws: int
    chains: int


SIZES = {"logistic": Size(10_000, 20, 500, 2), "mlp": Size(5_000, 30, 20, 2)}


def costs(model: str, size: Size, folder: Path) -> dict[str, Cost]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((size.rows, 40 if model == "mlp" else size.parameters)).round(4)
    y = (x[:, 0] + rng.logistic(size=size.rows) > 0).astype(int)
    data = harness.write_table(
        folder / "data.csv", {f"x{j}": column for j, column in enumerate(x.T)} | {"y": y}
    )
    options: list[object] = ["--target", "y", "--chains", size.chains, "--draws", size.draws]
    if model == "mlp":
        options += ["--model", f"mlp:{size.parameters}", "--warmup", 1000, "--thin", 20]
    else:
        options += ["--model", model]
    run, other, merged = (folder / name for name in ("a.h5", "b.h5", "all.h5"))
    merged.unlink(missing_ok=True)
    samples = [
        sample_cost(data, path, *options, "--seed", seed) for seed, path in enumerate((run, other))
    ]
    return {
        "sample": min(samples, key=lambda cost: cost.seconds),
        "summary": command_cost("summary", run),
        "predict": command_cost("predict", run, data),
        "evaluate": command_cost("evaluate", run, data),
        "export": command_cost("export", run),
        "merge": command_cost("merge", run, other, "-o", merged),
        "compare": command_cost("compare", run, other),
    }


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--models", SIZES)
    use_cores(1)
    report = Report()
    for model in parser.parse_args().models:
        size = SIZES[model]
        with scratch() as folder:
            base = costs(model, size, folder)
            report.table(f"{model}, from {size}: time, memory", "ten times the", *COMMANDS)
            report.row("(seconds at first)", *(base[command].seconds for command in COMMANDS))
            for axis, value in vars(size).items():
                grown = costs(model, replace(size, **{axis: 10 * value}), folder)
                cells = []
                for command in COMMANDS:
                    time = grown[command].seconds / base[command].seconds
                    memory = grown[command].peak_bytes / base[command].peak_bytes
                    square = (model, axis) == ("logistic", "parameters")
                    bound = QUADRATIC if square and command in ("sample", "compare") else LINEAR
                    check = at_most(max(time, memory), bound)
                    cells.append(replace(check, text=f"{figure(time, 2)}, {figure(memory, 2)}"))
                report.row(axis, *cells)
    report.finish()


if __name__ == "__main__":
    main()
