"""The kernel that counts alleles by class."""

import numpy as np
from numpy.typing import NDArray

from support.core.jit import jit

CERTAIN = 200
"""The dose of a chromosome that surely has allele 1; smaller ones are posterior chances."""

UNKNOWN = 255
"""The dose of a chromosome without data."""


@jit
def count_by_class(
    doses: NDArray[np.uint8], labels: NDArray[np.int64], classes: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Classes by sites: summed doses, and chromosomes with data. Label -1 is in no class."""
    sums = np.zeros((classes, doses.shape[1]), np.int32)
    called = np.zeros((classes, doses.shape[1]), np.int32)
    for chromosome in range(len(doses)):
        if labels[chromosome] >= 0:
            row = doses[chromosome]
            total, known = sums[labels[chromosome]], called[labels[chromosome]]
            for site in range(len(row)):
                has_data = np.int32(row[site] != UNKNOWN)
                total[site] += np.int32(row[site]) * has_data
                known[site] += has_data
    return sums, called
