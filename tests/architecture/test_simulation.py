import demes
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from support.architecture import (
    Trait,
    add_noise,
    admix,
    balding_nichols,
    choose_causal,
    coalescent_counts,
    genetic_variance,
    heritability,
    simulate,
)
from support.core.errors import InputError
from support.core.frequencies import hudson_fst


def assert_mean(values, expected):
    assert np.mean(values) == pytest.approx(expected, abs=4 * stats.sem(values))


def test_drift_has_its_moments_and_half_its_f_as_fst():
    p, f, beta = simulate(Trait(-0.5, scale=3), snps=200_000, drift=0.1, seed=1).to_numpy().T
    assert_mean(f - p, 0)
    assert_mean((f - p) ** 2 / (p * (1 - p)), 0.1)
    assert_mean(beta**2 * np.sqrt(p * (1 - p)), 9)
    assert hudson_fst(p, f) == pytest.approx(0.05, abs=0.001)


def test_what_cannot_drift_does_not():
    assert list(balding_nichols([0, 1], drift=0.5, seed=1)) == [0, 1]
    assert list(admix([0, 1], seed=1)) == [0, 1]
    assert balding_nichols([0.3], drift=0, seed=1) == 0.3


def test_admixture_adds_to_the_variance():
    snps = simulate(Trait(), snps=200_000, drift=0.1, archaic_fraction=0.3, seed=2)
    p, f = snps["p"], snps["f"]
    assert_mean((f - p) ** 2 / (p * (1 - p)), 0.1 + 0.9 * 0.3**2 * 0.8)


def test_only_eligible_snps_are_causal():
    table = pd.DataFrame({"A": [0, 0.001, 0.01, 0.99, 0.3, 0.98, 1], "B": 0.5})
    assert list(choose_causal(table, Trait(), source="A", seed=1).index) == [4, 5]
    assert len(choose_causal(table, Trait(lowest=0), source="A", snps=5, seed=1)) == 5
    with pytest.raises(InputError, match="only 2 have"):
        choose_causal(table, Trait(), source="A", snps=3, seed=1)


def test_variance_and_standard_errors_are_those_of_simulated_people():
    rng = np.random.default_rng(3)
    snps = simulate(Trait(lowest=0.1), snps=300, drift=0.01, seed=rng)
    people = rng.binomial(2, snps["f"], (10_000, 300)) - 2 * snps["f"].to_numpy()
    value = people @ snps["beta"].to_numpy()
    assert_mean(value**2, 2 * genetic_variance(snps["f"], snps["beta"]))
    phenotype = value + rng.normal(0, 2 * value.std(), 10_000)
    slopes = phenotype @ people / (people**2).sum(axis=0)
    noisy = add_noise(snps, people=10_000, h2=0.2, seed=rng)
    for estimates in (slopes, noisy["beta"]):
        assert_mean(((estimates - snps["beta"]) / noisy["se"]) ** 2, 1)


def test_heritability_by_hand():
    frequencies, beta = {"A": [0.5, 0.1], "B": [0.9, 0.5]}, [2, 10]  # Variances 1 + 9, 0.36 + 25.
    once = heritability(frequencies, beta, source="A", mafs=[0, 0.1], source_heritability=0.2)
    assert list(once["h2"]) == pytest.approx([0.2, 25.36 / 65.36, 1 / 41, 25 / 65])
    matched = heritability(frequencies, beta, source="A", mafs=[0.1], calibration="matched")
    assert list(matched["h2"]) == pytest.approx([0.5, 25 / 26])
    assert genetic_variance([0.5], [2], se=[1]) == 0.75
    with pytest.raises(InputError, match="no population 'C'"):
        heritability(frequencies, beta, source="C")


def test_coalescent_counts_have_the_expected_diversity():
    graph = demes.Builder(defaults={"epoch": {"start_size": 1000}})
    graph.add_deme("A")
    graph.add_deme("B", ancestors=["A"], start_time=1000)
    counts = coalescent_counts(
        graph.resolve(), {"B": 1, "A": 3}, loci=200, length=100, mutation_rate=1e-4, seed=1
    )
    a, b = counts["A"] / 6, counts["B"] / 2
    assert_mean((2.4 * a * (1 - a)).groupby(counts["locus"]).sum(), 40)
    assert_mean((a * (1 - b) + b * (1 - a)).groupby(counts["locus"]).sum(), 60)
