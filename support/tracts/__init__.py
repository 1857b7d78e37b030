"""Archaic tracts in modern genomes: calling them, and what their map says about selection."""

from support.tracts.absorption import CsdTables, csd_tables
from support.tracts.agreement import compare, consensus, venn
from support.tracts.calling import call
from support.tracts.calls import Calls
from support.tracts.correlation import correlation_test
from support.tracts.csd import csd_posterior
from support.tracts.decoding import CsdOptions
from support.tracts.enrichment import block_test, overlap_test, sign_test
from support.tracts.gene_sets import LeastTail, gene_means, gene_set_test, minimum_hypergeometric
from support.tracts.history import History, paper_history
from support.tracts.interactions import cointrogression_test, degree_test
from support.tracts.lengths import AdmixtureDate, admixture_date, length_spectrum, tract_lengths
from support.tracts.maps import AncestryMap, deserts, means
from support.tracts.parameters import Parameters
from support.tracts.pattern import forward_backward
from support.tracts.purging import (
    Purge,
    fit_selection,
    linked_load,
    paper_sizes,
    purge,
    purge_replicates,
    selection_grid,
)
from support.tracts.random_maps import random_map
from support.tracts.scoring import Score, curves, posterior_counts, score
from support.tracts.simulation import Simulation, degrade, pseudo_haploid, sequence, simulate
from support.tracts.track import Resampling, Track, q_values, skyline
from support.tracts.training import train

__all__ = [
    "AdmixtureDate",
    "AncestryMap",
    "Calls",
    "CsdOptions",
    "CsdTables",
    "History",
    "LeastTail",
    "Parameters",
    "Purge",
    "Resampling",
    "Score",
    "Simulation",
    "Track",
    "admixture_date",
    "block_test",
    "call",
    "cointrogression_test",
    "compare",
    "consensus",
    "correlation_test",
    "csd_posterior",
    "csd_tables",
    "curves",
    "degrade",
    "degree_test",
    "deserts",
    "fit_selection",
    "forward_backward",
    "gene_means",
    "gene_set_test",
    "length_spectrum",
    "linked_load",
    "means",
    "minimum_hypergeometric",
    "overlap_test",
    "paper_history",
    "paper_sizes",
    "posterior_counts",
    "pseudo_haploid",
    "purge",
    "purge_replicates",
    "q_values",
    "random_map",
    "score",
    "selection_grid",
    "sequence",
    "sign_test",
    "simulate",
    "skyline",
    "tract_lengths",
    "train",
    "venn",
]
