"""A benchmark's command line, and its results as Markdown tables with targets."""

import argparse
import math
import sys
from collections.abc import Iterable
from dataclasses import dataclass


def make_parser(description: str | None) -> argparse.ArgumentParser:
    """Use parse_known_args: every benchmark hands the options it does not know to sgmc."""
    return argparse.ArgumentParser(
        description=description,
        epilog="Other options are passed to `sgmc sample`. $SGMC names the binary.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )


def add_subset(parser: argparse.ArgumentParser, option: str, names: Iterable[str]) -> None:
    choices = list(names)
    parser.add_argument(option, nargs="+", choices=choices, default=choices, help="default: all")


def figure(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:.{digits}g}"


def number(value: float | None) -> float:
    """JSON has null for NaN, which must miss every target."""
    return math.nan if value is None else value


@dataclass(frozen=True)
class Check:
    """A cell that decides whether its row passes."""

    text: str
    met: bool

    def __str__(self) -> str:
        return self.text if self.met else f"**{self.text}**"


def at_least(value: float, target: float, digits: int = 3) -> Check:
    return Check(f"{figure(value, digits)} (≥ {figure(target, digits)})", value >= target)


def at_most(value: float, target: float, digits: int = 3) -> Check:
    return Check(f"{figure(value, digits)} (≤ {figure(target, digits)})", value <= target)


class Report:
    """Prints each row as soon as it is known. Targets are in brackets, misses in bold."""

    def __init__(self) -> None:
        self.failures = 0
        self.width = 0

    def table(self, title: str, *headings: str) -> None:
        self.width = len(headings)
        print(f"\n{title}\n\n| {' | '.join(headings)} | result |")
        print("|---" * (self.width + 1) + "|", flush=True)

    def row(self, *cells: object) -> None:
        checks = [cell.met for cell in cells if isinstance(cell, Check)]
        self.failures += not all(checks)
        texts = [figure(cell) if isinstance(cell, float) else str(cell) for cell in cells]
        texts += [""] * (self.width - len(cells))
        result = "" if not checks else "pass" if all(checks) else "**FAIL**"
        print(f"| {' | '.join(texts)} | {result} |", flush=True)

    def finish(self) -> None:
        sys.exit(1 if self.failures else 0)
