from dataclasses import replace

import msprime
import numpy as np
import pytest

from support.core.errors import InputError
from support.core.frequencies import allele_counts, allele_frequencies, hudson_fst, minor
from support.core.genotypes import ABSENT, MISSING
from support.core.trees import TreeSource


@pytest.fixture(scope="module")
def source():
    demography = msprime.Demography.island_model([1000, 1000], migration_rate=5e-4)
    trees = msprime.sim_ancestry(
        {0: 6, 1: 9}, demography=demography, sequence_length=1e6, random_seed=1
    )
    trees = msprime.sim_mutations(trees, rate=1e-8, model="binary", random_seed=2)
    return TreeSource(trees)


def test_fst_is_tskits_diversity_within_over_divergence_between(source):
    genotypes = source.read(source.regions()[0])
    first, second = (allele_frequencies(genotypes, own) for own in source.populations.values())
    sets = [source.trees.samples(0), source.trees.samples(1)]
    expected = 1 - source.trees.diversity(sets).mean() / source.trees.divergence(sets)
    assert hudson_fst(first, second, haplotypes=(12, 18)) == pytest.approx(expected)


def test_missing_and_haploid_calls_are_not_counted(source):
    calls = [[[1, 0], [1, ABSENT]], [[MISSING, 1], [MISSING, ABSENT]], [[MISSING] * 2] * 2]
    genotypes = replace(
        source.read(source.regions()[0]), calls=np.array(calls, np.int8), samples=("a", "b")
    )
    np.testing.assert_equal(allele_counts(genotypes), [[2, 1, 0], [3, 1, 0]])
    np.testing.assert_equal(allele_frequencies(genotypes, ["b"]), [1, np.nan, np.nan])


def test_fst_leaves_out_snps_that_say_nothing():
    fst = hudson_fst([1, np.nan, 0], [0, 0.5, 0.5], haplotypes=([9, 9, 1], 9))
    assert fst == 1
    with pytest.raises(InputError, match="no SNP varies"):
        hudson_fst([0, 1], [0, 1])


def test_minor():
    np.testing.assert_equal(minor([0, 0.25, 0.75, 1]), [0, 0.25, 0.25, 0])
