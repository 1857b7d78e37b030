"""A small recurrent neural network that reads stretches of windows in both directions.

Like the forward and backward messages of an HMM, each layer keeps running sums of evidence from
the left and from the right. A gate, which the window's own data set, says how much of each sum
carries on. Unlike an HMM's, all of this is learned.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from support.tracts.calling._network_kernels import WIDTH, advance, recur, recur_gradient
from support.tracts.calling.descent import descend

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

Batch = tuple[Floats, Indices, Callable[[Floats], Floats]]
"""Features, the bounds of their stretches, and the gradient of the loss given the outputs."""

CACHED_WINDOWS = 1_500
"""The network takes about this many windows at a time, which stay in the processor's cache."""

_GATE, _INPUT, _MEMORY, _DIRECT = range(4)


def logistic(logits: Floats) -> Floats:
    """The probabilities."""
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


@dataclass(frozen=True, eq=False)
class Network:
    """The weights. Each layer has four square matrices, and biases for the first three."""

    entry: Floats
    """Features by channels. The last feature is 1, so the last row is a bias."""
    layers: Floats
    biases: Floats
    exit: Floats
    """Channels, and then a bias, by outputs."""

    @classmethod
    def untrained(cls, features: int, layers: int, outputs: int, seed: int) -> "Network":
        """Random weights, with gates whose memories last from one window to a hundred."""
        rng = np.random.default_rng(seed)
        square = rng.normal(0, 0.5 * WIDTH**-0.5, (layers, 4, WIDTH, WIDTH))
        square[:, _INPUT] *= 0.3
        biases = np.zeros((layers, 3, WIDTH))
        biases[:, _GATE] = np.tile(np.linspace(0, 4, WIDTH // 2), 2)
        entry = rng.normal(0, features**-0.5, (features, WIDTH))
        parts = entry, square, biases, rng.normal(0, 0.02, (WIDTH + 1, outputs))
        return cls(*(part.astype(np.float32) for part in parts))

    def _forward(
        self, features: Floats, bounds: Indices
    ) -> tuple[Floats, list[tuple[Floats, ...]]]:
        hidden, kept = np.maximum(features @ self.entry, 0), list[tuple[Floats, ...]]()
        for weights, biases in zip(self.layers, self.biases, strict=True):
            gate, state, change = (hidden @ weights[k] for k in (_GATE, _INPUT, _DIRECT))
            memory = recur(gate, state, biases, bounds)
            kept.append((hidden, gate, state, memory, change))
            hidden = advance(hidden, change, memory @ weights[_MEMORY], biases[_MEMORY])
        return hidden, kept

    def hidden(self, features: Floats, bounds: Indices) -> Floats:
        """Windows by the channels that feed the last layer."""
        cuts = [0, *(np.flatnonzero(np.diff(bounds[1:] // CACHED_WINDOWS)) + 1), len(bounds) - 1]
        groups = (bounds[first : last + 1] for first, last in pairwise(cuts))
        return np.vstack([self._forward(features[b[0] : b[-1]], b - b[0])[0] for b in groups])

    def predict(self, features: Floats, bounds: Indices) -> Floats:
        """Windows by outputs. Stretch i has the rows from ``bounds[i]`` to ``bounds[i + 1]``."""
        return self.outputs(self.hidden(features, bounds))

    def outputs(self, hidden: Floats) -> Floats:
        """What the last layer makes of those channels."""
        return np.asarray(hidden @ self.exit[:-1] + self.exit[-1])

    def gradients(self, batch: Batch) -> "Network":
        """The gradient of the batch's loss, in the shape of the weights."""
        features, bounds, of_outputs = batch
        last, kept = self._forward(features, bounds)
        error = of_outputs(self.outputs(last))
        of_exit, ones = np.vstack([last.T @ error, error.sum(axis=0)]), np.ones_like(error[:, 0])
        of_layers, of_biases = np.empty_like(self.layers), np.empty_like(self.biases)
        error = error @ self.exit[:-1].T
        for layer in reversed(range(len(kept))):
            (hidden, gate, state, memory, change), weights = kept[layer], self.layers[layer]
            of_change = error * (change > 0)
            of_input = of_change @ weights[_MEMORY].T
            of_gate = recur_gradient(gate, state, of_input, bounds)
            of_layers[layer, _MEMORY] = memory.T @ of_change
            of_biases[layer] = [ones @ part for part in (of_gate, of_input, of_change)]
            for k, part in ((_GATE, of_gate), (_INPUT, of_input), (_DIRECT, of_change)):
                of_layers[layer, k] = hidden.T @ part
                error += part @ weights[k].T
        first = kept[0][0] if kept else last
        return Network(features.T @ (error * (first > 0)), of_layers, of_biases, of_exit)

    def fit(self, batches: Iterator[Batch], *, steps: int, learning_rate: float) -> "Network":
        """A trained copy."""
        trained = Network(*(values.copy() for values in vars(self).values()))
        with threadpool_limits(1):  # So that the weights are the same on any number of cores.
            descend(
                vars(trained),
                lambda: vars(trained.gradients(next(batches))),
                steps=steps,
                learning_rate=learning_rate,
                square=["layers"],
            )
        return trained
