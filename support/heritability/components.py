"""Principal components of packed genotypes."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from support.core.errors import InputError
from support.core.packed import PackedGenotypes
from support.core.packed_rows import LANES

_MAX_ITERATIONS = 300


def principal_components(
    genotypes: PackedGenotypes,
    snps: ArrayLike | None = None,
    *,
    count: int = 5,
    tolerance: float = 1e-4,
    seed: int = 1,
) -> pd.DataFrame:
    """The leading left singular vectors of the standardised `snps`, each with variance 1.

    Subspace iteration stops when XX' moves no vector off its own direction by more than
    `tolerance` of its eigenvalue. With the NIMs as `snps`, these are the NIM principal components.
    """
    chosen = genotypes.select(snps=snps)
    people, size = chosen.shape
    if not 0 < count <= min(people - 1, size):
        raise InputError(f"{size:,} SNPs in {people:,} people do not have {count} components.")
    width = min(people, LANES * -(-(2 * count + 4) // LANES))  # Spare columns speed convergence.
    image = np.random.default_rng(seed).normal(size=(people, width))
    for _ in range(_MAX_ITERATIONS):
        basis = np.linalg.qr(image)[0]
        image = chosen.times(chosen.transposed_times(basis))
        values, rotation = np.linalg.eigh(basis.T @ image)
        values, rotation = values[::-1][:count], rotation[:, ::-1][:, :count]
        vectors = basis @ rotation
        if values[-1] <= 1e-10 * values[0]:
            raise InputError(f"These SNPs vary along fewer than {count} axes. Ask for fewer.")
        if (
            np.linalg.norm(image @ rotation - vectors * values, axis=0) <= tolerance * values
        ).all():
            break
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(count)])
    return pd.DataFrame(
        vectors * signs * np.sqrt(people), columns=[f"PC{k + 1}" for k in range(count)]
    )
