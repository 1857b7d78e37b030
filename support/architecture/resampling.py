"""New people as mosaics of a panel's haplotypes, in the manner of HAPGEN2."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from support.architecture import _checks
from support.core.errors import InputError
from support.core.genetic_map import GeneticMap
from support.core.genotypes import ABSENT, MISSING, Genotypes, GenotypeSource
from support.core.memory import require_memory
from support.core.regions import Region
from support.core.trees import as_source

if TYPE_CHECKING:
    import tskit


def flip_probability(haplotypes: int) -> float:
    """Li and Stephens's chance that an allele copied from a panel of this size is changed."""
    theta = 1 / np.sum(1 / np.arange(1, haplotypes))
    return float(theta / (2 * (haplotypes + theta)))


def resample(
    genotypes: "GenotypeSource | tskit.TreeSequence",
    *,
    people: int,
    samples: Sequence[str] | None = None,
    region: Region | None = None,
    genetic_map: GeneticMap | None = None,
    recombination_rate: float = 1e-8,
    population_size: float = 10_000,
    flip: float | None = None,
    seed: int,
) -> Genotypes:
    """Diploid `people` copied from the phased haplotypes of `samples`, on one contig.

    Across g Morgans the template is drawn anew with probability 1 - exp(-4Ng/K), for K haplotypes.
    Sites with a missing call are left out, and listed in the result's `left_out`.

    Parameters
    ----------
    recombination_rate
        Per base and generation, used if there is no `genetic_map`.
    flip
        The chance that a copied allele is changed. Default: :func:`flip_probability`.
    """
    from support.architecture._kernels import copy_haplotypes

    source = as_source(genotypes)
    regions = [region] if region else source.regions()
    if len(regions) != 1:
        raise InputError(f"The genotypes have {len(regions)} contigs. Choose one with --region.")
    if not (people > 0 and 0 < population_size < np.inf and 0 <= recombination_rate < 1):
        raise InputError(
            f"The number of people ({people}) and the population size ({population_size:g}) must "
            f"be positive, and the recombination rate ({recombination_rate:g}) between 0 and 1."
        )
    panel = source.read(regions[0], samples)
    complete = ~(panel.calls == MISSING).any(axis=(1, 2))
    calls, positions = panel.calls[complete], panel.positions[complete]
    if not len(calls):
        raise InputError("No SNP of the region is called in every person, so none can be copied.")
    unphased = (calls[:, :, 0] + calls[:, :, 1] == 1) & ~panel.phased[complete]
    if unphased.any():
        site, person = np.argwhere(unphased)[0]
        raise InputError(
            f"Copying needs phased haplotypes, but {panel.samples[person]} is unphased at "
            f"{panel.contig}:{positions[site] + 1}. Phase the file, or choose other samples."
        )
    haplotypes = calls.reshape(len(calls), -1).T
    # A man's X has two haplotypes in the pseudoautosomal regions only; the whole one is copied.
    haplotypes = np.ascontiguousarray(haplotypes[(haplotypes != ABSENT).all(axis=1)])
    if len(haplotypes) < 2:
        raise InputError("Copying needs a panel of at least two haplotypes.")
    flip = flip_probability(len(haplotypes)) if flip is None else flip
    _checks.below(flip, 0.5, "The flip probability")
    require_memory(5 * people * len(positions), "Ask for fewer --people, or a smaller --region.")
    morgans = (
        genetic_map.morgans(panel.contig, positions)
        if genetic_map
        else positions * float(recombination_rate)
    )
    hazard = 4 * population_size * np.maximum.accumulate(morgans - morgans[0]) / len(haplotypes)
    copies = copy_haplotypes(haplotypes, hazard, flip, 2 * people, np.random.default_rng(seed))
    return replace(
        panel,
        positions=positions,
        alleles=panel.alleles[complete],
        calls=copies.T.reshape(len(positions), people, 2),
        phased=np.ones((len(positions), people), dtype=bool),
        ancestral=panel.ancestral[complete],
        samples=tuple(f"copy_{i + 1}" for i in range(people)),
        callable={},
        left_out={**panel.left_out, "with a missing call": panel.positions[~complete]},
    )
