"""An epoch of each optimising method on Fashion-MNIST and 784-200-10, beside PyTorch's.

Both run on the same core with batches of 128, the same optimiser and the same method. PyTorch has a
bare loop over scaled images in memory, with fused optimisers. sgmc's time is the chain's own, the
best of the rounds. jobs/compare-methods gives the accuracies.
"""

import gzip
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from torch import nn
from torch.nn import functional

import harness
from fashion import files_of
from measure import scratch, use_cores
from report import Report, add_subset, at_most, make_parser

BATCH, WIDTHS, ROWS = 128, (784, 200, 10), 60_000
METHODS = ("sgd", "swa", "swag", "swa --batch-norm", "dropout", "vi")
SNAPSHOT_EVERY = 40  # steps; about as often as in 30 epochs of swa

Loss = Callable[[Any, Any], Any]


def variational_loss() -> tuple[list[Any], Loss]:
    layers = [nn.Linear(*WIDTHS[:2]), nn.Linear(*WIDTHS[1:])]
    means = [p for layer in layers for p in layer.parameters()]
    log_sds = [torch.full_like(p, -7, requires_grad=True) for p in means]

    def loss(x: Any, y: Any) -> Any:
        variances = [torch.exp(2 * log_sd) for log_sd in log_sds]
        for i in (0, 2):
            sd = functional.linear(x * x, *variances[i : i + 2]).sqrt()
            x = torch.addcmul(functional.linear(x, *means[i : i + 2]), sd, torch.randn_like(sd))
            x = x if i else x.relu()
        parts = zip(means, variances, log_sds, strict=True)
        divergence = sum((0.5 * torch.addcmul(v, m, m) - s).sum() for m, v, s in parts)
        return functional.cross_entropy(x, y) + divergence / ROWS

    return means + log_sds, loss


def plain_loss(method: str) -> tuple[list[Any], Loss]:
    model = nn.Sequential(
        nn.Linear(*WIDTHS[:2]),
        *([nn.BatchNorm1d(WIDTHS[1])] if "--batch-norm" in method else []),
        nn.ReLU(),
        *([nn.Dropout(0.2)] if method == "dropout" else []),
        nn.Linear(*WIDTHS[1:]),
    )
    return list(model.parameters()), lambda x, y: functional.cross_entropy(model(x), y)


def torch_epoch(method: str, x: Any, y: Any) -> float:
    parameters, loss = variational_loss() if method == "vi" else plain_loss(method)
    optimiser = (
        torch.optim.Adam(parameters, 1e-3, weight_decay=1e-4 * (method != "vi"), fused=True)
        if method in ("dropout", "vi")
        else torch.optim.SGD(parameters, 0.05, momentum=0.9, weight_decay=5e-4, fused=True)
    )
    means = [p.detach().clone() for p in parameters]
    start = time.perf_counter()
    for step, rows in enumerate(torch.randperm(ROWS).split(BATCH)):
        optimiser.zero_grad()
        loss(x.index_select(0, rows), y.index_select(0, rows)).backward()
        optimiser.step()
        if method.startswith("swa") and step % SNAPSHOT_EVERY == 0:
            for mean, p in zip(means, parameters, strict=True):
                mean.lerp_(p.detach(), 1 / (1 + step // SNAPSHOT_EVERY))
    return time.perf_counter() - start


def sgmc_epoch(method: str, data: Path, extra: list[str], epochs: int = 2) -> float:
    options: list[object] = ["--model", f"mlp:{WIDTHS[1]}", "--likelihood", "categorical"]
    options += ["--chains", 1, "--draws", 1, "--epochs", epochs, "--seed", 1]
    if method.startswith("swa"):
        options += ["--swa-start", 0, "--swa-every", SNAPSHOT_EVERY]
    path = harness.sample(
        data, data.with_name("run.h5"), *options, "--sampler", *method.split(), *extra
    )
    with h5py.File(path) as file:
        return float(file["chains/seconds"][0]) / epochs


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--methods", METHODS)
    parser.add_argument("--rounds", type=int, default=3)
    options, extra = parser.parse_known_args()
    use_cores(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    pixels, labels = (
        np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=offset)
        for path, offset in zip(files_of("train"), (16, 8), strict=True)
    )
    pixels = pixels.reshape(ROWS, -1)
    x, y = torch.tensor(pixels).float(), torch.tensor(labels).long()
    x = (x - x.mean(0)) / x.std()
    report = Report()
    report.table("Seconds an epoch", "method", "sgmc", "PyTorch", "over PyTorch", "over sgld")
    with scratch() as folder:
        data = harness.write_hdf5(folder / "images.h5", X=pixels, y=labels)
        rounds = range(options.rounds)
        sgld = min(sgmc_epoch("sgld --step-size 1e-7", data, extra) for _ in rounds)
        for method in options.methods:
            times = [(sgmc_epoch(method, data, extra), torch_epoch(method, x, y)) for _ in rounds]
            own, peer = np.min(times, axis=0).tolist()
            # The local reparameterisation makes every product twice.
            relative = own / sgld if method == "vi" else at_most(own / sgld, 1.5)
            report.row(f"`{method}`", own, peer, at_most(own / peer, 0.5), relative)
    report.finish()


if __name__ == "__main__":
    main()
