"""A trained network's answers on new genomes, from which its adjustment is learned."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from support.tracts.calling.adjustment import LayerAdjustment, NetworkReading
from support.tracts.calling.descent import descend
from support.tracts.calling.features import SEEN
from support.tracts.calling.lessons import Lesson, unpacked
from support.tracts.calling.network import Network, logistic

Floats = NDArray[np.float32]

_WINDOWS = 512
_UNITS, _RANK, _BATCH, _EPOCHS, _FITS = 32, 4, 32, 20, 4
_DECAY, _NOISE = np.float32(0.0015), np.float32(0.08)
_ANCHORING, _FORGETTING = np.float32(12), np.float32(0.01)

_LEAST_DOUBT = 600
"""Windows err together, so genomes count about equally, unless they have less doubt than this."""


@dataclass(frozen=True, eq=False)
class Exam:
    """The summary of one genome's reading, and a sample of its windows."""

    summary: Floats
    hidden: NDArray[np.float16]
    answers: NDArray[np.float16]
    weights: Floats
    """How many windows each one stands for."""
    doubt: float
    """The sum of p (1 - p) over all the windows, which is what they can say about a bias."""

    @classmethod
    def of(cls, network: Network, lesson: Lesson, rng: np.random.Generator) -> "Exam":
        """Windows are drawn more often where the network is unsure or wrong."""
        features = unpacked(lesson.packed, lesson.context)
        reading = NetworkReading.of(network, features, np.append(0, lesson.lengths.cumsum()))
        chance = logistic(reading.logits[:, :2].mean(axis=1))
        right = lesson.answers[:, :2].mean(axis=1, dtype=np.float32)
        counted = lesson.repeats.repeat(lesson.lengths) * (features[:, SEEN] + 1e-6)
        doubt = chance * (1 - chance)
        interest = doubt + abs(right - chance) + 0.03 * right + 0.003
        marks = np.cumsum(counted * interest, dtype=np.float64)
        step = marks[-1] / _WINDOWS
        rows = np.searchsorted(marks, step * (np.arange(_WINDOWS) + rng.random()))
        return cls(
            reading.summary(lesson.surveyed, lesson.overview),
            reading.hidden[rows].astype(np.float16),
            lesson.answers[rows],
            (step / interest[rows]).astype(np.float32),
            float(counted @ doubt),
        )


def fit_adjustment(
    network: Network, exams: Sequence[Exam], traits: NDArray[np.float64], *, seed: int
) -> LayerAdjustment:
    """Minimise the log loss of a copy, and that of its lineage. Several fits are averaged.

    That alone is right on average over the histories, but takes each for more usual than it is. So
    errors that go with the `traits` of an exam's history count extra, as in anchor regression
    (Rothenhäusler et al. 2021). The traits are exams by numbers, with NaN where they do not count.
    """
    summaries, answers, weights, doubts = (
        np.array([getattr(one, name) for one in exams], np.float32)
        for name in ("summary", "answers", "weights", "doubt")
    )
    hidden, rng = np.array([one.hidden for one in exams], np.float32), np.random.default_rng(seed)
    centre, scale = summaries.mean(axis=0), summaries.std(axis=0) + 1e-3
    shares = 1 / (doubts + _LEAST_DOUBT)
    weights *= (shares / np.mean(shares * doubts))[:, None]
    anchors = _anchors(traits, shares * doubts / np.mean(shares * doubts))
    copy = answers[:, :, :2].mean(axis=2)
    lineage = answers[:, :, 4] / copy.clip(1e-3)
    entries, exits, bias = [], [], np.zeros_like(network.exit)
    tasks = ([0, 1], copy, weights, anchors), ([4], lineage, weights * copy / 10, anchors[:, :0])
    for outputs, right, heeded, held in tasks:
        basis = _basis(network.exit[:, outputs].mean(axis=1), hidden, heeded)
        seen, moved = hidden @ basis[:-1] + basis[-1], np.eye(5, dtype=np.float32)[outputs].sum(0)
        for _ in range(_FITS):
            entry, changes = _fit((summaries - centre) / scale, seen, right, heeded, held, rng)
            slopes = entry[:-1] / scale[:, None]
            entries.append(np.vstack([slopes, entry[-1] - centre @ slopes]))
            added = (changes @ basis.T)[:, :, None] * moved / _FITS
            exits.append(added[:-1])
            bias += added[-1]
    usual = np.quantile(summaries, [0.001, 0.999], axis=0).astype(np.float32)
    return LayerAdjustment(usual, np.hstack(entries), np.concatenate([*exits, bias[None]]))


def _anchors(traits: NDArray[np.float64], weights: Floats) -> Floats:
    """The `traits` and a constant, whitened, and 0 for the exams that have none."""
    counted = np.isfinite(traits).all(axis=1)
    own, weights = traits[counted], weights[counted]
    own = np.column_stack([(own - own.mean(axis=0)) / (own.std(axis=0) + 1e-9), np.ones(len(own))])
    variances, axes = np.linalg.eigh(own.T * weights @ own / len(traits))
    anchors = np.zeros((len(traits), own.shape[1]), np.float32)
    anchors[counted] = own @ axes / np.sqrt(variances + 0.01)
    return anchors


def _basis(last: Floats, hidden: Floats, weights: Floats) -> Floats:
    """Changes to the `last` layer: a shift, half its own output, and whitened channels."""
    chance = logistic(hidden @ last[:-1] + last[-1])
    doubt, flat = (weights * chance * (1 - chance)).ravel(), hidden.reshape(-1, hidden.shape[2])
    some = slice(None, None, 7)
    variances, axes = np.linalg.eigh(np.cov(flat[some].T, aweights=doubt[some] + 1e-12))
    whitened = 0.2 * axes / np.sqrt(variances + 0.1 * variances.mean())
    centred = np.vstack([whitened, -doubt @ flat / doubt.sum() @ whitened])
    return np.column_stack([np.eye(len(last))[-1], last / 2, centred]).astype(np.float32)


def _fit(
    summaries: Floats,
    seen: Floats,
    right: Floats,
    weights: Floats,
    anchors: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The weights into the units, and what each unit and a bias add in the basis that is `seen`.

    The units mix a few directions of change, which start as the shift and the slope.
    """
    (count, entries), size = summaries.shape, seen.shape[2]
    plain = np.eye(_RANK, size, dtype=np.float32) * (np.arange(_RANK) < 2)[:, None]
    drawn = {
        "entry": rng.normal(0, 0.5 * entries**-0.5, (entries, _UNITS)),
        "offsets": rng.normal(0, 0.3, _UNITS),
        "mix": np.zeros((_UNITS, _RANK)),
        "ways": np.vstack([plain[:2], rng.normal(0, 0.2, (_RANK - 2, size))]),
        "bias": np.zeros(size),
    }
    own = {name: values.astype(np.float32) for name, values in drawn.items()}
    entry, offsets, mix, ways, bias = own.values()
    trend = np.zeros(anchors.shape[1], np.float32)

    def gradients() -> dict[str, Floats]:
        chosen = rng.integers(count, size=_BATCH)
        noisy = summaries[chosen] + _NOISE * rng.standard_normal((_BATCH, entries), np.float32)
        units, windows = np.tanh(noisy @ entry + offsets), seen[chosen]
        change = units @ mix @ ways + bias
        logits = 2 * windows[:, :, 1] + (windows @ change[:, :, None])[:, :, 0]
        chance, counted, own_anchors = logistic(logits), weights[chosen] / _BATCH, anchors[chosen]
        error, doubt = (chance - right[chosen]) * counted, chance * (1 - chance)
        # A running mean of how the error in middling windows goes with the anchors.
        trend[:] += _FORGETTING * ((4 * doubt * error).sum(axis=1) @ own_anchors - trend)
        error += _ANCHORING * (own_anchors @ trend)[:, None] * doubt * counted
        of_change = (error[:, None] @ windows)[:, 0]
        of_units = of_change @ ways.T @ mix.T * (1 - units**2)
        return {
            "entry": noisy.T @ of_units + _DECAY * entry,
            "offsets": of_units.sum(axis=0),
            "mix": units.T @ of_change @ ways.T + _DECAY * mix,
            "ways": (units @ mix).T @ of_change + _DECAY * (ways - plain),
            "bias": of_change.sum(axis=0) + _DECAY * bias,
        }

    descend(own, gradients, steps=max(200, _EPOCHS * count // _BATCH), learning_rate=3e-3)
    return np.vstack([entry, offsets]), np.vstack([mix @ ways, bias])
