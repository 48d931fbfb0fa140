"""predict and evaluate beside PyTorch, summary beside ArviZ, and sample on a tiny table.

sgmc's times are of whole commands. The peers' include reading the run file, but not their imports.
"""

import time
from collections.abc import Callable
from pathlib import Path

import arviz
import h5py
import numpy as np
import torch

import harness
from measure import CORES, command_cost, sample_cost, scratch, use_cores
from networks import SGLD, Network
from report import Report, add_subset, at_least, at_most, make_parser

ROUNDS = 3


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def predict_in_torch(run: Path, data: Path) -> float:
    """Returns the mean log-likelihood. Rows go in blocks, which is quicker than all at once."""
    with h5py.File(run) as file, h5py.File(data) as rows, torch.inference_mode():
        x, y = torch.from_numpy(rows["X"][:]), torch.from_numpy(rows["y"][:])
        posterior = file["posterior"]
        draws, _, classes = posterior["b3"].shape
        total = torch.zeros(len(x), classes)
        for draw in range(draws):
            w = {k + n: torch.from_numpy(posterior[k + n][draw, 0]) for k in "wb" for n in "123"}
            for block, sums in zip(x.split(2000), total.split(2000), strict=True):
                hidden = torch.addmm(w["b1"], block, w["w1"].T).relu_()
                hidden = torch.addmm(w["b2"], hidden, w["w2"].T).relu_()
                sums += torch.addmm(w["b3"], hidden, w["w3"].T).softmax(1)
        return float((total[torch.arange(len(x)), y] / draws).log().mean())


def predictions(report: Report, folder: Path) -> None:
    network = Network((784, 400, 400, 10))
    data = network.write_data(folder / "rows.h5", 4000)
    length = ("--chains", 1, "--draws", 100, "--thin", 1, "--warmup", 100, "--no-standardize")
    run = harness.sample(data, folder / "net.h5", *network.options(), *SGLD, *length)
    torch.set_num_threads(1)
    if abs(predict_in_torch(run, data) - harness.evaluate(run, data)["log_lik"]) > 1e-4:
        raise RuntimeError("PyTorch and sgmc disagree")
    report.table(
        f"Seconds for 4,000 rows under 100 draws of {network}",
        *("command", "one core", "PyTorch", "PyTorch / sgmc", f"{len(CORES)} cores", "speed-up"),
    )
    for command in ("predict", "evaluate"):
        rounds = []
        for _ in range(ROUNDS):
            use_cores(1)
            one = command_cost(command, run, data).seconds
            peer = seconds_of(lambda: predict_in_torch(run, data))
            use_cores(len(CORES))
            rounds.append((one, peer, command_cost(command, run, data).seconds))
        one, peer, every = map(float, np.min(rounds, axis=0))
        report.row(command, one, peer, at_least(peer / one, 1.3), every, one / every)


def summary(report: Report, folder: Path) -> None:
    rng = np.random.default_rng(0)
    data = harness.write_hdf5(
        folder / "wide.h5", X=rng.standard_normal((50, 1998)), y=rng.standard_normal(50)
    )
    run = harness.sample(data, folder / "wide-run.h5", "--model", "linear", "--prior-only")
    use_cores(1)
    own = min(command_cost("summary", run).seconds for _ in range(ROUNDS))
    peer = seconds_of(lambda: arviz.summary(arviz.from_netcdf(run)))
    report.table("Seconds to summarise 2,000 parameters by 4,000 draws", "sgmc", "ArviZ", "ratio")
    report.row(own, peer, at_least(peer / own, 5))


def tiny(report: Report, folder: Path) -> None:
    rng = np.random.default_rng(0)
    a, b, c = rng.standard_normal((3, 100))
    targets = {
        "linear": a - b + rng.standard_normal(100),
        "logistic": (a + rng.logistic(size=100) > 0).astype(int),
        "poisson": rng.poisson(np.exp(a / 2)),
        "softmax": np.argmax(np.stack([a, b, c]) + rng.gumbel(size=(3, 100)), axis=0),
    }
    use_cores(1)
    report.table("Seconds for a default run on 100 rows of 3 features", "model", "seconds")
    for model, y in targets.items():
        data = harness.write_table(folder / "tiny.csv", {"a": a, "b": b, "c": c, "y": y})
        options = ("--model", model, "--target", "y", "--seed", 1)
        costs = [sample_cost(data, folder / "tiny.h5", *options) for _ in range(ROUNDS)]
        report.row(model, at_most(min(cost.seconds for cost in costs), 0.2))


def main() -> None:
    parts = {"predictions": predictions, "summary": summary, "tiny": tiny}
    parser = make_parser(__doc__)
    add_subset(parser, "--parts", parts)
    report = Report()
    with scratch() as folder:
        for name in parser.parse_args().parts:
            parts[name](report, folder)
    report.finish()


if __name__ == "__main__":
    main()
