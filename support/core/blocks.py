"""Block resampling: the null distribution of any statistic of an autocorrelated track."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from support.core.errors import InputError
from support.core.jit import jit
from support.core.parallel import Progress

Alternative = Literal["two-sided", "greater", "less"]
Indices = NDArray[np.int64]
Floats = NDArray[np.float64]

_BATCH = 50
_TIE = 1e-8  # Sums that differ only by rounding are equal.


@dataclass(frozen=True, eq=False)
class Draw:
    """One rearrangement: windows ``cuts[i]`` to ``cuts[i + 1]`` come from ``sources[i]`` on."""

    cuts: Indices
    sources: Indices

    @classmethod
    def identity(cls, windows: int) -> "Draw":
        """The track as it was observed."""
        return cls(np.array([0, windows]), np.array([0]))

    def rebuild(self, values: NDArray[Any]) -> NDArray[Any]:
        """The rearranged track."""
        out = np.empty_like(values)
        _rebuild(values, self.cuts, self.sources, out)
        return out

    def running_sums(self, cumulative: Floats, at: Indices) -> Floats:
        """The rearranged track's sum left of each of the sorted windows `at`.

        `cumulative` is the observed track's running sum, from 0. Nothing is copied, so the cost
        does not grow with the number of windows.
        """
        out = np.empty(len(at))
        _running_sums(cumulative, self.cuts, self.sources, at, out)
        return out


def draws(
    offsets: Indices, *, block: int, replace: bool = False, seed: int | np.random.SeedSequence
) -> Iterator[Draw]:
    """Endless rearrangements of each contig's windows, ``offsets[c]`` to ``offsets[c + 1]``.

    A contig is closed into a ring, turned, cut every `block` windows from a random place, and its
    pieces are shuffled. With `replace`, it is rebuilt from blocks of a fixed grid, drawn with
    replacement.
    """
    rng = np.random.default_rng(seed)
    most = int((np.diff(offsets) // block + 4).sum())
    while True:
        cuts, sources = np.empty((2, most + 1), dtype=np.int64)
        lay = _lay_from_grid if replace else _lay_shuffled
        pieces = lay(offsets, block, rng.random(most), cuts, sources)
        cuts[pieces] = offsets[-1]
        yield Draw(cuts[: pieces + 1], sources[:pieces])


@dataclass(frozen=True, eq=False)
class Verdict:
    """For each statistic, where the observed value lies among the resampled ones."""

    observed: Floats
    expected: Floats
    sd: Floats
    p_value: Floats
    resamples: Indices


def resampling_test(
    statistic: Callable[[Draw, Indices], Floats],
    observed: Floats,
    rearrangements: Iterator[Draw],
    *,
    resamples: int,
    alternative: Alternative,
    progress: Progress | None = None,
) -> Verdict:
    """Monte Carlo p-values. ``statistic(draw, which)`` gives the statistics numbered `which`.

    Among many statistics, one that has been matched often enough is dropped, since its p-value is
    then known well (Besag and Clifford 1991). Two-sided, the smaller tail is doubled.
    """
    signs = {"two-sided": [1, -1], "greater": [1], "less": [-1]}.get(alternative)
    if signs is None:
        raise InputError(f"The alternative is two-sided, greater or less, not {alternative}.")
    if resamples < 1:
        raise InputError("A test needs at least one resample.")
    tests, tails = len(observed), np.array(signs)[:, None, None]
    enough = max(25, 100_000 // tests)
    matched = np.zeros((len(signs), tests), dtype=np.int64)
    used, moments = np.zeros(tests, dtype=np.int64), np.zeros((2, tests))
    active, done = np.arange(tests), 0
    while len(active) and done < resamples:
        batch = islice(rearrangements, min(_BATCH, resamples - done))
        excess = np.array([statistic(draw, active) for draw in batch]) - observed[active]
        counts = matched[:, None, active] + np.cumsum(tails * excess >= -_TIE, axis=1)
        last = np.minimum((counts.min(axis=0) < enough).sum(axis=0), len(excess) - 1)
        matched[:, active] = counts[:, last, np.arange(len(active))]
        kept = excess * (np.arange(len(excess))[:, None] <= last)
        moments[:, active] += kept.sum(axis=0), (kept**2).sum(axis=0)
        used[active] += last + 1
        active, done = active[matched[:, active].min(axis=0) < enough], done + len(excess)
        if progress:
            progress(done, resamples)
    fewest = matched.min(axis=0)
    tail = np.where(fewest >= enough, fewest / used, (fewest + 1) / (used + 1))
    mean, square = moments / used
    spread = np.sqrt(np.maximum(square - mean**2, 0))
    return Verdict(observed, observed + mean, spread, np.minimum(len(signs) * tail, 1), used)


@jit
def _lay_shuffled(
    offsets: Indices, block: int, uniform: Floats, cuts: Indices, sources: Indices
) -> int:
    pieces = spent = 0
    order, place = np.empty(len(cuts), np.int64), np.empty(len(cuts), np.int64)
    for contig in range(len(offsets) - 1):
        first, size = offsets[contig], offsets[contig + 1] - offsets[contig]
        phase, turn = int(uniform[spent] * block), int(uniform[spent + 1] * size)
        # A contig no longer than a block is only turned.
        count = (size + phase - 1) // block + 1 if size > block else 1
        phase, step = (phase, block) if size > block else (0, size)
        for i in range(count):
            j = int(uniform[spent + 2 + i] * (i + 1))
            order[i] = order[j]
            order[j] = i
        spent += 2 + count
        for i in order[:count]:
            place[i] = turn % size
            turn += min((i + 1) * step - phase, size) - max(i * step - phase, 0)
        for i in range(count):
            start, end = max(i * step - phase, 0), min((i + 1) * step - phase, size)
            cuts[pieces], sources[pieces] = first + start, first + place[i]
            pieces += 1
            if place[i] + end - start > size:
                cuts[pieces], sources[pieces] = first + start + size - place[i], first
                pieces += 1
    return pieces


@jit
def _lay_from_grid(
    offsets: Indices, block: int, uniform: Floats, cuts: Indices, sources: Indices
) -> int:
    pieces = 0
    for contig in range(len(offsets) - 1):
        first, end = offsets[contig], offsets[contig + 1]
        whole = max((end - first) // block, 1)
        for start in range(first, end, block):
            cuts[pieces], sources[pieces] = start, first + block * int(uniform[pieces] * whole)
            pieces += 1
    return pieces


@jit
def _rebuild(values: NDArray[Any], cuts: Indices, sources: Indices, out: NDArray[Any]) -> None:
    for i in range(len(sources)):
        into, out_of = out[cuts[i] : cuts[i + 1]], values[sources[i] :]
        for j in range(len(into)):
            into[j] = out_of[j]


@jit
def _running_sums(
    cumulative: Floats, cuts: Indices, sources: Indices, at: Indices, out: Floats
) -> None:
    j, total = 0, 0.0
    for i in range(len(sources)):
        shift, end, base = sources[i] - cuts[i], cuts[i + 1], total - cumulative[sources[i]]
        while j < len(at) and at[j] <= end:
            out[j] = base + cumulative[at[j] + shift]
            j += 1
        total = base + cumulative[end + shift]
