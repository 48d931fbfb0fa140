"""Draws the README's picture: python analysis/sine_gap.py docs/sine-gap.png

It runs the sgmc on the PATH, or $SGMC.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from sgmc_report import Run, Sgmc, figures
from sgmc_report.bands import bands_of

NETWORK = ["--model", "mlp:50"]
METHODS = {
    "gp": ["--model", "gp"],
    "auto": NETWORK,
    "dropout": [*NETWORK, "--sampler", "dropout"],
    "vi": [*NETWORK, "--sampler", "vi"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    output = parser.parse_args().output

    rng = np.random.default_rng(1)
    x = rng.uniform(2.5, 6.5, 120) * rng.choice([-1, 1], 120)
    points = np.column_stack([x, np.sin(x) + 0.1 * rng.normal(size=len(x))])
    sgmc, bands = Sgmc(), []
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "sine.csv")
        np.savetxt(data, points, delimiter=",", header="x,y", comments="")
        for name, options in METHODS.items():
            path = Path(folder, f"{name}.h5")
            sgmc.text("sample", data, "--target", "y", *options, "--seed", 1, "-o", path)
            run = Run(path, sgmc)
            run.label = name
            bands += bands_of(run, points.tolist())

    figure = figures.bands(bands)
    figure.set_size_inches(9, 4.4)
    with figures.style():
        figure.savefig(output, dpi=100)


if __name__ == "__main__":
    main()
