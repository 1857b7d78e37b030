import pytest

from support.core.errors import InputError
from support.core.regions import Region, contig_key, find_contig


def test_spellings_of_a_contig():
    groups = [("1", "chr1", "Chr1"), ("X", "chrX", "23", "x"), ("chrM", "MT", "26"), ("11",)]
    keys = [{contig_key(name) for name in group} for group in groups]
    assert [len(own) for own in keys] == [1] * 4
    assert len(set.union(*keys)) == 4
    assert find_contig("23", ["chr2", "chrX"], where="here") == "chrX"
    with pytest.raises(InputError, match=r"Contig 3 is not in the map.*chr2, chrX"):
        find_contig("3", ["chr2", "chrX"], where="the map")


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("22", Region("22")),
        ("chr22:1,001-2,000", Region("chr22", 1000, 2000)),
        (" 22:5-5 ", Region("22", 4, 5)),
        ("22:5", Region("22", 4)),
        ("22:5-", Region("22", 4)),
    ],
)
def test_regions_count_as_in_samtools(text, region):
    assert Region.parse(text) == region
    assert Region.parse(str(region)) == region


@pytest.mark.parametrize("text", ["", "22:0-5", "22:9-5", "22:a-b", "22:1-0", "22 1 5"])
def test_a_bad_region(text):
    with pytest.raises(InputError, match="CONTIG:FIRST-LAST"):
        Region.parse(text)


def test_chunks_are_cut_at_multiples():
    assert [(r.start, r.end) for r in Region("1", 15, 40).chunks(10)] == [
        (15, 20),
        (20, 30),
        (30, 40),
    ]
    assert Region("1", 15, 40).clip(Region("1", 50, 60)).chunks(10) == []
