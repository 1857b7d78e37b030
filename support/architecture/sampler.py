"""A BayesS-style Gibbs sampler: S, polygenicity and heritability from genotypes and a phenotype."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from support.architecture import _checks
from support.architecture.convergence import effective_size, split_r_hat
from support.architecture.posterior import Prior
from support.architecture.variance import above_threshold
from support.core.errors import InputError
from support.core.frequencies import allele_frequencies
from support.core.genotypes import ABSENT, GenotypeSource
from support.core.memory import require_memory
from support.core.parallel import Progress, parallel_map
from support.core.regions import Region, find_contig
from support.core.trees import as_source

if TYPE_CHECKING:
    import tskit

Floats = NDArray[np.float64]

PARAMETERS = ("S", "sigma", "polygenicity", "h2")

_EXPONENTS = np.linspace(*Prior().exponent, 241)
_CELLS_IN_WINDOW = 10**9
"""People times bases read at once: some tens of megabytes at the density of human SNPs."""


@dataclass(frozen=True, eq=False)
class Chains:
    """What the sampler drew after its warm-up."""

    draws: Mapping[str, Floats]
    """For S, sigma, polygenicity and h2: chains by iterations."""
    people: int
    snps: int
    left_out: dict[str, int]

    @property
    def summary(self) -> pd.DataFrame:
        """A row a parameter; columns mean, sd, q05, q50, q95, r_hat and ess."""
        rows = [
            [
                *(own.mean(), own.std(), *np.quantile(own, [0.05, 0.5, 0.95])),
                *(split_r_hat(own), effective_size(own)),
            ]
            for own in self.draws.values()
        ]
        return pd.DataFrame(
            rows,
            index=pd.Index(list(self.draws), name="parameter"),
            columns=["mean", "sd", "q05", "q50", "q95", "r_hat", "ess"],
        )

    @property
    def unconverged(self) -> list[str]:
        """The parameters with an R-hat above 1.05, or an effective sample size below 100."""
        summary = self.summary
        return list(summary.index[~((summary["r_hat"] <= 1.05) & (summary["ess"] >= 100))])


def read_dosages(
    genotypes: "GenotypeSource | tskit.TreeSequence",
    *,
    samples: Sequence[str] | None = None,
    region: Region | None = None,
    maf: float = 0.0,
) -> tuple[NDArray[np.float32], dict[str, int]]:
    """People by SNPs: copies of allele 1, NaN if not called. And the SNPs dropped, by reason.

    A haploid call counts twice.
    """
    source = as_source(genotypes)
    _checks.below(maf, 0.5, "The MAF threshold")
    people = len(samples or source.samples)
    blocks, left_out = [np.empty((0, people), dtype=np.float32)], Counter[str]()
    regions = source.regions()
    if region:
        contig = find_contig(region.contig, [own.contig for own in regions], where="the genotypes")
        regions = [own.clip(region) for own in regions if own.contig == contig]
    for window in (part for own in regions for part in own.chunks(_CELLS_IN_WINDOW // people)):
        chunk = source.read(window, samples)
        keep = above_threshold(allele_frequencies(chunk), maf)
        left_out.update({reason: len(at) for reason, at in chunk.left_out.items()})
        left_out[f"with MAF of {maf:g} or less"] += int((~keep).sum())
        first, second = chunk.calls[keep, :, 0], chunk.calls[keep, :, 1]
        second = np.where(second == ABSENT, first, second)
        blocks.append(np.where((first < 0) | (second < 0), np.float32("nan"), first + second))
        require_memory(
            sum(len(block) for block in blocks) * (14 * people + 16 * len(_EXPONENTS)),
            "Choose fewer SNPs with --region or --maf, or prune the file.",
        )
    return np.concatenate(blocks).T, dict(+left_out)


def _draw_architecture(
    powers: Floats,
    log_h: Floats,
    effects: Floats,
    prior_squares: Floats,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """The index of S, with sigma integrated out, and then sigma^2. `powers` is h^-S, SNPs by S."""
    included = np.flatnonzero(effects)
    squares = effects[included] ** 2 @ powers[included] + prior_squares
    freedom = len(included) + 1
    log_mass = (
        np.log(prior_squares) - _EXPONENTS * log_h[included].sum() - freedom * np.log(squares)
    )
    index = int(np.argmax(log_mass / 2 + rng.gumbel(size=len(log_mass))))
    return index, squares[index] / rng.chisquare(freedom)


def _chain(
    centred: NDArray[np.float32], h: Floats, y: Floats, sweeps: int, seed: np.random.SeedSequence
) -> Floats:
    """Sweeps by parameters, for a phenotype `y` of mean 0 and variance 1."""
    from support.architecture._kernels import gibbs_sweep

    rng = np.random.default_rng(seed)
    snps, people = centred.shape
    norms = np.einsum("ij,ij->i", centred, centred, dtype=np.float64)
    log_h = np.log(h)
    powers = np.exp(-np.outer(log_h, _EXPONENTS))
    # The prior of sigma^2 is worth one SNP, of the size at which all SNPs would explain a tenth.
    prior_squares = 0.1 / (norms / people @ (1 / powers))
    index = int(rng.integers(len(_EXPONENTS) // 4, 3 * len(_EXPONENTS) // 4))
    share, noise = 10 ** rng.uniform(-2, -0.5), 0.5
    scale2 = 5 * prior_squares[index] / share
    effects, residual, draws = np.zeros(snps), y.astype(np.float32), np.empty((sweeps, 4))
    for sweep in range(sweeps):
        variances, log_odds = scale2 / powers[:, index], np.log(share / (1 - share))
        gibbs_sweep(centred, norms, residual, effects, variances, log_odds, noise, rng)
        included = np.count_nonzero(effects)
        share = rng.beta(1 + included, 1 + snps - included)
        index, scale2 = _draw_architecture(powers, log_h, effects, prior_squares, rng)
        # Centring has integrated out the mean, at the cost of one degree of freedom.
        noise = (float(residual @ residual) + 0.1) / rng.chisquare(people)
        genetic = y - residual
        explained = genetic @ genetic / people
        draws[sweep] = _EXPONENTS[index], np.sqrt(scale2), share, explained / (explained + noise)
    return draws


def bayes_s(
    genotypes: "ArrayLike | GenotypeSource | tskit.TreeSequence",
    phenotype: ArrayLike,
    *,
    samples: Sequence[str] | None = None,
    region: Region | None = None,
    maf: float = 0.01,
    sweeps: int = 3_000,
    chains: int = 4,
    seed: int,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Chains:
    """Sample S, sigma, the share of SNPs that are causal, and the heritability.

    A causal effect has variance sigma^2 [f(1-f)]^S, with f the frequency in these people: drift is
    not modelled. This follows the model of BayesS, but is not GCTB.

    Parameters
    ----------
    genotypes
        A source, or people by SNPs: 0 to 2 copies, or NaN. Missing calls are set to the mean.
    phenotype
        One value for each row, or each of `samples`, with covariates already taken out.
    sweeps
        For each chain. The first quarter is warm-up.
    """
    left_out: dict[str, int] = {}
    if isinstance(genotypes, GenotypeSource) or hasattr(genotypes, "tables"):
        genotypes, left_out = read_dosages(genotypes, samples=samples, region=region, maf=maf)
    dosages, y = np.asarray(genotypes, dtype=np.float32), np.asarray(phenotype, dtype=np.float64)
    _checks.below(maf, 0.5, "The MAF threshold")
    if dosages.ndim != 2 or y.shape != dosages.shape[:1]:
        raise InputError(f"There are {y.size} phenotypes for genotypes of shape {dosages.shape}.")
    if ((dosages < 0) | (dosages > 2)).any():
        raise InputError("A genotype must be 0 to 2 copies, or NaN if it is missing.")
    if len(y) < 20 or not np.isfinite(y).all() or np.ptp(y) == 0:
        raise InputError(f"The phenotype must be known in 20 people or more ({len(y)}), and vary.")
    if sweeps < 20 or chains < 1:
        raise InputError(f"Give at least 20 sweeps ({sweeps}) and one chain ({chains}).")
    called = np.maximum((~np.isnan(dosages)).sum(axis=0), 1)
    f = np.nansum(dosages, axis=0, dtype=np.float64) / (2 * called)
    keep = above_threshold(f, maf)
    if not keep.all():
        reason = f"with MAF of {maf:g} or less"
        left_out[reason] = left_out.get(reason, 0) + int((~keep).sum())
    if keep.sum() < 20:
        raise InputError(f"There are too few SNPs: {keep.sum()} have a MAF above {maf:g}.")
    f, centred = f[keep], np.ascontiguousarray(dosages.T[keep])
    centred -= 2 * f[:, None]
    np.nan_to_num(centred, copy=False)
    run = partial(_chain, centred, f * (1 - f), (y - y.mean()) / y.std(), sweeps)
    seeds = np.random.SeedSequence(seed).spawn(chains)
    draws = np.array(list(parallel_map(run, seeds, jobs=jobs, progress=progress)))[:, sweeps // 4 :]
    draws[:, :, 1] *= y.std()
    return Chains(
        dict(zip(PARAMETERS, draws.transpose(2, 0, 1), strict=True)), len(y), len(f), left_out
    )
