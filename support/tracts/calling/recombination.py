"""The recombination rates of a call: a map's, or those that the outgroup's LD suggests."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from support.core.errors import InputError, few
from support.core.genetic_map import GeneticMap
from support.core.regions import Region, contig_key
from support.core.result import Check
from support.io.human_maps import human_map
from support.tracts.calling import _cohort_kernels as kernels
from support.tracts.calling.network import Network
from support.tracts.calling.panel import Panel
from support.tracts.calling.tracks import Tracks

Rates = GeneticMap | float | Network
"""A map, one rate for every base pair, or the network that estimates them."""

FEATURES = 10

USUAL = 2e-5
"""The Morgans in a window of 2 kb at 1 cM/Mb, to which the network's output is relative."""

_COMMON, _MOST_PEOPLE = 0.1, 128


def covers(genetic_map: GeneticMap | None, contig: str) -> bool:
    """Whether there is a map, and it has `contig`."""
    return genetic_map is not None and contig_key(contig) in map(contig_key, genetic_map.points)


def choose_map(
    given: GeneticMap | None,
    rate: float | None,
    build: str | None,
    contigs: Sequence[Region],
    estimating: bool,
) -> tuple[GeneticMap | None, Check]:
    """The map to use, and a check whose value is given, packaged, estimated or constant.

    A model that is not `estimating` takes the history's rate wherever there is no map.
    """
    otherwise = (
        "estimated from linkage disequilibrium in the outgroup" if estimating else "constant"
    )
    if rate is not None:
        return None, Check(
            "recombination", "constant", "passed", f"The rate is {rate:g}, as given."
        )
    whole = given or (human_map(build) if build else None)
    keys = {contig_key(one.contig) for one in contigs}
    points = {c: own for c, own in (whole.points if whole else {}).items() if contig_key(c) in keys}
    if given and contigs and not points:
        raise InputError(
            f"The genetic map has none of the contigs {few(sorted(keys))}: its own are "
            f"{few(given.points)}. Give their map, or leave `genetic_map` out."
        )
    if not points:
        message = f"There is no map, and no known human build and contig, so rates are {otherwise}."
        return None, Check("recombination", otherwise.split()[0], "adapted", message)
    bare = sorted(keys - set(map(contig_key, points)))
    message = f"Rates come from the {'given map' if given else f'packaged human map of {build}'}."
    if bare:
        listed = few(bare)
        message += f" It lacks contig {listed}, where they are {otherwise}."
    outcome: Literal["passed", "adapted"] = "passed" if given and not bare else "adapted"
    return GeneticMap(points), Check(
        "recombination", "given" if given else "packaged", outcome, message
    )


def linkage(panel: Panel, outgroup: Tracks, edges: NDArray[np.int64]) -> NDArray[np.float32]:
    """Windows by features of the LD across them. It is between genotypes, so needs no phase."""
    common = panel.frequency >= _COMMON
    at, features = panel.positions[common], np.zeros((len(edges) - 1, FEATURES), np.float32)
    features[:, -2:] = 4 / np.sqrt(panel.haplotypes), 1
    if len(at) < 2:
        return features
    ploidy, frequency = outgroup.ploidy[: 2 * _MOST_PEOPLE], panel.frequency[common].astype("f4")
    people = kernels.standardized(outgroup.doses, ploidy, panel.rows[common], frequency)
    lengths, width = np.diff(at), edges[1] - edges[0]
    gaps = np.column_stack(
        [kernels.linkage_features(people), np.log1p(lengths / width), lengths > 0]
    )
    totals = np.vstack([np.zeros(gaps.shape[1]), np.cumsum(gaps * lengths[:, None], axis=0)])
    for k, total in enumerate(totals.T):
        features[:, k] = np.diff(np.interp(edges, at, total)) / width
    features[:, :5] = 3 * features[:, :5] - 1.5 * features[:, 6:7]
    features[:, 7] = np.sqrt(np.diff(np.searchsorted(at, edges))) - 1
    return features


def window_morgans(
    rates: Rates, panel: Panel, outgroup: Tracks, edges: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Each window's genetic length. An estimate is on the scale of a population of human size."""
    if isinstance(rates, GeneticMap):
        return np.diff(rates.morgans(panel.genotypes.contig, edges))
    if not isinstance(rates, Network):
        return np.asarray(np.diff(edges) * rates)
    features = linkage(panel, outgroup, edges)
    logs = rates.predict(features, np.array([0, len(features)]))[:, 0]
    return np.asarray(USUAL * np.exp(logs.clip(-6, 5)), dtype=np.float64)
