import numpy as np
import pytest
from scipy import stats

from support.core.errors import InputError
from support.core.jackknife import block_sums, contiguous_blocks, jackknife_se, leave_one_out


def test_the_last_block_takes_the_remainder():
    assert list(contiguous_blocks(11, 3)) == [0] * 3 + [1] * 3 + [2] * 5
    with pytest.raises(InputError, match="5 blocks"):
        contiguous_blocks(4, 5)


def test_the_error_of_a_mean_is_that_of_the_blocks_means():
    values = np.random.default_rng(1).normal(size=(60, 2, 3))
    means = leave_one_out(block_sums(values, contiguous_blocks(60, 12), 12)) / 55
    np.testing.assert_allclose(
        jackknife_se(means), stats.sem(values.reshape(12, 5, 2, 3).mean(axis=1))
    )
