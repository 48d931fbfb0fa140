"""Times SGLD steps on a ReLU network in JAX and PyTorch, with and without a sampling library.

Serves requests, so that imports and compilation happen once: for each line of JSON on standard
input, {"peer", "data", "widths", "batch", "step_size", "steps"}, it prints the seconds that those
steps took. All four use random batches, float32 and a standard normal prior, and keep no draws.
For the two libraries, a request may also name the "sampler": sghmc or sgnht.
"""

import json
import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import blackjax
import h5py
import jax
import jax.numpy as jnp
import numpy as np
import torch
from diffusions import blackjax_start, blackjax_step
from posteriors.sgmcmc import sghmc, sgld, sgnht
from torch.nn import functional

Weights = list[Any]  # a matrix and a bias for each layer
Runner = Callable[[int], Weights]


@dataclass(frozen=True)
class Problem:
    data: str
    widths: tuple[int, ...]
    batch: int
    step_size: float
    sampler: str

    def rows(self) -> tuple[Any, Any]:
        with h5py.File(self.data) as file:
            return file["X"][:], file["y"][:]

    def weights(self) -> Weights:
        """Matrices are (in, out), for which both libraries' products need no transpose."""
        rng = np.random.default_rng(0)
        return [
            array.astype(np.float32)
            for fan, width in pairwise(self.widths)
            for array in (rng.normal(0, fan**-0.5, (fan, width)), np.zeros(width))
        ]


def jax_log_likelihood(weights: Weights, batch: tuple[Any, Any]) -> Any:
    """Of one row, or summed over a batch."""
    x, y = batch
    for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = jax.nn.relu(x @ matrix + bias)
    x = x @ weights[-2] + weights[-1]
    if x.shape[-1] == 1:
        return -0.5 * jnp.sum((x[..., 0] - y) ** 2)
    return jnp.sum(jax.nn.log_softmax(x) * jax.nn.one_hot(y, x.shape[-1]))


def jax_runner(
    problem: Problem, step: Callable[[Any, Any, Any, int], Any], start: Any = None
) -> Runner:
    """Compiles the whole loop, batches included, once for any number of steps."""
    x, y = map(jnp.asarray, problem.rows())
    start = jax.tree.map(jnp.asarray, start or problem.weights())

    @jax.jit
    def loop(weights: Weights, x: Any, y: Any, steps: int) -> Weights:
        def body(index: int, weights: Weights) -> Weights:
            batch_key, key = jax.random.split(jax.random.fold_in(jax.random.key(0), index))
            rows = jax.random.randint(batch_key, (problem.batch,), 0, len(x))
            return step(key, weights, (x[rows], y[rows]), len(x))

        return jax.lax.fori_loop(0, steps, body, weights)

    return lambda steps: jax.tree.leaves(jax.block_until_ready(loop(start, x, y, steps)))


def jax_loop(problem: Problem) -> Runner:
    h = problem.step_size

    def step(key: Any, weights: Weights, batch: Any, rows: int) -> Weights:
        gradients = jax.grad(jax_log_likelihood)(weights, batch)
        keys = jax.random.split(key, len(weights))
        return [
            w
            + h * (rows / problem.batch * g - w)
            + math.sqrt(2 * h) * jax.random.normal(k, w.shape)
            for w, g, k in zip(weights, gradients, keys, strict=True)
        ]

    return jax_runner(problem, step)


def blackjax_library(problem: Problem) -> Runner:
    def log_prior(weights: Weights) -> Any:
        return -0.5 * sum(jnp.sum(w**2) for w in weights)

    def step(key: Any, state: Any, batch: Any, rows: int) -> Any:
        gradient = blackjax.sgmcmc.gradients.grad_estimator(log_prior, jax_log_likelihood, rows)
        return blackjax_step(
            problem.sampler, key, state, gradient(state[0], batch), problem.step_size
        )

    return jax_runner(problem, step, blackjax_start(problem.sampler, problem.weights()))


def torch_loss(weights: Weights, x: Any, y: Any) -> Any:
    """The batch's negative log-likelihood."""
    for matrix, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = torch.addmm(bias, x, matrix).relu_()
    x = torch.addmm(weights[-1], x, weights[-2])
    if x.shape[1] == 1:
        return 0.5 * functional.mse_loss(x[:, 0], y, reduction="sum")
    return functional.cross_entropy(x, y, reduction="sum")


def torch_batches(problem: Problem) -> tuple[Callable[[], tuple[Any, Any]], float]:
    """A source of batches, and the factor that scales their likelihood to all rows."""
    x, y = map(torch.from_numpy, problem.rows())

    def draw() -> tuple[Any, Any]:
        rows = torch.randint(len(x), (problem.batch,))
        return x.index_select(0, rows), y.index_select(0, rows)

    return draw, len(x) / problem.batch


def torch_loop(problem: Problem) -> Runner:
    draw, scale = torch_batches(problem)
    weights = [torch.from_numpy(array).requires_grad_() for array in problem.weights()]
    noises = [torch.empty_like(w) for w in weights]
    h = problem.step_size

    def run(steps: int) -> Weights:
        for _ in range(steps):
            gradients = torch.autograd.grad(torch_loss(weights, *draw()), weights)
            with torch.no_grad():
                for w, g, noise in zip(weights, gradients, noises, strict=True):
                    noise.normal_(0, math.sqrt(2 * h)).add_(g, alpha=-h * scale)
                    torch.add(noise, w, alpha=1 - h, out=w)
        return [w.detach() for w in weights]

    return run


def posteriors_library(problem: Problem) -> Runner:
    draw, scale = torch_batches(problem)

    def log_posterior(named: dict[str, Any], batch: tuple[Any, Any]) -> tuple[Any, Any]:
        weights = [named[name] for name in names]
        prior = sum(w.square().sum() for w in weights)
        return -scale * torch_loss(weights, *batch) - 0.5 * prior, torch.empty(0)

    start = {f"w{index}": torch.from_numpy(w) for index, w in enumerate(problem.weights())}
    names = list(start)
    method = {"sgld": sgld, "sghmc": sghmc, "sgnht": sgnht}[problem.sampler]
    transform = method.build(log_posterior, lr=problem.step_size)
    state = transform.init(start)

    def run(steps: int) -> Weights:
        for _ in range(steps):
            transform.update(state, draw(), inplace=True)
        return list(state.params.values())

    return run


PEERS = {
    "BlackJAX": blackjax_library,
    "posteriors": posteriors_library,
    "JAX": jax_loop,
    "PyTorch": torch_loop,
}


@lru_cache(len(PEERS))
def prepared(peer: str, problem: Problem) -> Runner:
    runner = PEERS[peer](problem)
    runner(2)
    return runner


def main() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    for line in sys.stdin:
        request = json.loads(line)
        widths = tuple(request["widths"])
        sampler = request.get("sampler", "sgld")
        problem = Problem(request["data"], widths, request["batch"], request["step_size"], sampler)
        runner = prepared(request["peer"], problem)
        start = time.perf_counter()
        weights = runner(request["steps"])
        seconds = time.perf_counter() - start
        if not all(np.isfinite(np.asarray(w)).all() for w in weights):
            sys.exit(f"{request['peer']} diverged")
        print(seconds, flush=True)


if __name__ == "__main__":
    main()
