"""Archaic tracts in modern genomes: calling, simulating and scoring them."""

from support.tracts.absorption import CsdTables, csd_tables
from support.tracts.calling import call
from support.tracts.calls import Calls
from support.tracts.csd import csd_posterior
from support.tracts.decoding import CsdOptions
from support.tracts.history import History, paper_history
from support.tracts.parameters import Parameters
from support.tracts.pattern import forward_backward
from support.tracts.scoring import Score, curves, posterior_counts, score
from support.tracts.simulation import Simulation, degrade, simulate
from support.tracts.training import train

__all__ = [
    "Calls",
    "CsdOptions",
    "CsdTables",
    "History",
    "Parameters",
    "Score",
    "Simulation",
    "call",
    "csd_posterior",
    "csd_tables",
    "curves",
    "degrade",
    "forward_backward",
    "paper_history",
    "posterior_counts",
    "score",
    "simulate",
    "train",
]
