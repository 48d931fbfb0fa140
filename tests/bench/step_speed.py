"""An SGLD step through the command, beside BlackJAX, posteriors and tight JAX and PyTorch loops.

All run on the same core, in turns, and each figure is the best of the rounds. sgmc's is the
difference between a long and a short run, so that reading and storing cancel.
"""

import json
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from measure import peer_command, sample_cost, scratch, use_cores
from networks import SGLD, STEP_SIZE, Network
from report import Report, add_subset, at_least, make_parser

SMALLEST = Network((13, 50, 1), batch=32)
NETWORKS = {
    f"{network}/{network.batch}": network
    for network in (
        SMALLEST,
        Network((54, 128, 128, 7)),
        Network((784, 100, 10)),
        Network((784, 400, 400, 10)),
        Network((784, 1200, 1200, 10)),
        Network((2000, 67, 3), batch=50),
        Network((20, *[32] * 8, 1), batch=64),
        Network((100, 250, 250, 10), batch=8),
        Network((37, 113, 61, 3), batch=2048),
        Network((128, 256, 1000)),
    )
}
PEERS = ("BlackJAX", "posteriors", "JAX", "PyTorch")
ROWS, SHORT = 10_000, 4

Timer = Callable[[int], float]  # the seconds for a number of steps


def time_sgmc(network: Network, data: Path, extra: list[str], steps: int) -> float:
    length = ("--chains", 1, "--draws", 1, "--thin", 1, "--warmup", steps)
    options = (*network.options(), *SGLD, *length, *extra)
    return sample_cost(data, data.with_name("run.h5"), *options).seconds


def time_peer(
    server: "subprocess.Popen[str]",
    peer: str,
    network: Network,
    data: Path,
    steps: int,
    **more: str,
) -> float:
    assert server.stdin and server.stdout
    request = {"peer": peer, "data": str(data), "step_size": STEP_SIZE, "steps": steps}
    print(json.dumps(request | vars(network) | more), file=server.stdin, flush=True)
    if not (answer := server.stdout.readline()):
        raise RuntimeError("the peers failed; use the Python that tests/bench/setup installs")
    return float(answer)


def steps_lasting(timer: Timer, seconds: float) -> int:
    """About how many steps take `seconds` longer than a short run."""
    overhead, steps = min(timer(SHORT), timer(SHORT)), 4 * SHORT
    while (extra := timer(steps) - overhead) < seconds / 4:
        steps *= 4
    return SHORT + max(SHORT, round((steps - SHORT) * seconds / extra))


def microseconds_per_step(timers: dict[str, Timer], rounds: int) -> dict[str, float]:
    steps = {name: steps_lasting(t, 1 if name == "sgmc" else 0.4) for name, t in timers.items()}
    long: dict[str, list[float]] = {name: [] for name in timers}
    short: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            short[name].append(timer(SHORT))
            long[name].append(timer(steps[name]))
    return {
        name: 1e6 * (min(long[name]) - min(short[name])) / (steps[name] - SHORT) for name in timers
    }


def peak_gigaflops(folder: Path) -> float:
    source, program = Path(__file__).with_name("peak.c"), folder / "peak"
    subprocess.run(
        ["cc", "-O3", "-march=native", "-ffp-contract=fast", source, "-o", program], check=True
    )
    return float(subprocess.check_output([program]))


def main() -> None:
    parser = make_parser(__doc__)
    add_subset(parser, "--networks", NETWORKS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["sgmc", "peers"], help="time one side, with no targets")
    options, extra = parser.parse_known_args()
    use_cores(1)
    avx512 = "avx512f" in Path("/proc/cpuinfo").read_text()
    smallest_target, target, mean_target = (7, 2, 3) if avx512 else (5, 1.5, 2.3)
    peers = () if options.only == "sgmc" else PEERS
    report = Report()
    report.table(
        f"Microseconds per SGLD step on one core, {'with' if avx512 else 'without'} AVX-512",
        *("network", "batch", "% of peak", "sgmc", *PEERS, "fastest peer / sgmc"),
    )
    words = peer_command("sgld.py") if peers else ["true"]
    with (
        scratch() as folder,
        subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
    ):
        peak, ratios = peak_gigaflops(folder), []
        for network in map(NETWORKS.__getitem__, options.networks):
            data = network.write_data(folder / f"{network}.h5", ROWS)
            timers: dict[str, Timer] = {
                peer: partial(time_peer, server, peer, network, data) for peer in peers
            }
            if options.only != "peers":
                timers["sgmc"] = partial(time_sgmc, network, data, extra)
            times = microseconds_per_step(timers, options.rounds)
            cells: list[object] = [times.get(name, "") for name in ("sgmc", *PEERS)]
            if not options.only:
                ratios.append(min(times[peer] for peer in PEERS) / times["sgmc"])
                goal = smallest_target if network is SMALLEST else target
                cells.append(at_least(ratios[-1], goal))
            share = network.operations() / (10 * peak * times["sgmc"]) if "sgmc" in times else ""
            report.row(network, network.batch, share, *cells)
    if ratios:
        mean = at_least(statistics.geometric_mean(ratios), mean_target)
        report.row("geometric mean", *[""] * (3 + len(PEERS)), mean)
    print(f"\nThe multiply-add peak is {peak} GFLOP/s.")
    report.finish()


if __name__ == "__main__":
    main()
