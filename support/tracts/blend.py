"""What the network sees: the HMMs' posteriors at a window and on either side of it."""

import numpy as np
from numpy.typing import NDArray

from support.tracts.windows import LEVELS

Floats = NDArray[np.float32]

REACHES = (3, 8, 20, 50, 120)
"""Windows over which each track is averaged, to the left and to the right."""


def features(
    posteriors: list[Floats], covered: Floats, level: NDArray[np.int64], haplotypes: int
) -> Floats:
    """Windows by features.

    Parameters
    ----------
    posteriors
        The pattern HMM's first. They count as 0 in gaps, so that a gap cannot lengthen a tract.
    covered
        The share of each window that is outside gaps.
    level
        The recombination of each step between windows.
    haplotypes
        In the outgroup.
    """
    chances = np.clip(np.array(posteriors) * covered, 1e-4, 1 - 1e-4)
    speed = np.sqrt(np.r_[LEVELS[level], 1])
    tracks = np.vstack([chances, covered, speed])
    count, far = len(covered), REACHES[-1]
    total = np.cumsum(np.pad(tracks, ((0, 0), (far + 1, far))), axis=1)

    def through(shift: int) -> NDArray[np.float64]:
        return total[:, far + 1 + shift :][:, :count]

    sides = np.empty((2, len(REACHES), len(tracks), count), dtype=np.float32)
    for i, reach in enumerate(REACHES):
        np.subtract(through(-1), through(-1 - reach), out=sides[0, i], casting="same_kind")
        np.subtract(through(reach), through(0), out=sides[1, i], casting="same_kind")
    sides /= np.array(REACHES, dtype=np.float32)[:, None, None]
    np.sqrt(sides, out=sides)
    # The side with more archaic ancestry comes first, so the network cannot tell left from right.
    swap = sides[0, 2:4, 0].sum(axis=0) < sides[1, 2:4, 0].sum(axis=0)
    sides = np.where(swap, sides[::-1], sides)
    size = np.full(count, np.log(np.clip(haplotypes, 10, 220)), dtype=np.float32)
    return np.vstack([np.log(chances / (1 - chances)), size, sides.reshape(-1, count)]).T
