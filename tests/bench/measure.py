"""The time and memory of a command, and the cores and folders that benchmarks work in."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import harness

CORES = sorted(os.sched_getaffinity(0))
CACHE = Path(os.environ.get("SGMC_BENCH_CACHE", Path(tempfile.gettempdir()) / "sgmc-bench"))
MEGABYTE = 1e6

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Cost:
    seconds: float
    core_seconds: float
    peak_bytes: float  # the largest resident set of one process


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="sgmc-scratch-") as folder:
        yield Path(folder)


def use_cores(count: int) -> None:
    """Confines this thread, and all that it starts from now on, to `count` cores."""
    if count > len(CORES):
        sys.exit(f"this benchmark needs {count} cores")
    os.sched_setaffinity(0, CORES[-count:])
    # Left alone, mpirun would bind the ranks to cores of its own choice.
    os.environ["OMPI_MCA_hwloc_base_binding_policy"] = "none"


def sample_cost(data: Path, output: Path, *options: object, ranks: int | None = None) -> Cost:
    output.unlink(missing_ok=True)
    return command_cost("sample", data, *options, "-o", output, ranks=ranks)


def command_cost(*arguments: object, ranks: int | None = None) -> Cost:
    """Times a whole command.

    GNU time starts it, because a child of this process would inherit Python's peak memory.
    """
    words = harness.command(*arguments, ranks=ranks)
    start = time.perf_counter()
    result = subprocess.run(
        ["time", "--format", r"\n%U %S %M", *words],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    seconds = time.perf_counter() - start
    if result.returncode:
        raise RuntimeError(f"{shlex.join(words)} failed:\n{result.stderr}")
    user, system, kibibytes = map(float, result.stderr.split()[-3:])
    return Cost(seconds, user + system, kibibytes * 1024)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Runs `work`, which should wait on a one-core command, once per core at a time."""
    with ThreadPoolExecutor(len(CORES)) as pool:
        return list(pool.map(work, items))


def peer_command(script: str, *arguments: object) -> list[str]:
    path = Path(__file__).parent / "peers" / script
    return [sys.executable, "-Wignore::FutureWarning", str(path), *map(str, arguments)]
