"""Calling one batch of people in one chunk of a contig."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from support.core.genetic_map import GeneticMap
from support.core.genotypes import MISSING, Genotypes, GenotypeSource
from support.core.intervals import Intervals
from support.core.regions import Region
from support.tracts.decoding import CsdOptions, Decoder, Model
from support.tracts.history import History
from support.tracts.panel import Panel, Target
from support.tracts.parameters import Parameters
from support.tracts.windows import Windows

FLANK = 250_000
"""Bases read on each side of a chunk, so that its ends are decoded like its middle."""

Row = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Job:
    """All that the chunks of one call share."""

    source: GenotypeSource
    outgroup: Sequence[str]
    archaic: Mapping[str, Sequence[str]]
    model: Model
    history: History
    parameters: Parameters
    genetic_map: GeneticMap | None
    options: CsdOptions
    threshold: float
    keep_sites: bool
    keep_posterior: bool


@dataclass(eq=False)
class Found:
    """A chunk's results. A tract that crosses its end is one piece of the whole."""

    pieces: list[Row] = field(default_factory=list)
    """chrom, start, end, sample, haplotype, posterior times bases, informative sites; then, of
    those that every archaic is called at, how many all of them carry, and how many each does."""
    sites: list[Row] = field(default_factory=list)
    posterior: list[dict[str, Any]] = field(default_factory=list)
    examined: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    """Bases outside gaps, by sample, haplotype, model, and why the model is not a better one."""
    records: Counter[str] = field(default_factory=Counter)
    """Records by what became of them."""
    common: Counter[str] = field(default_factory=Counter)
    absent: Counter[str] = field(default_factory=Counter)
    """By archaic population: usable sites that are common in the outgroup, and informative ones."""


def call_chunk(job: Job, work: tuple[Region, Sequence[str]]) -> Found:
    """Decode the people against each archaic population, and keep the highest posterior."""
    core, people = work
    ancients = [name for names in job.archaic.values() for name in names]
    flanked = Region(core.contig, max(core.start - FLANK, 0), core.end + FLANK)
    genotypes = job.source.read(flanked, [*people, *job.outgroup, *ancients])
    groups: Mapping[str, Sequence[str]] = job.archaic or {"": []}
    panels = {name: Panel(genotypes, job.outgroup, names) for name, names in groups.items()}
    inside = Intervals.merge([core.start], [core.end])
    found = Found(records=_tally(genotypes, list(panels.values()), inside))

    for name, panel in panels.items():
        here = inside.contains(panel.positions)
        found.common[name] = int((here & (panel.frequency >= 0.05)).sum())
        found.absent[name] = int((here & panel.informative).sum())

    variable = np.concatenate([panel.positions[panel.variable] for panel in panels.values()])
    if not len(variable):
        return found
    extent = Region(core.contig, int(variable.min()), int(variable.max()) + 1)
    decoders = [
        Decoder(
            panel,
            extent,
            job.model,
            job.history,
            name if name in job.history.archaic else None,
            job.genetic_map,
            job.options,
        )
        for name, panel in panels.items()
    ]
    windows, markers = decoders[0].windows, _Markers(genotypes, list(panels.values()))
    for sample in people:
        views = [decoder.panel.targets(sample) for decoder in decoders]
        for targets in zip(*views, strict=True):
            posterior, covered = np.zeros(len(windows), np.float32), Intervals.merge([], [])
            for decoder, target in zip(decoders, targets, strict=True):
                if len(target.covered):
                    own = decoder.posterior(target, job.parameters)
                    posterior = np.maximum(posterior, own)
                    covered, choice = covered | target.covered, decoder.choose(target)
            if not len(shown := covered & inside):
                continue
            label = (sample, targets[0].haplotype)
            found.examined[*label, *choice] += shown.bases
            tracts = windows.where(posterior > job.threshold) & covered
            if job.model != "csd":
                tracts = markers.supported(targets, tracts)
            tracts &= inside
            carried = markers.carried(targets, tracts)
            found.pieces += _pieces(
                core.contig, label, tracts, windows, posterior, markers, carried
            )
            if job.keep_sites:
                found.sites += markers.rows(core.contig, label, carried)
            if job.keep_posterior:
                found.posterior.append(_runs(core.contig, label, windows, posterior, shown))
    return found


class _Markers:
    """Informative sites: the outgroup lacks an allele that an archaic, if there is any, has."""

    def __init__(self, genotypes: Genotypes, panels: list[Panel]) -> None:
        self.positions, self._panels = genotypes.positions, panels
        self._alleles = np.zeros(len(self.positions), dtype="S1")
        self.archaic = np.full((len(self.positions), len(panels)), MISSING, dtype=np.int8)
        """Sites by archaic populations: whether it has the allele, or `MISSING`."""
        self._informative = []
        for i, panel in enumerate(panels):
            self.archaic[panel.rows, i] = panel.archaic > 0
            self._alleles[panel.rows] = genotypes.alleles[panel.rows, 1 - panel.flip]
            self._informative.append(np.flatnonzero(panel.informative))

    def carried(self, targets: Sequence[Target], tracts: Intervals) -> NDArray[np.int64]:
        """The informative sites within `tracts` at which the target has the allele."""
        sites = np.unique(
            np.concatenate(
                [
                    panel.rows[at[target.dose[at] > 0]]
                    for panel, at, target in zip(
                        self._panels, self._informative, targets, strict=True
                    )
                ]
            )
        )
        return sites[tracts.contains(self.positions[sites])]

    def supported(self, targets: Sequence[Target], tracts: Intervals) -> Intervals:
        """Those of `tracts` in which the target carries an informative site."""
        at = self.positions[self.carried(targets, tracts)]
        keep = np.searchsorted(at, tracts.ends) > np.searchsorted(at, tracts.starts)
        return Intervals(tracts.starts[keep], tracts.ends[keep])

    def rows(self, contig: str, label: tuple[str, str], sites: NDArray[np.int64]) -> Iterator[Row]:
        for site in sites:
            position, allele = int(self.positions[site]), self._alleles[site].decode()
            yield (contig, position, position + 1, *label, allele, *self.archaic[site].tolist())


def _pieces(
    contig: str,
    label: tuple[str, str],
    tracts: Intervals,
    windows: Windows,
    posterior: NDArray[np.float32],
    markers: _Markers,
    carried: NDArray[np.int64],
) -> Iterator[Row]:
    bounds = np.column_stack([tracts.starts, tracts.ends])
    area = np.append(0, np.cumsum(posterior, dtype=np.float64)) * windows.width
    masses = np.diff(np.interp(bounds, windows.edges, area))[:, 0]
    archaic = markers.archaic[carried]
    has = (archaic == 1) & (archaic != MISSING).all(axis=1, keepdims=True)
    votes = np.column_stack([np.ones(len(has), dtype=np.int64), has.all(axis=1), has])
    totals = np.vstack([np.zeros_like(votes, shape=votes.shape[1]), votes.cumsum(axis=0)])
    counts = np.diff(totals[np.searchsorted(markers.positions[carried], bounds)], axis=1)[:, 0]
    for span, mass, own in zip(bounds.tolist(), masses.tolist(), counts.tolist(), strict=True):
        yield (contig, *span, *label, mass, *own)


def _runs(
    contig: str,
    label: tuple[str, str],
    windows: Windows,
    posterior: NDArray[np.float32],
    covered: Intervals,
) -> dict[str, Any]:
    """The posterior, to two decimals, as runs of one value. Gaps have no run."""
    percent = np.rint(100 * posterior)
    changes = windows.edges[1:-1][np.diff(percent) != 0]
    cuts = np.unique(np.concatenate([changes, covered.starts, covered.ends]))
    keep = covered.contains(cuts[:-1])
    starts, ends = cuts[:-1][keep], cuts[1:][keep]
    values = percent[(starts - windows.edges[0]) // windows.width].astype(np.float64) / 100
    names = ("chrom", "start", "end", "sample", "haplotype", "posterior")
    return dict(zip(names, (contig, starts, ends, *label, values), strict=True))


def _tally(genotypes: Genotypes, panels: list[Panel], inside: Intervals) -> Counter[str]:
    used = np.zeros(len(genotypes.positions), dtype=bool)
    for panel in panels:
        used[panel.rows] = True
    by_fate = {
        "": genotypes.positions[used],
        "missing in the archaic genomes or in most of the outgroup": genotypes.positions[~used],
        **genotypes.left_out,
    }
    return Counter({fate: int(inside.contains(at).sum()) for fate, at in by_fate.items()})
