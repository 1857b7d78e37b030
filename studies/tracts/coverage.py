"""Make ``data/tracts/coverage.tsv``: accuracy on ancient genomes against coverage.

    python -m studies.tracts.coverage --admixfrog PYTHON [--store DIR]

PYTHON is an interpreter that has admixfrog, which needs pandas below 3. With a store, an
interrupted run goes on where it stopped. Empty it after changing the code.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from studies.tracts import admixfrog
from support import datasets, io, tracts
from support.core.genotypes import MISSING, Genotypes
from support.core.parallel import parallel_map
from support.core.read_counts import ReadCounts
from support.core.reads import genotype_likelihoods
from support.core.regions import Region
from support.tracts import Simulation

COVERAGES = (0.1, 0.3, 1.0, 3.0, 10.0)
TARGETS, OUTGROUP, CHROMOSOMES = 5, 50, 6
CAPTURE_SPACING = 2_700
"""Bases for each site, as on the 1240k panel."""

DESIGNS = {
    "shotgun": (tracts.paper_history(), 20_000_000),
    "capture": (tracts.paper_history(pulse_time=200, pulse_fraction=0.05), 25_000_000),
}

_ESTIMATING = "--est-F --est-tau --est-error --ancestral-prior 1"
TUNED = {
    "shotgun": (5_000, f"--filter-delta 0.99 {_ESTIMATING}", (0.6, 0.8)),
    "capture": (10_000, "", (0.55, 0.85)),
}
"""admixfrog's best of those tried on other seeds: bin, options, thresholds under 1x and from it."""


def chromosome(work: tuple[str, int]) -> Simulation:
    """Four further people, half of them from the outgroup, choose the sites of the panel."""
    design, number = work
    history, length = DESIGNS[design]
    seed = 50_000 + 100 * list(DESIGNS).index(design) + number
    sizes: dict[str, Any] = {"targets": TARGETS + 2, "outgroup": OUTGROUP + 2}
    people = tracts.simulate(history, region=Region(str(number), 0, length), **sizes, seed=seed)
    genotypes = people.genotypes
    if design == "capture":
        calls = genotypes.read(people.region, people.target[-2:] + people.outgroup[-2:]).calls
        heterozygous = np.flatnonzero((calls[:, :, 0] != calls[:, :, 1]).any(axis=1))
        rng = np.random.default_rng(seed)
        sites = np.sort(rng.choice(heterozygous, length // CAPTURE_SPACING, replace=False))
        columns = ("positions", "alleles", "calls", "phased", "ancestral")
        genotypes = replace(genotypes, **{x: getattr(genotypes, x)[sites] for x in columns})
    target = people.target[:TARGETS]
    return replace(
        people,
        genotypes=genotypes,
        truth=people.truth[people.truth["sample"].isin(target)],
        target=target,
        outgroup=people.outgroup[:OUTGROUP],
    )


def _likeliest(genotypes: Genotypes, reads: ReadCounts) -> Genotypes:
    counts = reads.at(genotypes.contig, genotypes.positions, genotypes.alleles, reads.samples)
    likelihoods = genotype_likelihoods(counts, genotypes.alleles, error=0.005, damage=0.02)
    doses = np.nan_to_num(likelihoods).argmax(axis=2)[:, :, None]
    calls, phased = genotypes.calls.copy(), genotypes.phased.copy()
    calls[:, :TARGETS] = np.where(counts.any(axis=2, keepdims=True), doses > [1, 0], MISSING)
    phased[:, :TARGETS] = False
    return replace(genotypes, calls=calls, phased=phased)


def _trials(
    people: Simulation, reads: ReadCounts, design: str, coverage: float
) -> Iterator[tuple[str, Genotypes, dict[str, Any]]]:
    genotypes, seed = people.genotypes, int(people.region.contig)
    yield "reads", genotypes, {"reads": reads}
    yield "pseudo-haploid calls", tracts.pseudo_haploid(genotypes, reads, seed=seed), {}
    if design == "shotgun":
        yield "pattern on called genotypes", _likeliest(genotypes, reads), {"model": "pattern"}
    if coverage == 1:
        mixed = tracts.sequence(people, coverage=coverage, contamination=0.1, seed=seed)
        yield "reads, 10% contamination", genotypes, {"reads": mixed}


def run(
    python: Path, design: str, genome: list[Simulation], coverage: float
) -> list[dict[str, Any]]:
    """Each caller's bases on each chromosome. admixfrog is given a person's whole genome."""
    reads = [
        tracts.sequence(people, coverage=coverage, seed=int(1_000 * coverage) + i)
        for i, people in enumerate(genome)
    ]
    rows = []

    def add(caller: str, people: Simulation, called: pd.DataFrame, **more: Any) -> None:
        result = tracts.score(called, people.truth, by="person")
        key = {"design": design, "coverage": coverage, "caller": caller}
        bases = {name: getattr(result, name) for name in ("called", "true", "both")}
        rows.append({**key, "chromosome": people.region.contig, **bases, **more})

    for people, own in zip(genome, reads, strict=True):
        roles: dict[str, Any] = {"outgroup": people.outgroup, "archaic": people.archaic}
        for caller, genotypes, options in _trials(people, own, design, coverage):
            start = time.process_time()
            calls = tracts.call(genotypes, target=people.target, **roles, **options)
            seconds, rates = time.process_time() - start, calls.fits[["error_rate", "damage"]]
            add(caller, people, calls.tracts, seconds=seconds, **rates.astype(float).median())

    width, flags, thresholds = TUNED[design]
    settings = {
        "admixfrog, defaults": ((10_000, ""), 0.5),
        "admixfrog, tuned": ((width, flags), thresholds[coverage >= 1]),
    }
    distinct = list(dict.fromkeys(setting for setting, _ in settings.values()))
    keys = [(name, setting) for setting in distinct for name in genome[0].target]
    # The first run compiles, so it is made once more and not counted.
    runs = [(name, reads, *setting) for name, setting in [keys[-1], *keys]]
    results = dict(zip(keys, admixfrog.posteriors(python, genome, runs)[1:], strict=True))
    for caller, (setting, threshold) in settings.items():
        tables, times = zip(*(results[name, setting] for name in genome[0].target), strict=True)
        bins = pd.concat(tables)
        for people in genome:
            called = (bins["chrom"] == people.region.contig) & (bins["posterior"] >= threshold)
            add(caller, people, bins[called], seconds=sum(times) / len(genome))
    return rows


def main(
    python: Annotated[Path, typer.Option("--admixfrog")], store: Path | None = None, jobs: int = 1
) -> None:
    """Run every design at every coverage, and write the table."""
    rows = []
    for design in DESIGNS:
        work = [(design, number + 1) for number in range(CHROMOSOMES)]
        genome = list(parallel_map(chromosome, work, jobs=jobs, store=store))
        job = partial(run, python, design, genome)
        for own in parallel_map(job, COVERAGES, jobs=jobs, store=store, key=design):
            rows += own
    io.write_table(pd.DataFrame(rows).round(5), datasets.path("tracts") / "coverage.tsv")


if __name__ == "__main__":
    typer.run(main)
