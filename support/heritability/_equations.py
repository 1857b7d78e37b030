"""The normal equations of Haseman-Elston regression, and the quantities that follow from them."""

import numpy as np
from numpy.typing import NDArray

from support.core.errors import InputError
from support.heritability.bins import Bins
from support.heritability.covariates import TraitGroup

Floats = NDArray[np.float64]

_SINGULAR = 1e-11


def solve(linear: Floats, traces: Floats, group: TraitGroup, bins: Bins) -> Floats:
    """Variance components: replicates by bins, then the residual, by traits."""
    sizes = linear[:, :, 0]
    count = sizes.shape[1]
    matrix = np.empty((len(traces), count + 1, count + 1))
    matrix[:, :count, :count] = traces / (sizes[:, :, None] * sizes[:, None, :])
    matrix[:, :count, count] = matrix[:, count, :count] = linear[:, :, 1] / sizes
    matrix[:, count, count] = group.people - group.basis.shape[1]
    _check_rank(matrix, [*(f"bin {name}" for name in bins.names), "the residual"])
    right = np.empty((len(linear), count + 1, len(group.names)))
    right[:, :count] = linear[:, :, 2:] / sizes[:, :, None]
    right[:, count] = (group.residuals**2).sum(axis=0)
    return np.linalg.solve(matrix, right)


def _check_rank(matrices: Floats, names: list[str]) -> None:
    scale = np.abs(matrices).max(axis=(1, 2), keepdims=True)
    smallest = np.abs(np.linalg.eigvalsh(matrices / scale)).min(axis=1)
    if (singular := smallest < _SINGULAR).any():
        values, vectors = np.linalg.eigh(matrices[singular.argmax()])
        null = np.abs(vectors[:, np.abs(values).argmin()])
        involved = " and ".join(names[k] for k in sorted(np.argsort(-null)[:4]) if null[k] > 0.05)
        raise InputError(
            "The system of equations is singular"
            f"{'' if singular[0] else ' once a jackknife block is left out'}: these people cannot "
            f"tell apart the variance of {involved}. Merge or drop bins that hold the same "
            "genotypes, or whose SNPs do not vary among the people who have the trait."
        )


def quantities(components: Floats, bins: Bins) -> dict[str, Floats]:
    """Each reported quantity, replicates by traits. The matching weights are those of all SNPs."""
    h2 = components[:, :-1] / components.sum(axis=1, keepdims=True)
    found = {"h2_total": h2.sum(axis=1)}
    if bins.holds_nims.any():
        found["h2_nim"] = h2[:, bins.holds_nims].sum(axis=1)
    if pairs := bins.partners:
        nim, modern, sizes = list(pairs), list(pairs.values()), bins.sizes
        found["h2_matched"] = (sizes[nim] / sizes[modern]) @ h2[:, modern]
        found["delta_h2"] = h2[:, nim].sum(axis=1) - found["h2_matched"]
    for k, name in enumerate([*bins.names, "residual"]):
        found[f"sigma2_{name}"] = components[:, k]
    if len(bins.names) > 1:
        for k, name in enumerate(bins.names):
            found.setdefault(f"h2_{name}", h2[:, k])
    return found
