"""A damaged run file gives an error, never a crash or a hang."""

import struct
from pathlib import Path

import pytest

import damage
from harness import run, sample
from kills import write_data

# The sanitizers stop at HDF5's own stray reads, which the command would survive or report.
pytestmark = pytest.mark.slow


def test_flipped_bytes_and_cuts_give_an_exit_code():
    write_data()
    statuses = damage.try_damage("--model linear", trials=60, flips=3)
    assert statuses[65] > 10 and set(statuses) <= damage.STATUSES


def test_a_heap_that_hdf5_would_walk_for_ever_is_refused():
    whole = sample(write_data(), "run.h5", "--model", "linear", "--target", "y").read_bytes()
    damaged, start = bytearray(whole), 0
    while (start := whole.find(b"GCOL", start + 1)) > 0:
        struct.pack_into("<16x", damaged, start + 16)  # a first object of no size
    Path("bad.h5").write_bytes(damaged)
    assert "bad.h5 is damaged" in run("summary", "bad.h5", code=65, timeout=600).stderr
