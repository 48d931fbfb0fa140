"""Generated data and plain SGLD options for timing a network of given widths."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

import harness

STEP_SIZE = 1e-7  # small enough for every network to stay finite on random targets


@dataclass(frozen=True)
class Network:
    widths: tuple[int, ...]  # features, hidden layers, outputs; one output is a regression
    batch: int = 128

    def __str__(self) -> str:
        return "-".join(map(str, self.widths))

    def parameter_count(self) -> int:
        return sum((fan + 1) * width for fan, width in pairwise(self.widths))

    def operations(self) -> int:
        """In a step's products, as if they were dense. The features need no gradient."""
        weights = sum(fan * width for fan, width in pairwise(self.widths))
        return 2 * self.batch * (3 * weights - self.widths[0] * self.widths[1])

    def write_data(self, path: Path, rows: int) -> Path:
        rng = np.random.default_rng(0)
        x = rng.standard_normal((rows, self.widths[0]), np.float32)
        if self.widths[-1] == 1:
            return harness.write_hdf5(path, X=x, y=rng.standard_normal(rows, np.float32))
        return harness.write_hdf5(path, X=x, y=np.arange(rows) % self.widths[-1])

    def options(self) -> list[object]:
        return [
            *("--model", "mlp:" + ",".join(map(str, self.widths[1:-1])), "--activation", "relu"),
            *("--likelihood", "gaussian" if self.widths[-1] == 1 else "categorical"),
            *("--batch", self.batch, "--seed", 1),
        ]


SGLD = ("--sampler", "sgld", "--step-size", STEP_SIZE)
