"""Fitting the networks to simulations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from support.core.errors import InputError
from support.core.parallel import Progress, parallel_map
from support.tracts.calling.flawed import flawed
from support.tracts.calling.history import HistoryLike, as_history
from support.tracts.calling.lessons import Lesson, tract_lessons, unpacked
from support.tracts.calling.network import Batch, Network, logistic
from support.tracts.calling.parameters import Parameters, shipped_parameters
from support.tracts.calling.recipes import PIECE, Recipe, simulated
from support.tracts.calling.survey import CONTEXT

Floats = NDArray[np.float32]

_BATCH_WINDOWS = 2_000
_CONTEXT_NOISE = np.float32(0.05)
"""Noise keeps a network from knowing a simulation, and so its tracts, by the survey of it."""

_HEEDED = np.array([1, 1, 0.5, 0.5, 0.4], np.float32)
"""The weight of each output in the loss."""


def train(
    history: HistoryLike,
    *,
    megabases: float = 200,
    seed: int = 1,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Parameters:
    """Adapt the shipped parameters to a demographic history.

    Parameters
    ----------
    history
        A history, a demes graph or its file.
    megabases
        How much sequence to simulate. The default takes about a minute of one core.
    seed
        The seed of the random numbers.
    jobs
        The number of worker processes; 0 means one per core.
    progress
        Called with the number of simulations that are finished, and the number in all.

    Returns
    -------
    Parameters
        What :func:`call` takes as its `history`.

    Examples
    --------
    >>> from support import tracts
    >>> parameters = tracts.train(tracts.paper_history(pulse_time=300))  # doctest: +SKIP
    """
    history = as_history(history)
    history.require_pulse()
    pieces = max(1, round(megabases * 1e6 / PIECE))
    seeds = np.random.default_rng(seed).integers(2**31, size=-(-pieces // 3))
    # A tract's true source is the nearest sampled deme, so every donor is sampled.
    donors = [donor for donor, _ in history.archaic_pulses()] if history.archaic else []
    sampled = replace(history, archaic=tuple(dict.fromkeys([*history.archaic, *donors])))
    recipes = [Recipe(sampled, i % 2 == 1, min(pieces, 3), int(s)) for i, s in enumerate(seeds)]
    start = shipped_parameters().networks
    work = partial(recipe_lessons, start["recombination"], 4)
    made = [one for own in parallel_map(work, recipes, jobs=jobs, progress=progress) for one in own]
    if sum(one["no archaic"].answers.any() for one in made if "no archaic" in one) < 4:
        raise InputError(
            "The history gives too few archaic tracts to train on. Check its pulse, or leave the "
            "history out to use the shipped parameters."
        )
    networks = dict(start)
    for kind in sorted({kind for one in made for kind in one}):
        own = [one[kind] for one in made if kind in one]
        networks[kind] = fit_tracts(start[kind], own, steps=30 * pieces, rate=1e-3, seed=seed)
    return Parameters(history, networks)


def recipe_lessons(recombination: Network, copies: int, recipe: Recipe) -> list[dict[str, Lesson]]:
    """Simulate once, and make the lessons of so many flawed copies."""
    (people, known), rng = simulated(recipe), np.random.default_rng([recipe.seed, 1])
    seen = (flawed(people, rng, recipe.rough) for _ in range(copies))
    return [tract_lessons(one, known, recombination, rng) for one in seen]


def fit_tracts(
    network: Network, lessons: Sequence[Lesson], *, steps: int, rate: float, seed: int
) -> Network:
    """Minimise the log loss, whose best answer is the true probability."""

    def of_logits(answers: Floats, logits: Floats) -> Floats:
        error = logistic(logits) - answers
        # The last three outputs are probabilities given a copy: of a second, and of its lineage.
        copy = np.column_stack([answers[:, :2], answers[:, :2].mean(axis=1)])
        error[:, 2:] += (copy - 1) * (error[:, 2:] + answers[:, 2:])
        return np.asarray(error * _HEEDED / _BATCH_WINDOWS, dtype=np.float32)

    return network.fit(_batches(lessons, of_logits, seed), steps=steps, learning_rate=rate)


def fit_recombination(
    network: Network, lessons: Sequence[Lesson], *, steps: int, rate: float, seed: int
) -> Network:
    """Minimise a Tweedie loss, whose best answer is the mean rate, and which heeds low rates."""

    def of_logs(answers: Floats, logs: Floats) -> Floats:
        root = np.exp(logs.clip(-8, 6) / 2)
        return np.asarray((root - answers / root) / _BATCH_WINDOWS)

    return network.fit(_batches(lessons, of_logs, seed), steps=steps, learning_rate=rate)


def fit_pooling(
    network: Network, lessons: Sequence[Lesson], *, steps: int, rate: float, seed: int
) -> Network:
    """Minimise the log loss of the mean log odds, with the network's output added."""

    def of_changes(answers: Floats, changes: Floats) -> Floats:
        return np.asarray((logistic(answers[:, 1:] + changes) - answers[:, :1]) / _BATCH_WINDOWS)

    return network.fit(_batches(lessons, of_changes, seed), steps=steps, learning_rate=rate)


def _batches(
    lessons: Sequence[Lesson], loss: Callable[[Floats, Floats], Floats], seed: int
) -> Iterator[Batch]:
    """Stretches at random, each as often as tracks have it."""
    rng = np.random.default_rng(seed)
    lengths, repeats = (
        np.concatenate([getattr(one, name) for one in lessons]) for name in ("lengths", "repeats")
    )
    lesson = np.arange(len(lessons)).repeat([len(one.lengths) for one in lessons])
    ends = np.concatenate([one.lengths.cumsum() for one in lessons])
    contexts, deck = (
        np.array([one.context for one in lessons]),
        np.arange(len(ends)).repeat(repeats),
    )
    size = max(1, round(_BATCH_WINDOWS / lengths[deck].mean()))
    while True:
        for chosen in np.array_split(rng.permutation(deck), max(1, len(deck) // size)):
            places = np.column_stack([lesson[chosen], ends[chosen] - lengths[chosen], ends[chosen]])
            own = [(lessons[i], slice(start, end)) for i, start, end in places.tolist()]
            packed = np.concatenate([one.packed[rows] for one, rows in own])
            right = np.concatenate([one.answers[rows] for one, rows in own], dtype=np.float32)
            shared = contexts[lesson[chosen]]
            noisy = shared[:, :CONTEXT]
            noisy += _CONTEXT_NOISE * rng.standard_normal(noisy.shape, np.float32)
            seen = unpacked(packed, shared.repeat(lengths[chosen], axis=0))
            yield seen, np.append(0, lengths[chosen].cumsum()), partial(loss, right)
