"""A batch of individuals as *tracks*: a haplotype each, or one for an unphased individual."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from support.core.genotypes import ABSENT, Genotypes, sample_indices
from support.core.intervals import Intervals
from support.core.regions import WHOLE_CONTIG
from support.tracts.calling import _cohort_kernels as kernels

MOSTLY_PHASED = 0.95
"""The share of a person's heterozygous calls that must be phased to read them as haplotypes."""

_LABELS = {kernels.PHASED: "01", kernels.UNPHASED: ".0", kernels.HOMOZYGOUS: ".."}
_HAPLOID_GAP = 100_000


def stacked(tracks: NDArray[np.int64], positions: NDArray[np.int64]) -> NDArray[np.int64]:
    """Positions with the tracks laid end to end, so that one `Intervals` holds those of all."""
    return tracks * WHOLE_CONTIG + positions


def expand(starts: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """The whole numbers from each start up to its end, one range after another."""
    lengths = ends - starts
    offsets = np.repeat(starts + lengths - lengths.cumsum(), lengths)
    return np.asarray(np.arange(len(offsets)) + offsets)


@dataclass(frozen=True, eq=False)
class Tracks:
    """Two tracks for each individual. An unphased one's second holds only haploid calls.

    Calls written as unphased homozygotes throughout are one sequence, on the first track.
    """

    samples: Sequence[str]
    mode: NDArray[np.int8]
    """For each individual: phased, unphased or homozygous."""
    doses: NDArray[np.int8]
    """Sites by tracks: the copies of the outgroup's rarer allele, or -1 where it is unknown."""

    @classmethod
    def of(cls, genotypes: Genotypes, samples: Sequence[str], flip: NDArray[np.int8]) -> "Tracks":
        """The tracks of `samples`. `flip` is 1 at the sites whose rarer allele is allele 0."""
        people = sample_indices(genotypes.samples, samples)
        pairs = np.ascontiguousarray(genotypes.calls).view(np.int16).reshape(genotypes.phased.shape)
        phased, start, at = np.ascontiguousarray(genotypes.phased), people[0], genotypes.positions
        if (np.diff(people) != 1).any():
            pairs, start = kernels.columns_of(pairs, people), 0
            phased = phased if phased.all() else kernels.columns_of(phased, people)
        counts = kernels.phase_counts(pairs.view(np.int8), phased, start, len(people))
        mixed, doubtful, single, bare = counts
        pairs = pairs.copy() if single.any() else pairs
        calls = pairs.view(np.int8)
        for person in start + np.flatnonzero(single):
            # A join fills the sites that a variants-only file lacks with two reference alleles.
            second = calls[:, 2 * person + 1]
            haploid = Intervals.spanning(at[second == ABSENT], max_gap=_HAPLOID_GAP).contains(at)
            second[haploid & (pairs[:, person] == 0)] = ABSENT
        mode = np.full(len(people), kernels.PHASED, np.int8)
        mode[(mixed == 0) & (bare > 0)] = kernels.HOMOZYGOUS
        mode[doubtful > (1 - MOSTLY_PHASED) * mixed] = kernels.UNPHASED
        return cls(samples, mode, kernels.to_doses(calls, phased, start, flip, mode))

    @property
    def labels(self) -> list[tuple[str, str]]:
        """Each track's sample and haplotype, which is ``0``, ``1`` or ``.``."""
        people = zip(self.samples, self.mode.tolist(), strict=True)
        return [(name, haplotype) for name, mode in people for haplotype in _LABELS[mode]]

    @cached_property
    def ploidy(self) -> NDArray[np.int8]:
        """The haplotypes that each track's doses count."""
        ploidy = np.ones(2 * len(self.mode), np.int8)
        ploidy[::2] += self.mode == kernels.UNPHASED
        return ploidy

    def known(self, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        """The tracks that are haplotypes, and are called at most of `rows`."""
        return np.asarray((2 * self._called(rows) >= len(rows)) & (self.ploidy == 1))

    def haplotypes(self, rows: NDArray[np.int64]) -> NDArray[np.uint8]:
        """`rows` by the haplotypes that are `known` there. A missing allele is the commoner."""
        doses, known = self.doses[rows], self.known(rows)
        return np.asarray((doses if known.all() else doses.compress(known, axis=1)) > 0).view(
            np.uint8
        )

    def diploid(self, rows: NDArray[np.int64]) -> NDArray[np.int8]:
        """`rows` by individuals: their copies, or -1 unless both alleles are known."""
        doses, whole = self.doses[rows], self.mode == kernels.UNPHASED
        first, second = doses[:, ::2], np.where(whole, np.int8(0), doses[:, 1::2])
        return np.where((first >= 0) & (second >= 0), first + second, np.int8(-1))

    def tallies(self, edges: NDArray[np.int64], chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        """By site, the copies and the alleles called, in the tracks `chosen` between `edges`."""
        return kernels.chosen_tallies(self.doses, self.ploidy, edges, chosen)

    @cached_property
    def _complete(self) -> bool:
        return bool(self.doses.min(initial=0) >= 0)

    def _called(self, rows: NDArray[np.int64]) -> NDArray[np.int32]:
        if self._complete:
            return np.full(len(self.ploidy), len(rows), np.int32)
        usable = np.full(len(self.doses), kernels.CLASSES, np.uint8)
        usable[rows] = 0
        return np.asarray(kernels.class_counts(self.doses, usable)[0, 0])

    def covered(self, rows: NDArray[np.int64], at: NDArray[np.int64], gap: int) -> Intervals:
        """The `stacked` sequence of each track, cut where it has none of `rows` for `gap` bases."""
        called = self._called(rows)
        whole, shared = (
            np.flatnonzero(called == len(rows))[:, None],
            Intervals.spanning(at, max_gap=gap),
        )
        partial = np.flatnonzero((called > 0) & (called < len(rows)))
        track, starts, ends = kernels.spans(self.doses, rows, at, partial, gap).T
        return Intervals.merge(
            np.append(stacked(whole, shared.starts), stacked(track, starts)),
            np.append(stacked(whole, shared.ends), stacked(track, ends)),
        )
