"""Traits whose effects depend on frequency, and the drift and admixture that follow."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from support.architecture import _checks
from support.architecture.variance import above_threshold
from support.core.errors import InputError, unknown_name
from support.core.memory import require_memory

if TYPE_CHECKING:
    import demes

Seed = int | np.random.Generator

BOUNDED = 0.01
"""The lowest causal frequency of the paper's bounded traits. Unbounded ones have 0."""


@dataclass(frozen=True)
class Trait:
    """Effects are normal, with variance ``scale**2 * (p * (1 - p))**exponent``."""

    exponent: float = -1.0
    scale: float = 1.0
    lowest: float = BOUNDED
    """A causal SNP has a minor frequency above this in the source population."""

    def __post_init__(self) -> None:
        _checks.below(self.lowest, 0.5, "The lowest causal frequency")
        if not (np.isfinite(self.exponent) and 0 < self.scale < np.inf):
            raise InputError(
                f"S is {self.exponent:g} and sigma is {self.scale:g}. Both must be finite, and "
                "sigma positive."
            )

    def variance(self, source: ArrayLike) -> NDArray[np.float64]:
        """The variance of the effect at each source frequency."""
        p = _checks.frequencies(source)
        return np.asarray(self.scale**2 * (p * (1 - p)) ** self.exponent)

    def effects(self, source: ArrayLike, *, seed: Seed) -> NDArray[np.float64]:
        """Draw an effect for each source frequency."""
        return np.asarray(np.random.default_rng(seed).normal(0, np.sqrt(self.variance(source))))


def balding_nichols(frequency: ArrayLike, *, drift: float, seed: Seed) -> NDArray[np.float64]:
    """Draw frequencies with mean p and variance F p(1-p). A fixed SNP stays fixed."""
    _checks.below(drift, 1, "F")
    p = _checks.frequencies(frequency).copy()
    if drift > 0:
        free, size = (p > 0) & (p < 1), 1 / drift - 1
        p[free] = np.random.default_rng(seed).beta(size * p[free], size * (1 - p[free]))
    return p


def admix(
    frequency: ArrayLike, *, fraction: float = 0.05, archaic_drift: float = 0.8, seed: Seed
) -> NDArray[np.float64]:
    """Frequencies just after a pulse from an archaic population that drifted from the same p."""
    _checks.below(fraction, 1, "The archaic fraction")
    _checks.below(archaic_drift, 1, "The archaic F")
    p = _checks.frequencies(frequency)
    return p + fraction * (balding_nichols(p, drift=archaic_drift, seed=seed) - p)


def simulate(
    trait: Trait,
    *,
    snps: int,
    drift: float,
    archaic_fraction: float = 0.0,
    archaic_drift: float = 0.8,
    seed: Seed,
) -> pd.DataFrame:
    """Causal SNPs with a uniform source frequency, through admixture and then drift.

    The columns are p, f and beta. f is the frequency of the same allele, and may be 0 or 1.
    """
    require_memory(300 * snps, "Ask for fewer --snps.")
    rng = np.random.default_rng(seed)
    p = rng.uniform(trait.lowest, 0.5, snps)
    beta = trait.effects(p, seed=rng)
    mixed = admix(p, fraction=archaic_fraction, archaic_drift=archaic_drift, seed=rng)
    return pd.DataFrame({"p": p, "f": balding_nichols(mixed, drift=drift, seed=rng), "beta": beta})


def choose_causal(
    frequencies: pd.DataFrame, trait: Trait, *, source: str, snps: int | None = None, seed: Seed
) -> pd.DataFrame:
    """`snps` of the eligible rows (default: all), with a column beta drawn from column `source`."""
    if source not in frequencies:
        raise unknown_name("population", source, map(str, frequencies))
    rng = np.random.default_rng(seed)
    rows = np.flatnonzero(above_threshold(_checks.frequencies(frequencies[source]), trait.lowest))
    if snps is not None:
        if snps > len(rows):
            raise InputError(
                f"{snps:,} causal SNPs were asked for, but only {len(rows):,} have a minor "
                f"frequency above {trait.lowest:g} in {source}."
            )
        rows = np.sort(rng.choice(rows, snps, replace=False))
    causal = frequencies.iloc[rows]
    return causal.assign(beta=trait.effects(causal[source], seed=rng))


def add_noise(
    snps: pd.DataFrame, *, people: int, h2: float = 0.5, studied: str = "f", seed: Seed
) -> pd.DataFrame:
    """Replace beta by its estimate in a study of diploid `people`, and add a column se.

    `snps` has a column beta, and frequencies in column `studied`. SNPs too rare to expect one copy
    in the study are dropped.
    """
    if not (0 < h2 <= 1 and people > 0):
        raise InputError(f"A study needs people ({people}) and a heritability in 0 to 1 ({h2:g}).")
    seen = snps[above_threshold(snps[studied], 1 / (2 * people))]
    spread = 2 * seen[studied] * (1 - seen[studied])
    se = np.sqrt((spread * seen["beta"] ** 2).sum() / h2 / (people * spread))
    return seen.assign(beta=np.random.default_rng(seed).normal(seen["beta"], se), se=se)


def coalescent_counts(
    demography: "demes.Graph",
    people: Mapping[str, int],
    *,
    loci: int,
    length: int = 20_000,
    mutation_rate: float = 1.25e-8,
    recombination_rate: float = 1e-8,
    seed: int,
) -> pd.DataFrame:
    """Derived allele counts among diploid `people` of each population, at independent loci.

    The columns are locus and one for each population; a row is a SNP.
    """
    import msprime

    history = msprime.Demography.from_demes(demography)
    samples = [msprime.SampleSet(count, population=name) for name, count in people.items()]
    sets = np.split(np.arange(2 * sum(people.values())), 2 * np.cumsum(list(people.values()))[:-1])
    rng, rows = np.random.default_rng(seed), []
    replicates = msprime.sim_ancestry(
        samples,
        demography=history,
        sequence_length=length,
        recombination_rate=recombination_rate,
        num_replicates=loci,
        random_seed=rng.integers(1, 2**31),
    )
    for locus, trees in enumerate(replicates):
        trees = msprime.sim_mutations(
            trees, rate=mutation_rate, discrete_genome=False, random_seed=rng.integers(1, 2**31)
        )
        derived = trees.genotype_matrix()
        counts = [derived[:, own[0] : own[-1] + 1].sum(axis=1) for own in sets]
        rows.append(np.column_stack([np.full(len(derived), locus), *counts]))
    return pd.DataFrame(np.concatenate(rows), columns=["locus", *people])
