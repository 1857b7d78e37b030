"""LD score regression, stratified by ancestry."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from support.core.errors import InputError
from support.core.jackknife import block_sums, contiguous_blocks, jackknife_se, leave_one_out


def ld_score_regression(
    z: ArrayLike,
    scores: ArrayLike,
    *,
    people: ArrayLike,
    snps: ArrayLike,
    blocks: int = 200,
    drop_outliers: bool = False,
) -> pd.DataFrame:
    """Heritability from association statistics, with a free intercept; see :eq:`nim-ldsc`.

    It matches on neither frequency nor LD, and is here for comparison.

    Parameters
    ----------
    z
        In genome order. A SNP with NaN here or in `scores` is left out.
    scores
        LD scores: one column, or two, with NIMs and with modern human SNPs.
    people
        The study's size, as one number or one a SNP.
    snps
        How many SNPs each column of `scores` was summed over, in the whole genome.
    drop_outliers
        Leave out squared statistics of max(80, N / 1000) or more, as the program ldsc does. In a
        small genome that removes true signal.

    Returns
    -------
    Estimate and se, indexed by quantity: h2_total and intercept, and with two columns h2_nim,
    h2_matched (as many average modern human SNPs) and delta_h2.
    """
    chi2, counts = np.asarray(z, dtype=np.float64) ** 2, np.atleast_1d(snps).astype(np.float64)
    split = np.asarray(scores, dtype=np.float64).reshape(len(chi2), -1)
    if split.shape[1] != len(counts) or len(counts) > 2:
        raise InputError("Give one or two columns of LD scores, and a count of SNPs for each.")
    size = np.broadcast_to(np.asarray(people, dtype=np.float64), chi2.shape)
    used = np.isfinite(chi2 + split.sum(axis=1) + size)
    if drop_outliers:
        used &= chi2 < max(80, np.nanmax(size) / 1000)
    chi2, split, size = chi2[used], split[used], size[used]
    block = contiguous_blocks(len(chi2), blocks)

    score, total = split.sum(axis=1), counts.sum()
    rough = np.clip(total * (chi2.mean() - 1) / (size * score).mean(), 0, 1)
    score = np.maximum(score, 1)
    weight = 1 / (score * (1 + size * rough * score / total) ** 2)
    design = np.c_[split * size[:, None] / total, np.ones(len(chi2))]
    terms = (design * weight[:, None])[:, :, None] * np.c_[design, chi2][:, None, :]
    shares = block_sums(terms, block, blocks)
    sums = np.r_[[shares.sum(axis=0)], leave_one_out(shares)]
    if (np.linalg.matrix_rank(sums[:, :, :-1]) < design.shape[1]).any():
        raise InputError(
            "The regression is singular: the LD scores do not vary, or the NIMs lie within one "
            "jackknife block. It needs more of the genome."
        )
    solved = np.linalg.solve(sums[:, :, :-1], sums[:, :, -1:])[:, :, 0]
    tau = solved[:, :-1] / total
    found = {"h2_total": tau @ counts}
    if len(counts) == 2:
        nim, matched = counts[0] * tau.T
        found |= {"h2_nim": nim, "h2_matched": matched, "delta_h2": nim - matched}
    values = pd.DataFrame(found | {"intercept": solved[:, -1]}).rename_axis(columns="quantity")
    return pd.DataFrame({"estimate": values.iloc[0], "se": jackknife_se(values[1:])})
