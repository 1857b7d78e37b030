"""One posterior from those against several archaic populations."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from studies.tracts import designs
from support.tracts.calling import pooling
from support.tracts.calling.found import Posteriors
from support.tracts.calling.network import Network


def posteriors(starts, posterior, lineage):
    posterior = np.float32(posterior)
    return Posteriors(1_000, np.array(starts), posterior, posterior / 2, np.float32(lineage))


@pytest.fixture
def pool():
    first = posteriors([0, 1_000, 5_000], [0.9, 0.8, 0.005], [0.5, 0.89, 0.5])
    return pooling.Pool.of([first, posteriors([1_000, 2_000], [0.2, 0.6], [0.09, 0.3])])


def test_the_network_corrects_a_mean_of_the_log_odds_by_lineage(pool):
    network = Network.untrained(pooling.FEATURES, 0, 1, seed=0)
    network.exit[:-1], network.exit[-1] = 0, -1
    found = pool.heeded().pooled(network, np.ones(9, np.float32))
    assert found.starts.tolist() == [0, 1_000, 2_000]
    expected = expit(np.array([logit(0.9), 0.9 * logit(0.8) + 0.1 * logit(0.2), logit(0.6)]) - 1)
    np.testing.assert_allclose([found.posterior, 2 * found.doubled], [expected] * 2, atol=1e-3)


def test_scores_are_pooled_by_the_highest(pool):
    np.testing.assert_allclose(pool.highest().posterior, [0.9, 0.8, 0.6, 0.005])


def test_nothing_is_pooled_where_nothing_is_suspected():
    nothing = Posteriors.nothing(1_000)
    network = Network.untrained(pooling.FEATURES, 0, 1, seed=0)
    found = pooling.Pool.of([nothing, nothing]).heeded().pooled(network, np.ones(9, np.float32))
    assert len(found.above(0.5, 0.8)) == 0


@pytest.mark.slow
def test_middling_posteriors_against_two_archaics_are_true_probabilities():
    genomes = (designs.genome(designs.uneven_pulses(), i, 1, 1_000_000) for i in range(10))
    rows = pd.DataFrame(designs.flawed(whole, "none").measured() for whole in genomes)
    bases, expected, archaic = (
        rows.filter(regex=f"^{name}_[123]").sum(axis=1).to_frame()
        for name in ("bases", "expected", "archaic")
    )
    gap, error = designs.pooled(expected - archaic, bases)
    assert abs(gap[0]) < 3 * error[0] < 0.15
