"""Fitting the network's last layer to the data at hand, so that its posteriors are calibrated.

How likely a doubtful stretch is to be a tract depends on the history: on how many tracts there are,
how long and how distinct, and on how often a modern lineage resembles one. The network's own
reading of the survey shows that better than the screen does. So it reads the survey first, and a
second, small network turns a summary of that reading into new weights for its last layer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from support.tracts.calling.features import CROWDED, SEEN, Scene
from support.tracts.calling.network import Network, logistic

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

DECODED = 16
"""The most fellows that the network reads in the survey."""

_LOGITS = (-4.5, -3, -1.5, 0, 1.5, 3, 4.5, 6)
_MASSES = (0.25, 1, 2, 4, 8, 16, 32, 64)


@dataclass(frozen=True, eq=False)
class LayerAdjustment:
    """The weights of the second network, which has one layer of units."""

    usual: Floats
    """The least and the most of each entry of the summary that it has been taught with."""
    entry: Floats
    """The summary's entries, and then a bias, by units."""
    exits: Floats
    """What each unit, and then a bias, adds to the first network's last layer."""

    def applied(self, network: Network, summary: Floats) -> Network:
        """The `network` for the data of which this is the `summary`."""
        units = np.tanh(summary.clip(*self.usual) @ self.entry[:-1] + self.entry[-1])
        change = np.tensordot(units, self.exits[:-1], 1) + self.exits[-1]
        return replace(network, exit=network.exit + change)

    def to(self, network: Network, scene: Scene) -> Network:
        """The `network` for the data whose survey is `scene`."""
        _, distinct, which = scene.stretches()
        if not len(distinct):
            return network
        features, bounds = scene.features(distinct)
        reading = NetworkReading.of(network, features, bounds)
        overview = scene.overview(len(scene.tracks.samples))
        return self.applied(network, reading.summary(np.bincount(which), overview))


@dataclass(frozen=True, eq=False)
class NetworkReading:
    """What a network makes of some stretches."""

    features: Floats
    bounds: Indices
    hidden: Floats
    """Windows by the channels that feed the last layer."""
    logits: Floats

    @classmethod
    def of(cls, network: Network, features: Floats, bounds: Indices) -> "NetworkReading":
        """Stretch i has the rows from ``bounds[i]`` to ``bounds[i + 1]``."""
        hidden = network.hidden(features, bounds)
        return cls(features, bounds, hidden, network.outputs(hidden))

    def summary(self, repeats: Indices, overview: Floats) -> Floats:
        """A scene's `overview`, with how much was found there, how surely, and how it looked.

        Findings are counted by haplotype, and also nearly by locus, which drift disturbs less.
        """
        logit, firsts = self.logits[:, :2].mean(axis=1), self.bounds[:-1]
        seen, examined = self.features[:, SEEN] > 0.5, overview[0] + 10_000
        chance = logistic(logit) * seen
        weight = (repeats.repeat(np.diff(self.bounds)) * seen).astype(np.float32)
        peak, mass = np.maximum.reduceat(logit, firsts), np.add.reduceat(chance, firsts)
        alone = 2 / (1 + 3 * (self.features[:, CROWDED] + 1) ** 2)
        loci = repeats * np.minimum.reduceat(alone, firsts)

        def rates(values: Floats, edges: Sequence[float], counts: ArrayLike, least: int) -> Floats:
            found = np.bincount(np.digitize(values, edges), counts, len(edges) + 1)
            return np.asarray(np.log((found + least) / examined))

        kinds = np.array([chance**2, chance * (1 - chance)]) * weight
        totals = kinds.sum(axis=1, keepdims=True) + 30
        parts = [
            overview[1:],
            np.log([examined, 1 + (repeats[peak > 1.5] > 0).sum()]),
            np.log(totals / examined),
            np.log((kinds @ alone + 30) / examined),
            *(rates(logit, _LOGITS, counts, 30) for counts in (weight, weight * alone)),
            *(rates(peak, _LOGITS, counts, 3) for counts in (repeats, loci)),
            *(rates(mass, _MASSES, counts, 3) for counts in (repeats, loci)),
            kinds @ self.hidden / totals,
        ]
        return np.concatenate([part.ravel() for part in parts], dtype=np.float32)
