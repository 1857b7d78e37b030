"""Block resampling."""

from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.core.blocks import draws, resampling_test


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.integers(1, 50), st.booleans())
def test_windows_stay_on_their_contig_and_sums_match_the_rebuilt_track(sizes, block, replace):
    offsets, places = np.cumsum([0, *sizes]), np.arange(sum(sizes))
    contig = np.repeat(np.arange(len(sizes)), sizes)
    for draw in islice(draws(offsets, block=block, replace=replace, seed=1), 5):
        moved = draw.rebuild(places)
        assert (contig[moved] == contig).all()
        assert replace or sorted(moved) == list(places)
        sums = draw.running_sums(np.append(0.0, np.cumsum(places)), np.arange(len(places) + 1))
        assert list(sums) == [0, *np.cumsum(moved)]


def test_a_window_lands_anywhere_and_keeps_its_neighbour_as_often_as_blocks_allow():
    some = islice(draws(np.array([0, 100]), block=10, seed=1), 4_000)
    moved = np.array([draw.rebuild(np.arange(100)) for draw in some])
    assert np.abs(np.bincount(moved[:, 37], minlength=100) - 40).max() < 4.5 * 40**0.5
    # One cut in ten, at no favourite place; a tenth or so of the cuts heal by chance.
    parted = (np.diff(moved) % 100 != 1).mean(axis=0)
    assert 0.065 < parted.min() < parted.max() < 0.115


def test_the_published_grid_offers_only_whole_blocks():
    some = islice(draws(np.array([0, 35]), block=10, replace=True, seed=1), 100)
    assert {int(draw.rebuild(np.arange(35))[30]) for draw in some} == {0, 10, 20}


@pytest.mark.parametrize(("side", "p"), [("greater", 0.4), ("less", 0.8), ("two-sided", 0.8)])
def test_p_values_count_ties_and_the_observation(side, p):
    null = iter(np.arange(9.0)[:, None])
    found = resampling_test(lambda x, _: x, np.array([6.0]), null, resamples=9, alternative=side)
    assert (found.p_value[0], found.expected[0]) == pytest.approx((p, 4))
    assert found.sd[0] == pytest.approx(np.arange(9).std())


def test_stopping_early_leaves_p_values_uniform():
    rng = np.random.default_rng(1)
    found = resampling_test(
        lambda _, which: rng.random(len(which)),
        rng.random(10_000),
        iter(range(3_000)),
        resamples=3_000,
        alternative="greater",
    )
    assert found.resamples.mean() < 200
    for level in (0.01, 0.05, 0.5):
        assert (found.p_value <= level).mean() == pytest.approx(level, abs=4 * (level / 1e4) ** 0.5)
