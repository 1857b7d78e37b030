"""A simulation as one of the many ways to sample, sequence and filter people would show it."""

from dataclasses import replace

import numpy as np

from support import flaws
from support.core.genotypes import MISSING, Genotypes
from support.core.intervals import Intervals
from support.tracts.calling.recipes import OUTGROUP, TARGETS
from support.tracts.calling.simulation import Simulation, degrade


def _sometimes(rng: np.random.Generator, low: float, high: float, chance: float = 1) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))) * (rng.random() < chance))


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def flawed(
    people: Simulation, rng: np.random.Generator, rough: float = 1, *, several: bool = False
) -> Simulation:
    """A copy of `people` with flaws at random, and as a rule with one archaic, unless `several`.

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
    choices = [archaic[:1], archaic[1:2] or archaic, archaic[:2], archaic[::2], archaic]
    chances = [0, 0, 0.6, 0.2, 0.2] if several else [0.73, 0.18, 0.03, 0.06, 0]
    given = dict(choices[rng.choice(5, p=chances)])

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
