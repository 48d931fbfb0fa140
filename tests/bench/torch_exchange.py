"""Weights pass to and from a real PyTorch nn.Sequential, and predict the same on both sides.

The last table starts both from the same weights, and compares them after the same steps.
"""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

import harness
from measure import scratch
from regression import Array
from report import Report, at_most, make_parser

ROWS, STEPS, RATE, DECAY = 200, 20, 0.01, 0.05
ACTIVATIONS = {"relu": nn.ReLU, "tanh": nn.Tanh, "silu": nn.SiLU}
OPTIMISERS = {
    "sgd": partial(torch.optim.SGD, momentum=0.9),
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
}
MODEL = ("--model", "mlp:16,8", "--target", "y", "--seed", 1, "--chains", 1, "--draws", 1)


def sequential(activation: str, norm: bool, outputs: int) -> Any:
    modules = []
    for fan, width in ((3, 16), (16, 8)):
        modules.append(nn.Linear(fan, width))
        modules += [nn.BatchNorm1d(width)] if norm else []
        modules.append(ACTIVATIONS[activation]())
    return nn.Sequential(*modules, nn.Linear(8, outputs))


def write_data(path: Path, classes: bool, scale: float = 30) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    z = rng.normal(size=(4, ROWS))
    x, y = (z[:3].T + 1) * [scale, 1, 1 / scale], 100 + 20 * (z[0] * z[1] + z[3])
    y = np.digitize(y, [90, 110]) if classes else y
    columns = dict(zip("abc", x.T, strict=True), y=np.array(list("pqr"))[y] if classes else y)
    harness.write_table(path, columns)
    return torch.tensor(x).float(), torch.tensor(y)


def largest_gap(model: Any, x: Any, run: Path, data: Path, classes: bool) -> float:
    """Of a probability, or of a mean over the means' sd."""
    lines = harness.run("predict", run, data).stdout.splitlines()
    found: Array = np.genfromtxt(lines, delimiter=",", names=True)["p_p" if classes else "mean"]
    outputs = model.eval()(x).detach()
    wanted = (outputs.softmax(1) if classes else outputs)[:, 0].numpy()
    return float(np.abs(found - wanted).max() / (1 if classes else wanted.std()))


def exchange(folder: Path, activation: str, norm: bool, classes: bool) -> tuple[float, float]:
    data, run, state = folder / "data.csv", folder / "run.h5", folder / "state.safetensors"
    x, _ = write_data(data, classes)
    options = (*MODEL, "--activation", activation)
    harness.sample(
        data, run, *options, "--sampler", "swa", *["--batch-norm"][:norm], "--epochs", 200
    )
    harness.run("export", run, "-o", state)
    model = sequential(activation, norm, 3 if classes else 2)
    model.load_state_dict(load_file(state), strict=True)
    exported = largest_gap(model, x, run, data, classes)

    model = sequential(activation, norm, 3 if classes else 1)
    model(x)  # which moves the running statistics
    save_file(model.state_dict(), state)
    still = ("--sampler", "sgd", "--learning-rate", 0, "--warmup", 0, "--thin", 1)
    harness.sample(data, run, *options, *still, "--init-from", state)
    return exported, largest_gap(model, x, run, data, classes)


def training_gap(folder: Path, optimiser: str, norm: bool) -> float:
    """The largest difference of a weight, over the largest move of one."""
    data, run, state = folder / "data.csv", folder / "run.h5", folder / "state.safetensors"
    x, y = write_data(data, classes=True, scale=1)
    model = sequential("tanh", norm, 3)
    before = {name: p.detach().clone() for name, p in model.named_parameters()}
    save_file(model.state_dict(), state)
    harness.sample(
        data,
        run,
        *(*MODEL, "--activation", "tanh", *["--batch-norm"][:norm], "--no-standardize"),
        *("--sampler", "sgd", "--optimizer", optimiser, "--learning-rate", RATE, "--batch", ROWS),
        *("--weight-decay", DECAY, "--warmup", 0, "--thin", STEPS, "--init-from", state),
    )
    harness.run("export", run, "-o", state)
    steps = OPTIMISERS[optimiser](model.parameters(), lr=RATE, weight_decay=DECAY)
    for _ in range(STEPS):
        steps.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        steps.step()
    found = load_file(state)
    # A bias before a normalisation has only rounding for a gradient, which Adam magnifies.
    weights = {name: p.detach() for name, p in model.named_parameters() if name.endswith("weight")}
    gap = max((found[name] - p).abs().max() for name, p in weights.items())
    return float(gap / max((before[name] - p).abs().max() for name, p in weights.items()))


def main() -> None:
    make_parser(__doc__).parse_args()
    torch.manual_seed(1)
    torch.set_num_threads(1)
    report = Report()
    report.table("The largest gap", "activation", "batch norm", "classes", "export", "--init-from")
    with scratch() as folder:
        for case in product(ACTIVATIONS, (False, True), (False, True)):
            report.row(*case, *(at_most(gap, 1e-3) for gap in exchange(folder, *case)))
        report.table(f"After {STEPS} steps on every row", "optimiser", "batch norm", "gap")
        for optimiser, norm in product(OPTIMISERS, (False, True)):
            report.row(optimiser, norm, at_most(training_gap(folder, optimiser, norm), 2e-3))
    report.finish()


if __name__ == "__main__":
    main()
