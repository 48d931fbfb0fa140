"""sgld, sghmc and sgnht beside BlackJAX and posteriors, with equal settings.

The stationary moments of a logistic regression are compared with BlackJAX's, and the time of a
network's step with both libraries'.
"""

import json
import subprocess
from functools import partial
from pathlib import Path

import numpy as np

import harness
from measure import peer_command, scratch, use_cores
from networks import STEP_SIZE, Network
from regression import (
    Moments,
    accuracy_checks,
    draw_targets,
    moments_of,
    parameter_names,
    worst_errors,
)
from report import Report, add_subset, at_most, make_parser
from sampler_steps import microseconds_per_step
from step_speed import ROWS, SHORT, steps_lasting, time_peer

STEP_SIZES = {"sgld": 1e-4, "sghmc": 1e-3, "sgnht": 1e-3}
FRICTION, BATCH, THIN, DRAWS = 20, 50, 101, 10_000
NETWORKS = (Network((13, 50, 1), batch=32), Network((784, 100, 10)))
PEERS = ("BlackJAX", "posteriors")


def compare_moments(report: Report, folder: Path, samplers: list[str], extra: list[str]) -> None:
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 3)) + 0.5 * rng.normal(size=(1000, 1))
    x = (x - x.mean(0)) / x.std(0, ddof=1)
    y = draw_targets(rng, "logistic", (0.3 + x @ [1, -0.5, 0])[:, None])
    data = harness.write_hdf5(folder / "logistic.h5", X=x, y=y)
    report.table(
        "Worst differences from BlackJAX's moments", "sampler", "step", "mean, in sds", "sd"
    )
    for sampler in samplers:
        h = STEP_SIZES[sampler]
        words = peer_command("diffusions.py", data, sampler, h, FRICTION, BATCH, THIN * DRAWS)
        mean, sd = np.array(json.loads(subprocess.check_output(words)))
        options = ["--model", "logistic", "--sampler", sampler, "--step-size", h, "--batch", BATCH]
        options += ["--chains", 1, "--draws", DRAWS, "--thin", THIN, "--seed", 1, *extra]
        options += [] if sampler == "sgld" else ["--friction", FRICTION]
        found = harness.summary(harness.sample(data, folder / "run.h5", *options))
        own = moments_of(found, parameter_names("logistic", ["1", "2", "3"]))
        report.row(sampler, h, *accuracy_checks(*worst_errors(own, Moments(mean, sd))))


def compare_times(report: Report, folder: Path, samplers: list[str], extra: list[str]) -> None:
    report.table(
        "Microseconds per step on one core", "network", "sampler", "sgmc", *PEERS, "sgmc / faster"
    )
    words = peer_command("sgld.py")
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        for network in NETWORKS:
            data = network.write_data(folder / "rows.h5", ROWS)
            for sampler in samplers:
                options = ["--sampler", sampler, "--step-size", str(STEP_SIZE), *extra]
                own = microseconds_per_step(network, data, {sampler: options})[sampler]
                times = []
                for peer in PEERS:
                    timer = partial(time_peer, server, peer, network, data, sampler=sampler)
                    steps = steps_lasting(timer, 0.2)
                    seconds = min(map(timer, [steps] * 3)) - min(map(timer, [SHORT] * 3))
                    times.append(1e6 * seconds / (steps - SHORT))
                report.row(network, sampler, own, *times, at_most(own / min(times), 0.5))


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--samplers", STEP_SIZES)
    add_subset(parser, "--compare", ["moments", "times"])
    options, extra = parser.parse_known_args()
    use_cores(1)
    report = Report()
    with scratch() as folder:
        if "moments" in options.compare:
            compare_moments(report, folder, options.samplers, extra)
        if "times" in options.compare:
            compare_times(report, folder, options.samplers, extra)
    report.finish()


if __name__ == "__main__":
    main()
