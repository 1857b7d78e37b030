"""The histories on which the shipped networks are trained."""

from dataclasses import replace

import demes
import numpy as np
from numpy.typing import NDArray

from support.tracts.calling.history import History, paper_history
from support.tracts.calling.recipes import PIECE, Recipe

FIRST_SEED = 2_000_000
"""The studies of accuracy use other seeds, so they never meet a simulation trained on."""

_MEGABASES = (0.3, 1, 2, 4, 8, 12, 16, 20, 20, 20, 20, 20)
"""Short genomes teach a network how little a short survey says."""

_DIVERSE_MEGABASES = (0.3, 1, 1, 2, 2, 2, 4, 4, 8, 20)

_TRAITS = 17

_RARE_MEGABASES = 60
"""A genome with next to no tracts is longer than the survey, which may then miss them all."""


def random_history(
    rng: np.random.Generator, *, diverse: bool = False, rare: bool = False, admixed: bool = True
) -> History:
    """A history from ranges that are wider than the estimates for Neanderthals and Denisovans.

    The archaic deme Near gives the pulse of the Neanderthal lineage, and Far, a sister lineage,
    the other. Either may give none. The genomes sequenced are of a relative of Near, of one of
    Far, and of another of Near, under names in any order.
    """

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def chance(probability: float) -> bool:
        return bool(rng.random() < probability)

    def sometimes(probability: float, low: float, high: float) -> float:
        return between(low, high) if chance(probability) else 1

    split = between(5_000, 11_000) if chance(0.2) else between(11_000, 30_000)
    pulse = between(200, 1_300) if chance(0.06) else between(1_300, 3_000)
    pulse = min(pulse, 0.45 * split)
    exodus = between(max(1.03 * pulse, 1_700), min(6_000, 0.6 * split))
    african = between(20_000, 36_000) if chance(0.15) else between(9_000, 22_000)
    archaic = between(5_000, 20_000) if chance(0.27) else between(800, 5_000)
    shrunk = between(100, 1_000) if chance(0.15) else archaic

    builder = demes.Builder(defaults={"epoch": {"start_size": archaic}})
    later = african * sometimes(0.5, 0.7, 1.7)
    sizes = african, later, later * sometimes(0.5, 1, 4)
    ends = between(0.3, 1) * split, 600, 0
    epochs = [{"start_size": n, "end_time": t} for n, t in zip(sizes, ends, strict=True)]
    builder.add_deme("African", epochs=epochs)
    early = between(8_000, 20_000) if chance(0.05) else between(1_200, 8_000)
    late = min(early * sometimes(0.55, 1, 8), max(early, 15_000))
    growth = {"start_size": late, "end_size": late * sometimes(0.5, 1, 20)}
    epochs = [
        {"start_size": early, "end_time": between(0.5, 0.95) * exodus},
        {"start_size": late, "end_time": between(300, 800)},
        growth,
    ]
    builder.add_deme("Eurasian", ancestors=["African"], start_time=exodus, epochs=epochs)
    epochs = [{"end_time": min(pulse * between(1.2, 3), 0.9 * split)}, {"start_size": shrunk}]
    builder.add_deme("Near", ancestors=["African"], start_time=split, epochs=epochs)
    builder.add_deme("Far", ancestors=["Near"], start_time=(sisters := split * between(0.55, 0.9)))
    sequenced, ages, old = tuple(rng.permutation(list("ABC")).tolist()), {}, chance(0.7)
    for name, donor in zip(sequenced, ("Near", "Far", "Near"), strict=True):
        apart = between(0.1, 0.45) * split if donor == "Near" else between(0.2, 0.9) * sisters
        size = shrunk if donor == "Near" else archaic
        parting = max(1.01 * pulse, 0 if chance(0.35 if size == archaic else 0.65) else apart)
        size = min(size, between(500, 5_000)) if chance(0.6) else size
        builder.add_deme(name, ancestors=[donor], start_time=parting, epochs=[{"start_size": size}])
        ages[name] = old * min(0.9 * parting, between(1_000, 5_000))

    kind = rng.choice(["near", "both", "far", "none"], p=[0.61, 0.29, 0.06, 0.04])
    for deme, time in (("Near", pulse), ("Far", pulse * between(0.55, 1))):
        if admixed and kind in (deme.lower(), "both"):
            fraction = between(0.003, 0.12) if chance(0.35) else between(0.012, 0.05)
            fraction = between(5e-5, 3e-3) if rare else fraction
            builder.add_pulse(sources=[deme], dest="Eurasian", time=time, proportions=[fraction])
    if chance(0.45):
        rate = between(2e-6, 1.5e-4)
        builder.add_migration(demes=["African", "Eurasian"], rate=rate, start_time=1_300)
    return History(
        builder.resolve(),
        "Eurasian",
        "African",
        sequenced,
        mutation_rate=between(2.5e-8, 6e-8) if diverse else between(0.9e-8, 1.6e-8),
        recombination_rate=between(0.8e-8, 1.5e-8),
        ages=ages,
    )


def recipe(number: int) -> Recipe:
    """Of each 25: one of the paper's history, one very diverse, one with next to no tracts, and
    the rest at random. Half are like most studies: they fill the survey, and have fewer flaws.
    """
    rng, place = np.random.default_rng([FIRST_SEED, number]), number % 25
    history = random_history(rng, diverse=place == 1, rare=place == 2) if place else paper_history()
    usual = number % 2 == 1
    megabases = rng.choice([20] if usual else _MEGABASES)
    megabases = {1: min(megabases, 4), 2: _RARE_MEGABASES * usual or megabases}.get(
        place, megabases
    )
    bases = int(1e6 * megabases)
    piece = min(bases, 1_000_000 if rng.random() < 0.4 else PIECE)
    hotspots = rng.random() < (0.8 if place else 0.5)
    return Recipe(
        history, hotspots, bases // piece, FIRST_SEED + number, piece, 0.3 if usual else 1
    )


def diverse_recipe(number: int) -> Recipe:
    """A species far more diverse than humans. It is as likely to have had no pulse as one.

    Its diversity comes from its mutation rate or from its size, which scales recombination too.
    """
    rng = np.random.default_rng([FIRST_SEED, number])
    history = random_history(rng, diverse=True, admixed=number % 2 == 1)
    size = (history.mutation_rate / 1.25e-8) ** rng.choice([0, 0.5, 1])
    history = replace(history, recombination_rate=size * history.recombination_rate)
    bases = int(1e6 * rng.choice(_DIVERSE_MEGABASES))
    piece, hotspots = min(bases, 2_000_000), rng.random() < 0.5
    return Recipe(history, hotspots, bases // piece, FIRST_SEED + number, piece, 0.5)


def traits(genome: Recipe) -> NDArray[np.float64]:
    """What sets its history apart, mostly as logarithms. All are NaN if it says too little of that.

    It does if it is short, or has next to no tracts.
    """
    history, graph = genome.history, genome.history.graph
    shares = np.array([pulse.proportions[0] for pulse in graph.pulses])
    if shares.sum() < 0.003 or genome.pieces * genome.piece < 8e6:
        return np.full(_TRAITS, np.nan)
    pulse, first, target = graph.pulses[0], history.archaic[0], graph[history.target]
    split, donor = history.split_time(first, history.outgroup), graph[pulse.sources[0]]
    positive = [
        shares.sum(),
        pulse.time,
        split,
        target.start_time,
        history.mutation_rate,
        history.recombination_rate,
        graph[history.outgroup].epochs[0].start_size,
        graph[history.outgroup].size_at(1_000),
        target.epochs[0].start_size,
        target.size_at(800),
        donor.epochs[0].start_size,
        donor.size_at(pulse.time),
        max(history.split_time(first, donor.name), pulse.time),
        history.age(first) + 2_000,
        1e-4 + sum(flow.rate for flow in graph.migrations),
    ]
    far = sum(pulse.proportions[0] for pulse in graph.pulses if pulse.sources[0] == "Far")
    return np.append(np.log(positive), [far / shares.sum(), genome.hotspots])
