"""A run file of each released format stays readable. The files are never regenerated."""

import gzip
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import run, summary, write_table

STORED = sorted((Path(__file__).parent / "formats").glob("*.h5.gz"))


def test_there_are_stored_runs():
    assert len(STORED) >= 2


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_run_opens_whole(stored):
    """Each is 2 chains of 20 draws on rows of y = 1 + 2 x + 3 [g = b], with noise of sd 0.1."""
    Path("run.h5").write_bytes(gzip.decompress(stored.read_bytes()))
    found = summary("run.h5")
    assert (found["chains"], found["draws"], found["finished"]) == (2, 20, True)
    with h5py.File("run.h5") as file:
        scalars = {name: draws[:] for name, draws in file["posterior"].items() if draws.ndim == 2}
    assert scalars
    for name, draws in scalars.items():
        assert found["parameters"][name]["mean"] == pytest.approx(draws.mean())
    assert len(run("export", "run.h5").stdout.splitlines()) == 41
    write_table("new.csv", {"g": ["a", "b"], "x": [0.25, 0.75]})
    means = [line.split(",")[0] for line in run("predict", "run.h5", "new.csv").stdout.splitlines()]
    assert np.array(means[1:], float) == pytest.approx([1.5, 5.5], abs=0.1)
