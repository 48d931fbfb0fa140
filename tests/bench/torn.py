"""Builds every state in which a kill can leave the extents of a run file, and opens each in sgmc,
h5py and ArviZ. Run it under each version of ArviZ that matters:

    python tests/bench/torn.py
"""

import os
import shutil
import struct
import tempfile
from pathlib import Path

import arviz as az
import h5py
import numpy as np

from harness import sample, summary
from kills import write_data

PAGE, BEFORE, AFTER = 4096, 4, 7
ENGINES = ["h5netcdf", "netcdf4"]


def extent_addresses(path: Path) -> list[int]:
    """A growing dataset's header starts by pointing to its dataspace, which holds the extent."""
    raw, addresses = path.read_bytes(), []
    with h5py.File(path) as file:
        for group in ["posterior", "sample_stats", "probe"]:
            for item in file[group].values():
                if item.maxshape[0] is None:
                    kind, place = struct.unpack_from(
                        "<H6xQ", raw, h5py.h5o.get_info(item.id).addr + 16
                    )
                    assert kind == 0x10 and struct.unpack_from("<Q", raw, place + 16) == (AFTER,)
                    addresses.append(place + 16)
    return addresses


def tear(whole: Path, path: Path, old: list[int]) -> None:
    """Copies a finished run, as it was before the extents at these addresses grew."""
    shutil.copy(whole, path)
    with h5py.File(whole) as file:
        state = file["run/state"].id.get_offset()
    with open(path, "r+b") as raw:
        for address, value in [(state, 1), *((address, BEFORE) for address in old)]:
            raw.seek(address)
            raw.write(struct.pack("<Q", value))


def check(path: Path, whole: Path, even: bool) -> None:
    """Every committed draw is right. Any other number is right, or, unless `even`, NaN."""
    draws = summary(path)["draws"]
    assert draws in (BEFORE, AFTER)
    with h5py.File(whole) as reference, h5py.File(path) as file:
        for engine in ENGINES:
            data = az.from_netcdf(str(path), engine=engine)
            for group in ["posterior", "sample_stats", "probe"]:
                length = data[group].sizes["draw"]
                assert list(data[group]["draw"].values) == list(range(length))
                assert length == draws or not even
                for name, variable in data[group].data_vars.items():
                    right, stored = reference[group][name][()], file[group][name][()]
                    found = variable.transpose("draw", ...).values
                    assert len(stored) >= draws and (len(stored) == draws or not even)
                    np.testing.assert_array_equal(stored, right[: len(stored)])
                    np.testing.assert_array_equal(found[: len(stored)], stored)
                    assert np.isnan(found[len(stored) :]).all()


def check_each_prefix(layers: int) -> int:
    """Returns the number of pages that the extents of a network with these hidden layers take."""
    options = ["--model", "mlp:" + ",".join(["2"] * layers), "--sampler", "sgld", "--chains", 2]
    options += ["--step-size", 1e-6, "--warmup", 2, "--thin", 1, "--draws", AFTER]
    whole = sample("data.csv", "whole.h5", *options, "--target", "y", "--seed", 1)
    addresses = extent_addresses(whole)
    pages = sorted({address // PAGE for address in addresses})
    for done in range(len(pages) + 1):
        path = Path(f"torn-{layers}-{done}.h5")
        tear(whole, path, [address for address in addresses if address // PAGE in pages[done:]])
        check(path, whole, even=done in (0, len(pages)))
    return len(pages)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_data()
        for layers in [1, 22, 31]:
            pages = check_each_prefix(layers)
            print(f"ArviZ {az.__version__}, {layers} hidden layers, {pages} pages: all right")


if __name__ == "__main__":
    main()
