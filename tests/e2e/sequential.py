"""PyTorch's nn.Sequential in NumPy, and the weights of a run file."""

from collections.abc import Callable, Mapping
from pathlib import Path

import h5py
import numpy as np

from harness import run
from regression import Array

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "silu": lambda x: x / (1 + np.exp(-x)),
}


def forward(state: Mapping[str, Array], activation: str, x: Array) -> Array:
    """In evaluation mode. A number that has no tensors is an activation."""
    for index in range(1 + max(int(name.split(".")[0]) for name in state)):
        weight, bias = state.get(f"{index}.weight"), state.get(f"{index}.bias", 0.0)
        if weight is None:
            x = ACTIVATIONS[activation](x)
        elif weight.ndim == 2:
            x = x @ weight.T + bias
        else:
            sd = np.sqrt(state[f"{index}.running_var"] + 1e-5)
            x = (x - state[f"{index}.running_mean"]) / sd * weight + bias
    return x


def predictions(path: Path | str, data: Path | str, *options: object) -> Array:
    """The columns of `sgmc predict`, by name."""
    lines = run("predict", path, data, *options).stdout.splitlines()
    return np.genfromtxt(lines, delimiter=",", names=True)


def blocks(path: Path | str) -> dict[str, Array]:
    """Each block of the posterior as (draw, chain, ...), in the order of the moments."""
    with h5py.File(path) as file:
        return {
            name: values[:].astype(float)
            for name, values in file["posterior"].items()
            if not values.is_scale
        }
