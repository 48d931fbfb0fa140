"""One run: what the command says of it, and its draws."""

import csv
import io
import itertools
import json
import tempfile
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from .command import Json, Sgmc

Floats = NDArray[np.float64]


class Run:
    """A run file as it stood when this was made. It may be unfinished, or still growing.

    `plugin` is the library of a plug-in's run, which scores and predictions need.
    """

    def __init__(self, path: Path | str, sgmc: Sgmc, plugin: str | None = None) -> None:
        self.path = Path(path).absolute()
        self.label = str(path)
        self.sgmc = sgmc
        self.summary = sgmc.json("summary", self.path)
        with h5py.File(self.path) as file:
            self.command_line = str(file.attrs.get("command_line", ""))
            self.sampler = str(file.attrs["sampler"])
            self.model = str(json.loads(file.attrs["options"]).get("model", ""))
            self.schema: Json = json.loads(file["model"].attrs["schema"])
            kind = json.loads(file["model"].attrs["description"])["kind"]
        self._model_option = ["--model", plugin] if plugin and kind == "plugin" else []

    @property
    def draws(self) -> int:
        return self.summary["draws"]

    @property
    def parameters(self) -> dict[str, Json]:
        return self.summary["parameters"]

    @property
    def only_feature(self) -> Json | None:
        """The column that predictions depend on, if there is just one and it is a number."""
        schema = self.schema
        alone = len(schema["numeric"]) == 1 and not schema["factors"] and not schema["offset"]
        return schema["numeric"][0] if alone and schema["targets"] else None

    def evaluate(self, data: Path | str, options: Sequence[str] = ()) -> Json:
        """The output of `sgmc evaluate --plot-data`."""
        words = [self.path, Path(data).absolute(), *options, *self._model_option]
        return self.sgmc.json("evaluate", *words, "--plot-data")

    def compare(
        self, other: "Run", data: Path | str | None = None, options: Sequence[str] = ()
    ) -> Json:
        """The output of `sgmc compare --json`, with this run first."""
        plugin = self._model_option or other._model_option
        words = ["--data", Path(data).absolute(), *options, *plugin] if data else []
        return self.sgmc.json("compare", self.path, other.path, *words)

    def predict_along(self, grid: Floats, *options: object) -> dict[str, Floats]:
        """The numeric columns of `sgmc predict`, for these values of the only feature."""
        with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
            writer.writerows([[self.schema["numeric"][0]["name"]], *zip(grid.tolist())])
            file.flush()
            words = [self.path, file.name, "--header", *options, *self._model_option]
            header, *rows = csv.reader(io.StringIO(self.sgmc.text("predict", *words)))
        columns = zip(header, zip(*rows, strict=True), strict=True)
        return {name: np.array(cells, dtype=float) for name, cells in columns if name != "class"}

    @cached_property
    def groups(self) -> Any:
        """The file as ArviZ opens it. Values are read only when they are used."""
        with warnings.catch_warnings():
            # ArviZ 0.23 announces its successor when imported, which also takes seconds.
            warnings.simplefilter("ignore", FutureWarning)
            import arviz
        return arviz.from_netcdf(str(self.path))

    def series(self, group: str, variable: str, *index: int) -> Floats:
        """One element's draws, as [chain, draw]."""
        values = self.groups[group][variable][(slice(self.draws), slice(None), *index)]
        return np.asarray(values, dtype=float).T

    def draws_of(self, name: str) -> Floats | None:
        """The draws of a name in `parameters`, as [chain, draw], if the file has them."""
        block, _, element = name.partition("[")
        for group in ("posterior", "sample_stats"):
            if block not in self.groups[group].data_vars:
                continue
            variable = self.groups[group][block]
            axes = [enumerate(map(str, variable[axis].values)) for axis in variable.dims[2:]]
            for places in itertools.product(*axes):
                if ",".join(label for _, label in places) == element[:-1]:
                    return self.series(group, block, *(index for index, _ in places))
        return None
