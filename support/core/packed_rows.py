"""Some SNPs' packed calls in memory, and the sums and products that need no unpacking."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from support.core import _packed_kernels as kernels

Floats = NDArray[np.float64]

LANES = kernels.LANES
"""How many columns a product takes in one sweep."""

COPIES = np.array([2, -1, 1, 0], dtype=np.int8)
"""The copies of allele 1 that each of the four codes stands for; -1 is missing."""

ALL_MISSING = 0x55
"""A byte of four missing calls."""


def padded_width(people: int) -> int:
    """Bytes in a row of `people` calls, padded to whole 64-bit words."""
    return -(-people // 32) * 8


def panels(*shape: int) -> Floats:
    """Zeros with a last axis of `LANES`, aligned as the kernels like them."""
    return kernels.aligned_rows(int(np.prod(shape))).reshape(*shape, LANES)


@dataclass(frozen=True, eq=False)
class Weights:
    """A matrix of people by columns, laid out once for many products."""

    panels: Floats
    sums: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Weights":
        """Cut `matrix` into panels of `LANES` columns, with zero rows for the padding."""
        people, columns = matrix.shape
        laid = panels(-(-columns // LANES), 4 * padded_width(people))
        for panel, start in zip(laid, range(0, columns, LANES), strict=True):
            panel[:people, : columns - start] = matrix[:, start : start + LANES]
        return cls(laid, matrix.sum(axis=0))


@dataclass(frozen=True, eq=False)
class PackedRows:
    """SNPs by bytes, four people a byte as in a ``.bed`` file, padded with missing calls.

    X, below, is people by SNPs: allele counts standardised at the frequency among everyone who
    was called. A missing call is 0, and so is every call at a SNP with one allele.
    """

    data: NDArray[np.uint8]
    people: int

    @classmethod
    def pack(cls, copies: ArrayLike) -> "PackedRows":
        """From allele counts, SNPs by people. Negative means missing."""
        copies = np.ascontiguousarray(copies, dtype=np.int8)
        data = np.empty((len(copies), padded_width(copies.shape[1])), dtype=np.uint8)
        kernels.pack(copies, data)
        return cls(data, copies.shape[1])

    def __len__(self) -> int:
        return len(self.data)

    def read(self, index: NDArray[np.intp]) -> "PackedRows":
        """A copy of the rows at `index`."""
        return PackedRows(self.data[index], self.people)

    def _bits(self, among: NDArray[np.bool_] | None) -> NDArray[np.uint64]:
        flags = np.zeros((4 * self.data.shape[1], 2), dtype=bool)
        flags[: self.people, 0] = True if among is None else among
        return np.packbits(flags, bitorder="little").view(np.uint64)

    def counts(self, among: NDArray[np.bool_] | None = None) -> NDArray[np.int64]:
        """SNPs by how many people have two copies, no call, one copy and none."""
        if among is None or among.all():
            return self._counts
        return kernels.count_codes(self.data.view(np.uint64), self._bits(among))

    @cached_property
    def _counts(self) -> NDArray[np.int64]:
        return kernels.count_codes(self.data.view(np.uint64), self._bits(None))

    @cached_property
    def values(self) -> Floats:
        """SNPs by the four codes: the entries of X."""
        frequency = np.nan_to_num(frequency_of(self._counts))[:, None]
        spread = np.sqrt(2 * frequency * (1 - frequency))
        return np.where(COPIES < 0, 0, COPIES - 2 * frequency) / np.where(spread > 0, spread, 1)

    @cached_property
    def missing(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where each SNP's missing calls start in the second array, which says whose they are."""
        total = int(self._counts[:, 1].sum())
        return kernels.missing_people(self.data.view(np.uint64), self._bits(None), total)

    def copies(self) -> NDArray[np.int8]:
        """SNPs by people: the copies of allele 1, or -1."""
        return self.unpack(np.tile(COPIES, (len(self), 1)))

    def unpack(self, values: NDArray[Any]) -> NDArray[Any]:
        """SNPs by people: for each call, its code's entry in its SNP's row of `values`."""
        return kernels.unpack(self.data, values)[:, : self.people]

    def dosage_sums(self, weights: Weights) -> tuple[Floats, Floats]:
        """For each SNP, the sums of `weights` times allele counts, and of those of the uncalled."""
        called = [kernels.sum_over_people(self.data, panel) for panel in weights.panels]
        uncalled = [kernels.sum_over_listed(*self.missing, panel) for panel in weights.panels]
        columns = len(weights.sums)
        return np.hstack(called)[:, :columns], np.hstack(uncalled)[:, :columns]

    def transposed_times(self, weights: Weights) -> Floats:
        """X's transpose times `weights`: SNPs by columns."""
        called, uncalled = self.dosage_sums(weights)
        one, none = self.values[:, 2:3], self.values[:, 3:4]
        return np.asarray((one - none) * called + none * (weights.sums - uncalled))

    def add_times(self, effects: Floats, out: Floats, chosen: ArrayLike | None = None) -> None:
        """Add X times `effects` to `out`, which is people by `LANES` and comes from `panels`.

        `effects` is SNPs by at most `LANES`. Only the SNPs at `chosen` count, if it is given.
        """
        if out.shape != (self.people, LANES) or not out.flags.c_contiguous:
            raise ValueError("The output must come from panels(people).")
        if len(effects) != len(self) or effects.shape[1] > LANES:
            raise ValueError(f"The effects must be SNPs by at most {LANES}.")
        everything = np.arange(len(self))
        index = everything if chosen is None else everything[np.asarray(chosen)]
        kernels.add_over_snps(self.data, index, self.values, np.ascontiguousarray(effects), out)

    def r2(self, other: "PackedRows", ours: NDArray[np.intp], theirs: NDArray[np.intp]) -> Floats:
        """For pairs of rows, the squared correlation of counts among the people called at both."""
        words = self.data.view(np.uint64), other.data.view(np.uint64)
        return kernels.squared_correlations(*words, ours, theirs)


def frequency_of(counts: NDArray[np.int64]) -> Floats:
    """Allele 1's frequency, from :meth:`PackedRows.counts`; NaN where no one was called."""
    called = counts.sum(axis=1) - counts[:, 1]
    return np.asarray((counts[:, 0] + counts[:, 2] / 2) / np.where(called > 0, called, np.nan))
