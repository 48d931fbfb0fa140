"""Data, models and results past a limit, or too large for the memory, are refused with figures."""

import os
import re
import resource
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import run, sample, write_hdf5, write_table

SHORT = ("--chains", 1, "--draws", 5, "--seed", 1)
LINEAR = ("--model", "linear", "--target", "y", *SHORT)
SIZE = r"[0-9.]+ [kMGTP]?(B|bytes)"

# The sanitizers reserve terabytes of addresses, so they cannot run under such a limit.
limits_addresses = pytest.mark.slow


def refusal(data, *options, code=65, **keywords):
    message = run("sample", data, *options, "-o", "run.h5", code=code, **keywords).stderr
    assert not Path("run.h5").exists()
    return message


def ulimit(megabytes):
    """Keywords for run(). The time-out is for a library that would spin for ever."""
    limit = (megabytes << 20,) * 2
    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, limit),
        "env": os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        "timeout": 300,
    }


@pytest.fixture(scope="module")
def least_megabytes():
    """About the smallest `ulimit -v` under which sgmc and its libraries load."""
    return next(
        m for m in range(32, 4096, 16) if not run("--version", code=None, **ulimit(m)).returncode
    )


def test_columns():
    Path("data.csv").write_text("1," * 2**20 + "1\n")
    assert re.search("line 1: more than 1048576 columns", refusal("data.csv", *LINEAR))


@pytest.mark.slow
def test_the_length_of_a_row():
    table = 'x,y\n1,2\n"' + "a,1\n" * 2**24
    assert re.search("line 3: .*64 MiB.*quote", refusal("-", *LINEAR, input=table))


@pytest.mark.slow
def test_levels():
    table = "id,y\n" + "".join(f"k{row},1\n" for row in range(1_000_001))
    message = refusal("-", *LINEAR, "--categorical", "id", input=table)
    assert re.search("line 1000002, column 1.*1000000 levels", message)


def test_parameters():
    rows = np.arange(4000)
    data = write_table("data.csv", {"x": rows, "y": rows})
    options = ("--target", "y", "--categorical", "x,y")
    message = refusal(data, "--model", "softmax", *options, code=None)
    assert "15996000 coefficients, and the limit is 10000000" in message
    message = refusal(data, "--model", "mlp:40000,40000", "--target", "y", code=64)
    assert re.search(r"16\d{8} weights, and the limit is 1000000000", message)


def test_an_array_larger_than_any_memory():
    with h5py.File("data.h5", "w") as file:
        file.create_dataset("X", (10**12, 49), np.float64, chunks=(1000, 49))
        file.create_dataset("y", (10**12,), np.float64, chunks=(1000,))
    message = refusal("data.h5", "--model", "linear", code=1)
    assert re.search(f"needs 400 TB of memory for 1000000000000 rows.*{SIZE} is available", message)


def test_an_idx_header_without_rows():
    Path("images").write_bytes(struct.pack(">2xBBII", 8, 2, 0, 2**20 - 1))
    Path("labels").write_bytes(struct.pack(">2xBBI", 8, 1, 0))
    assert "no rows" in refusal("images", "--labels", "labels", "--model", "softmax")


@limits_addresses
def test_a_table_is_judged_by_its_start(least_megabytes):
    """Only the start of this file is a table, so a reader that went on would meet another error."""
    Path("data.csv").write_text("a,b,c,y\n" + "1,2,3,4\n" * 500_000)
    os.truncate("data.csv", 2 * 10**9)
    message = refusal("data.csv", *LINEAR, code=1, **ulimit(least_megabytes + 400))
    assert re.search(
        rf"needs (8|7\.9\d|8\.0\d) GB of memory for about .*{SIZE} is available", message
    )


@limits_addresses
def test_a_pipe_that_outgrows_the_memory(least_megabytes):
    table = "a,b,c,d,e,f,g,y\n" + "1,2,3,4,5,6,7,8\n" * 4_000_000
    message = refusal("-", *LINEAR, code=1, input=table, **ulimit(least_megabytes + 240))
    assert re.search(f"needs {SIZE} of memory.*{SIZE} is available", message)


@limits_addresses
@pytest.mark.parametrize("model", ["logistic", "mlp:8"])
def test_every_limit_on_addresses_ends_in_results_or_a_message(least_megabytes, model):
    rng = np.random.default_rng(0)
    data = write_hdf5("data.h5", X=rng.normal(size=(500, 20)), y=rng.integers(0, 2, 500))
    options = ("--model", model, *SHORT, "--warmup", 20, "--thin", 1)
    fitted = sample(data, "fitted.h5", *options)
    commands = [
        ("sample", data, *options, "--force", "-o", "run.h5"),
        ("predict", fitted, data),
        ("evaluate", fitted, data),
        ("summary", fitted),
    ]
    for words in commands:
        for extra in [16, 32, 64, 128, 144, 160, 192]:
            result = run(*words, code=None, **ulimit(least_megabytes + extra))
            assert result.returncode == 0 or (
                result.returncode == 1 and re.search(f"memory.*{SIZE}", result.stderr)
            ), (words, extra, result)
        run(*words, **ulimit(least_megabytes + 600))


def test_results():
    sample(
        write_hdf5("old.h5", X=[1, 2, 3], y=[2, 1, 5]),
        "run.h5",
        "--model",
        "linear",
        "--draws",
        25_000,
    )
    rows = np.zeros(1_000_001, np.uint8)
    data = write_hdf5("new.h5", X=rows, y=rows)
    for words in [("predict", "--functions", 100_000, "-o"), ("evaluate", "--pointwise")]:
        message = run(words[0], "run.h5", data, *words[1:], "out", code=64).stderr
        assert "1e+11 numbers, and the limit is 1e+11" in message
        assert not list(Path().glob("*out*"))
