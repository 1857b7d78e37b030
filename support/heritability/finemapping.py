"""From associated NIMs to credible NIMs and their regions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from support.core.packed import PackedGenotypes
from support.core.parallel import Progress, parallel_map
from support.heritability.association import SIGNIFICANT_P, associate_in_parts, lead_snps, prune
from support.heritability.covariates import Columns, as_columns, group_traits
from support.heritability.linkage import in_order
from support.heritability.matching import join_snps
from support.heritability.susie import (
    SusieFit,
    SusieModel,
    fit_window,
    ld_mismatch,
    susie_from_summary,
    unit_columns,
)

Floats = NDArray[np.float64]
Index = NDArray[np.intp]

_WINDOW_COLUMNS = ["trait", "anchor", "snps", "effects", "converged", "mismatch"]


@dataclass(frozen=True)
class Pipeline:
    """The steps' thresholds. The defaults are those of Wei et al."""

    p_value: float = SIGNIFICANT_P
    flank: int = 100_000
    """Bases on each side of an anchor."""
    model: SusieModel = field(default_factory=SusieModel)
    max_mismatch: float = 0.005
    """From summary statistics, a window with a larger :func:`ld_mismatch` gets a single effect."""


@dataclass(frozen=True, eq=False)
class FineMapping:
    """Each step's result. The columns snp and anchor hold SNPs' numbers in the genotypes."""

    significant: pd.DataFrame
    """A row an associated NIM: trait, snp, z, and lead (whether it heads a clump)."""
    windows: pd.DataFrame
    """A row an anchor: trait, anchor, snps, effects, converged, mismatch, and kept."""
    sets: pd.DataFrame
    """A row a member of a credible set: trait, anchor, set, snp, pip and is_nim."""
    credible: pd.DataFrame
    """A row a credible NIM: trait, region, snp, chrom, position, id and its largest pip."""

    @property
    def regions(self) -> pd.DataFrame:
        """A row a credible NIM region: trait, region, chrom, first, last and nims."""
        return self.credible.groupby(["trait", "region"], sort=False, as_index=False).agg(
            chrom=("chrom", "first"),
            first=("position", "min"),
            last=("position", "max"),
            nims=("snp", "size"),
        )


_Fitted = tuple[str, int, Index, SusieFit, float]
"""Trait, anchor, the window's SNPs, their fit and the LD mismatch."""


def finemap(
    genotypes: PackedGenotypes,
    traits: Columns,
    is_nim: ArrayLike,
    *,
    covariates: Columns | None = None,
    pipeline: Pipeline | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> FineMapping:
    """Test the NIMs, fine-map all SNPs around the significant ones, and keep what is mostly NIM."""
    steps, nims = pipeline or Pipeline(), np.asarray(is_nim, dtype=bool)
    columns = as_columns(traits, len(genotypes.people), "trait")
    tested = np.flatnonzero(nims)
    parts = associate_in_parts(genotypes.select(snps=tested), columns, covariates, jobs=jobs)
    hits = pd.concat([part.significant(steps.p_value) for part in parts], ignore_index=True)
    significant, anchors = _anchor(genotypes, hits.assign(snp=tested[hits["snp"]]))

    fits: list[_Fitted] = []
    for group in group_traits(columns, covariates):
        unit = pd.DataFrame(group.residuals[group.kept], columns=group.names)
        unit /= np.sqrt((unit**2).sum())
        own = anchors[anchors["trait"].isin(group.names)]
        fit = partial(_from_genotypes, unit, group.kept, steps.model)
        fits += _fit_windows(genotypes, own, np.ones_like(nims), fit, steps, jobs, progress)
    return _conclude(genotypes, nims, significant, fits, steps)


def finemap_summary(
    panel: PackedGenotypes,
    z: ArrayLike,
    is_nim: ArrayLike,
    *,
    people: ArrayLike,
    trait: str = "trait",
    pipeline: Pipeline | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> FineMapping:
    """:func:`finemap` from statistics that :func:`align_summary` has matched to an LD panel.

    Where the panel's LD does not fit a window's statistics, SuSiE would explain the misfit by
    inventing effects. Such a window is fitted with one effect, which needs no LD.
    """
    steps, nims = pipeline or Pipeline(), np.asarray(is_nim, dtype=bool)
    scores = np.asarray(z, dtype=np.float64)
    size = np.broadcast_to(np.asarray(people, dtype=np.float64), scores.shape)
    threshold = -NormalDist().inv_cdf(max(steps.p_value, 1e-320) / 2)
    usable = np.isfinite(scores + size) & (np.count_nonzero(panel.counts[:, [0, 2, 3]], axis=1) > 1)
    hit = np.flatnonzero(nims & usable & (np.abs(scores) > threshold))
    significant, anchors = _anchor(
        panel, pd.DataFrame({"trait": trait, "snp": hit, "z": scores[hit]})
    )
    fit = partial(_from_summary, scores, size, steps)
    fits = _fit_windows(panel, anchors, usable, fit, steps, jobs, progress)
    return _conclude(panel, nims, significant, fits, steps)


def _anchor(genotypes: PackedGenotypes, hits: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The hits with their clumps' leads marked, and the pruned ones that centre the windows."""
    anchor = np.zeros(len(hits), dtype=bool)
    for _, rows in hits.groupby("trait"):
        anchor[rows.index] = np.isin(rows["snp"], prune(genotypes, rows["snp"]))
    return hits.assign(lead=lead_snps(genotypes, hits)), hits[anchor]


_Window = tuple[int, list[str], Index]
"""An anchor, the traits that have it, and the SNPs around it."""
_Fitter = Callable[[PackedGenotypes, Index, list[_Window]], Iterator[_Fitted]]


def _fit_windows(
    genotypes: PackedGenotypes,
    anchors: pd.DataFrame,
    usable: NDArray[np.bool_],
    fit: _Fitter,
    steps: Pipeline,
    jobs: int,
    progress: Progress | None,
) -> list[_Fitted]:
    """Neighbouring anchors' windows overlap, so their LD is worked out together, once."""
    order, at = in_order(genotypes, usable), genotypes.coordinates
    line, traits = at[order], anchors.groupby("snp")["trait"].agg(list)
    groups: dict[int, list[_Window]] = {}
    for anchor in in_order(genotypes, traits.index).tolist():
        first, last = np.searchsorted(line, at[anchor] + np.array([-steps.flank, steps.flank + 1]))
        window = (anchor, traits[anchor], order[first:last])
        groups.setdefault(at[anchor] // max(1, steps.flank), []).append(window)
    tasks = []
    for windows in groups.values():
        snps = in_order(genotypes, np.concatenate([own for _, _, own in windows]))
        tasks.append((genotypes.select(snps=snps), snps, windows))
    results = parallel_map(partial(_run, fit), tasks, jobs=jobs, progress=progress)
    return [one for own in results for one in own]


def _run(fit: _Fitter, task: tuple[PackedGenotypes, Index, list[_Window]]) -> list[_Fitted]:
    return list(fit(*task))


def _part(snps: Index, window: Index) -> slice:
    first = int(np.argmax(snps == window[0]))
    return slice(first, first + len(window))


def _from_genotypes(
    traits: pd.DataFrame,
    kept: NDArray[np.bool_],
    model: SusieModel,
    near: PackedGenotypes,
    snps: Index,
    windows: list[_Window],
) -> Iterator[_Fitted]:
    x = unit_columns(near, kept)
    needed = list({name: None for _, names, _ in windows for name in names})
    ld, r = x.T @ x, dict(zip(needed, traits[needed].to_numpy().T @ x, strict=True))
    for anchor, names, window in windows:
        at = _part(snps, window)
        own = ld[at, at].copy()
        for name in names:
            yield name, anchor, window, fit_window(own, r[name][at], len(x), model), np.nan


def _from_summary(
    z: Floats,
    people: Floats,
    steps: Pipeline,
    near: PackedGenotypes,
    snps: Index,
    windows: list[_Window],
) -> Iterator[_Fitted]:
    x = unit_columns(near, np.ones(len(near.people), dtype=bool))
    ld = x.T @ x
    for anchor, (name,), window in windows:
        at, size = _part(snps, window), float(np.median(people[window]))
        mismatch = ld_mismatch(z[window], ld[at, at], size)
        model = steps.model if mismatch <= steps.max_mismatch else replace(steps.model, effects=1)
        yield name, anchor, window, susie_from_summary(z[window], ld[at, at], size, model), mismatch


def _conclude(
    genotypes: PackedGenotypes,
    is_nim: NDArray[np.bool_],
    significant: pd.DataFrame,
    fits: list[_Fitted],
    steps: Pipeline,
) -> FineMapping:
    """Keep the windows whose united sets are mostly NIMs, and merge those that overlap."""
    windows, members = [], []
    for trait, anchor, snps, fit, mismatch in fits:
        united, pip = {int(snp) for own in fit.sets for snp in snps[own]}, fit.pip
        kept = 2 * is_nim[list(united)].sum() > len(united)
        windows.append((trait, anchor, len(snps), len(fit.alpha), fit.converged, mismatch, kept))
        members += [
            (trait, anchor, number, snps[i], pip[i], is_nim[snps[i]])
            for number, own in enumerate(fit.sets, start=1)
            for i in own
        ]
    table = pd.DataFrame(windows, columns=[*_WINDOW_COLUMNS, "kept"])
    table = table.astype({"anchor": int, "kept": bool})
    sets = pd.DataFrame(members, columns=["trait", "anchor", "set", "snp", "pip", "is_nim"])
    sets = sets.astype({"anchor": int, "snp": int, "pip": float, "is_nim": bool})
    chosen = table[table["kept"]][["trait", "anchor"]]
    chosen = chosen.assign(at=genotypes.coordinates[chosen["anchor"]]).sort_values(["trait", "at"])
    opens = ~(chosen.groupby("trait")["at"].diff() <= 2 * steps.flank)
    chosen["region"] = opens.groupby(chosen["trait"]).cumsum()
    credible = chosen.merge(sets[sets["is_nim"]]).groupby(
        ["trait", "region", "snp"], as_index=False
    )
    best = credible.agg(pip=("pip", "max")).join(
        genotypes.snps[["chrom", "position", "id"]], on="snp"
    )
    order = ["trait", "region", "snp", "chrom", "position", "id", "pip"]
    return FineMapping(significant, table, sets, best[order])


def false_discoveries(
    genotypes: PackedGenotypes,
    found: FineMapping,
    causal: pd.DataFrame,
    is_nim: ArrayLike,
    *,
    flank: int = 100_000,
) -> pd.DataFrame:
    """Score simulated traits, whose `causal` SNPs are in the columns trait and snp.

    A significant NIM is true if a causal NIM lies within `flank` bases, and a region if one of its
    credible NIMs is causal. A row for each trait and method (association or fine-mapping) has the
    counts true and false, and fdp, which is 0 where nothing was found.
    """
    at, rows = genotypes.coordinates, []
    for trait, own in causal.groupby("trait", sort=False):
        nims = own["snp"].to_numpy()[np.asarray(is_nim)[own["snp"]]]
        hits = at[found.significant["snp"][found.significant["trait"] == trait]]
        line = np.sort(at[nims])
        near = np.searchsorted(line, hits + flank, "right") > np.searchsorted(line, hits - flank)
        credible = found.credible[found.credible["trait"] == trait]
        right = credible["snp"].isin(nims).groupby(credible["region"]).any().to_numpy(bool)
        for method, true in (("association", near), ("fine-mapping", right)):
            rows.append(
                (trait, method, true.sum(), (~true).sum(), (~true).sum() / max(1, len(true)))
            )
    return pd.DataFrame(rows, columns=["trait", "method", "true", "false", "fdp"])


def join_functions(credible: pd.DataFrame, functions: pd.DataFrame) -> pd.DataFrame:
    """Add to `credible` NIMs the other columns of a table of annotations, by chrom and position.

    A NIM has a row for each of its annotations, or one row of NaN.
    """
    further = functions.drop(columns=["chrom", "position"]).reset_index(drop=True)
    further = further.rename(columns={name: f"{name}_annotation" for name in credible})
    pairs = join_snps(credible, functions).set_index("snp")["row"]
    rows = credible.reset_index(drop=True).join(pairs.rename("_row"))
    return rows.join(further, on="_row").drop(columns="_row").reset_index(drop=True)
