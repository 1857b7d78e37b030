"""The few targets who have tracts, in a cohort that has next to none.

The cohort's survey would say that there was no pulse, and their tracts would not be believed.
"""

from collections.abc import Sequence

import numpy as np

from support.core.genotypes import Genotypes, GenotypeSource
from support.tracts.calling.classes import flips
from support.tracts.calling.panel import Panel
from support.tracts.calling.screening import strong_shares
from support.tracts.calling.survey import Sample, Survey, drifts
from support.tracts.calling.tracks import Tracks

_FEW, _MANY = 0.01, 0.015
"""Shares of the sequence that are strongly suspected. A Eurasian has 0.02 or more."""

_LITTLE, _MUCH = 0.1, 0.15
"""Drift from the outgroup. On 20 Mb, a Eurasian has 0.25 and one of its own people 0, give or take
0.04."""

_BATCH = 200


def find_carriers(
    source: GenotypeSource,
    sample: Sample,
    survey: Survey,
    surveyed: Sequence[str],
    target: Sequence[str],
    references: tuple[Sequence[str], Sequence[str]],
) -> list[str]:
    """The targets with many suspects, and over twice as many as most of those `surveyed`.

    The `references` are the outgroup and one archaic population. With none, or on an array, the
    screen suspects too much to tell. Drift from the outgroup then takes the place of suspects.
    """
    outgroup, archaic = references
    screened = bool(archaic) and survey.ascertainment != "array"
    if survey.pulse.strong >= _FEW if screened else survey.drift >= _LITTLE:
        return []

    def scores(genotypes: Genotypes, people: Sequence[str]) -> dict[str, float]:
        panel = Panel(genotypes, outgroup, archaic)
        tracks = Tracks.of(genotypes, people, flips([panel]))
        own = strong_shares(panel, tracks, survey) if screened else drifts(panel, tracks)
        return dict(zip(people, own.tolist(), strict=True))

    found, rest = scores(sample.genotypes, surveyed), sorted({*target} - {*surveyed})
    least = max(_MANY if screened else _MUCH, 2 * np.quantile(list(found.values()), 0.75))
    for batch in (rest[i : i + _BATCH] for i in range(0, len(rest), _BATCH)):
        people = [*batch, *outgroup, *archaic]
        found |= scores(sample.again(source, people).genotypes, batch)
    return sorted(name for name, score in found.items() if score > least)
