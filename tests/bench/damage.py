"""Flips bytes of a run file, or cuts it off, and insists that no command crashes or hangs.

python tests/bench/damage.py [TRIALS]
"""

import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import h5py
import numpy as np

from harness import run, sample
from kills import write_data

COMMANDS = [
    "summary bad.h5",
    "predict bad.h5 data.csv",
    "resume bad.h5 --draws 12",
    "merge bad.h5 -o all.h5 --force",
    "export bad.h5",
]
PATIENCE = 300
STATUSES = {0, 1, 64, 65, 74}


def structure(path: Path) -> list[int]:
    """The addresses that describe the file: those that hold something, but no dataset's numbers."""
    used = np.frombuffer(path.read_bytes(), np.uint8) != 0
    used[1:] |= used[:-1].copy()

    def visit(_: str, item: object) -> None:
        if not isinstance(item, h5py.Dataset) or item.dtype.kind == "O":
            return
        if not item.chunks:
            start = item.id.get_offset()
            used[start : start + item.id.get_storage_size()] = False
        for i in range(item.id.get_num_chunks() if item.chunks else 0):
            chunk = item.id.get_chunk_info(i)
            used[chunk.byte_offset : chunk.byte_offset + chunk.size] = False

    with h5py.File(path) as file:
        file.visititems(visit)
    return np.flatnonzero(used).tolist()


def try_damage(options: str, trials: int, flips: int) -> Counter[int | str]:
    """Counts the exit statuses."""
    path = sample(
        "data.csv", "run.h5", *options.split(), "--target", "y", "--seed", 1, "--draws", 8
    )
    whole, places, rng = path.read_bytes(), structure(path), random.Random(flips)
    statuses: Counter[int | str] = Counter()
    for trial in range(trials):
        damaged = bytearray(whole if trial % 20 else whole[: rng.randrange(len(whole))])
        for place in rng.sample(places, flips if trial % 20 else 0):
            damaged[place] ^= rng.choice([1, 0x10, 0x80, 0xFF])
        Path("bad.h5").write_bytes(damaged)
        words = COMMANDS[trial % len(COMMANDS)].split()
        try:
            result = run(*words, code=None, timeout=PATIENCE, errors="replace")
            assert result.returncode <= 0 or "sgmc: error" in result.stderr, result.stderr
            statuses[result.returncode] += 1
        except subprocess.TimeoutExpired:
            statuses["hung"] += 1
    return statuses


def main() -> None:
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_data()
        for options, flips in [("--model linear", 1), ("--model mlp:3 --epochs 20", 5)]:
            statuses = try_damage(options, trials, flips)
            print(f"{options}, {flips} bytes at a time: exit statuses {dict(statuses)}")
            assert set(statuses) <= STATUSES


if __name__ == "__main__":
    main()
