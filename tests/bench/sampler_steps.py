"""Each minibatch sampler's step on a network at batch 128, over SGLD's.

Times are the chains' own, from the run file: the best of the rounds, less that of a very short run.
"""

from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np

import harness
from measure import scratch, use_cores
from networks import STEP_SIZE, Network
from report import Report, add_subset, at_most, make_parser

PIXELS = Network((784, 200, 10))  # its features are bytes, to which the default recipe adds noise
NETWORKS = {
    str(network): network
    for network in (
        Network((13, 50, 1)),
        Network((54, 128, 128, 7)),
        Network((784, 100, 10)),
        PIXELS,
        Network((784, 400, 400, 10)),
    )
}
STEPPED = ("sgld", "psgld", "sghmc", "sgnht", "sgfs", "fuld")
ROWS, IMAGE_FEATURES, OPERATIONS = 10_000, 256, 3e10


def microseconds_per_step(
    network: Network, data: Path, settings: Mapping[str, list[str]], rounds: int = 3
) -> dict[str, float]:
    def cost(options: list[str], steps: int) -> tuple[float, int]:
        length = ("--chains", 1, "--draws", 1, "--warmup", 0, "--thin", steps)
        path = harness.sample(data, data.with_name("run.h5"), *network.options(), *length, *options)
        with h5py.File(path) as file:
            return file["chains/seconds"][0], file["chains/gradients"][0]

    def lengths(name: str) -> tuple[int, int]:
        """The default recipe keeps its draws in the last tenth, or the last half, of a cycle."""
        share = 1 if name != "auto" else 0.1 if network.widths[0] >= IMAGE_FEATURES else 0.5
        return 1, round(share * OPERATIONS / (network.operations() + 1e6))

    costs = [
        [[cost(options, steps) for steps in lengths(name)] for name, options in settings.items()]
        for _ in range(rounds)
    ]
    seconds, steps = np.diff(np.min(costs, axis=0), axis=1)[:, 0].T
    return dict(zip(settings, (1e6 * seconds / steps).tolist(), strict=True))


def write_data(network: Network, path: Path) -> Path:
    if network is not PIXELS:
        return network.write_data(path, ROWS)
    pixels = np.random.default_rng(0).integers(256, size=(ROWS, network.widths[0]), dtype=np.uint8)
    return harness.write_hdf5(path, X=pixels, y=np.arange(ROWS) % network.widths[-1])


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--networks", NETWORKS)
    parser.add_argument("--rounds", type=int, default=3)
    options, extra = parser.parse_known_args()
    use_cores(1)
    settings = {
        name: ["--sampler", name, "--step-size", str(STEP_SIZE), *extra] for name in STEPPED
    }
    settings["auto"] = extra
    report = Report()
    report.table("A step's time over sgld's", "network", "sgld, µs", *list(settings)[1:])
    with scratch() as folder:
        for network in map(NETWORKS.__getitem__, options.networks):
            data = write_data(network, folder / "rows.h5")
            times = microseconds_per_step(network, data, settings, options.rounds)
            base = times.pop("sgld")
            ratios = (at_most(t / base, 1.25 if n == "auto" else 1.5) for n, t in times.items())
            report.row(network, base, *ratios)
    report.finish()


if __name__ == "__main__":
    main()
