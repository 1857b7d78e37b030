"""Intervals against Python's sets."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from support.core.intervals import Intervals, on_contig
from support.core.regions import Region

pairs = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=5)
quick = settings(max_examples=100, derandomize=True, deadline=None)


def both(spans):
    intervals = Intervals.merge([a for a, _ in spans], [b for _, b in spans])
    return intervals, {base for a, b in spans for base in range(a, b)}


def as_set(intervals):
    assert (intervals.starts < intervals.ends).all()
    assert (intervals.ends[:-1] < intervals.starts[1:]).all()
    spans = zip(intervals.starts, intervals.ends, strict=True)
    return {base for a, b in spans for base in range(a, min(b, 40))}


@quick
@given(pairs, pairs, st.integers(0, 30), st.integers(0, 30))
def test_algebra(first, second, start, length):
    (a, bases), (b, others) = both(first), both(second)
    assert as_set(a) == bases
    assert as_set(a | b) == bases | others
    assert as_set(a & b) == bases & others
    assert as_set(~a) == set(range(40)) - bases
    assert as_set(a.within(Region("1", start, start + length))) == bases & {
        *range(start, start + length)
    }
    assert a.bases == len(bases)
    assert a.contains(range(35)).tolist() == [at in bases for at in range(35)]
    assert a.bases_before(range(35)).tolist() == [sum(x < at for x in bases) for at in range(35)]


@quick
@given(st.lists(st.integers(0, 39), max_size=8).map(sorted), st.integers(0, 10))
def test_spanning(positions, gap):
    near = [(a, b) for a in positions for b in positions if 0 <= b - a <= gap]
    expected = {base for a, b in near for base in range(a, b + 1)}
    assert as_set(Intervals.spanning(np.array(positions), max_gap=gap)) == expected


def test_a_mask_is_found_in_any_spelling():
    mask = {"chrX": Intervals.merge([0], [5])}
    assert (on_contig(mask, "23").bases, on_contig(mask, "1").bases) == (5, 0)
