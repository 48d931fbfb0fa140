"""Fixtures of the end-to-end tests. The helpers that run sgmc are in tests/bench/harness.py:

from harness import evaluate, run, sample, summary, write_hdf5, write_table
"""

from pathlib import Path

import pytest

import harness


@pytest.fixture(autouse=True)
def scratch(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """Every test works in an empty folder of its own, so plain file names are safe."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


def folder_or_skip(folder: Path) -> Path:
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def reference_data() -> Path:
    """The folder that holds posteriors/ and uci/: $SGMC_DATA, or ../shared/data."""
    return folder_or_skip(harness.REFERENCE_DATA)


@pytest.fixture(scope="session")
def fashion() -> Path:
    """The folder of Fashion-MNIST's four IDX files."""
    return folder_or_skip(harness.FASHION)
