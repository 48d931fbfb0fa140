"""The sgmc-report command."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import h5py

from .command import BAD_FILE, BAD_OPTIONS, Sgmc, SgmcError
from .report import render
from .run import Run
from .text import visible

DATA_SWITCHES = {
    "--header": "the table's first row holds names",
    "--no-header": "the table's first row is data",
    "--drop-missing": "leave out rows with a missing value",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SgmcError(f"{message}; 'sgmc-report --help' lists the options", BAD_OPTIONS)


def parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(
        prog="sgmc-report",
        description="Writes one self-contained HTML page on runs of sgmc, finished or not.",
    )
    add = parser.add_argument
    add("runs", nargs="+", metavar="RUN.h5", help="the others are compared with the first")
    add("-o", "--output", default="report.html", metavar="FILE", help="default: %(default)s")
    add("--data", metavar="FILE", help="held-out rows, for scores and calibration")
    add("--labels", metavar="FILE", help="the labels that go with an IDX image file")
    for switch, text in DATA_SWITCHES.items():
        add(switch, dest="options", action="append_const", const=switch, default=[], help=text)
    add("--model", metavar="PLUGIN.so", help="the plug-in of the runs that have one")
    add("--sgmc", metavar="FILE", help="the command (default: $SGMC, or sgmc on the PATH)")
    arguments = parser.parse_intermixed_args(words)
    if arguments.labels:
        arguments.options.append(f"--labels={arguments.labels}")
    if arguments.options and not arguments.data:
        parser.error(f"{arguments.options[0]} needs --data")
    if {"--header", "--no-header"} <= set(arguments.options):
        parser.error("--header and --no-header contradict each other")
    return arguments


def check_output(output: Path, inputs: Sequence[str | None]) -> None:
    if not output.parent.is_dir() or output.is_dir():
        raise SgmcError(f"cannot write {output}; name a file in a folder that exists", BAD_FILE)
    if not output.is_file():
        return
    if any(name and os.path.exists(name) and output.samefile(name) for name in inputs):
        raise SgmcError(f"the output {output} is also an input; choose another", BAD_OPTIONS)
    if h5py.is_hdf5(output):
        raise SgmcError(f"the output {output} is an HDF5 file; choose another", BAD_OPTIONS)


def write(output: Path, page: str) -> None:
    """A file that exists is replaced only by a whole page."""
    if output.exists() and not output.is_file():
        output.write_text(page, encoding="utf-8")
        return
    output = output.resolve()
    partial = output.with_name(f"sgmc-report-{os.getpid()}.partial")
    try:
        partial.write_text(page, encoding="utf-8")
        partial.replace(output)
    finally:
        partial.unlink(missing_ok=True)


def report(arguments: argparse.Namespace) -> None:
    output = Path(arguments.output)
    check_output(output, [*arguments.runs, arguments.data, arguments.labels, arguments.model])
    sgmc = Sgmc(arguments.sgmc)
    runs = [Run(path, sgmc, arguments.model) for path in dict.fromkeys(arguments.runs)]
    write(output, render(runs, arguments.data, arguments.options))
    verdicts = ", ".join(f"{run.label} is {run.summary['verdict']}" for run in runs)
    print(visible(f"sgmc-report: wrote {output}; {verdicts}"), file=sys.stderr)


def main(words: Sequence[str] | None = None) -> int:
    """Returns one of sgmc's exit codes: 0 if the page was written, whatever the verdict."""
    try:
        report(parse(words))
    except (SgmcError, OSError) as error:
        print(f"sgmc-report: error: {visible(str(error))}", file=sys.stderr)
        return error.code if isinstance(error, SgmcError) else BAD_FILE
    return 0
