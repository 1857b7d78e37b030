"""Epochs against msprime's own reading of a demes graph."""

import demes
import msprime
import numpy as np
import pytest
from scipy.linalg import expm

from support.core.epochs import epochs


@pytest.fixture(scope="module")
def graph():
    builder = demes.Builder(time_units="years", generation_time=10)
    builder.add_deme("root", epochs=[{"start_size": 1000, "end_time": 9000}])
    builder.add_deme("a", ancestors=["root"], epochs=[{"start_size": 500, "end_size": 4000}])
    builder.add_deme("b", ancestors=["root"], epochs=[{"start_size": 700}])
    builder.add_deme("c", ancestors=["b"], start_time=6000, epochs=[{"start_size": 300}])
    builder.add_deme(
        "d",
        ancestors=["a", "c"],
        proportions=[0.3, 0.7],
        start_time=1000,
        epochs=[{"start_size": 90}],
    )
    builder.add_migration(source="a", dest="b", rate=1e-3, start_time=5000, end_time=500)
    builder.add_pulse(sources=["a"], dest="b", proportions=[0.2], time=2000)
    builder.add_pulse(sources=["b", "a"], dest="c", proportions=[0.3, 0.1], time=2000)
    with pytest.warns(UserWarning, match="order in which the pulses"):
        return builder.resolve()


def test_lineages_move_as_in_msprime(graph):
    debugger = msprime.Demography.from_demes(graph).debug()
    place = np.eye(5)
    for epoch in epochs(graph, growth_steps=2)[:-1]:
        rates = epoch.migration - np.diag(epoch.migration.sum(axis=1))
        half = expm(rates * (epoch.end - epoch.start) / 2)
        place = place @ epoch.moves @ half
        expected = debugger.lineage_probabilities([(epoch.start + epoch.end) / 2])[0]
        assert np.allclose(place[1:], expected[1:])
        place = place @ half
    assert np.allclose((place @ epochs(graph)[-1].moves)[1:, 0], 1)


def test_sizes_keep_the_chance_of_coalescing(graph):
    sliced = epochs(graph, cuts=[123])
    assert 123 in [epoch.start for epoch in sliced]
    assert sliced[0].sizes[[0, 2, 3, 4]] == pytest.approx([0, 700, 300, 90])
    assert (sliced[-1].start, sliced[-1].end) == (900, np.inf)
    assert sliced[-1].sizes == pytest.approx([1000, 0, 0, 0, 0])
    growth = np.log(4000 / 500) / 900
    integral = sum((epoch.end - epoch.start) / epoch.sizes[1] for epoch in sliced[:-1])
    assert integral == pytest.approx((1 / 500 - 1 / 4000) / growth, rel=1e-4)
