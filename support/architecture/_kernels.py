"""The inner loops: the mixture likelihood, haplotype copying and the Gibbs sweep."""

import math

import numpy as np
from numpy.typing import NDArray

from support.core.jit import jit

Floats = NDArray[np.float64]

_BLOCK = 128


@jit
def _decay(x: float) -> float:
    """exp(-x) to 13 digits for 0 <= x <= 300, in arithmetic that vectorises as `exp` does not."""
    y = min(x, 300.0) * (-1 / 1024)
    tail = 1 / 720 + y * (1 / 5040 + y * (1 / 40320 + y * (1 / 362880 + y / 3628800)))
    value = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * tail)))))
    return value**1024  # Compiled as ten squarings.


@jit
def _add_node(total: Floats, weight: Floats, half: Floats, shift: Floats, variance: float) -> None:
    height, precision = 1 / np.sqrt(variance), 1 / variance
    for i in range(len(half)):
        total[i] += weight[i] * height * _decay(half[i] * precision - shift[i])


@jit
def _add_noisy_node(
    total: Floats, weight: Floats, half: Floats, shift: Floats, variance: float, noise: Floats
) -> None:
    for i in range(len(half)):
        height = 1 / np.sqrt(variance + noise[i])
        total[i] += weight[i] * height * _decay(half[i] * height * height - shift[i])


@jit
def _sum_of_logs(first: Floats, second: Floats, size: int) -> float:
    """The sum of log(first * second), with one logarithm unless the product leaves the range."""
    product = 1.0
    for i in range(size):
        product *= first[i] * second[i]
    if 1e-250 < product < 1e250:
        return math.log(product)
    total = 0.0
    for i in range(size):
        total += math.log(first[i] * second[i])
    return total


@jit
def mixture_log_likelihood(
    squares: Floats,
    noise: Floats,
    rows: NDArray[np.intp],
    weights: Floats,
    variances: Floats,
    floors: int,
) -> Floats:
    """Points by floors: the log-likelihood of a scale mixture of normals, less log(2 pi)/2 a SNP.

    SNP i has weight `weights[rows[i], j]` on variance `variances[point, j] + noise[i]`. Floor k
    allows the nodes from k upwards only, so one running sum from the top serves every floor.
    """
    points, nodes = variances.shape
    result = np.zeros((points, floors))
    own, inverse_mass = np.empty((nodes, _BLOCK)), np.empty((floors, _BLOCK))
    running, shift = np.empty(_BLOCK), np.empty(_BLOCK)
    noisy = noise.max() > 0
    for start in range(0, len(squares), _BLOCK):
        half, error = squares[start : start + _BLOCK] / 2, noise[start : start + _BLOCK]
        size = len(half)
        for i in range(size):
            row = weights[rows[start + i]]
            for j in range(nodes):
                own[j, i] = row[j]
        running[:] = 0
        for j in range(nodes - 1, -1, -1):
            for i in range(size):
                running[i] += own[j, i]
            if j < floors:
                for i in range(size):
                    inverse_mass[j, i] = 1 / running[i]
        for point in range(points):
            widest, shifted = max(variances[point, 0], variances[point, -1]), 0.0
            for i in range(size):
                running[i] = 0
                shift[i] = half[i] / (widest + error[i])
                shifted += shift[i]
            for j in range(nodes - 1, -1, -1):
                if noisy:
                    _add_noisy_node(running, own[j], half, shift, variances[point, j], error)
                else:
                    _add_node(running, own[j], half, shift, variances[point, j])
                if j < floors:
                    result[point, j] += _sum_of_logs(running, inverse_mass[j], size) - shifted
    return result


@jit
def copy_haplotypes(
    panel: NDArray[np.int8], hazard: Floats, flip: float, count: int, rng: np.random.Generator
) -> NDArray[np.int8]:
    """`count` mosaics of the rows of `panel`. `hazard` is the expected switches so far."""
    templates, sites = panel.shape
    copies = np.empty((count, sites), dtype=np.int8)
    for copy in copies:
        start = 0
        while start < sites:
            end = np.searchsorted(hazard, hazard[start] + rng.standard_exponential(), side="right")
            source, target = panel[int(rng.random() * templates), start:end], copy[start:end]
            for site in range(len(source)):
                target[site] = source[site]
            start = int(end)
        if flip > 0:
            site = rng.geometric(flip) - 1
            while site < sites:
                copy[site] = 1 - copy[site]
                site += rng.geometric(flip)
    return copies


@jit
def gibbs_sweep(
    genotypes: NDArray[np.float32],
    projected: bool,
    norms: Floats,
    residual: NDArray[np.float32],
    effects: Floats,
    variances: Floats,
    prior_log_odds: float,
    noise: float,
    rng: np.random.Generator,
) -> None:
    """Redraw each of `effects` given the rest, and keep `residual` in step. Rows are SNPs.

    If `projected`, `genotypes` and `residual` have both been multiplied by the genotypes already.
    """
    for j in range(len(effects)):
        row, dot = genotypes[j], np.float32(0)
        if projected:
            dot = residual[j]
        else:
            for i in range(len(row)):
                dot += row[i] * residual[i]
        score = (dot + norms[j] * effects[j]) / noise
        precision = norms[j] / noise + 1 / variances[j]
        against = math.sqrt(variances[j] * precision) * math.exp(
            -prior_log_odds - score * score / (2 * precision)
        )
        new = 0.0
        if rng.random() * (1 + against) < 1:
            new = score / precision + rng.standard_normal() / math.sqrt(precision)
        if new != effects[j]:
            change = np.float32(effects[j] - new)
            for i in range(len(row)):
                residual[i] += change * row[i]
            effects[j] = new
