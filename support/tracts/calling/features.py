"""What the network sees of a track's stretches, window by window."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from support.core.intervals import Intervals
from support.core.regions import WHOLE_CONTIG, Region
from support.tracts.calling import _cohort_kernels as kernels
from support.tracts.calling import classes
from support.tracts.calling.fellows import Fellows
from support.tracts.calling.network import Network
from support.tracts.calling.panel import Panel
from support.tracts.calling.recombination import USUAL, Rates, window_morgans
from support.tracts.calling.screening import (
    BLOCK,
    CAP,
    PRIVATE_RATIO,
    runs,
    suspicion,
    widened,
)
from support.tracts.calling.survey import CONTEXT, Survey
from support.tracts.calling.tracks import Tracks, expand

Indices = NDArray[np.int64]
Bytes = NDArray[np.uint8]

Copied = tuple[Bytes, Indices, Indices, Bytes, NDArray[np.float32]]
"""Haplotypes, their sites, those by window, where each is barred, and the chances of a switch."""

_FROM_OUTGROUP = kernels.COUNTS
_FROM_FELLOWS = _FROM_OUTGROUP + kernels.COPYING
_WINDOW = _FROM_FELLOWS + kernels.COPYING
CROWDED = _WINDOW + 3
"""The feature that is 3 times the root of the share of the fellows who are suspected, less 1."""

SEEN = _WINDOW + 5
"""The feature that is 1 outside gaps in the data."""

_EVIDENCE = SEEN + 1
_TRACK = _EVIDENCE + 4
SHARED = _TRACK + 3
"""The first feature that is the same for all tracks and windows."""

FEATURES = SHARED + CONTEXT + 2

TRUNK = 192
"""The most outgroup haplotypes that are copied from. Frequencies come from them all."""

_BASELINE_BLOCK, _TOO_MANY = 125, 1.7

_LONG_MEMORY, _SURE = 36.0, 12
"""A cap under which the screen's score grows with a tract's length, and the score of a sure one."""


@dataclass(frozen=True, eq=False)
class Scene:
    """A batch of tracks beside a panel, which has a variable site."""

    panel: Panel
    tracks: Tracks
    fellows: Tracks
    outgroup: Tracks
    survey: Survey
    edges: Indices
    """Those of the windows."""
    rates: Rates
    copying: bool
    """Whether to copy phased tracks from the outgroup, which is then phased, and the fellows."""
    measured: NDArray[np.float64] | None = None
    """The `morgans`, if another scene has found them."""

    def beside(self, panel: Panel, survey: Survey) -> "Scene":
        """The same tracks and windows, with another archaic population."""
        return replace(self, panel=panel, survey=survey, measured=self.morgans)

    @cached_property
    def morgans(self) -> NDArray[np.float64]:
        """Each window's genetic length."""
        if self.measured is not None:
            return self.measured
        return window_morgans(self.rates, self.panel, self.outgroup, self.edges)

    @cached_property
    def seen(self) -> NDArray[np.bool_]:
        """The windows outside gaps."""
        at = self.panel.positions[self.panel.variable]
        return Intervals.spanning(at, max_gap=self.survey.gap).contains(self.edges[:-1])

    def overview(self, people: int, end: int = WHOLE_CONTIG) -> NDArray[np.float32]:
        """What is known of the sequence up to `end`, before so many of the fellows are decoded.

        First come their haplotypes' windows outside gaps.
        """
        survey, seen = self.survey, self.seen & (self.edges[:-1] < end)
        examined = seen.sum() * survey.ploidy.sum() * people / survey.people
        speeds = np.append(self.morgans[seen] / USUAL, 1)
        rates = np.log(speeds.mean() + 0.01), np.log(speeds + 0.01).mean()
        return np.asarray(np.r_[examined, rates, self.context[:-1], survey.spectra()], np.float32)

    @property
    def context(self) -> NDArray[np.float32]:
        """The features that all windows share."""
        return np.array([*self.survey.context(), isinstance(self.rates, Network), 1], np.float32)

    @cached_property
    def _codes(self) -> NDArray[np.uint8]:
        return classes.site_classes(self.panel)

    @cached_property
    def _halves(self) -> Indices:
        cuts = np.linspace(self.edges[0], self.edges[-1], 2 * len(self.edges) - 1)
        return np.searchsorted(self.panel.genotypes.positions, cuts)

    @cached_property
    def _sites(self) -> Indices:
        return self._halves[::2].copy()

    @cached_property
    def _levelled(self) -> Tracks:
        """The tracks, with private alleles thinned where there are too many all along.

        Damage makes them so, and with no archaic genome to check them against they would look like
        one long tract.
        """
        tracks, cuts = self.tracks, self._sites[::_BASELINE_BLOCK]
        if self.panel.has_archaic or len(cuts) <= 8:
            return tracks
        blocks = map(slice, cuts[:-1], cuts[1:])
        counts = np.array([kernels.class_counts(tracks.doses[b], self._codes[b]) for b in blocks])
        seen = counts[:, 0, classes.SEGREGATING].sum(axis=1) * tracks.ploidy
        excess = (
            np.median(counts[:, 1, classes.PRIVATE] / (seen + 25), axis=0) / self.survey.private
        )
        doses, private = tracks.doses.copy(), np.flatnonzero(self._codes == classes.PRIVATE)
        draw = self.panel.genotypes.positions[private] * (5**0.5 - 1) / 2 % 1
        for track in np.flatnonzero(excess > _TOO_MANY):
            doses[private[draw * excess[track] > 1], track] = -1
        return replace(tracks, doses=doses)

    def _suspicion(
        self, tracks: Tracks, cap: float = CAP, stretches: Indices | None = None
    ) -> NDArray[np.float32]:
        has_archaic = self.panel.has_archaic
        return suspicion(tracks, self._codes, self._sites, self.survey, has_archaic, cap, stretches)

    def _sureness(self, tracks: Tracks, stretches: Indices | None = None) -> NDArray[np.float32]:
        scores = self._suspicion(tracks, _LONG_MEMORY, stretches)
        return np.asarray(np.sqrt((scores / _SURE).clip(1e-4, 1)))

    @cached_property
    def _fellows(self) -> Fellows:
        sureness = self._sureness(self.fellows) * widened(self._suspicion(self.fellows) > 1)
        return Fellows.of(self.panel, self.fellows, self._sites, sureness)

    def stretches(self, core: Region | None = None) -> tuple[Indices, Indices, Indices]:
        """The candidate stretches; those of them that are distinct; and which of those each is."""
        tracks = self._levelled
        found = runs(widened(self._suspicion(tracks) > 1))
        if core:
            starts, ends = self.edges[found[:, 1:].T]
            found = found[(starts < core.end) & (ends > core.start)]
        hashes = kernels.digests(tracks.doses, self._sites, found, tracks.ploidy)
        _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
        order = first.argsort()
        return found, found[first[order]], order.argsort()[which]

    @cached_property
    def _by_window(self) -> NDArray[np.float32]:
        speed = self.morgans / USUAL
        rows = np.zeros((len(speed), FEATURES), np.float32)
        rows[:, _WINDOW] = 0.7 * np.log(speed.clip(0.01, 100))
        rows[:, _WINDOW + 1] = np.sqrt(speed.clip(0, 50)) - 1
        rows[:, _WINDOW + 2] = 0.7 * np.log((self._fellows.modern + 1) / 30)
        rows[:, CROWDED] = 3 * np.sqrt(self._fellows.suspected.clip(0)) - 1
        rows[:, _WINDOW + 4] = 2 * self._fellows.surest - 1
        rows[:, SEEN] = self.seen
        rows[:, SHARED:] = self.context
        return rows

    @cached_property
    def _panels(self) -> dict[int, Copied]:
        """What is copied, by the first of its features."""
        panel, fellows, panels = self.panel, self._fellows, {}
        if self.copying:
            trunk = self.outgroup.haplotypes(panel.rows[panel.segregating])[:, :TRUNK].copy()
            barred = np.zeros((len(self.morgans), trunk.shape[1]), np.uint8)
            panels[_FROM_OUTGROUP] = self._copied(trunk, panel.segregating, barred, 15_000)
        if self.copying and fellows.haplotypes.shape[1]:
            every = np.ones(len(panel.rows), bool)
            panels[_FROM_FELLOWS] = self._copied(fellows.haplotypes, every, fellows.barred, 5_000)
        return panels

    def _copied(
        self, haplotypes: Bytes, sites: NDArray[np.bool_], barred: Bytes, size: int
    ) -> Copied:
        # Four N r over the haplotypes, as in Li and Stephens, for a population of that size.
        switch = -np.expm1(-4 * size * (self.morgans + 0.02 * USUAL) / haplotypes.shape[1])
        edges = np.searchsorted(self.panel.positions[sites], self.edges)
        return haplotypes, self.panel.rows[sites], edges, barred, switch.astype(np.float32)

    @cached_property
    def _weights(self) -> NDArray[np.float32]:
        """What turns counts by class and dose into four log likelihood ratios for a tract.

        They are from the archaic's alleles that are carried; those that are not; the alleles that
        it lacks; and the density of private alleles. The network need not then learn how each
        class's worth depends on the data.
        """
        evidence, weights = self.survey.pulse.evidence, np.zeros((kernels.CLASSES, 3, 4), "f4")
        has = np.arange(kernels.CLASSES) % 2 == 1
        has[classes.PARTLY] = True
        weights[has, 1:, 0], weights[has, 0, 1] = evidence[has, 1:], evidence[has, 0]
        weights[~has, :, 2] = evidence[~has]
        weights[classes.PRIVATE] = 0, 0, 0, np.log(PRIVATE_RATIO)
        weights[classes.SEGREGATING, :, 3] = (1 - PRIVATE_RATIO) * self.survey.private
        return weights.reshape(-1, 4)

    def features(self, stretches: Indices) -> tuple[NDArray[np.float32], Indices]:
        """The windows of `stretches` by features, and the row at which each stretch begins."""
        (track, first, last), doses = stretches.T, self._levelled.doses
        out, ploidy = self._by_window.take(expand(first, last), axis=0), self.tracks.ploidy
        by_site, phased = (self._codes, self._fellows.slots, self._fellows.backing), ploidy == 1
        # A target who is no fellow counts as a suspect too, as a fellow does in its own stretches.
        sure = self._sureness(self._levelled, stretches).repeat(BLOCK)
        out[:, _WINDOW + 4] = np.maximum(out[:, _WINDOW + 4], 2 * sure - 1)
        kernels.count_features(doses, *by_site, sure, self._halves, stretches, ploidy, out)
        ratios = np.square(out[:, : len(self._weights)]) @ self._weights
        out[:, _EVIDENCE:_TRACK] = ratios / np.sqrt(1 + abs(ratios))
        for column, copied in self._panels.items():
            kernels.copying_features(doses, *copied, stretches, phased, column, out)
        single = phased[track].repeat(last - first)
        out[:, _TRACK] = ~single
        out[:, _TRACK + 1] = single & (_FROM_OUTGROUP in self._panels)
        out[:, _TRACK + 2] = single & (_FROM_FELLOWS in self._panels)
        return out, np.append(0, np.cumsum(last - first))
