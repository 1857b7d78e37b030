"""The choice of partition site, and the raw estimate there."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from support.core.errors import InputError
from support.timing.classes import Classes
from support.timing.likelihood import (
    Grid,
    NotRisen,
    Surface,
    Variant,
    likelihood_surface,
    neutral_matrix,
)
from support.timing.sites import archaic_frequencies
from support.timing.window import Window


class NoCandidate(InputError):
    """The region has no site that could be the selected one."""


@dataclass(frozen=True)
class Settings:
    """How a window is fitted. A calibration fits its simulations in just the same way."""

    variant: Variant = "corrected"
    partitions: int = 6
    """How many partitions are tried, those with the commonest archaic allele first; 0 is all."""
    grid: Grid | None = None
    """By default the paper's, stretched to the pulse's age."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The raw result at the best partition site. Its waiting time is biased: calibrate it."""

    window: Window
    settings: Settings
    site: int
    classes: Classes
    surface: Surface
    tried: list[tuple[int, float, Surface]]
    """For each partition that was tried, its site, final frequency and surface."""

    @property
    def position(self) -> int:
        """Where the partition site is, counting from 0."""
        return int(self.window.positions[self.site])

    def table(self) -> pd.DataFrame:
        """A row for each partition that was tried."""
        rows = [
            (self.window.positions[site], frequency, *own.estimate, own.log_clr, own.support)
            for site, frequency, own in self.tried
        ]
        columns = ["position", "frequency", "selection", "waiting_time", "log_clr", "support"]
        return pd.DataFrame(rows, columns=columns).sort_values("position", ignore_index=True)


def fit_site(
    window: Window,
    neutral: pd.DataFrame | NDArray[np.float64],
    site: int,
    *,
    settings: Settings | None = None,
    rng: np.random.Generator | None = None,
) -> Fit:
    """Fit the grid at one partition site. With `rng`, classes are drawn from their posteriors."""
    settings = settings or Settings()
    classes, frequencies = window.partition(site, rng)
    distances = window.morgans - window.morgans[site]
    surface = likelihood_surface(
        classes, neutral, frequencies, distances, grid=settings.grid, variant=settings.variant
    )
    return Fit(window, settings, site, classes, surface, [(site, classes.final_frequency, surface)])


def search(
    window: Window,
    neutral: pd.DataFrame | NDArray[np.float64],
    *,
    settings: Settings | None = None,
) -> Fit:
    """Fit each partition, and keep the one at which selection beats its own null by the most."""
    settings = settings or Settings()
    if isinstance(neutral, pd.DataFrame):
        neutral = neutral_matrix(neutral, window.design)
    fits = []
    for site in partition_sites(window, settings.partitions):
        with suppress(NotRisen):
            fits.append(fit_site(window, neutral, site, settings=settings))
    if not fits:
        raise NoCandidate(
            f"In {window.region} no candidate's mean frequency is above the pulse's proportion, "
            f"{window.design.pulse_fraction:g}, so there is no sweep to date."
        )
    best = max(fits, key=lambda fit: fit.surface.support)
    if not best.surface.support > 0:
        raise NoCandidate(
            f"In {window.region} no sweep fits better than neutral introgression, so there is "
            "nothing to date."
        )
    tried = [fit.tried[0] for fit in fits]
    return Fit(window, settings, best.site, best.classes, best.surface, tried)


def partition_sites(window: Window, limit: int = 0) -> list[int]:
    """One candidate for each distinct partition: the middle one of those that share it.

    They come in falling order of the archaic allele's mean frequency in the recipients.
    """
    candidates = window.candidates()
    if not len(candidates):
        raise NoCandidate(_why_none(window))
    common = np.nanmean(window.archaic_frequencies(candidates)[window.design.recipient], axis=0)
    groups: dict[bytes, list[int]] = {}
    lowest = np.inf
    for i in np.argsort(-common.round(9), kind="stable"):
        if 0 < limit <= len(groups) and common[i] < lowest - 1e-9:
            break
        key = window.kinds(candidates[i]).tobytes()
        if key in groups or not 0 < limit <= len(groups):
            groups.setdefault(key, []).append(int(candidates[i]))
            lowest = common[i]
    return [sorted(group)[len(group) // 2] for group in groups.values()]


def _why_none(window: Window) -> str:
    design, region = window.design, window.region
    inside = (window.positions >= region.start) & (window.positions < region.end)
    informative, frequencies = archaic_frequencies(
        window.frequencies[:, inside], design.archaic, design.outgroup
    )
    start = f"There is no candidate site in {region}:"
    if not informative.any():
        donor, outgroup = design.names[design.archaic], design.names[design.outgroup]
        return (
            f"{start} at none of its {inside.sum():,} usable sites is {donor} fixed for an allele "
            f"that is under 5% in {outgroup}."
        )
    highest = np.nan_to_num(frequencies[design.recipient][:, informative]).max()
    if highest < 0.2:
        return (
            f"{start} no population is high. At its {informative.sum():,} informative sites the "
            f"archaic allele reaches {highest:.0%}, and 20% is needed."
        )
    return (
        f"{start} where the archaic allele is common, too few ancient populations have data. "
        "Impute them, or leave them out."
    )
