"""The block jackknife, for sums over sites whose neighbours are correlated."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from support.core.errors import InputError


def contiguous_blocks(items: int, blocks: int) -> NDArray[np.intp]:
    """Each item's block, from 0. Blocks hold ``items // blocks``, and the last takes the rest."""
    if not 2 <= blocks <= items:
        raise InputError(
            f"A jackknife over {blocks:,} blocks is not possible with {items:,} sites. It needs "
            "two blocks or more, and a site for each."
        )
    return np.minimum(np.arange(items) // (items // blocks), blocks - 1)


def block_sums(values: ArrayLike, block: NDArray[np.intp], blocks: int) -> NDArray[np.float64]:
    """The sum of `values` along its first axis, within each block."""
    values = np.asarray(values, dtype=np.float64)
    columns = values.reshape(len(block), int(np.prod(values.shape[1:]))).T
    sums = [np.bincount(block, column, minlength=blocks) for column in columns]
    return np.array(sums, dtype=np.float64).T.reshape(blocks, *values.shape[1:])


def leave_one_out(shares: ArrayLike) -> NDArray[np.float64]:
    """The total without each block in turn, from the blocks' `shares` along the first axis."""
    shares = np.asarray(shares, dtype=np.float64)
    return np.asarray(shares.sum(axis=0) - shares)


def jackknife_se(replicates: ArrayLike) -> NDArray[np.float64]:
    """The standard error of a statistic, from its leave-one-out values along the first axis."""
    replicates = np.asarray(replicates, dtype=np.float64)
    return np.asarray(np.sqrt((len(replicates) - 1) * replicates.var(axis=0)))
