"""From one chunk's tracks to their posteriors, by the network or by the trunk's HMM."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from support.core.errors import InputError
from support.core.genetic_map import GeneticMap
from support.core.intervals import Intervals
from support.core.regions import WHOLE_CONTIG, Region
from support.tracts.calling._cohort_kernels import HOMOZYGOUS
from support.tracts.calling.absorption import CsdTables, Trunk, csd_tables
from support.tracts.calling.csd import CsdDecoder
from support.tracts.calling.features import Scene
from support.tracts.calling.found import Posteriors
from support.tracts.calling.history import History
from support.tracts.calling.network import CACHED_WINDOWS, Network, logistic
from support.tracts.calling.panel import Panel, PseudoHaplotype
from support.tracts.calling.tracks import Tracks, expand, stacked
from support.tracts.calling.windows import LEVELS, Windows, moving_average

Model = Literal["auto", "ancient", "blend", "csd", "pattern"]

CSD_WINDOW = 500

_NEGLIGIBLE = 0.004


@dataclass(frozen=True)
class CsdOptions:
    """The choices of Steinrücken et al., for ``model="csd"``.

    Attributes
    ----------
    pseudo_haplotype : {"ancestral", "derived", "random"}
        The allele to take where an archaic genome is heterozygous.
    smoothing : int
        The base pairs in the moving average of the posterior.
    trunk : {"shrinking", "constant"}
        Whether the trunk's lineages thin out with time.
    seed : int
        The seed of the random pseudo-haplotype.
    """

    pseudo_haplotype: PseudoHaplotype = "ancestral"
    smoothing: int = 50_000
    trunk: Trunk = "shrinking"
    seed: int = 1

    def __post_init__(self) -> None:
        if (
            self.pseudo_haplotype not in ("ancestral", "derived", "random")
            or self.trunk not in ("shrinking", "constant")
            or self.smoothing < 0
        ):
            raise InputError(
                "The pseudo-haplotype is ancestral, derived or random; the trunk is shrinking or "
                "constant; and the smoothing is 0 or more bases."
            )


def network_posteriors(scene: Scene, network: Network, core: Region, *, whole: bool) -> Posteriors:
    """The posteriors of the candidate stretches that reach `core`, in half windows.

    Equal stretches are read once, and negligible posteriors are left out unless wanted `whole`.
    """
    stretches, distinct, which = scene.stretches(core)
    half, tracks = int(scene.edges[1] - scene.edges[0]) // 2, scene.tracks
    if not len(stretches):
        return Posteriors.nothing(half)
    ends = np.cumsum(distinct[:, 2] - distinct[:, 1])
    groups = np.split(distinct, np.flatnonzero(np.diff(ends // CACHED_WINDOWS)) + 1)
    logits = np.vstack([network.predict(*scene.features(group)) for group in groups])
    chances = logistic(logits)
    one, second = chances[:, :2].ravel(), chances[:, 2:4].ravel()

    order = np.argsort(stretches[:, 0], kind="stable")
    (track, first, last), ends = stretches[order].T, 2 * ends[which[order]]
    lengths = 2 * (last - first)
    rows = expand(ends - lengths, ends)
    origins = stacked(track, scene.edges[last]) - half * ends
    kept = np.flatnonzero((whole | (one > _NEGLIGIBLE))[rows])
    stretch = np.searchsorted(lengths.cumsum(), kept, "right")
    rows, track = rows[kept], track[stretch]
    second = np.where(
        tracks.ploidy[track] == 2, second[rows], tracks.mode[track // 2] == HOMOZYGOUS
    )
    starts, posterior = origins[stretch] + half * rows, one[rows]
    return Posteriors(half, starts, posterior, posterior * second, chances[rows // 2, 4])


@lru_cache(maxsize=8)
def _tables(history: History, deme: str | None, counts: tuple[int, int], trunk: Trunk) -> CsdTables:
    return csd_tables(
        history,
        outgroup_haplotypes=counts[0],
        archaic_haplotypes=counts[1],
        morgans=LEVELS * CSD_WINDOW * history.recombination_rate,
        archaic=deme,
        trunk=trunk,
    )


def csd_posteriors(
    tracks: Tracks,
    outgroup: Tracks,
    covered: Intervals,
    extent: Region,
    genetic_map: GeneticMap | None,
    options: CsdOptions,
    panel: Panel,
    history: History,
    source: str,
) -> Posteriors:
    """The smoothed posteriors of Steinrücken et al., against the archaic population `source`."""
    windows = Windows.over(extent, CSD_WINDOW, history.recombination_rate, genetic_map)
    modern = outgroup.doses[panel.rows][:, outgroup.known(panel.rows[panel.segregating])] > 0
    ancient = panel.pseudo_haplotypes(options.pseudo_haplotype, options.seed)
    counts, deme = (
        (modern.shape[1], ancient.shape[1]),
        source if source in history.archaic else None,
    )
    decoder = CsdDecoder(
        _tables(history, deme, counts, options.trunk),
        np.hstack([modern, ancient]),
        counts[0],
        np.searchsorted(panel.positions, windows.edges),
        windows.level,
    )
    starts, values = [np.zeros(0, np.int64)], [np.zeros(0)]
    for track in np.unique(covered.starts // WHOLE_CONTIG):
        own = covered.within(Region("", track * WHOLE_CONTIG, (track + 1) * WHOLE_CONTIG))
        own = Intervals(own.starts % WHOLE_CONTIG, own.ends % WHOLE_CONTIG)
        dose, share = tracks.doses[panel.rows, track], windows.share(own)
        bases = panel.callable_bases(tracks.samples[track // 2], dose >= 0, own, windows)
        raw = decoder.posterior(dose, bases).sum(axis=1) * share
        smooth = moving_average(raw, options.smoothing // (2 * CSD_WINDOW)).clip(0, 1)
        starts.append(stacked(track, windows.edges[:-1][kept := smooth > _NEGLIGIBLE]))
        values.append(smooth[kept])
    at, posterior = np.concatenate(starts), np.concatenate(values, dtype=np.float32)
    twice = tracks.mode[at // WHOLE_CONTIG // 2] == HOMOZYGOUS
    return Posteriors(CSD_WINDOW, at, posterior, posterior * twice, np.ones_like(posterior))
