"""Runs the sgmc command and writes its inputs, for the end-to-end tests and the benchmarks."""

import csv
import json
import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import ArrayLike

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SGMC", ROOT / "build" / "sgmc")).absolute()
REFERENCE_DATA = Path(os.environ.get("SGMC_DATA", ROOT.parent / "shared" / "data")).absolute()
FASHION = Path("/usr/share/datasets/fashion-mnist")


def command(*arguments: object, ranks: int | None = None) -> list[str]:
    """The words of an sgmc command, under mpirun if `ranks` is given."""
    launcher = ["mpirun", "-np", str(ranks), "--oversubscribe", "--allow-run-as-root"]
    return [*(launcher if ranks else []), str(BINARY), *map(str, arguments)]


def run(
    *arguments: object, ranks: int | None = None, code: int | None = 0, **options: Any
) -> subprocess.CompletedProcess[str]:
    """Runs sgmc and insists on exit status `code` (None takes any). `options` go to subprocess."""
    words = command(*arguments, ranks=ranks)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    result = subprocess.run(words, stderr=subprocess.PIPE, text=True, **options)
    if code is not None and result.returncode != code:
        raise AssertionError(
            f"{shlex.join(words)}\nexited with {result.returncode}, not {code}:\n{result.stderr}"
        )
    return result


def sample(data: Path | str, output: Path | str, *options: object, **keywords: Any) -> Path:
    """Runs `sgmc sample` into `output`, which it replaces and returns. Keywords are run()'s."""
    run("sample", data, *options, "--force", "-o", output, **keywords)
    return Path(output)


def summary(run_file: Path | str) -> dict[str, Any]:
    return json.loads(run("summary", run_file, "--json").stdout)


def evaluate(run_file: Path | str, data: Path | str, *options: object) -> dict[str, Any]:
    return json.loads(run("evaluate", run_file, data, *options, "--json").stdout)


def contents(run_file: Path | str) -> dict[str, bytes]:
    """The bytes of every dataset of results: all but times and checkpoints."""
    found = {}

    def visit(name: str, item: object) -> None:
        varies = "seconds" in name or name.startswith("checkpoint")
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu" and not varies:
            found[name] = np.asarray(item[()]).tobytes()

    with h5py.File(run_file) as file:
        file.visititems(visit)
    return found


def write_table(path: Path | str, columns: Mapping[str, ArrayLike]) -> Path:
    """Writes a CSV file with a header, whose numbers read back exactly, and returns its path."""
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True))
    return Path(path)


def write_hdf5(path: Path | str, **datasets: ArrayLike) -> Path:
    """Writes a dataset for each keyword (usually X and y) and returns the file's path."""
    with h5py.File(path, "w") as file:
        for name, values in datasets.items():
            file[name] = values
    return Path(path)
