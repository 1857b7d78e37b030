"""What two loci are expected to show under any history. Times are in generations."""

from dataclasses import dataclass, fields
from math import ceil, log
from typing import Literal, get_args

import demes
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from support.core.epochs import in_generations
from support.core.errors import InputError
from support.two_locus._chain import moments
from support.two_locus._checks import Floats, non_negative, one_of, positive
from support.two_locus.histories import sampled_deme
from support.two_locus.theory import Variant, ld_denominator

AncientCalls = Literal["haploid", "diploid", "pseudo-haploid"]
"""What is known of the ancient person: one haplotype, both alleles, or one at random a site."""

_NOISE = 1e-14
"""Differences of moments below this share of the moments are rounding error."""


@dataclass(frozen=True, eq=False)
class Expectation:
    """Two-locus statistics of a modern and an ancient haplotype, in arrays of one shape."""

    r: Floats
    age: Floats
    mean_length: Floats
    var_length: Floats
    cov_length: Floats
    corr_length: Floats
    cov_pi: Floats
    corr_pi: Floats
    sigma_t2: Floats

    def table(self) -> pd.DataFrame:
        """One row a combination of `r` and `age`."""
        return pd.DataFrame({f.name: np.ravel(getattr(self, f.name)) for f in fields(self)})


def check_recombination(recombination: ArrayLike) -> Floats:
    """`recombination` as rates a generation."""
    rates = non_negative("recombination rate", recombination)
    if (rates > 1).any():
        raise InputError(
            f"A recombination rate of {rates.max():g} is above 1. Give r, the rate a generation "
            "between the loci, not 4Nr or centimorgans."
        )
    return rates


def _growth_steps(graph: demes.Graph) -> int:
    """Enough slices that no size changes by more than 8% within one."""
    steepest = max(abs(log(e.end_size / e.start_size)) for d in graph.demes for e in d.epochs)
    return max(16, ceil(13 * steepest))


def expect(
    history: demes.Graph,
    *,
    recombination: ArrayLike,
    age: ArrayLike,
    mutation: ArrayLike = 1e-5,
    population: str | None = None,
    ancient_population: str | None = None,
    ancient_calls: AncientCalls = "haploid",
    variant: Variant = "corrected",
    growth_steps: int | None = None,
) -> Expectation:
    """Exact moments of branch lengths, pairwise differences and joint LD.

    `recombination`, `age` and `mutation` broadcast against each other.
    See :doc:`/chapters/1-two-locus/2-any-demography`.

    Parameters
    ----------
    recombination
        Rate a generation between the two loci, in Morgans.
    age
        Of the ancient sample, in generations. A sample as old as a pulse precedes the pulse.
    mutation
        Rate a generation for a whole locus: the rate a base times the locus's length.
    population, ancient_population
        Where the modern and the ancient haplotype live. By default, the same deme.
    ancient_calls
        How differences from the ancient person are counted, for `cov_pi` and `corr_pi`.
    variant
        The denominator of `sigma_t2`, as in :func:`joint_ld`.
    growth_steps
        Slices for each period of growth; by default, more for steeper growth.
    """
    one_of("kind of ancient calls", ancient_calls, get_args(AncientCalls))
    r, ages, u = np.broadcast_arrays(
        check_recombination(recombination),
        non_negative("age", age),
        positive("mutation rate", mutation),
    )
    if not r.size:
        raise InputError("Give at least one recombination rate and one age.")
    graph = in_generations(history)
    modern = sampled_deme(graph, population, 0).name
    times, column = np.unique(ages, return_inverse=True)
    ancient = sampled_deme(graph, ancient_population or modern, times).name
    rates = np.unique(r if ancient_calls == "haploid" else np.append(r, 0))
    names = [deme.name for deme in graph.demes]
    steps = growth_steps or _growth_steps(graph)
    found = moments(graph, names.index(modern), names.index(ancient), rates, times, steps)

    row = np.searchsorted(rates, r)
    mean, w = found.mean[row, column], found.product[:, :, row, column]
    mean_length = ages + 2 * mean
    var_length = 4 * (found.square[row, column] - mean**2)
    cov_length = 4 * _difference(w[0, 0], mean**2)
    cov_pi, var_pi = u**2 * cov_length, u**2 * var_length + u * mean_length
    if ancient_calls != "haploid":
        # The mean of two counts, one for each ancient haplotype. With r = 0, "uncoupled" loci are
        # one locus followed on both haplotypes.
        heterozygous = 2 * u * found.ancient_pair[row, column]
        shared = 4 * u**2 * (found.product[0, 1, 0, column] - mean**2)
        cov_pi = (cov_pi + 4 * u**2 * _difference(w[0, 1], mean**2)) / 2
        var_pi = (var_pi + shared + u * mean_length - heterozygous / 2) / 2
        if ancient_calls == "pseudo-haploid":
            var_pi = var_pi + heterozygous / 4
    numerator = _difference(w[0, 0] + w[1, 1], w[0, 1] + w[1, 0])
    sigma = numerator / ld_denominator(w[1, 1], mean, ages, variant)
    corr_length, corr_pi = cov_length / var_length, cov_pi / var_pi
    return Expectation(
        r, ages, mean_length, var_length, cov_length, corr_length, cov_pi, corr_pi, sigma
    )


def _difference(first: Floats, second: Floats) -> Floats:
    return np.where(np.abs(first - second) < _NOISE * first, 0.0, first - second)
