"""A simulation as the networks see it, with the right answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from support.core.genetic_map import GeneticMap
from support.core.regions import WHOLE_CONTIG, Region
from support.tracts.calling import classes
from support.tracts.calling.adjustment import DECODED
from support.tracts.calling.decoding import network_posteriors
from support.tracts.calling.features import SHARED, Scene
from support.tracts.calling.network import Network
from support.tracts.calling.panel import Panel
from support.tracts.calling.parameters import Parameters
from support.tracts.calling.pooling import Pool, resemblance
from support.tracts.calling.recombination import USUAL, linkage, window_morgans
from support.tracts.calling.screening import surveyed, variable_edges, window_edges
from support.tracts.calling.simulation import Simulation
from support.tracts.calling.survey import MOST_FELLOWS, SAMPLED, WINDOW
from support.tracts.calling.tracks import Tracks, expand

_STEP = np.float32(0.05)
"""Features are kept as bytes, in steps of this size."""

_POOLED_TOGETHER = 16
"""Pooling reads each window alone, so its stretches serve only to make up batches."""

OWN_LINEAGE = 0.5
"""A donor is of an archaic's own lineage if they split under this share of the time since that
archaic split from modern humans. Neanderthals and Denisovans, at about 0.7, are two lineages."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """Stretches of windows, with what a network should say of each window."""

    packed: NDArray[np.int8]
    """Windows by their own features."""
    context: NDArray[np.float32]
    """The features that they share."""
    answers: NDArray[np.float16]
    lengths: NDArray[np.int64]
    """Of the stretches, in windows."""
    repeats: NDArray[np.int64]
    """How many tracks have each stretch."""
    surveyed: NDArray[np.int64]
    """How many of those the survey would decode."""
    overview: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))
    """That of the survey's scene."""

    def thinned(self, most: int, rng: np.random.Generator) -> "Lesson":
        """Stretches at random, with `most` windows or a few more."""
        order = rng.permutation(len(self.lengths))
        kept = np.sort(order[: np.searchsorted(self.lengths[order].cumsum(), most) + 1])
        ends = self.lengths.cumsum()[kept]
        rows = expand(ends - self.lengths[kept], ends)
        by_stretch = self.lengths[kept], self.repeats[kept], self.surveyed[kept]
        return Lesson(self.packed[rows], self.context, self.answers[rows], *by_stretch)


def _packed(features: NDArray[np.float32]) -> NDArray[np.int8]:
    steps = features / _STEP
    return np.asarray(np.rint(steps, out=steps).clip(-127, 127, out=steps), dtype=np.int8)


def unpacked(packed: NDArray[np.int8], context: NDArray[np.float32]) -> NDArray[np.float32]:
    """Windows by all their features."""
    out = np.empty((len(packed), packed.shape[1] + context.shape[-1]), np.float32)
    out[:, : packed.shape[1]], out[:, packed.shape[1] :] = packed * _STEP, context
    return out


def linkage_lesson(people: Simulation) -> Lesson:
    """The outgroup's LD in stretches of 500 kb, with the true recombination rates."""
    assert people.genetic_map
    panel, edges = Panel(people.genotypes, people.outgroup, []), window_edges(people.region, WINDOW)
    outgroup = Tracks.of(people.genotypes, people.outgroup, classes.flips([panel]))
    speed = window_morgans(people.genetic_map, panel, outgroup, edges) / USUAL
    lengths = np.full(len(speed) // 250, 250)
    features, once = linkage(panel, outgroup, edges)[: lengths.sum()], np.ones_like(lengths)
    answers = speed[: len(features), None].astype(np.float16)
    return Lesson(_packed(features), np.zeros(0, np.float32), answers, lengths, once, once)


def _scenes(
    people: Simulation,
    groups: Mapping[str, Sequence[str]],
    known: GeneticMap,
    recombination: Network,
    rng: np.random.Generator,
) -> dict[str, Scene]:
    """Some targets beside each of the `groups` of archaic genomes."""
    assert people.genetic_map
    genotypes, target = people.genotypes, people.target
    phased = genotypes.phased.copy()
    phased[:, : len(target)] = rng.random(len(target)) >= rng.choice([0, 0, 0, 0, 0, 0.4, 1, 1])
    sample = genotypes = replace(genotypes, phased=phased)
    panels = {name: Panel(genotypes, people.outgroup, own) for name, own in groups.items()}
    flip, apart = classes.flips(panels.values()), _no_fellows(people)
    tracks, fellows, outgroup = (
        Tracks.of(genotypes, names, flip)
        for names in (target[: apart + DECODED], target[apart:], people.outgroup)
    )
    rates = (recombination, known, people.genetic_map)[rng.choice(3, p=[0.4, 0.3, 0.3])]
    if (end := _survey_end(people)) < people.region.end:
        sample = genotypes.read(Region(genotypes.contig, 0, end))
    sampled, scenes = replace(fellows, doses=fellows.doses[: len(sample.positions)]), {}
    for name, panel in panels.items():
        if panel.variable.any():
            part = panel if sample is genotypes else Panel(sample, people.outgroup, groups[name])
            survey, copying = surveyed(part, sampled), rng.random() < 0.88
            edges = variable_edges([panel], survey.window)
            scenes[name] = Scene(panel, tracks, fellows, outgroup, survey, edges, rates, copying)
    return scenes


def _no_fellows(people: Simulation) -> int:
    """How many of the first targets are no fellows, as most of a large cohort are not."""
    return max(len(people.target) - MOST_FELLOWS, 0)


def _survey_end(people: Simulation) -> int:
    """Of a long genome, only the start is surveyed."""
    return SAMPLED + SAMPLED // 20 if people.region.length > 2 * SAMPLED else WHOLE_CONTIG


def tract_lessons(
    people: Simulation, known: GeneticMap, recombination: Network, rng: np.random.Generator
) -> dict[str, Lesson]:
    """Some targets' candidate stretches, with the archaic genomes and with none."""
    ancients = [name for names in people.archaic.values() for name in names]
    groups = {"no archaic": list[str]()} | ({"archaic": ancients} if ancients else {})
    made, apart, end = {}, _no_fellows(people), _survey_end(people)
    for kind, scene in _scenes(people, groups, known, recombination, rng).items():
        every, distinct, which = scene.stretches()
        if len(distinct):
            features, bounds = scene.features(distinct)
            answers = _truth(people, scene.tracks, scene.edges)[
                distinct[:, 0].repeat(np.diff(bounds)), expand(distinct[:, 1], distinct[:, 2])
            ]
            inside = (every[:, 0] >= 2 * apart) & (scene.edges[every[:, 1]] < end)
            made[kind] = Lesson(
                _packed(features[:, :SHARED]),
                scene.context,
                answers.astype(np.float16),
                np.diff(bounds),
                np.bincount(which),
                np.bincount(which[inside], minlength=len(distinct)),
                scene.overview(len(scene.tracks.samples) - apart, end),
            )
    return made


def pooling_lesson(
    people: Simulation, known: GeneticMap, parameters: Parameters, rng: np.random.Generator
) -> Lesson | None:
    """The posteriors against several archaics. An answer is the truth, and their mean log odds."""
    network, adjustment = parameters.networks["archaic"], parameters.adjustments["archaic"]
    rates = parameters.networks["recombination"]
    scenes = list(_scenes(people, people.archaic, known, rates, rng).values())
    if len(scenes) < 2:
        return None
    edges = scenes[0].edges
    several = [
        network_posteriors(scene, adjustment.to(network, scene), people.region, whole=True)
        for scene in (scenes[0].beside(one.panel, one.survey) for one in scenes)
    ]
    pool = Pool.of(several).heeded()
    if not len(pool.starts):
        return None
    (mean, features), (track, start) = pool.features(), np.divmod(pool.starts, WHOLE_CONTIG)
    window, half = np.divmod((start - edges[0]) // pool.width, 2)
    truth = _truth(people, scenes[0].tracks, edges)[track, window, half]
    lengths = np.diff(np.r_[: len(mean) : _POOLED_TOGETHER, len(mean)])
    return Lesson(
        _packed(features),
        resemblance((one.panel for one in scenes), (one.survey for one in scenes), several),
        np.column_stack([truth, mean]).astype(np.float16),
        lengths,
        np.ones_like(lengths),
        np.ones_like(lengths),
    )


def _truth(people: Simulation, tracks: Tracks, edges: NDArray[np.int64]) -> NDArray[np.float32]:
    """Tracks by windows by 5: the share of each half with an archaic copy, then with two.

    The last is the share of the window with a copy from the given archaic's own lineage.
    """
    halves, history = np.linspace(edges[0], edges[-1], 2 * len(edges) - 1), people.history
    own_lineage = {
        source
        for given in people.archaic
        for source in history.archaic
        if history.split_time(source, given)
        < OWN_LINEAGE * history.split_time(given, history.outgroup)
    }
    shares = np.zeros((len(tracks.ploidy), 3, len(halves) - 1), np.float32)
    truth = people.truth[people.truth["sample"].isin(tracks.samples)]
    for _, start, end, name, haplotype, source in truth.to_numpy().tolist():
        first, last = (np.searchsorted(halves, [start, end], "right") - [1, 0]).clip(0)
        inside = np.diff(halves[first : last + 1].clip(start, end)) / (halves[1] - halves[0])
        track = shares[2 * tracks.samples.index(name) + int(haplotype)]
        track[0, first:last] += inside
        track[2, first:last] += inside * (source in own_lineage)
    np.minimum(shares, 1, out=shares)
    for i in np.flatnonzero(tracks.ploidy == 2):
        pair = shares[i : i + 2]
        shares[i] = pair[:, 0].max(axis=0), pair[:, 0].min(axis=0), pair[:, 2].max(axis=0)
    one, two, own = shares.reshape(len(shares), 3, -1, 2).swapaxes(0, 1)
    return np.concatenate([one, two, own.mean(axis=2, keepdims=True)], axis=2)
