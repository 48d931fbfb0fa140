"""NumPyro's NUTS, in float64 with a dense mass matrix, on a regression with sgmc's default priors.

Reads X and y from HDF5. Saves the means and sds in the data's units, in the order (predictor,
intercept then features), the smallest bulk ESS, and the fit's seconds, imports excluded.
"""

import argparse
import time
from typing import Any

import arviz
import h5py
import jax
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS, init_to_value


def model(family: str, x: Any, y: Any, repeats: Any, shape: tuple[int, int]) -> None:
    weights = numpyro.sample("weights", distributions.Normal(0, 2.5).expand(shape).to_event(2))
    if family == "softmax":
        logits = jax.numpy.pad(weights[:, 0] + x @ weights[:, 1:].T, ((0, 0), (1, 0)))
        likelihood = distributions.CategoricalLogits(logits)
    else:
        eta = weights[0, 0] + x @ weights[0, 1:]
        if family == "poisson":
            # Written out, since exp(eta) underflows for a level with no events.
            numpyro.factor("y", repeats @ (y * eta - jax.numpy.exp(eta)))
            return
        likelihood = distributions.BernoulliLogits(eta)
    with numpyro.handlers.scale(scale=repeats):
        numpyro.sample("y", likelihood, obs=y)


def fit(options: argparse.Namespace) -> tuple[Any, int]:
    """Returns draws (draw, parameter) and the number of divergences."""
    with h5py.File(options.data) as file:
        x, y = file["X"][:].astype(float), file["y"][:].astype(int)
    centre, scale = x.mean(0), x.std(0, ddof=1)
    repeats = None
    if options.merge_rows or options.family == "poisson":
        rows, repeats = np.unique(np.column_stack([x, y]), axis=0, return_counts=True)
        x, y = rows[:, :-1], rows[:, -1].astype(int)
    x = (x - centre) / scale
    shape = (int(y.max()) if options.family == "softmax" else 1, x.shape[1] + 1)
    kernel = NUTS(
        lambda *data: model(options.family, data[0], data[1], data[2], shape),
        dense_mass=True,
        target_accept_prob=options.acceptance,
        init_strategy=init_to_value(values={"weights": np.zeros(shape)}),
    )
    # The data go in as arguments, and each iteration is its own call (which the progress bar
    # implies): compiled as one loop over constants, 200,000 rows ran out of 24 GB.
    chain = MCMC(kernel, num_warmup=options.warmup, num_samples=options.draws, jit_model_args=True)
    data = (x, y, 1.0 if repeats is None else repeats)
    chain.run(jax.random.key(1), *map(jax.numpy.asarray, data))
    draws = np.array(chain.get_samples()["weights"])
    draws[..., 1:] /= scale
    draws[..., 0] -= draws[..., 1:] @ centre
    return draws.reshape(len(draws), -1), int(chain.get_extra_fields()["diverging"].sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=["logistic", "poisson", "softmax"])
    parser.add_argument("data")
    parser.add_argument("result")
    parser.add_argument("--warmup", type=int, required=True)
    parser.add_argument("--draws", type=int, required=True)
    parser.add_argument("--acceptance", type=float, default=0.8)
    parser.add_argument("--merge-rows", action="store_true", help="count equal rows once, weighted")
    options = parser.parse_args()
    numpyro.enable_x64()
    start = time.perf_counter()
    draws, divergences = fit(options)
    seconds = time.perf_counter() - start
    standardised = (draws - draws.mean(0)) / draws.std(0)
    np.savez(
        options.result,
        mean=draws.mean(0),
        sd=draws.std(0, ddof=1),
        ess=min(float(arviz.ess(column[None], method="bulk")) for column in standardised.T),
        seconds=seconds,
        divergences=divergences,
    )


if __name__ == "__main__":
    main()
