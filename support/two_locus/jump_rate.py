"""Estimates of the jump rate, and their trend with age."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from support.core.errors import InputError
from support.core.parallel import Progress, parallel_map
from support.two_locus._checks import Floats, non_negative
from support.two_locus.copying import Track, check_rates, evaluate, tracks
from support.two_locus.panel import Panel

BOUNDS = {"jump_rate": (1.0, 1e6), "error_rate": (1e-6, 0.25)}
"""The range in which each parameter is sought."""

_COLUMNS = "sample jump_rate jump_rate_se error_rate error_rate_se loglik sites at_bound".split()  # noqa: SIM905


def _fit(own: list[Track], fixed_error: float | None) -> tuple[Floats, Floats, float, str]:
    """The estimates, their standard errors, the log-likelihood and the bounds that were hit."""
    from scipy.optimize import minimize

    free = 2 if fixed_error is None else 1
    limits = np.log(list(BOUNDS.values()))[:free]
    calls, length = sum(len(t.sites) for t in own), sum(t.gaps.sum() for t in own)
    rates = np.array([np.clip(0.02 * calls / max(length, 1e-12), 10, 1e5), fixed_error or 0.005])
    # The curvature in either log is about the number of such events: a few in a hundred calls.
    scale = 1 + 0.01 * calls

    def cost(logs: Floats) -> tuple[float, Floats]:
        rates[:free] = np.exp(logs)
        found = evaluate(own, *rates)
        return -found[0] / scale, -(found[1:] * rates)[:free] / scale

    options = {"ftol": 1e-13, "gtol": 1e-6 / np.sqrt(scale)}
    best = minimize(
        cost, np.log(rates[:free]), jac=True, method="L-BFGS-B", bounds=limits, options=options
    )
    logs, loglik = best.x, -best.fun * scale
    # On a log scale a likelihood that rises all the way to a bound flattens out before it.
    slopes = np.array(best.jac)
    for i in range(free):
        moved = logs.copy()
        moved[i] = limits[i, int(slopes[i] < 0)] if abs(slopes[i]) else limits[i, 0]
        if (there := -cost(moved)[0] * scale) >= loglik - 1e-9:
            logs, loglik = moved, there
    hit = np.abs(logs[:, None] - limits) < 1e-6
    inside = np.flatnonzero(~hit.any(axis=1))
    steps = np.eye(free)[inside] * 1e-4
    slope_changes = [(cost(logs + h)[1] - cost(logs - h)[1])[inside] for h in steps]
    information = np.reshape(slope_changes, (len(inside),) * 2) * (scale / 2e-4)
    rates[:free] = np.exp(logs)
    errors = np.full(2, np.nan)
    if (np.linalg.eigvalsh(information) > 0).all():
        errors[inside] = rates[inside] * np.sqrt(np.diag(np.linalg.inv(information)))
    names = [f"{[*BOUNDS][i]}_{('low', 'high')[side]}" for i, side in np.argwhere(hit)]
    return rates, errors, loglik, ",".join(names) or "none"


def _fit_some(
    panel: Panel, queries: Mapping[str, ArrayLike], error: float | None, names: Sequence[str]
) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for name in names:
        own = tracks(panel, queries[name], name)
        rates, errors, loglik, bound = _fit(own, error)
        sites = max(len(track.sites) for track in own)
        rows.append((name, rates[0], errors[0], rates[1], errors[1], loglik, sites, bound))
    return rows


def fit_jump_rates(
    panel: Panel,
    queries: Mapping[str, ArrayLike],
    *,
    error_rate: float | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Maximum-likelihood jump rates (a Morgan) and error rates, one row a query.

    A query's two haplotypes share one fit. With `error_rate` only the jump rate is estimated. The
    standard errors come from the observed information. The column `at_bound` names an estimate
    that lies on one of its `BOUNDS`, such as ``error_rate_low``; it has no standard error.
    """
    if error_rate is not None:
        error_rate = check_rates(0, error_rate)[1]
    if len(panel.names) < 2:
        raise InputError("A panel of one haplotype shows no jump. Give two or more.")
    names = list(queries)
    step = max(1, len(names) // 50)
    batches = [names[start : start + step] for start in range(0, len(names), step)]
    work = partial(_fit_some, panel, queries, error_rate)
    found = parallel_map(work, batches, jobs=jobs, progress=progress)
    return pd.DataFrame([row for rows in found for row in rows], columns=_COLUMNS)


def age_trend(
    values: ArrayLike,
    *,
    age: ArrayLike,
    latitude: ArrayLike | None = None,
    longitude: ArrayLike | None = None,
) -> pd.DataFrame:
    """Least squares of `values` on age in generations and, if given, on place.

    Place enters as latitude, longitude and their product. Rows with a NaN are left out. The result
    has a row a term, with its estimate, standard error, 95% interval and the number of samples.
    """
    from scipy.special import stdtrit

    if (latitude is None) != (longitude is None):
        raise InputError("Give both latitude and longitude, or neither.")
    columns = {"value": values, "age": age}
    if latitude is not None and longitude is not None:
        columns |= {"latitude": latitude, "longitude": longitude}
    terms = pd.DataFrame({k: np.asarray(v, dtype=np.float64) for k, v in columns.items()}).dropna()
    non_negative("age", terms["age"])
    if latitude is not None:
        terms["latitude:longitude"] = terms["latitude"] * terms["longitude"]
    response = terms.pop("value").to_numpy()
    terms.insert(0, "intercept", 1.0)
    design = terms.to_numpy()
    if (spare := len(design) - design.shape[1]) < 1:
        raise InputError(
            f"A trend with {design.shape[1]} terms needs more samples than the {len(design)} here."
        )
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError("No trend can be fitted: the samples share one age or one place.")
    inverse = np.linalg.pinv(design)
    estimate = inverse @ response
    variance = np.sum((response - design @ estimate) ** 2) / spare
    error = np.sqrt(variance * np.sum(inverse**2, axis=1))
    margin = stdtrit(spare, 0.975) * error
    table = {"estimate": estimate, "se": error, "low": estimate - margin, "high": estimate + margin}
    return pd.DataFrame(table | {"samples": len(design)}, index=terms.columns.rename("term"))
