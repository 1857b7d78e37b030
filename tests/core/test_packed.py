import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.core.errors import InputError
from support.core.genotypes import ABSENT, MISSING, Genotypes
from support.core.packed import PackedGenotypes, as_packed
from support.core.regions import Region


def random_copies(people, snps, seed=1):
    rng = np.random.default_rng(seed)
    copies = rng.binomial(2, rng.random(snps), (people, snps))
    return np.where(rng.random(copies.shape) < 0.1, -1, copies)


def standardise(copies):
    counts = np.ma.masked_less(copies, 0)
    p = counts.mean(axis=0) / 2
    return ((counts - 2 * p) / np.ma.sqrt(2 * p * (1 - p))).filled(0)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 600), st.integers(1, 70), st.integers(1, 35))
def test_products_equal_those_of_the_unpacked_matrix(people, snps, columns):
    copies, rng = random_copies(people, snps), np.random.default_rng(2)
    packed, x = PackedGenotypes.from_copies(copies), standardise(copies)
    left, right = rng.normal(size=(people, columns)), rng.normal(size=(snps, columns))
    np.testing.assert_array_equal(packed.copies(), copies)
    np.testing.assert_allclose(packed.standardised(), x, atol=1e-12)
    np.testing.assert_allclose(packed.transposed_times(left), x.T @ left, atol=1e-9)
    np.testing.assert_allclose(packed.times(right), x @ right, atol=1e-9)


def test_products_across_chunks():
    copies = random_copies(9, 9000)
    packed, x = PackedGenotypes.from_copies(copies), standardise(copies)
    np.testing.assert_allclose(packed.times(packed.transposed_times(np.eye(9))), x @ x.T)


def test_counts_among_some_people():
    copies, among = random_copies(77, 12), np.arange(77) % 3 > 0
    expected = [(copies[among] == value).sum(axis=0) for value in (2, -1, 1, 0)]
    np.testing.assert_array_equal(
        PackedGenotypes.from_copies(copies).rows().counts(among).T, expected
    )


def test_views_of_stacked_parts_survive_pickling():
    copies = random_copies(37, 20)
    parts = [
        PackedGenotypes.from_copies(own, chrom=str(k))
        for k, own in enumerate(np.hsplit(copies, [5]))
    ]
    view = PackedGenotypes.stack(parts).select(snps=[19, 0, 5, 4], people=[36, 2, 3])
    view = pickle.loads(pickle.dumps(view))
    np.testing.assert_array_equal(view.copies(), copies[np.ix_([36, 2, 3], [19, 0, 5, 4])])
    assert list(view.snps.id) == ["1:15", "0:1", "1:1", "0:5"]
    assert view.samples == ("person_36", "person_2", "person_3")


def test_half_calls_are_missing_and_haploid_calls_count_twice():
    calls = np.array([[[0, 1], [1, 1], [0, MISSING], [1, ABSENT], [0, ABSENT]]], dtype=np.int8)
    alleles, phased = np.array([["C", "T"]], dtype="S1"), np.ones((1, 5), dtype=bool)
    packed = as_packed(
        Genotypes("X", np.array([9]), alleles, calls, phased, np.zeros(1, np.int8), tuple("abcde"))
    )
    assert list(packed.copies()[:, 0]) == [1, 2, -1, 2, 0]
    assert list(packed.snps.iloc[0]) == ["X", 10, "X:10", "T", "C"]
    back = packed.read(Region("chrX"), ["c", "a"])
    assert back.calls.tolist() == [[[MISSING, MISSING], [0, 1]]]
    assert back.alleles.tolist() == [[b"C", b"T"]] and not back.phased.any()


def test_what_a_kernel_could_not_check_is_refused():
    packed = PackedGenotypes.from_copies(random_copies(5, 4))
    with pytest.raises(InputError, match="6 rows, for 5 people"):
        packed.transposed_times(np.ones((6, 1)))
    with pytest.raises(InputError, match="between 0 and 3"):
        packed.rows([4])
    with pytest.raises(InputError, match="0, 1, 2 or missing"):
        PackedGenotypes.from_copies([[0.5]])
