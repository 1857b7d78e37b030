from itertools import product

import numpy as np
import pytest

from support.core.copying import Copier


def case(sites, width, seed):
    rng = np.random.default_rng(seed)
    panel = rng.integers(2, size=(3 * sites, width), dtype=np.uint8)
    called = np.sort(rng.choice(len(panel), sites, replace=False))
    alleles = rng.integers(2, size=sites, dtype=np.uint8)
    stay = np.r_[0, rng.uniform(0.5, 1, sites - 1)]
    return Copier(np.packbits(panel, axis=0), called, alleles), panel[called], stay


def test_likelihood_and_posterior_equal_a_sum_over_all_paths():
    copier, panel, stay = case(6, 3, seed=1)
    emission = np.where(panel == copier.alleles[:, None], 0.9, 0.1)
    joint = np.zeros((6, 3))
    for path in map(np.array, product(range(3), repeat=6)):
        steps = stay * np.r_[False, np.diff(path) == 0] + (1 - stay) / 3
        joint[range(6), path] += steps.prod() * emission[range(6), path].prod()
    assert copier.loglik(stay, 0.1) == pytest.approx(np.log(joint[0].sum()), rel=1e-12)
    [(_, rows)] = copier.posterior(stay, 0.1)
    np.testing.assert_allclose(rows, joint / joint[0].sum(), rtol=1e-12)


@pytest.mark.parametrize("width", [1, 7, 33, 100])
def test_gradient_equals_finite_differences(width):
    copier, _, stay = case(900, width, seed=width)
    d_stay, h = -stay / 2, 1e-6
    loglik, by_stay, by_error = copier.gradient(stay, d_stay, 0.02)
    assert loglik == pytest.approx(copier.loglik(stay, 0.02), rel=1e-12)
    change = copier.loglik(stay + h * d_stay, 0.02) - copier.loglik(stay - h * d_stay, 0.02)
    assert by_stay == pytest.approx(change / (2 * h), rel=1e-5, abs=1e-5)
    change = copier.loglik(stay, 0.02 + h) - copier.loglik(stay, 0.02 - h)
    assert by_error == pytest.approx(change / (2 * h), rel=1e-5)


def test_posterior_in_blocks_equals_a_dense_pass():
    copier, panel, stay = case(400, 1000, seed=2)
    emission = np.where(panel == copier.alleles[:, None], 0.99, 0.01)
    forward, backward = np.ones((2, 400, 1000))
    for i in range(400):
        forward[i] = emission[i] * (stay[i] * forward[i - 1] + (1 - stay[i]) / 1000)
        forward[i] /= forward[i].sum()
    for i in range(399, 0, -1):
        weight = emission[i] * backward[i]
        backward[i - 1] = stay[i] * weight / weight.mean() + 1 - stay[i]
    expected = forward * backward / (forward * backward).sum(axis=1, keepdims=True)
    blocks = list(copier.posterior(stay, 0.01))
    assert len(blocks) > 2
    for block, rows in blocks:
        np.testing.assert_allclose(rows, expected[block], rtol=1e-9)
