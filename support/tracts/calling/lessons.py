"""Flawed copies of a simulation, as the networks see them, with the right answers."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from support import flaws
from support.core.genetic_map import GeneticMap
from support.core.genotypes import MISSING, Genotypes
from support.core.intervals import Intervals
from support.core.regions import WHOLE_CONTIG, Region
from support.tracts.calling import classes
from support.tracts.calling.adjustment import DECODED
from support.tracts.calling.features import SHARED, Scene
from support.tracts.calling.network import Network
from support.tracts.calling.panel import Panel
from support.tracts.calling.recipes import OUTGROUP, TARGETS
from support.tracts.calling.recombination import USUAL, linkage, window_morgans
from support.tracts.calling.screening import surveyed, variable_edges, window_edges
from support.tracts.calling.simulation import Simulation, degrade
from support.tracts.calling.survey import MOST_FELLOWS, SAMPLED, WINDOW
from support.tracts.calling.tracks import Tracks, expand

_STEP = np.float32(0.05)
"""Features are kept as bytes, in steps of this size."""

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


def _sometimes(rng: np.random.Generator, low: float, high: float, chance: float = 1) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))) * (rng.random() < chance))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def flawed(people: Simulation, rng: np.random.Generator, rough: float = 1) -> Simulation:
    """`people`, as one of the many ways to sample, sequence and filter them would show them.

    `rough` scales the chances of small samples, mixed cohorts and miscalls.
    """
    size = round(_sometimes(rng, 3, 40, 0.18 * rough)) or int(rng.integers(40, OUTGROUP + 1))
    count = round(_sometimes(rng, 1, 8, 0.15 * rough)) or int(rng.integers(8, TARGETS + 1))
    target = [people.target[i] for i in rng.permutation(TARGETS)[:count]]
    # A cohort may hold people of the outgroup's kind, and a negative control holds no others.
    strangers = min(round(count * _sometimes(rng, 0.05, 2, 0.14 * rough)), count)
    for i, place in enumerate(rng.permutation(count)[:strangers]):
        target[place] = people.outgroup[-1 - i]
    outgroup = people.outgroup[: min(size, OUTGROUP - strangers)]
    archaic = list(people.archaic.items())
    choices = [archaic[:1], archaic[1:2] or archaic, archaic[:2], archaic[::2]]
    given = dict(choices[rng.choice(4, p=[0.73, 0.18, 0.03, 0.06])])

    genotypes = _ascertained(people, target, outgroup, rng)
    if rng.random() < 0.2 * rough:  # The mutation rate, and the share sequenced, both vary.
        blocks = genotypes.positions // int(_sometimes(rng, 10_000, 300_000))
        kept = rng.beta(4, 1.5, blocks[-1] + 1)[blocks]
        genotypes = genotypes.at(rng.random(len(kept)) < kept)
    if share := _sometimes(rng, 0.005, 0.1, 0.2 * rough):
        spare, seed = people.target[TARGETS:], _seed(rng)
        genotypes = flaws.add_admixture(
            genotypes, samples=outgroup, donors=spare, fraction=share, seed=seed
        )
    ancients = [name for names in given.values() for name in names]
    people = replace(
        people,
        genotypes=genotypes.read(people.region, [*target, *outgroup, *ancients]),
        table=people.truth[people.truth["sample"].isin(target)],
        target=target,
        outgroup=outgroup,
        archaic=given,
    )
    return _miscalled(people, rng) if rng.random() < 0.45 * rough else people


def _miscalled(people: Simulation, rng: np.random.Generator) -> Simulation:
    people = degrade(
        people,
        error_rate=_sometimes(rng, 3e-5, 2e-3, 0.55) or _sometimes(rng, 3e-3, 1.5e-2, 0.7),
        missing_rate=_sometimes(rng, 1e-3, 0.25, 0.2),
        archaic_gaps=_sometimes(rng, 0.2, 0.6, 0.35),
        switch_rate=_sometimes(rng, 5e-7, 1.5e-5, 0.35),
        seed=_seed(rng),
    )
    length, calls = people.region.end, people.genotypes.calls  # A copy already.
    starts = rng.integers(length, size=rng.poisson(rng.choice([0, 0.7e-6, 3e-6]) * length))
    gaps = Intervals.merge(starts, starts + rng.exponential(60_000, len(starts)))
    calls[gaps.contains(people.genotypes.positions)] = MISSING
    if share := _sometimes(rng, 0.05, 0.4, 0.12):  # A merge fills in what the archaic lacks.
        filled = rng.random(length // 1_000 + 1) < share
        calls[
            filled[people.genotypes.positions // 1_000], len(people.target + people.outgroup) :
        ] = 0
    # Errors of the targets alone, and recurrent mutations, leave the outgroup's sites be.
    if rate := _sometimes(rng, 2e-4, 1e-2, 0.25):
        own = calls[:, : len(people.target)]
        own ^= (rng.random(own.shape, np.float32) < rate) & (own >= 0)
    return people


def _ascertained(
    people: Simulation, target: list[str], outgroup: list[str], rng: np.random.Generator
) -> Genotypes:
    """All sites; those that vary in modern people or in the targets; common ones; an array's."""
    kind, genotypes, seed = rng.random(), people.genotypes, _seed(rng)
    if kind < 0.5:
        share = _sometimes(rng, 0.15, 0.8, 0.12)
        return flaws.ascertain(genotypes, share=share, seed=seed) if share else genotypes
    if kind < 0.56:
        return flaws.ascertain(genotypes, samples=[*people.target, *people.outgroup])
    if kind < 0.69:
        among = target if rng.random() < 0.6 else people.target
        return flaws.ascertain(genotypes, samples=among, maf=_sometimes(rng, 0.02, 0.06, 0.2))
    if kind < 0.82:
        among = [*target, *outgroup] if rng.random() < 0.6 else [*people.target, *people.outgroup]
        return flaws.ascertain(genotypes, samples=among, maf=_sometimes(rng, 0.005, 0.05))
    sizes = (round(_sometimes(rng, 1, 20)) for _ in range(2))
    among = [*people.target[-next(sizes) :], *people.outgroup[-next(sizes) :]]
    genotypes = flaws.ascertain(genotypes, samples=among, maf=_sometimes(rng, 0.02, 0.06, 0.3))
    share = people.region.length / _sometimes(rng, 1_200, 6_000) / max(len(genotypes.positions), 1)
    return flaws.ascertain(genotypes, share=share, seed=seed)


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


def tract_lessons(
    people: Simulation, known: GeneticMap, recombination: Network, rng: np.random.Generator
) -> dict[str, Lesson]:
    """Some targets' candidate stretches, with the archaic genomes and with none."""
    assert people.genetic_map
    genotypes, target = people.genotypes, people.target
    phased = genotypes.phased.copy()
    phased[:, : len(target)] = rng.random(len(target)) >= rng.choice([0, 0, 0, 0, 0, 0.4, 1, 1])
    genotypes = replace(genotypes, phased=phased)
    ancients = [name for names in people.archaic.values() for name in names]
    groups = {"no archaic": list[str]()} | ({"archaic": ancients} if ancients else {})
    panels = {kind: Panel(genotypes, people.outgroup, own) for kind, own in groups.items()}
    flip = classes.flips(panels.values())
    # In a large cohort most targets are not among the fellows.
    apart = max(len(target) - MOST_FELLOWS, 0)
    tracks, fellows, outgroup = (
        Tracks.of(genotypes, names, flip)
        for names in (target[: apart + DECODED], target[apart:], people.outgroup)
    )
    rates = (recombination, known, people.genetic_map)[rng.choice(3, p=[0.4, 0.3, 0.3])]
    # Of a long genome, only the start is surveyed.
    made, end, sample = {}, WHOLE_CONTIG, genotypes
    if people.region.length > 2 * SAMPLED:
        sample = genotypes.read(Region(genotypes.contig, 0, end := SAMPLED + SAMPLED // 20))
    sampled = replace(fellows, doses=fellows.doses[: len(sample.positions)])
    for kind, panel in panels.items():
        if not panel.variable.any():
            continue
        part = panel if sample is genotypes else Panel(sample, people.outgroup, groups[kind])
        survey, copying = surveyed(part, sampled), rng.random() < 0.88
        edges = variable_edges([panel], survey.window)
        scene = Scene(panel, tracks, fellows, outgroup, survey, edges, rates, copying)
        every, distinct, which = scene.stretches()
        if len(distinct):
            features, bounds = scene.features(distinct)
            answers = _truth(people, tracks, scene.edges)[
                distinct[:, 0].repeat(np.diff(bounds)), expand(distinct[:, 1], distinct[:, 2])
            ]
            inside = (every[:, 0] >= 2 * apart) & (edges[every[:, 1]] < end)
            made[kind] = Lesson(
                _packed(features[:, :SHARED]),
                scene.context,
                answers.astype(np.float16),
                np.diff(bounds),
                np.bincount(which),
                np.bincount(which[inside], minlength=len(distinct)),
                scene.overview(len(tracks.samples) - apart, end),
            )
    return made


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
