"""One posterior from those against several archaic populations.

The archaic that is nearest to a tract tells most about it, so the log odds are first averaged with
weights by lineage. That is too sure of a stretch that is a little like each archaic and much like
none, which a small network corrects. Such a stretch is a tract only if some donor is unlike them
all, so the network is told what the survey's sure tracts are like.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from support.tracts.calling.found import Posteriors
from support.tracts.calling.network import Network, logistic
from support.tracts.calling.panel import Panel
from support.tracts.calling.survey import Survey

Floats = NDArray[np.float32]

FEATURES = 16

_UNSUSPECTED = 0.002
"""The posterior that stands for a window which the screen passed over."""

_SLIGHT = 0.01
"""A window with no higher posterior is taken to have none."""


def resemblance(
    panels: Iterable[Panel], surveys: Iterable[Survey], found: Sequence[Posteriors]
) -> Floats:
    """What the network is told of the whole genome, in a sample of which these were `found`.

    That is the least and most that two archaics are alike, and that the tracts match one; a 1; and
    the sample's `Pool.overview`.
    """
    alike = []
    for first, second in combinations(panels, 2):
        _, left, right = np.intersect1d(first.rows, second.rows, True, return_indices=True)
        one, other = first.informative[left], second.informative[right]
        alike.append(((one & other).sum() + 5) / ((one | other).sum() + 15))
    matched = [survey.pulse.matched for survey in surveys]
    ends = np.array([min(alike), max(alike), min(matched), max(matched)])
    overview = Pool.of(found or [Posteriors.nothing(1)]).heeded().overview()
    return np.concatenate([4 * ends - 2, [1], overview], dtype=np.float32)


def _logits(chances: Floats) -> Floats:
    return np.asarray(np.log((chances + 1e-4) / (1.0001 - chances)))


@dataclass(frozen=True, eq=False)
class Pool:
    """The posteriors against each archaic, in the windows that any of them has."""

    width: int
    starts: NDArray[np.int64]
    values: Floats
    """The posterior, that of two copies and that of the lineage, by archaics, by windows."""
    suspected: NDArray[np.bool_]
    """Archaics by windows: whether it has a posterior there."""

    @classmethod
    def of(cls, several: Sequence[Posteriors]) -> "Pool":
        """Lay them side by side."""
        every = np.sort(np.concatenate([one.starts for one in several]), kind="stable")
        starts = every[np.diff(every, prepend=-1) > 0]
        values = np.zeros((3, len(several), len(starts)), np.float32)
        suspected = np.zeros(values.shape[1:], bool)
        for i, one in enumerate(several):
            at = starts.searchsorted(one.starts)
            values[:, i, at], suspected[i, at] = (one.posterior, one.doubled, one.lineage), True
        return cls(several[0].width, starts, values, suspected)

    def highest(self) -> Posteriors:
        """The highest of each, for a model whose posteriors are only scores."""
        return Posteriors(self.width, self.starts, *self.values.max(axis=1))

    def heeded(self) -> "Pool":
        """The windows that are worth pooling."""
        kept = np.flatnonzero(self.values[0].max(axis=0) > _SLIGHT)
        values, suspected = self.values.take(kept, axis=2), self.suspected.take(kept, axis=1)
        return Pool(self.width, self.starts[kept], values, suspected)

    def _mean(self, values: Floats) -> Floats:
        weights = (self.values[2] + np.float32(0.01)) * self.suspected
        return np.asarray((values * weights).sum(axis=0) / weights.sum(axis=0))

    def features(self) -> tuple[Floats, Floats]:
        """The mean log odds, and windows by what the network sees besides the `resemblance`."""
        chances, _, lineage = self.values
        logits = _logits(np.where(self.suspected, chances, np.float32(_UNSUSPECTED)))
        mean, nearest = self._mean(logits), lineage.max(axis=0)
        columns = [
            mean / 3,
            (logits.max(axis=0) - mean) / 2,
            (logits.min(axis=0) - mean) / 3,
            2 * nearest - 1,
            2 * lineage.min(axis=0) - 1,
            _logits(nearest) / 3,
            ~self.suspected.all(axis=0),
        ]
        return mean, np.array(columns, np.float32).T

    def overview(self) -> Floats:
        """Of the sure windows, the share that are of no archaic's lineage, and how far they are of
        the nearest's and the furthest's. Then how much is in doubt.
        """
        mean, own = self.features()
        chance, lineages = logistic(mean), own[:, 3:5]
        sure = chance**4
        total, doubt = sure.sum() + 20, ((chance * (1 - chance)).sum() + 2) / (chance.sum() + 10)
        strangers = sure[lineages[:, 0] < 0].sum() + 2
        nearest, furthest = (sure[:, None] * lineages).sum(axis=0) / total
        parts = [4 * strangers / total - 0.5, 2 * nearest - 1, furthest, np.log(doubt) + 1.5]
        return np.array(parts, np.float32)

    def pooled(self, network: Network, context: Floats) -> Posteriors:
        """The one posterior. The `context` is the archaics' `resemblance`."""
        mean, own = self.features()
        seen = np.hstack([own, np.broadcast_to(context, (len(own), len(context)))])
        posterior = logistic(mean + network.predict(seen, np.arange(len(own) + 1))[:, 0])
        second = self._mean(self.values[1] / self.values[0].clip(1e-12))
        lineage = self.values[2].max(axis=0)
        return Posteriors(self.width, self.starts, posterior, posterior * second, lineage)
