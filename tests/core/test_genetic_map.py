import numpy as np
import pytest

from support.core.errors import InputError
from support.core.genetic_map import GeneticMap
from support.core.regions import Region

MAP = GeneticMap({"chr1": (np.array([100, 200, 300, 500]), np.array([1, 2, 2, 5]) * 1e-6)})


def test_it_interpolates_and_goes_on_at_its_mean_rate():
    found = MAP.morgans("1", [0, 100, 150, 250, 400, 600])
    assert found * 1e6 == pytest.approx([0, 1, 1.5, 2, 3.5, 6])
    assert MAP.extent("1") == Region("1", 100, 501)


def test_the_map_for_msprime_starts_at_the_region():
    rates = MAP.rate_map(Region("1", 150, 600))
    assert rates.sequence_length == 450
    assert rates.get_cumulative_mass([50, 150, 250, 450]) * 1e6 == pytest.approx([0.5, 0.5, 2, 4.5])


@pytest.mark.parametrize(
    ("positions", "morgans", "message"),
    [([1, 5, 9], [0, 2, 1], "backwards at position 10"), ([1, 5], [0, 0], "no length")],
)
def test_a_bad_map(positions, morgans, message):
    with pytest.raises(InputError, match=message):
        GeneticMap({"1": (np.array(positions), np.array(morgans, dtype=float))})
