"""A BayesS-style Gibbs sampler: S, polygenicity and heritability from genotypes and a phenotype."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import orth

from support.architecture import _checks
from support.architecture.convergence import effective_size, split_r_hat
from support.architecture.posterior import Prior
from support.architecture.variance import above_threshold
from support.core.errors import InputError
from support.core.genotypes import GenotypeSource
from support.core.memory import require_memory
from support.core.packed import PackedGenotypes, as_packed
from support.core.parallel import Progress, parallel_map

if TYPE_CHECKING:
    import tskit

Floats = NDArray[np.float64]

PARAMETERS = ("S", "sigma", "polygenicity", "h2")

_EXPONENTS = np.linspace(*Prior().exponent, 241)
_LEAST = 20


@dataclass(frozen=True, eq=False)
class Chains:
    """What the sampler drew after its warm-up."""

    draws: Mapping[str, Floats]
    """For S, sigma, polygenicity and h2: chains by iterations."""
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
    centred: NDArray[np.float32],
    h: Floats,
    y: Floats,
    freedom: int,
    sweeps: int,
    seed: np.random.SeedSequence,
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
    effects, draws = np.zeros(snps), np.empty((sweeps, 4))
    # With the SNPs' cross-products at hand, a SNP that stays out of the model costs nothing.
    projected = snps <= people
    rows = centred @ centred.T if projected else centred
    start = centred @ y.astype(np.float32) if projected else y.astype(np.float32)
    residual = start.copy()
    for sweep in range(sweeps):
        variances, log_odds = scale2 / powers[:, index], np.log(share / (1 - share))
        gibbs_sweep(rows, projected, norms, residual, effects, variances, log_odds, noise, rng)
        included = np.count_nonzero(effects)
        share = rng.beta(1 + included, 1 + snps - included)
        index, scale2 = _draw_architecture(powers, log_h, effects, prior_squares, rng)
        fitted = start - residual
        if projected:
            genetic, left = effects @ fitted, max(0, people - effects @ (start + residual))
        else:
            genetic, left = fitted @ fitted, residual @ residual
        noise, explained = (float(left) + 0.1) / rng.chisquare(freedom + 1), genetic / freedom
        draws[sweep] = _EXPONENTS[index], np.sqrt(scale2), share, explained / (explained + noise)
    return draws


def _nuisance_basis(people: int, covariates: ArrayLike | None) -> Floats:
    """Orthonormal columns that span the mean and the covariates."""
    given = np.empty((people, 0)) if covariates is None else np.asarray(covariates, np.float64)
    if len(given) != people or not np.isfinite(given).all():
        raise InputError(f"Covariates must be known, with a row for each of the {people} people.")
    given = given.reshape(people, -1)
    varying = given[:, np.ptp(given, axis=0) > 0]
    return np.asarray(orth(np.c_[np.ones(people), (varying - varying.mean(0)) / varying.std(0)]))


def bayes_s(
    genotypes: "ArrayLike | GenotypeSource | tskit.TreeSequence",
    phenotype: ArrayLike,
    *,
    covariates: ArrayLike | None = None,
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
        A source, or people by SNPs: 0, 1 or 2 copies, or NaN. Missing calls are set to the mean.
    phenotype
        One value a person.
    covariates
        People by covariates. They are projected out of the phenotype and the genotypes, and the
        heritability is that of what remains.
    sweeps
        For each chain. The first quarter is warm-up.
    """
    _checks.below(maf, 0.5, "The MAF threshold")
    if sweeps < 20 or chains < 1:
        raise InputError(f"Give at least 20 sweeps ({sweeps}) and one chain ({chains}).")
    if isinstance(genotypes, GenotypeSource) or hasattr(genotypes, "tables"):
        packed = as_packed(genotypes)
    else:
        packed = PackedGenotypes.from_copies(genotypes)
    y, people = np.asarray(phenotype, dtype=np.float64), packed.shape[0]
    if y.shape != (people,) or not np.isfinite(y).all():
        raise InputError(f"There are {np.isfinite(y).sum()} phenotypes for {people} people.")
    if people < _LEAST:
        raise InputError(f"There are too few people: {people}. At least {_LEAST} are needed.")
    basis = _nuisance_basis(people, covariates)
    freedom, residual = people - basis.shape[1], y - basis @ (y @ basis)
    if not residual.std() > 1e-10 * np.abs(y).max():
        raise InputError("The phenotype does not vary, once its mean and covariates are taken out.")
    keep = np.flatnonzero(above_threshold(packed.frequency, maf))
    if len(keep) < _LEAST:
        raise InputError(f"There are too few SNPs: {len(keep)} have a MAF above {maf:g}.")
    require_memory(
        len(keep) * (14 * people + 16 * len(_EXPONENTS)),
        "Choose fewer SNPs with --region or --maf, or prune the file.",
    )
    f, copies = packed.frequency[keep], packed.copies(keep).T
    centred = np.ascontiguousarray(copies - 2 * f[:, None].astype(np.float32))
    centred[copies < 0] = 0
    single = basis.astype(np.float32)
    centred -= centred @ single @ single.T
    run = partial(_chain, centred, f * (1 - f), residual / residual.std(), freedom, sweeps)
    seeds = np.random.SeedSequence(seed).spawn(chains)
    draws = np.array(list(parallel_map(run, seeds, jobs=jobs, progress=progress)))[:, sweeps // 4 :]
    draws[:, :, 1] *= residual.std()
    rare = {f"with MAF of {maf:g} or less": packed.shape[1] - len(keep)}
    return Chains(dict(zip(PARAMETERS, draws.transpose(2, 0, 1), strict=True)), len(keep), rare)
