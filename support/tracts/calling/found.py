"""From the targets' posteriors to the rows of the tables that a call gives."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from support.core.genotypes import MISSING, Genotypes
from support.core.intervals import Intervals
from support.core.regions import WHOLE_CONTIG
from support.core.result import Check
from support.tracts.calling import _cohort_kernels as kernels
from support.tracts.calling.panel import Panel
from support.tracts.calling.tracks import stacked
from support.tracts.calling.windows import Windows

Row = tuple[Any, ...]
Indices = NDArray[np.int64]
Floats = NDArray[np.float32]

_SHORT, _SHORT_MORGANS = 10_000, 1e-4
_MANY, _FEW_MATCH = 50, 0.05


@dataclass(frozen=True)
class Wanted:
    """What makes a tract, and what is kept besides."""

    threshold: float
    sites: bool
    posterior: bool


@dataclass(frozen=True, eq=False)
class ArchaicMarkers:
    """For each site, the outgroup's rarer allele and the archaic populations that have it."""

    positions: Indices
    alleles: NDArray[np.bytes_]
    archaic: NDArray[np.int8]
    """Sites by archaic populations: whether it has the allele, or `MISSING`."""

    @classmethod
    def of(cls, genotypes: Genotypes, panels: Sequence[Panel]) -> "ArchaicMarkers":
        """At all the sites of `genotypes`."""
        alleles = np.zeros(len(genotypes.positions), dtype="S1")
        archaic = np.full((len(alleles), len(panels)), MISSING, dtype=np.int8)
        for i, panel in enumerate(panels):
            archaic[panel.rows, i] = panel.archaic > 0
            alleles[panel.rows] = genotypes.alleles[panel.rows, 1 - panel.flip]
        return cls(genotypes.positions, alleles, archaic)

    def __getitem__(self, sites: NDArray[Any]) -> "ArchaicMarkers":
        return ArchaicMarkers(self.positions[sites], self.alleles[sites], self.archaic[sites])


@dataclass(frozen=True, eq=False)
class Decoded:
    """One haplotype, or one unphased person, along a stretch of a contig."""

    contig: str
    label: tuple[str, str]
    """The sample and the haplotype."""
    choice: tuple[str, str]
    """The model, and why it is not a better one."""
    windows: Windows
    posterior: Floats
    covered: Intervals
    carried: ArchaicMarkers
    """The informative sites at which the target has the allele."""
    doubled: Floats | None = None
    """For a person, the probability in each window that both copies are archaic."""


@dataclass(frozen=True, eq=False)
class Posteriors:
    """The posteriors of a batch of tracks, in `stacked` windows. Where there is none, it is 0."""

    width: int
    starts: Indices
    posterior: Floats
    doubled: Floats
    """The probability that both of a person's copies are archaic."""
    lineage: Floats
    """The probability that a tract here is of the archaic's own lineage, and not of a sister's."""

    @classmethod
    def nothing(cls, width: int) -> "Posteriors":
        """Those of no window."""
        return cls(width, np.zeros(0, np.int64), *np.zeros((3, 0), np.float32))

    def above(self, threshold: float, peak: float) -> Intervals:
        """The stretches whose posterior exceeds `threshold` throughout, and `peak` somewhere."""
        high = self.posterior > threshold
        starts = self.starts[high]
        firsts = np.flatnonzero(np.diff(starts, prepend=-2 * self.width) > self.width)
        kept = np.maximum.reduceat(self.posterior[high], firsts) > peak
        ends = starts[np.roll(firsts, -1) - 1] + self.width
        return Intervals(starts[firsts][kept], ends[kept])

    def integrals(self, tracts: Intervals) -> NDArray[np.float64]:
        """Three by `tracts`, which lie within the windows: the sums over their bases."""
        bounds = np.array([tracts.starts, tracts.ends])
        window = np.searchsorted(self.starts, bounds, "right") - 1
        values = np.array([self.posterior, self.doubled, self.posterior * self.lineage], np.float64)
        beyond = self.starts[window] + self.width - bounds
        area = self.width * values.cumsum(axis=1)[:, window] - beyond * values[:, window]
        return np.asarray(area[:, 1] - area[:, 0])


@dataclass(frozen=True, eq=False)
class TrackData:
    """What a batch of tracks shows along a stretch of a contig."""

    contig: str
    labels: Sequence[tuple[str, str]]
    choices: Sequence[tuple[str, str]]
    covered: Intervals
    """The `stacked` sequence outside gaps."""
    markers: ArchaicMarkers
    """The sites at which the outgroup has one allele only."""
    informative: NDArray[np.bool_]
    doses: NDArray[np.int8]
    """Sites by tracks: the copies of the other allele."""
    rows: Indices
    """The markers among those sites."""
    complete: bool = True
    """Whether the markers include those that are not informative."""
    morgans: tuple[Indices, NDArray[np.float64]] | None = None
    """Positions and their Morgans, as the networks had them."""


@dataclass(eq=False)
class Found:
    """A chunk's results. A tract that crosses its end is one piece of the whole."""

    pieces: list[tuple[Sequence[tuple[str, str]], NDArray[np.float64]]] = field(
        default_factory=list
    )
    """Tracks' labels, and a row for each piece: its track, start and end, and then sums over it.

    They are the posterior; that of two copies; that of the archaic's lineage; Morgans; informative
    sites; those that all archaics have. Then, with an entry for each archaic in turn: those that
    it has, among the sites at which all are called; those that it has; the target's alleles that
    it lacks."""
    sites: list[Row] = field(default_factory=list)
    posterior: list[pd.DataFrame] = field(default_factory=list)
    examined: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    """Bases outside gaps, by sample, haplotype, model, and why the model is not a better one."""
    sequence: list[tuple[list[str], Intervals]] = field(default_factory=list)
    """Those bases, with the samples that have just them."""
    records: Counter[str] = field(default_factory=Counter)
    """Records by what became of them."""
    common: Counter[str] = field(default_factory=Counter)
    """By archaic population: usable sites that are common in the outgroup."""
    fits: list[Row] = field(default_factory=list)
    """What the model for ancient genomes has fitted: see `Calls.fits`."""
    checks: list[Check] = field(default_factory=list)

    @classmethod
    def counting(
        cls, genotypes: Genotypes, panels: Mapping[str, Panel], inside: Intervals
    ) -> "Found":
        """No tracts yet, but the numbers of the records `inside`."""
        found, (used, filled) = cls(), np.zeros((2, len(genotypes.positions)), dtype=bool)
        here = inside.contains(genotypes.positions)
        for name, panel in panels.items():
            used[panel.rows], filled[panel.unsequenced] = True, True
            found.common[name] = int(np.count_nonzero(here[panel.rows] & (panel.frequency >= 0.05)))
        fates = {
            "": used,
            "missing in the archaic genomes or in most of the outgroup": ~used & ~filled,
            "in long stretches where the outgroup never varies, as if it was not sequenced": filled,
        }
        found.records.update({fate: int((here & own).sum()) for fate, own in fates.items()})
        for fate, at in genotypes.left_out.items():
            found.records[fate] += int(inside.contains(at).sum())
        return found

    def add(self, one: Decoded, inside: Intervals, wanted: Wanted) -> None:
        """Take what lies `inside` of a target's tracts, sites and posterior."""
        doubled = np.zeros_like(one.posterior) if one.doubled is None else one.doubled
        values = one.posterior, doubled, np.ones_like(doubled)
        posteriors = Posteriors(one.windows.width, one.windows.edges[:-1], *values)
        data = TrackData(
            one.contig,
            [one.label],
            [one.choice],
            one.covered,
            one.carried,
            np.ones(len(one.carried.positions), bool),
            np.ones((len(one.carried.positions), 1), np.int8),
            np.arange(len(one.carried.positions)),
            complete=False,
        )
        self.add_batch(data, posteriors, inside, wanted)

    def add_batch(
        self,
        data: TrackData,
        posteriors: Posteriors,
        inside: Intervals,
        wanted: Wanted,
        peak: float = 0,
    ) -> None:
        """Take what lies `inside` of many tracks' tracts, sites and posteriors.

        With a `peak` for the posterior to exceed, a tract's own alleles must bear it out too.
        """
        every = np.arange(len(data.labels))[:, None]
        inside = Intervals(*(stacked(every, x).ravel() for x in (inside.starts, inside.ends)))
        if not len(shown := data.covered & inside):
            return
        self._count(data, shown)
        if wanted.posterior:
            self.posterior.append(_runs(data, posteriors, shown))
        tracts = posteriors.above(wanted.threshold, peak) & data.covered
        if len(tracts := (_supported(data, tracts) if peak and len(tracts) else tracts) & inside):
            self._take(data, posteriors, tracts, wanted.sites)

    def _count(self, data: TrackData, shown: Intervals) -> None:
        track = shown.starts // WHOLE_CONTIG
        for t, bases in enumerate(np.bincount(track, shown.ends - shown.starts).tolist()):
            if bases:
                self.examined[*data.labels[t], *data.choices[t]] += int(bases)
        to_first = track % 2 * WHOLE_CONTIG
        people = Intervals.merge(shown.starts - to_first, shown.ends - to_first)
        track, bounds = np.divmod([people.starts, people.ends], WHOLE_CONTIG)
        firsts = np.flatnonzero(np.diff(track[0], prepend=-1)).tolist()
        alike: dict[bytes, tuple[list[str], Intervals]] = {}
        for first, last in zip(firsts, [*firsts[1:], None], strict=True):
            if (key := (own := bounds[:, first:last]).tobytes()) not in alike:
                alike[key] = [], Intervals(*own.copy())
            alike[key][0].append(data.labels[track[0, first]][0])
        self.sequence += alike.values()

    def _take(
        self, data: TrackData, posteriors: Posteriors, tracts: Intervals, sites: bool
    ) -> None:
        markers = data.markers
        (track, _), bounds = np.divmod([tracts.starts, tracts.ends], WHOLE_CONTIG)
        rows, tract = _carried(data, tracts)
        informative, has = data.informative[rows, None], markers.archaic[rows]
        matched = informative & (has == 1)
        votes = matched & (has != MISSING).all(axis=1, keepdims=True)
        flags = np.hstack([informative, votes.all(axis=1, keepdims=True), votes, matched, has == 0])
        counts = np.array([np.bincount(tract, flag, len(track)) for flag in flags.T], np.float64)
        if not data.complete:
            counts[-has.shape[1] :] = np.nan
        at = np.interp(bounds, *data.morgans) if data.morgans else np.full(bounds.shape, np.nan)
        sums = np.vstack([track, bounds, posteriors.integrals(tracts), at[1] - at[0], counts])
        self.pieces.append((data.labels, sums.T))
        if sites:
            listed = informative[:, 0]
            self.sites += _sites(data, markers[rows[listed]], track[tract[listed]])


def _carried(data: TrackData, tracts: Intervals) -> tuple[Indices, Indices]:
    """The markers whose allele the `tracts` carry, and for each the number of its tract."""
    (track, _), bounds = np.divmod([tracts.starts, tracts.ends], WHOLE_CONTIG)
    between = np.searchsorted(data.markers.positions, bounds)
    rows, tract = kernels.carried(data.doses, data.rows, track, between)
    return rows, tract


def _supported(data: TrackData, tracts: Intervals) -> Intervals:
    """The `tracts` whose own alleles bear them out.

    One that is short, in bases or on the map, needs an informative site. Where nothing recombines,
    an old modern lineage runs on for longer than any that the networks have met. It shows in
    having many alleles that the outgroup lacks, and next to none of them the archaic's.
    """
    assert data.morgans
    rows, tract = _carried(data, tracts)
    alleles = np.bincount(tract, (data.markers.archaic[rows] != MISSING).any(axis=1), len(tracts))
    sites = np.bincount(tract, data.informative[rows], len(tracts))
    start, end = np.interp(np.mod([tracts.starts, tracts.ends], WHOLE_CONTIG), *data.morgans)
    short = (tracts.ends - tracts.starts < _SHORT) | (end - start < _SHORT_MORGANS)
    kept = ((sites > 0) | ~short) & ((alleles < _MANY) | (sites > _FEW_MATCH * alleles))
    return Intervals(tracts.starts[kept], tracts.ends[kept])


def _sites(data: TrackData, carried: ArchaicMarkers, tracks: Indices) -> Iterator[Row]:
    columns = carried.positions, tracks, carried.alleles, carried.archaic
    for at, track, allele, has in zip(*(column.tolist() for column in columns), strict=True):
        yield data.contig, at, at + 1, *data.labels[track], allele.decode(), *has


def _runs(data: TrackData, posteriors: Posteriors, shown: Intervals) -> pd.DataFrame:
    """The posterior, to two decimals, as runs of one value. Gaps have no run."""
    percent = np.rint(100 * posteriors.posterior).astype(np.int64)
    starts, percent = posteriors.starts[percent > 0], percent[percent > 0]
    cuts, which = np.unique(np.append(starts, starts + posteriors.width), return_inverse=True)
    steps = np.bincount(which, np.append(percent, -percent), len(cuts))
    changes, levels = cuts[steps != 0], np.append(0, steps[steps != 0].cumsum()) / 100
    cuts = np.unique(np.concatenate([changes, shown.starts, shown.ends]))
    keep = shown.contains(cuts[:-1])
    (track, _), (start, end) = np.divmod([cuts[:-1][keep], cuts[1:][keep]], WHOLE_CONTIG)
    sample, haplotype = np.array(data.labels, dtype=object)[track].T
    place = {"chrom": data.contig, "start": start, "end": end, "sample": sample}
    values = levels[np.searchsorted(changes, cuts[:-1][keep], "right")]
    return pd.DataFrame({**place, "haplotype": haplotype, "posterior": values})
