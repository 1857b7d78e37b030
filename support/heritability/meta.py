"""Random-effects meta-analysis."""

from dataclasses import dataclass
from math import erfc

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from support.core.errors import InputError


@dataclass(frozen=True)
class MetaAnalysis:
    """The mean of the traits' true values, and their variance about it."""

    estimate: float
    se: float
    between_variance: float

    @property
    def z(self) -> float:
        """The mean over its standard error."""
        return self.estimate / self.se


def meta_analyse(estimates: ArrayLike, se: ArrayLike) -> MetaAnalysis:
    """DerSimonian and Laird's mean; see :eq:`nim-meta`.

    The estimates are taken to be independent. For correlated traits the error is too small.
    """
    values, errors = np.asarray(estimates, dtype=np.float64), np.asarray(se, dtype=np.float64)
    if not values.size or not np.isfinite(values + errors).all() or not (errors > 0).all():
        raise InputError("A meta-analysis needs estimates, each with a standard error above 0.")
    weights, between = errors**-2, 0.0
    if len(values) > 1:
        spread = weights @ (values - np.average(values, weights=weights)) ** 2
        scale = weights.sum() - weights @ weights / weights.sum()
        between = max(0.0, (spread - (len(values) - 1)) / scale)
    weights = 1 / (errors**2 + between)
    mean = np.average(values, weights=weights)
    return MetaAnalysis(float(mean), float(weights.sum() ** -0.5), float(between))


def meta_by_category(table: pd.DataFrame, *, min_traits: int = 4) -> pd.DataFrame:
    """Each quantity over all traits, and over each category that has `min_traits`.

    `table` has the columns trait, quantity, estimate and se, and may have category. The p-values
    are two-sided.
    """
    if (again := table.duplicated(["trait", "quantity"])).any():
        trait, quantity = table[again].iloc[0][["trait", "quantity"]]
        raise InputError(f"Trait {trait} has two estimates of {quantity}. Keep one, or rename it.")
    rows = []
    for quantity, every in table.groupby("quantity", sort=False):
        categories = every.groupby("category") if "category" in table else ()
        large = [(name, own) for name, own in categories if len(own) >= min_traits]
        for name, own in [("all", every), *large]:
            fit = meta_analyse(own["estimate"], own["se"])
            p = erfc(abs(fit.z) / np.sqrt(2))
            rows.append(
                (name, quantity, len(own), fit.estimate, fit.se, fit.z, p, fit.between_variance)
            )
    columns = ["category", "quantity", "traits", "estimate", "se", "z", "p", "between_variance"]
    return pd.DataFrame(rows, columns=columns)
