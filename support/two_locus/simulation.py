"""Simulations with ancient samples, by msprime. They share no formula with the theory."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import demes
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from support.core.genetic_map import GeneticMap
from support.core.genotypes import MISSING
from support.core.jackknife import block_sums, contiguous_blocks, jackknife_se, leave_one_out
from support.core.regions import Region
from support.core.trees import TreeSource
from support.two_locus._checks import Floats, non_negative
from support.two_locus.calls import Distances
from support.two_locus.exact import check_recombination
from support.two_locus.histories import sampled_deme
from support.two_locus.jump_rate import fit_jump_rates
from support.two_locus.panel import read_copying
from support.two_locus.theory import Variant

if TYPE_CHECKING:
    import msprime
    import tskit


def _ancestry(
    history: demes.Graph,
    groups: Sequence[tuple[int, float]],
    population: str | None,
    ancient_population: str | None,
    ploidy: int,
    **options: Any,
) -> Any:
    """msprime's ancestry of `groups` (how many, how old), the first being the modern one."""
    import msprime

    graph = history.in_generations()
    ages = non_negative("age", [age for _, age in groups[1:]])
    modern = sampled_deme(graph, population, 0).name
    ancient = sampled_deme(graph, ancient_population or modern, ages).name
    samples = [
        msprime.SampleSet(count, ancient if i else modern, time=age, ploidy=ploidy)
        for i, (count, age) in enumerate(groups)
    ]
    return msprime.sim_ancestry(
        samples, demography=msprime.Demography.from_demes(graph), record_provenance=False, **options
    )


@dataclass(frozen=True, eq=False)
class SimulatedLoci:
    """Coalescence times at two loci, for two modern and two ancient haplotypes."""

    age: float
    waits: Floats
    """Replicates by locus by modern by ancient haplotype: generations from `age` to the merger."""

    def summary(
        self, *, mutation: float = 1e-5, variant: Variant = "corrected", seed: int = 0
    ) -> pd.DataFrame:
        """Estimates of what :func:`expect` computes, with errors from a jackknife of 50 groups."""
        lengths = self.age + 2 * self.waits
        counts = np.random.default_rng(seed).poisson(mutation * lengths)
        extra = self.age * {"corrected": 1, "published": 0, "folded": 0.5}[variant]
        a, b = self.waits[:, 0], self.waits[:, 1]
        other = b[:, ::-1, ::-1]
        terms = [
            *(term for x in (lengths, counts) for term in (x, x * x, x[:, 0] * x[:, 1])),
            a * (b - b[:, ::-1] - b[:, :, ::-1] + other),
            (a + extra) * (other + extra),
        ]
        means = np.array([term.reshape(len(a), -1).mean(axis=1) for term in terms])
        group = contiguous_blocks(len(a), 50)
        without = leave_one_out(block_sums(means.T, group, 50)).T / leave_one_out(
            np.bincount(group)
        )
        x, xx, xy, p, pp, pq, numerator, denominator = np.c_[means.mean(axis=1), without]
        values = pd.DataFrame(
            {
                "mean_length": x,
                "corr_length": (xy - x * x) / (xx - x * x),
                "corr_pi": (pq - p * p) / (pp - p * p),
                "sigma_t2": numerator / denominator,
            }
        )
        return pd.DataFrame({"estimate": values.iloc[0], "se": jackknife_se(values[1:])})


def simulate_loci(
    history: demes.Graph,
    *,
    recombination: float,
    age: float,
    replicates: int,
    population: str | None = None,
    ancient_population: str | None = None,
    seed: int,
) -> SimulatedLoci:
    """Independent genealogies of two loci. The arguments are those of :func:`expect`."""
    import tskit

    runs = _ancestry(
        *(history, [(2, 0), (2, age)], population, ancient_population, 1),
        sequence_length=2,
        recombination_rate=float(check_recombination(recombination)),
        num_replicates=replicates,
        random_seed=seed,
    )
    times = np.empty((replicates, 2, 4))
    for row, trees in zip(times, runs, strict=True):
        tree = tskit.Tree(trees)
        for locus in range(2):
            tree.seek(locus)
            row[locus] = [tree.tmrca(modern, ancient) for modern in (0, 1) for ancient in (2, 3)]
    return SimulatedLoci(age, times.reshape(replicates, 2, 2, 2) - age)


def simulate_genomes(
    history: demes.Graph,
    *,
    modern: int,
    ages: ArrayLike,
    length: int,
    recombination: "float | msprime.RateMap" = 1e-8,
    mutation: float = 1e-8,
    ploidy: int = 1,
    population: str | None = None,
    seed: int,
) -> "tskit.TreeSequence":
    """A chromosome in `modern` people and in one more at each of `ages`, in that order.

    Rates are for a base. With `ploidy` 1 each person gives one haplotype. The samples are named
    ``tsk_0``, ``tsk_1``...
    """
    import msprime

    groups = [(modern, 0.0), *((1, float(age)) for age in np.ravel(ages))]
    trees = _ancestry(
        *(history, groups, population, None, ploidy),
        sequence_length=length,
        recombination_rate=recombination,
        random_seed=seed,
    )
    return msprime.sim_mutations(trees, rate=mutation, random_seed=seed)


def simulate_jump_rates(
    history: demes.Graph,
    *,
    ages: ArrayLike,
    region: Region,
    panel_size: int = 100,
    distances: Distances = 1e-8,
    mutation: float = 1e-8,
    min_maf: float = 0.05,
    called: ArrayLike | None = None,
    error_rate: float | None = None,
    population: str | None = None,
    seed: int,
) -> pd.DataFrame:
    """Simulate a panel and one haplotype at each of `ages`, and fit their jump rates.

    `distances` is a genetic map that covers `region`, or a rate a base. `called` is how many sites,
    drawn at random, are known in each query; by default all are. `error_rate` fixes the fit's.
    """
    trees = simulate_genomes(
        history,
        modern=panel_size,
        ages=ages,
        length=region.length,
        recombination=distances.rate_map(region)
        if isinstance(distances, GeneticMap)
        else distances,
        mutation=mutation,
        population=population,
        seed=seed,
    )
    source = TreeSource(trees, contig=region.contig, offset=region.start)
    panel, targets = source.samples[:panel_size], source.samples[panel_size:]
    found = read_copying(source, panel=panel, targets=targets, distances=distances, min_maf=min_maf)
    queries: Mapping[str, ArrayLike] = found.queries
    if called is not None:
        rng = np.random.default_rng(seed)
        queries = {
            name: np.where(rng.permutation(len(query))[:, None] < count, query, np.int8(MISSING))
            for (name, query), count in zip(found.queries.items(), np.ravel(called), strict=True)
        }
    return fit_jump_rates(found.panel, queries, error_rate=error_rate).assign(age=np.ravel(ages))
