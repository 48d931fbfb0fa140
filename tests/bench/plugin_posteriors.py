"""How well the untuned sampler gets plug-ins whose posteriors are known and awkward.

It needs the test plug-ins: build with -DSGMC_TESTS=ON.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py

import harness
import plugin_cases as cases
from measure import sample_cost, scratch
from report import Check, Report, add_subset, at_most, make_parser

CASES: dict[str, Callable[[Path], cases.Case]] = {
    "funnel": partial(cases.shape, name="funnel", size=10),
    "banana": partial(cases.shape, name="banana"),
    "two-modes": partial(cases.shape, name="bimodal", size=5),
    "scales": partial(cases.shape, name="scaled", size=200),
    "dense": partial(cases.shape, name="dense", size=300),
    "centred-funnel": partial(cases.hierarchy, groups=20, rows=40, tau=0.3, centred=True),
    "centred-wide": partial(cases.hierarchy, groups=3000, rows=9000, tau=1, centred=True),
    "centred-tall": partial(cases.hierarchy, groups=1000, rows=1_000_000, tau=1, centred=True),
    "scaled-tall": partial(cases.hierarchy, groups=1000, rows=1_000_000, tau=0.4, centred=False),
    "scaled-weak": partial(cases.hierarchy, groups=200, rows=600, tau=0.1, centred=False),
    "mixture-far": partial(cases.components, count=4, rows=400, center=2000, scale=30),
    "mixture-tall": partial(cases.components, count=3, rows=200_000, center=0, scale=0.01),
    "logistic-rare": partial(cases.logistic, rows=300_000),
}


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--cases", CASES)
    parser.add_argument("--seed", type=int, default=1)
    arguments, extra = parser.parse_known_args()
    report = Report()
    headings = "case", "worst mean, in sds", "worst sd", "verdict", "batch", "core-seconds"
    report.table("Plug-ins under auto", *headings)
    for name in arguments.cases:
        with scratch() as folder:
            case, run = CASES[name](folder), folder / "run.h5"
            cost = sample_cost(case.data, run, *case.options, "--seed", arguments.seed, *extra)
            mean, sd = case.errors(run)
            verdict = harness.summary(run)["verdict"]
            with h5py.File(run) as file:
                batch = max(file["chains/batch"])
            checks = at_most(mean, 0.1, 2), at_most(sd, 0.1, 2), Check(verdict, verdict == "ok")
            report.row(name, *checks, batch, cost.core_seconds)
    report.finish()


if __name__ == "__main__":
    main()
