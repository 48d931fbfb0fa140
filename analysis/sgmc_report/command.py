"""Runs the sgmc command."""

import json
import os
import shutil
import subprocess
from typing import Any

FAILED, BAD_OPTIONS, BAD_DATA, BAD_FILE = 1, 64, 65, 74

Json = dict[str, Any]


class SgmcError(Exception):
    """A message for the user, with one of sgmc's exit codes."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Sgmc:
    """The command `program`, else $SGMC, else the one on the PATH."""

    def __init__(self, program: str | None = None) -> None:
        name = program or os.environ.get("SGMC") or "sgmc"
        found = shutil.which(name)
        if not found:
            raise SgmcError(
                f"cannot find the command '{name}'; put sgmc on the PATH, or name it with --sgmc",
                BAD_OPTIONS,
            )
        self.program = found

    def text(self, *arguments: object) -> str:
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if result.returncode != 0:
            message = " ".join(result.stderr.split("sgmc: error: ", 1)[-1].splitlines())
            fallback = f"sgmc {arguments[0]} ended with status {result.returncode}"
            raise SgmcError(message or fallback, max(result.returncode, FAILED))
        return result.stdout

    def json(self, *arguments: object) -> Json:
        return json.loads(self.text(*arguments, "--json"))
