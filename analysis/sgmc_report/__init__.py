"""Plots and a report from sgmc's run files. Every estimate and score comes from the command."""

from .command import Sgmc, SgmcError
from .report import render
from .run import Run

__all__ = ["Run", "Sgmc", "SgmcError", "render"]
