import numpy as np
import pytest
from scipy.stats import binom

from support.core.errors import InputError
from support.core.reads import (
    Evidence,
    genotype_likelihoods,
    genotype_posteriors,
    likeliest_frequency,
    posterior_frequency,
)


@pytest.mark.parametrize(
    ("alleles", "chances"),
    [
        ("AC", [0.01, 0.5, 0.99]),
        ("CT", [0.06, 0.55, 0.99]),
        ("ga", [0.06, 0.55, 0.99]),
        ("TC", [0.01, 0.45, 0.94]),
        ("AG", [0.01, 0.45, 0.94]),
    ],
)
def test_likelihoods_are_binomial(alleles, chances):
    found = genotype_likelihoods([[[3, 2], [0, 0], [5000, 0]]], [list(alleles)])[0]
    expected = binom.pmf(2, 5, chances)
    np.testing.assert_allclose(found[0], expected / expected.max())
    assert np.isnan(found[1]).all()
    np.testing.assert_allclose(found[2], [1, 0, 0], atol=1e-300)


def test_impossible_rates_are_refused():
    with pytest.raises(InputError, match="damage"):
        genotype_likelihoods([[[1, 1]]], [["C", "T"]], damage=0.6)


def test_the_likeliest_frequency_is_unbiased_and_its_interval_covers():
    rng = np.random.default_rng(1)
    genotypes, depth = rng.binomial(2, 0.3, (400, 60)), rng.poisson(1, (400, 60))
    second = rng.binomial(depth, np.array([0.06, 0.55, 0.99])[genotypes])
    likelihoods = genotype_likelihoods(np.stack([depth - second, second], 2), [["C", "T"]] * 400)
    best, low, high = likeliest_frequency(likelihoods)
    assert abs(best.mean() - 0.3) < 4 * best.std() / 20
    assert abs(np.mean((low <= 0.3) & (high >= 0.3)) - 0.95) < 4 * np.sqrt(0.95 * 0.05 / 400)
    np.testing.assert_allclose(
        posterior_frequency(genotype_posteriors(likelihoods, best)), best, atol=1e-3
    )


def test_nobody_with_data_gives_no_frequency():
    nothing = np.full((1, 2, 3), np.nan)
    assert np.isnan([posterior_frequency(nothing), *likeliest_frequency(nothing)]).all()


def test_evidence_follows_swapped_alleles():
    values = np.arange(9.0).reshape(3, 1, 3)
    alleles = np.array([["A", "C"]] * 3, dtype="S1")
    evidence = Evidence("1", np.array([5, 7, 9]), alleles, ("x",), values[..., :2], values, values)
    wanted = np.array([["A", "C"], ["A", "C"], ["C", "A"], ["A", "G"]], dtype="S1")
    found = evidence.at([5, 6, 7, 9], wanted).posteriors[:, 0]
    np.testing.assert_array_equal(found, [[0, 1, 2], [np.nan] * 3, [5, 4, 3], [np.nan] * 3])
