"""Make the parameters that ship in ``support/tracts/calling/parameters.npz``.

    python -m studies.tracts.train STORE

Each genome draws a history at random, but for one in 25 that follows Steinrücken et al., and is
given the flaws of real data. The networks learn from some genomes, and their adjustments from
others. It takes about 2 CPU hours, 8 GB of memory, and 12 GB in the folder STORE. With that
folder an interrupted run goes on where it stopped, so empty it after a change to the code.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import typer

from studies.tracts.histories import diverse_recipe, recipe, traits
from support.core.fingerprint import fingerprint
from support.core.parallel import parallel_map
from support.tracts.calling import pooling, recombination
from support.tracts.calling.adjustment import LayerAdjustment
from support.tracts.calling.exams import Exam, fit_adjustment
from support.tracts.calling.features import FEATURES
from support.tracts.calling.flawed import flawed
from support.tracts.calling.history import paper_history
from support.tracts.calling.lessons import Lesson, linkage_lesson, pooling_lesson
from support.tracts.calling.network import Network
from support.tracts.calling.parameters import DIVERSE, Parameters, ship
from support.tracts.calling.recipes import Recipe, simulated
from support.tracts.calling.training import (
    fit_pooling,
    fit_recombination,
    fit_tracts,
    recipe_lessons,
)

KINDS = ("archaic", "no archaic")
TAUGHT, EXAMINED, STEPS = 3_600, 8_000, 130_000

Recipes = Callable[[int], Recipe]

_MOST_WINDOWS = 16_000
"""Of one genome, so that those with much to decode do not drown the rest."""


def _linkage(number: int) -> Lesson:
    return linkage_lesson(flawed(simulated(recipe(number))[0], np.random.default_rng([number, 9])))


def _recombination_network(genomes: int, jobs: int) -> Network:
    lessons = list(parallel_map(_linkage, range(genomes), jobs=jobs))
    start = Network.untrained(recombination.FEATURES, 2, 1, seed=0)
    return fit_recombination(start, lessons, steps=3_000, rate=5e-3, seed=0)


def recombination_network(store: Path, jobs: int) -> Network:
    """The network that estimates rates, which needs few genomes."""
    work = partial(_recombination_network, jobs=jobs)
    return next(parallel_map(work, [200], store=store, key="recombination"))


def _lessons(rates: Network, number: int) -> dict[str, Lesson]:
    [made], rng = recipe_lessons(rates, 1, recipe(number)), np.random.default_rng(number)
    return {kind: one.thinned(_MOST_WINDOWS, rng) for kind, one in made.items()}


def lessons(store: Path, genomes: int, jobs: int) -> Iterator[dict[str, Lesson]]:
    """Those of the first genomes, for each kind of network."""
    work = partial(_lessons, recombination_network(store, jobs))
    return parallel_map(work, range(genomes), jobs=jobs, store=store, key="lessons")


def _tract_network(store: Path, work: tuple[str, int, int]) -> Network:
    kind, genomes, steps = work
    own = [one[kind] for one in lessons(store, genomes, 1) if kind in one]
    return fit_tracts(
        Network.untrained(FEATURES, 3, 5, seed=0), own, steps=steps, rate=5e-3, seed=0
    )


def tract_networks(store: Path, genomes: int, steps: int, jobs: int) -> dict[str, Network]:
    """The networks that call tracts, with archaic genomes and with none."""
    for _ in lessons(store, genomes, jobs):  # Each worker then finds them in the store.
        pass
    work = [(kind, genomes, steps) for kind in KINDS]
    done = parallel_map(partial(_tract_network, store), work, jobs=jobs, store=store, key="network")
    return dict(zip(KINDS, done, strict=True))


def _exams(networks: dict[str, Network], drawn: Recipes, number: int) -> dict[str, Exam]:
    [made] = recipe_lessons(networks["recombination"], 1, drawn(number))
    rng = np.random.default_rng(number)
    return {kind: Exam.of(networks[kind], one, rng) for kind, one in made.items()}


def adjustments(
    store: Path, networks: dict[str, Network], drawn: Recipes, numbers: range, jobs: int
) -> dict[str, LayerAdjustment]:
    """What fits each network to the data at hand, from its answers on the genomes `drawn`."""
    work, fitted = partial(_exams, networks, drawn), {}
    taken = list(parallel_map(work, numbers, jobs=jobs, store=store, key=drawn.__name__))
    histories = np.array([traits(drawn(number)) for number in numbers])
    for kind in KINDS:
        own = [i for i, one in enumerate(taken) if kind in one]
        sat = [taken[i][kind] for i in own]
        fitted[kind] = fit_adjustment(networks[kind], sat, histories[own], seed=0)
    return fitted


def _pooling_lesson(parameters: Parameters, number: int) -> Lesson | None:
    own, rng = recipe(number), np.random.default_rng([number, 8])
    people, known = simulated(own)
    made = pooling_lesson(flawed(people, rng, own.rough, several=True), known, parameters, rng)
    return made.thinned(_MOST_WINDOWS, rng) if made else None


def pooling_network(store: Path, parameters: Parameters, numbers: range, jobs: int) -> Network:
    """The network that pools what the `parameters` make of several archaics."""
    work = partial(_pooling_lesson, parameters)
    made = parallel_map(work, numbers, jobs=jobs, store=store, key=fingerprint(parameters))
    start = Network.untrained(pooling.FEATURES, 0, 1, seed=0)
    return fit_pooling(start, [one for one in made if one], steps=4_000, rate=3e-3, seed=0)


def main(
    store: Path, taught: int = TAUGHT, examined: int = EXAMINED, steps: int = STEPS, jobs: int = 0
) -> None:
    """Train on `taught` genomes of up to 20 Mb, and adjust on `examined` others.

    Half as many again are of more diverse species.
    """
    networks = tract_networks(store, taught, steps, jobs)
    networks["recombination"] = recombination_network(store, jobs)
    fitted = adjustments(store, networks, recipe, range(taught, last := taught + examined), jobs)
    parameters, usual = (
        Parameters(paper_history(), networks, fitted),
        range(last | 1, last + examined // 8, 2),
    )
    pooled, further = pooling_network(store, parameters, usual, jobs), last + examined // 8
    others = range(further, further + examined // 2)
    diverse = adjustments(store, networks, diverse_recipe, others, jobs)["no archaic"]
    ship(networks | {"pooling": pooled}, fitted | {DIVERSE: diverse})


if __name__ == "__main__":
    typer.run(main)
