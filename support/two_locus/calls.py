"""Streaming genotypes, and telling which of them are haplotypes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from support.core.errors import InputError
from support.core.genetic_map import GeneticMap
from support.core.genotypes import ABSENT, MISSING, Genotypes, GenotypeSource
from support.core.regions import Region, contig_key, find_contig
from support.two_locus._checks import Floats, positive

MOST_UNPHASED = 0.1
"""Up to this share of a person's heterozygous calls may lack phase; those count as missing."""

Distances = GeneticMap | float
"""A genetic map, or a constant recombination rate in Morgans a base."""


def morgans(distances: Distances, contig: str, positions: ArrayLike) -> Floats:
    """The map positions of `positions`."""
    if isinstance(distances, GeneticMap):
        return distances.morgans(contig, positions)
    if positive("recombination rate", distances) > 1e-3:
        raise InputError(
            f"A recombination rate of {distances:g} a base is too high. 1 cM/Mb is 1e-8."
        )
    return np.asarray(positions, dtype=np.float64) * distances


def sex_linked(contig: str) -> bool:
    """Whether a person can be truly haploid on `contig`."""
    return contig_key(contig) in ("X", "Y", "MT")


def check_maf(min_maf: float) -> None:
    """Refuse a frequency filter that no site could pass."""
    if not 0 <= min_maf < 0.5:
        raise InputError(f"The minor allele frequency must lie in 0 to 0.5, not {min_maf:g}.")


def regions_of(source: GenotypeSource, region: Region | None) -> list[Region]:
    """The source's contigs, or their part inside `region`."""
    regions = {own.contig: own for own in source.regions()}
    if not regions:
        raise InputError("The genotypes have no site.")
    if region is None:
        return list(regions.values())
    return [regions[find_contig(region.contig, regions, where="the genotypes")].clip(region)]


def pieces(region: Region, people: int, multiple: int = 1) -> list[Region]:
    """`region` in pieces small enough to hold for `people`, cut at multiples of `multiple`."""
    bases = min(max(2 * 10**8 // max(people, 1), 10**4), 10**7)
    return region.chunks(max(bases // multiple, 1) * multiple)


def stream(
    source: GenotypeSource,
    regions: Sequence[Region],
    samples: Sequence[str],
    left_out: Counter[str],
) -> Iterator[Genotypes]:
    """The genotypes of `regions` piece by piece. What the reader dropped is added to `left_out`."""
    for region in regions:
        for piece in pieces(region, len(samples)):
            chunk = source.read(piece, samples)
            left_out.update({reason: len(at) for reason, at in chunk.left_out.items()})
            if len(chunk.positions):
                yield chunk


def two_groups(first: Sequence[str], second: Sequence[str], names: tuple[str, str]) -> list[str]:
    """The people of two groups, which may be neither empty nor share anyone."""
    for group, name in zip((first, second), names, strict=True):
        if isinstance(group, str) or not len(group):
            raise InputError(f"The {name} must be a list of one or more samples.")
    everyone = [*first, *second]
    for sample, count in Counter(everyone).items():
        if count > 1:
            raise InputError(
                f"Sample {sample} is named twice among the {names[0]} and the {names[1]}. "
                "It would be compared with itself: keep it in one."
            )
    return everyone


@dataclass(eq=False)
class Tally:
    """For each person, how many calls of each kind have been seen."""

    samples: Sequence[str]

    def __post_init__(self) -> None:
        counts = np.zeros((5, len(self.samples)), dtype=np.int64)
        self.called, self.missing, self.haploid, self.heterozygous, self.unphased = counts

    def haplotypes(self, calls: NDArray[np.int8], phased: NDArray[np.bool_]) -> NDArray[np.int8]:
        """Count `calls`, and return them with the alleles of unknown phase made missing."""
        first, second = np.ascontiguousarray(calls[..., 0]), np.ascontiguousarray(calls[..., 1])
        called, haploid = (first >= 0) | (second >= 0), second == ABSENT
        differ = (first != second) & ~haploid
        heterozygous = differ & (first >= 0) & (second >= 0)
        self.called += (seen := _per_person(called))
        self.missing += len(calls) - seen
        self.haploid += _per_person(haploid & called)
        self.heterozygous += _per_person(heterozygous)
        if (unsure := differ & ~phased).any():
            self.unphased += _per_person(unsure & heterozygous)
            return np.where(unsure[..., None], np.int8(MISSING), calls)
        return calls

    @property
    def doubled(self) -> NDArray[np.bool_]:
        """Who has one allele written twice: a diploid would be heterozygous among so many calls."""
        return np.asarray((self.heterozygous == 0) & (self.haploid == 0) & (self.called > 1000))

    @property
    def lacks_phase(self) -> NDArray[np.bool_]:
        """Whose two alleles cannot be read as two haplotypes."""
        return np.asarray(self.unphased > MOST_UNPHASED * self.heterozygous)

    def require_phase(self, people: slice, role: str, evidence: int = 0) -> None:
        """Refuse `people` who are unphased, once they have `evidence` heterozygous calls."""
        refused = self.lacks_phase & (self.heterozygous >= evidence)
        for i in np.arange(len(self.samples))[people][refused[people]]:
            raise InputError(
                f"The {role} is unphased: {self.unphased[i]:,} of the {self.heterozygous[i]:,} "
                f"heterozygous calls of {self.samples[i]} have no phase (0/1, not 0|1). This "
                "method needs haplotypes: phase the genotypes first, or use male X chromosomes."
            )

    def require_calls(self, people: slice, role: str) -> None:
        """Refuse `people` if one of them has no call at all."""
        for i in np.arange(len(self.samples))[people][self.called[people] == 0]:
            raise InputError(
                f"The {role} {self.samples[i]} has no called site. Check the region and the "
                "masks, or leave the sample out."
            )


def _per_person(flags: NDArray[np.bool_]) -> NDArray[np.int64]:
    return np.asarray(np.einsum("ij->j", flags.view(np.uint8), dtype=np.int32), dtype=np.int64)
