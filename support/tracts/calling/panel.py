"""What a target is compared with: the outgroup and one archaic population, at usable sites.

Alleles are recoded so that 0 is the commoner one in the outgroup, whichever was REF.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import and_, or_
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from support.core.genotypes import Genotypes, sample_indices
from support.core.intervals import Intervals
from support.tracts.calling._cohort_kernels import allele_tallies
from support.tracts.calling.windows import Windows

PseudoHaplotype = Literal["ancestral", "derived", "random"]

LONGEST_DESERT = 20_000
"""A longer stretch with no usable variable site is a gap in the data, and is never called."""

FLANK = 150_000
"""Bases read on each side of a chunk, so that its ends are treated like its middle."""

_UNSEQUENCED, _SPACINGS = 50_000, 20
"""An outgroup that does not vary for so many bases, and for so many times the 99th percentile of
the spacing of its variants, was not sequenced there."""


def _longest_run(variants: NDArray[np.int64]) -> float:
    """There is no limit where the variants are few, sparse or clustered, as on a panel."""
    usual = float(np.quantile(np.diff(variants), 0.99)) if len(variants) > 1_000 else np.inf
    return max(_UNSEQUENCED, _SPACINGS * usual) if _SPACINGS * usual < FLANK else np.inf


def _run_lengths(positions: NDArray[np.int64], variant: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each site, the length of its run without a `variant`. Gaps count for little."""
    steps = np.diff(positions, prepend=positions[:1]).clip(0, LONGEST_DESERT // 2)
    run = variant.cumsum()
    return np.asarray(np.bincount(run, steps * ~variant)[run] * ~variant)


class Panel:
    """The sites at which half of `outgroup` and, if there is any, one of `archaic` are called.

    A merge may have filled the outgroup with reference where it was not sequenced. So a run of
    sites at which it does not vary is left out if it is over `longest_run` bases long. By default
    that is measured here.
    """

    def __init__(
        self,
        genotypes: Genotypes,
        outgroup: Sequence[str],
        archaic: Sequence[str],
        longest_run: float | None = None,
    ) -> None:
        self.genotypes, self.has_archaic = genotypes, bool(archaic)
        modern = np.zeros((len(genotypes.samples), 2), np.int8)
        modern[sample_indices(genotypes.samples, outgroup)] = 1
        calls = np.ascontiguousarray(genotypes.calls).reshape(-1, modern.size)
        called, ones, present = allele_tallies(calls, modern.ravel())
        ancient = genotypes.calls.take(sample_indices(genotypes.samples, sorted(archaic)), axis=1)
        usable = (called > 0) & (2 * called >= present)
        segregating, rows = (ones > 0) & (ones < called), np.flatnonzero(usable)
        at, variant = genotypes.positions[rows], segregating[rows]
        self.longest_run = longest_run or _longest_run(at[variant])
        self.unsequenced = rows[_run_lengths(at, variant) > self.longest_run]
        usable[self.unsequenced] = False
        if archaic:
            usable &= (ancient >= 0).any(axis=(1, 2))
        self._lost = genotypes.positions[~usable & segregating]

        self.rows = np.flatnonzero(usable)
        self.positions = genotypes.positions[usable]
        called, ones, alleles = called[usable], ones[usable], genotypes.alleles[usable]
        self.flip = np.where(2 * ones == called, alleles[:, 1] < alleles[:, 0], 2 * ones > called)
        self.frequency = np.minimum(ones, called - ones) / called
        self.ancestral = self._recode(genotypes.ancestral[usable])
        self.segregating = self.frequency > 0
        self.haplotypes = int(np.median(called[self.segregating])) if self.segregating.any() else 2
        self._ancient = self._recode(ancient[usable])
        has_rare, has_common = ((self._ancient == a).any(axis=(1, 2)) for a in (1, 0))
        self.archaic = has_rare.astype(np.uint8) + (has_rare & ~has_common)
        """How many archaic alleles are the rarer one: 0 none, 1 some, 2 all."""
        self.in_first = (self._ancient[:, :1] == 1).any(axis=(1, 2))
        """Whether the first archaic genome, by name, has it."""
        self.variable = self.segregating | (self.archaic > 0)
        self.informative = ~self.segregating & ((self.archaic > 0) | (not archaic))
        """The outgroup lacks an allele that an archaic, if there is any, has."""
        self._names = (outgroup, archaic)

    @cached_property
    def _callable(self) -> Intervals:
        outgroup, archaic = self._names
        return reduce(and_, self._masks(outgroup)) & reduce(or_, self._masks(archaic))

    def callable_bases(
        self, sample: str, called: NDArray[np.bool_], covered: Intervals, windows: Windows
    ) -> NDArray[np.float64]:
        """Bases of each window that are callable in a target, the outgroup and an archaic.

        A missing call at a site that varies in the outgroup stands for its share of the window.
        """
        inside = self._callable & self._masks([sample])[0]
        seen = windows.count(self.positions[self.segregating & called])
        lost = np.sort(np.r_[self._lost, self.positions[self.segregating & ~called]])
        unseen = windows.count(lost[inside.contains(lost)])
        bases = np.diff((inside & covered).bases_before(windows.edges))
        return np.asarray(bases * (1 - unseen / np.maximum(seen + unseen, 1)))

    def _masks(self, samples: Iterable[str]) -> list[Intervals]:
        masks = {id(mask): mask for mask in map(self.genotypes.callable.get, samples)}
        return [Intervals.everywhere() if mask is None else mask for mask in masks.values()]

    def _recode(self, calls: NDArray[np.int8]) -> NDArray[np.int8]:
        flip = self.flip.reshape(-1, *[1] * (calls.ndim - 1))
        return np.asarray(calls ^ (flip & (calls >= 0)), dtype=np.int8)

    def pseudo_haplotypes(self, choice: PseudoHaplotype, seed: int) -> NDArray[np.uint8]:
        """Sites by archaic people: one allele of each.

        Where the ancestral allele is unknown, the outgroup's commoner allele stands for it. A
        person who is not called takes the allele of the others.
        """
        preferred = np.maximum(self.ancestral, 0).astype(np.uint8)
        if choice == "derived":
            preferred ^= 1
        elif choice == "random":
            # A hash of the position, so that the draw does not depend on the region read.
            salt = np.random.default_rng(seed).integers(2**63, dtype=np.uint64)
            mixed = (self.positions.astype(np.uint64) + salt) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
            preferred = (mixed >> np.uint64(63)).astype(np.uint8)
        has_rare, has_common = ((self._ancient == a).any(axis=2) for a in (1, 0))
        pooled = np.where(self.archaic == 1, preferred, self.archaic // 2)
        unsure = np.where(has_rare, preferred[:, None], pooled[:, None])
        return np.where(has_rare != has_common, has_rare, unsure).astype(np.uint8)
