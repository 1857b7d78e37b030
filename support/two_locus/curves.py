"""Statistics by genetic distance: their bins, their errors, and the comparison of two."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from support.core.errors import InputError
from support.two_locus._checks import Floats, non_negative, positive

BLOCK = 2_000_000
"""Bases in a block of the bootstrap, by default."""


def distance_bins(shortest: float = 1e-5, longest: float = 1e-3, count: int = 30) -> Floats:
    """The edges of `count` bins of genetic distance, in Morgans, even on a log scale."""
    if not positive("shortest distance", shortest) < positive("longest distance", longest):
        raise InputError("The shortest distance must be less than the longest.")
    return np.geomspace(shortest, longest, int(positive("number of bins", count)) + 1)


def bin_edges(bins: ArrayLike | None) -> Floats:
    """Checked edges, a hair lower so that rounding cannot move a distance that lies on one."""
    edges = distance_bins() if bins is None else non_negative("edge of a bin", bins)
    if edges.ndim != 1 or len(edges) < 2 or (np.diff(edges) <= 0).any():
        raise InputError("The bins need two or more increasing edges, in Morgans.")
    return edges * (1 - 1e-7)


@dataclass(frozen=True, eq=False)
class Curve:
    """A statistic by genetic distance, kept as sums so that blocks can be resampled or pooled."""

    name: str
    statistic: Callable[[Floats], Floats]
    sums: Floats
    """Blocks by bins by terms. The first term counts pairs and the last adds their distances."""
    used: int
    """Windows or sites that went in."""
    left_out: Counter[str] = field(default_factory=Counter)
    notes: tuple[str, ...] = ()
    """How the calls were read."""

    @classmethod
    def pool(cls, curves: Sequence["Curve"]) -> "Curve":
        """One curve from those of several chromosomes or simulations, in the same bins."""
        return replace(
            curves[0],
            sums=np.concatenate([curve.sums for curve in curves]),
            used=sum(curve.used for curve in curves),
            left_out=sum((curve.left_out for curve in curves), Counter()),
            notes=tuple(dict.fromkeys(note for curve in curves for note in curve.notes)),
        )

    @property
    def blocks(self) -> int:
        """How many blocks hold any pair."""
        return int(self.sums[..., 0].any(axis=1).sum())

    def table(self, *, resamples: int = 1000, seed: int = 0) -> pd.DataFrame:
        """For each bin with pairs: mean distance, the statistic, and its bootstrap error.

        The index numbers the bins. With a single block the error is NaN.
        """
        sums = self.sums[self.sums[..., 0].any(axis=1)]
        total = sums.sum(axis=0)
        error = np.full(len(total), np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            if (n := len(sums)) > 1:
                draws = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), resamples)
                spread = pd.DataFrame(self.statistic(np.tensordot(draws, sums, 1))).std()
                error = spread.to_numpy() * np.sqrt(n / (n - 1))
            columns = {
                "distance": total[:, -1] / total[:, 0],
                self.name: self.statistic(total),
                "se": error,
                "pairs": total[:, 0].astype(np.int64),
            }
        return pd.DataFrame(columns).query("pairs > 0")


@dataclass(frozen=True)
class SignTest:
    """In how many bins the first of two curves is the higher, of those where they differ."""

    higher: int
    bins: int
    p_value: float


def sign_test(first: ArrayLike, second: ArrayLike) -> SignTest:
    """Two-sided sign test of two curves, bin by bin. Ties and NaN are left out.

    Bins share windows, so they are not independent and the p-value is too small.
    """
    from scipy.special import bdtr

    difference = np.asarray(np.subtract(first, second), dtype=np.float64)
    higher, lower = int((difference > 0).sum()), int((difference < 0).sum())
    tail = bdtr(min(higher, lower), higher + lower, 0.5)
    return SignTest(higher, higher + lower, min(1.0, 2 * float(tail)))
