"""Whether Markov chains have mixed. Draws come as chains by iterations."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _halves(draws: Floats) -> tuple[Floats, float, float]:
    """Each chain cut in two, the variance within the halves, and the variance overall."""
    length = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :length], draws[:, -length:]])
    within = halves.var(axis=1, ddof=1).mean()
    return halves, within, within * (length - 1) / length + halves.mean(axis=1).var(ddof=1)


def split_r_hat(draws: Floats) -> float:
    """The spread of all draws over the spread within half-chains. It nears 1 as they mix."""
    _, within, overall = _halves(draws)
    return float(np.sqrt(overall / within))


def effective_size(draws: Floats) -> float:
    """How many independent draws would give the mean as precisely, by Geyer's rule."""
    halves, within, overall = _halves(draws)
    length = halves.shape[1]
    spectrum = np.fft.rfft(halves - halves.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[:, :length].mean(axis=0) / (length - 1)
    correlation = 1 - (within - covariance) / overall
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    time = 2 * np.minimum.accumulate(np.maximum(pairs, 0)).sum() - 1
    return float(halves.size / max(time, 1))
