"""Kernels for the chances of coalescing, and for the composite likelihood that they give.

Population p has two rows in a matrix of backgrounds: 2p for B and 2p + 1 for b. Both rows of a
population that the pulse did not reach hold the same numbers.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from support.core.jit import jit

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

LANES = 24
"""Distances that are factorised side by side, so that the inner loops run on vector registers."""

UNSELECTED, SELECTED, LOST = 0, 1, 2


class Model(NamedTuple):
    """All that the matrices depend on, but for the distance and the sweep."""

    neutral: Floats
    recipient: NDArray[np.bool_]
    high: NDArray[np.bool_]
    has_b: NDArray[np.bool_]
    rank: Integers
    """The order of the B classes, on which the published null depends."""
    frequency: Floats
    ages: Floats
    splits: Floats
    own_split: Floats
    shares: Floats
    """Migration between high populations only."""
    migration_time: Floats
    rows: Integers
    """Classes by 2: the two rows whose mean a class is."""
    archaic: int
    pulse_time: float
    g: float
    size: float
    x: float
    published: bool


@jit
def _race(time: float, q: float, size: float, r: float, stay: float, leave: float) -> float:
    """Two lineages share a background of frequency q: do they coalesce before one recombines?"""
    nothing = exp(-time * (1 / (2 * size * q) + 2 * r))
    first = 1 / (1 + 4 * size * q * r)
    return nothing * stay + (1 - nothing) * (first + (1 - first) * leave)


@jit
def _join(h_i: float, h_j: float, both: float, one: float, neither: float) -> float:
    return h_i * h_j * both + (h_i + h_j - 2 * h_i * h_j) * one + (1 - h_i) * (1 - h_j) * neither


@jit
def _at_pulse(
    alpha_i: float, beta_i: float, alpha_j: float, beta_j: float, f: float, g: float, usual: float
) -> float:
    """Lineages are pinned archaic (alpha), pinned modern (beta) or free when the pulse comes."""
    free_i, free_j = 1 - alpha_i - beta_i, 1 - alpha_j - beta_j
    modern = (usual - g * g * f) / (1 - g) ** 2
    return (
        (alpha_i * alpha_j + (alpha_i * free_j + free_i * alpha_j) * g) * f
        + free_i * free_j * usual
        + (beta_i * beta_j + (beta_i * free_j + free_i * beta_j) * (1 - g)) * modern
    )


@jit
def _roles(m: Model, s: float, wait: float) -> tuple[Integers, Floats, float]:
    """Each population's role, its exposures to recombination in the sweep, and the sweep's end.

    A lineage keeps background B (column 0) or b (column 1) with chance exp(-r * exposure).
    """
    roles, exposure = np.zeros(len(m.ages), np.int64), np.zeros((len(m.ages), 2))
    if s == 0:
        return roles, exposure, 0.0
    g, onset = m.g, m.pulse_time - wait
    end = onset - log(m.x * (1 - g) / (g * (1 - m.x))) / s
    for i in range(len(roles)):
        if m.high[i] and m.ages[i] < onset:
            roles[i] = SELECTED
        for j in range(len(roles)):
            if m.recipient[i] and not m.high[i] and m.high[j] and m.splits[i, j] < onset:
                roles[i] = LOST
        if roles[i] == UNSELECTED:
            continue
        stop = max(end, m.ages[i])
        if roles[i] == LOST and not (m.published and m.ages[i] > end):
            stop = max(end, m.own_split[i])
        grown = g * exp(s * (onset - stop))
        reached = grown / (1 - g + grown)
        exposure[i, 0] = log(reached * (1 - g if m.published else 1) / g) / s
        exposure[i, 1] = -log((1 - reached) / (1 if m.published else 1 - g)) / s
    return roles, exposure, end


@jit
def _fill(
    m: Model,
    null: bool,
    wait: float,
    end: float,
    roles: Integers,
    exposure: Floats,
    r: float,
    work: Floats,
    out: Floats,
) -> None:
    """The matrix of backgrounds at distance r, migration included."""
    count, g, x, size = len(roles), m.g, m.x, m.size
    f, waited = m.neutral[m.archaic, m.archaic], exp(-r * wait)
    # By row: pinned archaic, pinned modern, the excess of B over x when its clock starts, the
    # time at which that is, and the chance of keeping the row's own background in the sweep.
    alpha, beta, excess, since, kept = work[0], work[1], work[2], work[3], work[4]
    for i in range(count):
        if roles[i] == UNSELECTED:
            pinned = exp(-r * (m.pulse_time - (0 if null and m.published else m.ages[i])))
            alpha[2 * i], beta[2 * i], alpha[2 * i + 1], beta[2 * i + 1] = pinned, 0, 0, pinned
            continue
        kept[2 * i], kept[2 * i + 1] = exp(-r * exposure[i, 0]), exp(-r * exposure[i, 1])
        since[i], excess[2 * i], excess[2 * i + 1] = m.ages[i], 1 - x, -x
        if roles[i] == LOST:
            since[i] = m.own_split[i]
            excess[2 * i + 1] += m.frequency[i] * (1 - exp(-r * (since[i] - m.ages[i])))
        fade = exp(-r * max(0.0, end - since[i]))
        for row in (2 * i, 2 * i + 1):
            on_b = x + excess[row] * fade
            alpha[row] = on_b * kept[2 * i] * waited
            beta[row] = (1 - on_b) * kept[2 * i + 1] * waited

    for i in range(count):
        for j in range(i + 1):
            usual, split = m.neutral[i, j], m.splits[i, j]
            swept = roles[i] != UNSELECTED and roles[j] != UNSELECTED
            both_b = both_small = mixed = fade_i = fade_j = 0.0
            if swept:
                a_i, d_i = kept[2 * i] * waited, kept[2 * i + 1] * waited
                a_j, d_j = kept[2 * j] * waited, kept[2 * j + 1] * waited
                together = min(wait, m.pulse_time - split)
                apart = 1.0 if together == wait else exp(-r * (wait - together))
                one = waited * g * f + (1 - waited) * usual
                both = _race(together, g, size, r, f, one)
                p = _join(kept[2 * i] * apart, kept[2 * j] * apart, both, one, usual)
                q = (
                    _at_pulse(a_i, 0, 0, d_j, f, g, usual) + _at_pulse(0, d_i, a_j, 0, f, g, usual)
                ) / 2
                u = _at_pulse(0, d_i, 0, d_j, f, g, usual)
                shared = max(0.0, end - (since[i] if i == j else split))
                both_b, both_small, mixed = p, u, q
                if shared > 0:
                    v_b, v_small = x * p + (1 - x) * q, x * q + (1 - x) * u
                    v, stays = x * v_b + (1 - x) * v_small, exp(-r * shared)
                    both_b = _race(shared, x, size, r, p, stays * v_b + (1 - stays) * v)
                    both_small = _race(shared, 1 - x, size, r, u, stays * v_small + (1 - stays) * v)
                    mixed = stays**2 * q + stays * (1 - stays) * (v_b + v_small)
                    mixed += (1 - stays) ** 2 * v
                fade_i = exp(-r * max(0.0, end - shared - since[i]))
                fade_j = exp(-r * max(0.0, end - shared - since[j]))
            for a in (2 * i, 2 * i + 1):
                for b in (2 * j, 2 * j + 1):
                    if swept:
                        on_i, on_j = x + excess[a] * fade_i, x + excess[b] * fade_j
                        value = _join(on_i, on_j, both_b, mixed, both_small)
                    elif m.recipient[i] and m.recipient[j]:
                        value = _at_pulse(alpha[a], beta[a], alpha[b], beta[b], f, g, usual)
                        if m.published and roles[i] == roles[j] and (a + b) % 2:
                            value += (beta[a] + beta[b] - alpha[a] - alpha[b]) * g * f
                    elif m.recipient[i] or m.recipient[j]:
                        row, other = (a, j) if m.recipient[i] else (b, i)
                        archaic = m.neutral[m.archaic, other]
                        modern = 0.0 if other == m.archaic else (usual - g * archaic) / (1 - g)
                        value = (
                            usual + alpha[row] * (archaic - usual) + beta[row] * (modern - usual)
                        )
                    else:
                        value = usual
                    out[a, b] = out[b, a] = value
            if null and m.recipient[i] and m.recipient[j]:
                met = m.ages[i] if i == j else split
                pinned = exp(-r * (m.pulse_time - met))
                one = pinned * g * f + (1 - pinned) * usual
                start = m.ages[i if m.rank[i] > m.rank[j] else j] if m.published else met
                both = _race(m.pulse_time - start, g, size, r, f, one)
                h_i, h_j = exp(-r * (met - m.ages[i])), exp(-r * (met - m.ages[j]))
                out[2 * i, 2 * j] = out[2 * j, 2 * i] = _join(h_i, h_j, both, one, usual)
    if not null:
        _migrate(m, r, work[0], work[1], out)


@jit
def _migrate(m: Model, r: float, weights: Floats, mixed: Floats, out: Floats) -> None:
    """Replace each admixed population's B row, and column, by a mixture of rows."""
    for i in range(len(m.ages)):
        if m.migration_time[i] == 0:
            continue
        stays = exp(-r * m.migration_time[i] * (1 - m.x))
        weights[:] = 0
        weights[2 * i] = stays
        weights[2 * i + m.has_b[i]] += 1 - stays
        for j in range(len(m.ages)):
            weights[2 * j] += stays * m.shares[i, j]
            weights[2 * i] -= stays * m.shares[i, j]
        mixed[:] = 0
        for a in range(len(out)):
            if weights[a] != 0:
                for b in range(len(out)):
                    mixed[b] += weights[a] * out[a, b]
        own = 0.0
        for a in range(len(out)):
            own += weights[a] * mixed[a]
            out[a, 2 * i] = out[2 * i, a] = mixed[a]
        out[2 * i, 2 * i] = own


@jit
def class_matrices(m: Model, s: float, wait: float, distances: Floats) -> Floats:
    """Classes by classes by distances. The null model has s = 0."""
    roles, exposure, end = _roles(m, s, wait)
    rows, width = m.rows, 2 * len(m.ages)
    work, base = np.zeros((5, width)), np.empty((width, width))
    out = np.empty((len(rows), len(rows), len(distances)))
    for k in range(len(distances)):
        _fill(m, s == 0, wait, end, roles, exposure, distances[k], work, base)
        for a in range(len(rows)):
            one, two = rows[a, 0], rows[a, 1]
            for b in range(a + 1):
                three, four = rows[b, 0], rows[b, 1]
                total = base[one, three] + base[one, four] + base[two, three] + base[two, four]
                out[a, b, k] = out[b, a, k] = total / 4
    return out


@jit
def deviance(
    matrices: Floats, sampling: Floats, present: NDArray[np.bool_], scatters: Floats
) -> float:
    """The sum of count * log det + trace(inverse * scatter), or NaN if a matrix is not definite.

    `matrices` is classes by classes by `LANES`. Each pattern of `present` classes has a row of
    `scatters`: the lower triangle of its contrasts with its last class, then its count of sites.
    """
    total = 0.0
    sigma = np.empty((len(sampling), len(sampling), LANES))
    column, scaled = np.empty((len(sampling), LANES)), np.empty((len(sampling), LANES))
    determinant = np.empty(LANES)
    for pattern in range(len(present)):
        kept = np.flatnonzero(present[pattern])
        n, last = len(kept) - 1, kept[-1]
        for i in range(n):
            for j in range(i + 1):
                a, b = kept[i], kept[j]
                noise = sampling[last] + (sampling[a] if i == j else 0.0)
                for k in range(LANES):
                    sigma[i, j, k] = (
                        matrices[a, b, k]
                        - matrices[a, last, k]
                        - matrices[b, last, k]
                        + matrices[last, last, k]
                        + noise
                    )
        # The sweep operator leaves minus the inverse; its pivots are Cholesky's, squared.
        determinant[:] = 1
        for p in range(n):
            for k in range(LANES):
                if not sigma[p, p, k] > 0:
                    return np.nan
                determinant[k] *= sigma[p, p, k]
            for i in range(n):
                for k in range(LANES):
                    column[i, k] = sigma[max(i, p), min(i, p), k]
            for i in range(n):
                for k in range(LANES):
                    scaled[i, k] = column[i, k] / column[p, k]
            for i in range(n):
                for j in range(i + 1):
                    for k in range(LANES):
                        sigma[i, j, k] -= scaled[i, k] * column[j, k]
            for i in range(n):
                for k in range(LANES):
                    sigma[max(i, p), min(i, p), k] = scaled[i, k]
            for k in range(LANES):
                sigma[p, p, k] = -1 / column[p, k]
        entry = 0
        for i in range(n):
            for j in range(i + 1):
                weight = 1.0 if i == j else 2.0
                for k in range(LANES):
                    total -= weight * sigma[i, j, k] * scatters[pattern, entry, k]
                entry += 1
        for k in range(LANES):
            total += scatters[pattern, -1, k] * log(determinant[k])
    return total


@jit
def scatter_by_group(frequencies: Floats, groups: Integers, count: int) -> tuple[Floats, float]:
    """For each group of sites the scatter that `deviance` reads, and the terms without a matrix.

    `frequencies` is sites by classes, with NaN for a class without data.
    """
    classes = frequencies.shape[1]
    out, constant = np.zeros((count, classes * (classes - 1) // 2 + 1)), 0.0
    z = np.empty(classes)
    for site in range(len(frequencies)):
        k, mean = 0, 0.0
        for value in frequencies[site]:
            if not np.isnan(value):
                z[k] = value
                k, mean = k + 1, mean + value
        variance = mean / k * (1 - mean / k)
        if k < 2 or not variance > 1e-12:
            continue
        # Contrasts with the mean, as the paper has them, have a determinant smaller by k squared.
        constant += (k - 1) * log(2 * np.pi * variance) - 2 * log(k)
        row, entry = out[groups[site]], 0
        for i in range(k - 1):
            z[i] -= z[k - 1]
            scaled = z[i] / variance
            for j in range(i + 1):
                row[entry + j] += scaled * z[j]
            entry += i + 1
        row[-1] += 1
    return out, constant
