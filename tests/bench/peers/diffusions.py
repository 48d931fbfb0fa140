"""BlackJAX's sgld, sghmc and sgnht behind one step, and their moments on a logistic regression.

As a script: diffusions.py DATA SAMPLER STEP_SIZE FRICTION BATCH STEPS prints the means and sds as
JSON. The prior is normal(0, 2.5), and batches are reshuffled each epoch.
"""

import json
import sys
from typing import Any

import h5py
import jax
import jax.numpy as jnp
import numpy as np
from blackjax.sgmcmc import diffusions


def blackjax_start(sampler: str, position: Any, friction: float = 1) -> tuple[Any, ...]:
    parts = {"sgld": 1, "sghmc": 2, "sgnht": 3}[sampler]
    return (position, jax.tree.map(np.zeros_like, position), np.float32(friction))[:parts]


def blackjax_step(
    sampler: str, key: Any, state: tuple[Any, ...], gradient: Any, h: float, friction: float = 1
) -> tuple[Any, ...]:
    """By the integrators, since BlackJAX's sghmc kernel redraws the momentum with each batch."""
    if sampler == "sgld":
        return (diffusions.overdamped_langevin()(key, *state, gradient, h),)
    return tuple(getattr(diffusions, sampler)(friction)(key, *state, gradient, h))


def main() -> None:
    path, sampler = sys.argv[1:3]
    h, friction = map(float, sys.argv[3:5])
    batch, steps = map(int, sys.argv[5:])
    with h5py.File(path) as file:
        y = jnp.asarray(file["y"][:])
        x = jnp.column_stack([jnp.ones(len(y)), file["X"][:]])

    def step(state: Any, given: Any) -> Any:
        key, rows = given
        errors = y[rows] - jax.nn.sigmoid(x[rows] @ state[0])
        gradient = len(y) / batch * errors @ x[rows] - state[0] / 2.5**2
        return blackjax_step(sampler, key, state, gradient, h, friction), state[0]

    def epoch(state: Any, key: Any) -> Any:
        keys = jax.random.split(key, len(y) // batch + 1)
        batches = jax.random.permutation(keys[0], len(y)).reshape(-1, batch)
        # The noise has cancelled at an epoch's end, so the draw is from a random step of it.
        state, path = jax.lax.scan(step, state, (keys[1:], batches))
        return state, path[batches[0, 0] % len(batches)]

    start = blackjax_start(sampler, np.zeros(x.shape[1], np.float32), friction)
    keys = jax.random.split(jax.random.key(0), steps * batch // len(y))
    draws = np.asarray(jax.lax.scan(epoch, start, keys)[1])[len(keys) // 10 :]
    print(json.dumps([draws.mean(0).tolist(), draws.std(0).tolist()]))


if __name__ == "__main__":
    main()
