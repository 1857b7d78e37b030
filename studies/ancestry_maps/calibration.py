"""How often each test rejects at 5%, with 199 resamples, when there is no effect and when one is.

python -m studies.ancestry_maps.calibration simulated | shifted | neutral

simulated: random maps of chromosomes 17 and 21 against the real genes and recombination rates, and
simulated conservation, SNPs and interactions. shifted: the real diCal-admix map of Europeans, each
chromosome turned at random, against the real genes and rates. It needs the public data.
neutral: random maps whose tracts are shorter where the real recombination rate is higher.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.stats import spearmanr

from studies.ancestry_maps import tables
from support import datasets, io, tracts
from support.io.tract_maps import read_tracts

MAPS, PLANTED_MAPS = 500, 50
LENGTHS = {"17": 81_195_210, "21": 48_129_895}
GENETIC_MAP = io.read_genetic_map(datasets.path("ancestry_maps/coarse.b37.gmap.gz"))
Rows = Iterator[tuple[str, str, float]]


def _plan(seed: int) -> tracts.Resampling:
    return tracts.Resampling(199, seed=10_000 + seed)


def _family_rows(found: pd.DataFrame) -> Rows:
    for name, block, exact in found[["name", "p_value", "p_exact"]].to_numpy():
        yield from ((name, "block", block), (name, "independent", exact))


class _Annotations:
    """Fixed annotations of the small genome, and every test against them."""

    def __init__(self) -> None:
        rng = np.random.default_rng(0)
        self.genes = tables.genes().query("chrom in @LENGTHS").reset_index(drop=True)
        self.sets = tables.families(self.genes)
        self.sets["scattered"] = list(rng.choice(self.genes["name"], 50, replace=False))
        track = tracts.skyline(tracts.random_map(LENGTHS, seed=0))
        windows = track.table()
        self.conservation = gaussian_filter1d(rng.normal(size=len(windows)), 20)
        self.rate = track.recombination(GENETIC_MAP)
        # Hits come five to a locus, and a third of the interactions are between neighbours.
        at = np.repeat(rng.choice(len(windows) - 5, 40), 5) + rng.integers(5, size=200)
        self.snps = windows.iloc[at].assign(end=lambda rows: rows["start"] + 1)
        weights = rng.pareto(2, len(self.genes))
        ends = rng.choice(len(weights), (1_500, 2), p=weights / weights.sum())
        ends[:500, 1] = np.maximum(ends[:500, 0] - 1, 0)
        self.edges = pd.DataFrame(self.genes["name"].to_numpy()[ends])
        degree = np.bincount(ends.ravel(), minlength=len(weights))

        def under(rows: pd.DataFrame) -> "np.typing.NDArray[np.bool_]":
            return np.isfinite(track.average(rows.assign(value=1.0)))

        self.genic = under(self.genes)
        # What a planted effect adds to the map, whose mean is 0.03.
        self.effects = {
            "genes against the rest": 0.03 * self.genic,
            "sign test": 0.03 * self.genic,
            "GWAS SNPs": 0.06 * under(self.snps),
            "conservation": 0.01 * (self.conservation < 0),
            "recombination": 0.01 * (self.rate > np.nanmedian(self.rate)),
            "interaction degree": 0.03 * under(self.genes[degree <= 1]),
            "gene sets": 0.15
            * under(self.genes[self.genes["name"].isin(np.concatenate(list(self.sets.values())))]),
        }

    def test(self, seed: int, planted: bool) -> Rows:
        ancestry, how = tracts.random_map(LENGTHS, seed=seed), _plan(seed)
        plain = tracts.skyline(ancestry)
        on = {x: replace(plain, values=plain.values + planted * y) for x, y in self.effects.items()}

        for name, rows in (("genes against the rest", self.genes), ("GWAS SNPs", self.snps)):
            yield name, "block", tracts.overlap_test(on[name], rows, resampling=how)["p_value"][0]
        for name, x in (("conservation", self.conservation), ("recombination", self.rate)):
            yield name, "block", tracts.correlation_test(on[name], x, resampling=how)["p_value"][0]
            known = np.isfinite(x)
            yield name, "independent", spearmanr(on[name].values[known], x[known]).pvalue
        # The small genome is cut in 23, to stand for the chromosomes.
        pieces = zip(
            *(np.array_split(x, 23) for x in (on["sign test"].values, self.genic)), strict=True
        )
        gaps = [x[inside].mean() - x[~inside].mean() for x, inside in pieces if inside.any()]
        yield "sign test", "binomial", tracts.sign_test(gaps)[2]
        found = tracts.gene_set_test(on["gene sets"], self.genes, self.sets, resampling=how)
        yield from _family_rows(found)
        found = tracts.degree_test(on["interaction degree"], self.genes, self.edges, resampling=how)
        yield "interaction degree", "block", found["p_value"][0]
        if planted:  # Each haplotype loses half of the tracts on genes that have partners.
            rows = ancestry.tracts
            first, last = plain.locate(rows, "tracts")
            joined = self.genes[self.genes["name"].isin(self.edges.to_numpy().ravel())]
            before = np.append(0, np.cumsum(np.isfinite(plain.average(joined.assign(value=1.0)))))
            lost = (before[last] > before[first]) & (
                np.random.default_rng(seed).random(len(rows)) < 0.5
            )
            ancestry = replace(ancestry, tracts=rows[~lost])
        found = tracts.cointrogression_test(ancestry, self.genes, self.edges, resampling=how)
        yield "co-introgression", "block", found["p_value"][0]


def _rates(rows: list[tuple[str, str, float]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=["test", "null", "p"])
    groups = (table["p"] <= 0.05).groupby([table["test"], table["null"]], sort=False)
    return groups.agg(maps="size", rejected="mean")


def simulated(maps: int = MAPS, planted_maps: int = PLANTED_MAPS) -> pd.DataFrame:
    study = _Annotations()
    null = _rates([row for seed in range(maps) for row in study.test(1 + seed, False)])
    found = _rates([row for seed in range(planted_maps) for row in study.test(1001 + seed, True)])
    return null.assign(planted_maps=found["maps"], found=found["rejected"]).reset_index()


def shifted(maps: int = MAPS) -> pd.DataFrame:
    path = datasets.fetch("tract-maps") / "steinruecken_2018_regions_superpop.bg"
    regions = read_tracts([path], column="CEU").tracts.query("value > 0").drop(columns="value")
    arms = io.read_mask(datasets.path("ancestry_maps/arms.b37.bed"))
    track = tracts.skyline(tracts.AncestryMap(regions, arms), window=50_000)
    genes, rate, rows = tables.genes(), track.recombination(GENETIC_MAP), []
    sets, known = tables.families(genes), np.isfinite(rate)
    for seed in range(maps):
        turned, how = track.shifted(seed=seed), _plan(seed)
        rows += _family_rows(tracts.gene_set_test(turned, genes, sets, resampling=how))
        p = tracts.correlation_test(turned, rate, resampling=how)["p_value"][0]
        naive = spearmanr(turned.values[known], rate[known]).pvalue
        rows += [("recombination", "block", p), ("recombination", "independent", naive)]
    return _rates(rows).reset_index()


def neutral(maps: int = MAPS) -> pd.DataFrame:
    rows = []
    for seed in range(maps):
        track = tracts.skyline(tracts.random_map(LENGTHS, genetic_map=GENETIC_MAP, seed=seed))
        rate, how = track.recombination(GENETIC_MAP), _plan(seed)
        planted = replace(track, values=track.values + 0.01 * (rate > np.nanmedian(rate)))
        found = {
            "Spearman": tracts.correlation_test(track, rate, resampling=how),
            "in genetic distance": tracts.recombination_test(track, GENETIC_MAP, resampling=how),
        }
        if seed < PLANTED_MAPS:
            found["planted"] = tracts.recombination_test(planted, GENETIC_MAP, resampling=how)
        rows += [(name, "block", own["p_value"][0]) for name, own in found.items()]
    return _rates(rows).reset_index()


if __name__ == "__main__":
    name = sys.argv[1]
    study = {"simulated": simulated, "shifted": shifted, "neutral": neutral}[name]
    tables.save(study(), f"calibration-{name}.tsv")
