"""A genotype file's records as they stand, before files are joined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from support.core.regions import Region

SAMPLED_RECORDS = 2_000
PANEL_SPACING = 700
"""Sites whose median distance is more bases than this were chosen: sequence data have far more."""

_NO_FAILURE = {"", ".", "GENOTYPED", "GENOTYPED_ONLY", "IMPUTED"}


class Kind(IntEnum):
    """What a record says about its base. Of a file's records at one position, the highest holds."""

    INDEL = 0
    """Nothing: the change lies beside the base."""
    FILTERED = 1
    """That the file's people have no calls there."""
    INVARIANT = 2
    """Who has the reference base, and who was not called."""
    SNP = 3
    REPEATED = 4
    """Several SNP records share the position, so that none can be used."""
    COMPLEX = 5
    """The base has more than two alleles, or changes together with its neighbours."""


@dataclass(frozen=True, eq=False)
class Records:
    """Records of one contig, one a row, with calls coded as in `Genotypes`."""

    positions: NDArray[np.int64]
    """Zero-based and sorted, with repeats."""
    kinds: NDArray[np.int8]
    bases: NDArray[np.bytes_]
    """Records by 3: the reference, alternative and ancestral base. Empty where there is none."""
    calls: NDArray[np.int8]
    phased: NDArray[np.bool_]

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Records":
        return Records(*(getattr(self, field.name)[rows] for field in fields(self)))

    def within(self, region: Region) -> "Records":
        """The records that start in `region`."""
        return self[slice(*np.searchsorted(self.positions, [region.start, region.end]))]

    @classmethod
    def chain(cls, parts: Sequence["Records"]) -> "Records":
        """The records of one or more `parts`, in the order given."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @classmethod
    def gather(cls, parts: Sequence["Records"], *, people: int) -> "Records":
        """The records of all `parts`, sorted by position."""
        if not parts:
            return cls(
                np.empty(0, np.int64),
                np.empty(0, np.int8),
                np.empty((0, 3), "S1"),
                np.empty((0, people, 2), np.int8),
                np.empty((0, people), np.bool_),
            )
        whole = parts[0] if len(parts) == 1 else cls.chain(parts)
        if (np.diff(whole.positions) < 0).any():
            return whole[np.argsort(whole.positions, kind="stable")]
        return whole


class Listing(IntEnum):
    """Which sites a file lists, and so what it means that a site is not there."""

    VARIANTS = 0
    """A site that it lacks is reference, unless the data has a gap there."""
    ALL_SITES = 1
    """A site that it lacks was not called."""
    COMPLETE = 2
    """A site that it lacks is reference: a simulation has no gaps."""
    PANEL = 3
    """A site that it lacks was not typed, as on an array or a capture panel."""


def listing_of(positions: NDArray[np.int64], bases: NDArray[np.bytes_]) -> Listing:
    """An all-sites file is known by first records that follow base by base, and never vary."""
    filler = (np.diff(positions[:SAMPLED_RECORDS]) == 1) & (bases[1:SAMPLED_RECORDS, 1] == b"")
    return Listing.ALL_SITES if filler.sum() > max(10, len(filler) / 2) else Listing.VARIANTS


def spacing(positions: NDArray[np.int64]) -> float:
    """The median distance between neighbours among `positions`, of one contig after another."""
    steps = np.diff(positions)
    return float(np.median(steps[steps >= 0])) if (steps >= 0).any() else 0.0


def failed_filter(text: str | None) -> str:
    """The FILTER of a record that failed, or else nothing.

    Imputation programs write ``PASS;GENOTYPED``, or such a label alone, for a sound record.
    """
    labels = set((text or "").upper().split(";"))
    return "" if "PASS" in labels or labels <= _NO_FAILURE else text or ""


class RecordFile(Protocol):
    """What a picklable reader of one genotype file gives to the join."""

    path: Path
    samples: tuple[str, ...]
    listing: Listing
    provisional: bool
    """Whether REF may be any of a site's alleles, as PLINK 1 makes it the commoner one."""
    extents: Mapping[str, Region]
    """By contig key: from the first record to the last, in the file's spelling of the contig."""
    lengths: Mapping[str, int]
    """By contig key: the lengths that the file declares."""

    def records(self, region: Region, samples: Sequence[str]) -> Records:
        """The records of `region`, whose contig is among `extents`, for `samples` in that order."""
