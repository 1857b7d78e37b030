"""A history and a genetic map that training never saw, and the flaws put into their genomes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import demes
import numpy as np
import pandas as pd

from support import GeneticMap, Region, datasets, flaws, io, tracts
from support.core.fingerprint import fingerprint
from support.core.genotypes import concatenate
from support.tracts import History, Simulation
from support.tracts.calling.parameters import shipped_parameters
from support.tracts.calling.recipes import APART

PIECE, PIECES = 5_000_000, 4
"""A replicate is made of independent pieces, which hold more distinct tracts than one stretch."""

TARGETS, SPARE, OUTGROUP = 20, 12, 50
"""The spare individuals of each population choose an array's sites, or admix the outgroup."""

ARRAY_SPACING = 2_700
BINS = 5

CENTROMERE = 26_319_569, 29_419_569
"""The gap in GRCh37's chromosome 20, over which the map has next to no recombination."""


def bottleneck_history() -> History:
    """Eurasians recover from a bottleneck, and Neanderthals split 20,000 generations ago."""
    builder = demes.Builder()
    builder.add_deme("African", epochs=[{"start_size": 13_000}])
    epochs = [{"start_size": 2_000, "end_time": 2_000}, {"start_size": 10_000}]
    builder.add_deme("Eurasian", ancestors=["African"], start_time=2_500, epochs=epochs)
    archaic = [{"start_size": 2_000}]
    builder.add_deme("Neanderthal", ancestors=["African"], start_time=20_000, epochs=archaic)
    builder.add_pulse(sources=["Neanderthal"], dest="Eurasian", time=1_900, proportions=[0.03])
    return History(builder.resolve(), "Eurasian", "African", ("Neanderthal",), 1.25e-8, 1e-8)


def uneven_pulses() -> History:
    """Two thirds of the archaic ancestry are Denisovan."""
    history = tracts.paper_history(pulse_fraction=0.02, denisovan_fraction=0.04)
    return replace(history, mutation_rate=1.25e-8)


def store_key(study: object) -> str:
    """What keeps a store from giving the rows of another `study`, or of other code or networks."""
    return fingerprint((study, shipped_parameters().networks))


@cache
def chromosome_20() -> GeneticMap:
    """The real map, which training never uses."""
    return io.read_genetic_map(datasets.path("genetic-maps/chr20.b37.gmap.gz"))


def joined(pieces: Sequence[Simulation]) -> Simulation:
    """Simulations of consecutive stretches of a contig as one. Only the first has its trees."""
    first, last = pieces[0], pieces[-1]
    return replace(
        first,
        genotypes=concatenate([piece.genotypes for piece in pieces]),
        table=pd.concat([piece.truth for piece in pieces], ignore_index=True),
        region=Region(first.region.contig, first.region.start, last.region.end),
    )


def genome(history: History, replicate: int, seed: int, piece: int = PIECE) -> Simulation:
    """One replicate for a study's seed: 20 Mb of chromosome 20, with individuals to spare."""
    pieces = PIECES * PIECE // piece
    laps = chromosome_20().extent("20").end // (pieces * (piece + APART))
    starts = 100_000 + (piece + APART) * (pieces * (replicate % laps) + np.arange(pieces))
    seeds = np.random.default_rng([seed, replicate]).integers(2**31, size=pieces)
    return joined(
        [
            tracts.simulate(
                history,
                region=Region("20", start, start + piece),
                targets=TARGETS + SPARE,
                outgroup=88 + 2,
                genetic_map=chromosome_20(),
                seed=own,
            )
            for start, own in zip(starts.tolist(), seeds.tolist(), strict=True)
        ]
    )


def _without_centromere(people: Simulation) -> Simulation:
    """No real genotypes come from there."""
    genotypes, truth, (start, end) = people.genotypes, people.truth, CENTROMERE
    sides = (
        truth.assign(end=truth["end"].clip(upper=start)),
        truth.assign(start=truth["start"].clip(end)),
    )
    return replace(
        people,
        genotypes=genotypes.at((genotypes.positions < start) | (genotypes.positions >= end)),
        table=pd.concat(sides, ignore_index=True).query("start < end"),
    )


@dataclass(frozen=True, eq=False)
class Study:
    """What a caller is given of a simulation."""

    people: Simulation
    options: dict[str, Any]

    def call(self, **options: Any) -> tracts.Calls:
        """Call the tracts."""
        people = self.people
        roles = {"target": people.target, "outgroup": people.outgroup, "archaic": people.archaic}
        given = {**roles, "genetic_map": people.genetic_map, **self.options, **options}
        return tracts.call(people.genotypes, **given)

    def measured(self, **options: Any) -> dict[str, float]:
        """The bases called, true and both; and by fifth of the posterior, its sum and the truth."""
        calls, truth = self.call(posterior=True, **options), self.people.truth
        person = asdict(tracts.score(calls.table, truth, by="person"))
        row = {f"person_{name}": person[name] for name in ("called", "true", "both")}
        if calls.provenance.parameters["phased"]:
            row |= asdict(tracts.score(calls.table, truth))
        counts = tracts.posterior_counts(calls.posterior, truth)
        fifth = np.minimum(counts["posterior"] * BINS + 1e-9, BINS - 1).astype(int)
        bases = counts["archaic"] + counts["modern"]
        sums = {
            "bases": bases,
            "expected": bases * counts["posterior"],
            "archaic": counts["archaic"],
        }
        for name, values in sums.items():
            row |= {f"{name}_{i}": round(x) for i, x in enumerate(np.bincount(fifth, values))}
        left_out = sum(int(x.value or 0) for x in calls.checks if x.name == "outgroup")
        return row | {"ancestry_bp": calls.ancestry["archaic_bp"].sum(), "left_out": left_out}


def flawed(whole: Simulation, flaw: str, *, outgroup: int = OUTGROUP, seed: int = 1) -> Study:
    """The targets and outgroup of a `genome`, with a flaw, or several joined by commas."""
    whole = whole if flaw == "centromere sequenced" else _without_centromere(whole)
    target, spare = whole.target[:TARGETS], whole.target[TARGETS:]
    truth = whole.truth[whole.truth["sample"].isin(target)]
    people = replace(whole, target=target, outgroup=whole.outgroup[:outgroup], table=truth)
    options: dict[str, Any] = {}
    for one in flaw.split(", "):
        genotypes = people.genotypes
        match one:
            case "no map":
                options["genetic_map"] = None
            case "no archaic":
                options["archaic"] = None
            case "first archaic only":
                options["archaic"] = dict(list(people.archaic.items())[:1])
            case "variable in the targets":
                genotypes = flaws.ascertain(genotypes, samples=target)
            case "MAF over 1%":
                genotypes = flaws.ascertain(genotypes, samples=target + people.outgroup, maf=0.01)
            case "array":
                genotypes = flaws.ascertain(genotypes, samples=spare[-2:] + whole.outgroup[-2:])
                share = PIECES * PIECE / ARRAY_SPACING / len(genotypes.positions)
                genotypes = flaws.ascertain(genotypes, share=share, seed=seed)
            case "1% genotype error":
                genotypes = flaws.add_errors(genotypes, rate=0.005, seed=seed)
            case "1% allele error":
                genotypes = flaws.add_errors(genotypes, rate=0.01, seed=seed)
            case "20% missing":
                genotypes = flaws.add_missing(genotypes, rate=0.2, seed=seed)
            case "unphased":
                genotypes = flaws.forget_phase(genotypes, samples=target)
            case "a switch per 100 kb":
                people = tracts.degrade(people, switch_rate=1e-5, seed=seed)
                genotypes = people.genotypes
            case "3 carriers in the outgroup":
                people = replace(people, outgroup=whole.outgroup[:88] + spare[:3])
            case "5% admixed outgroup":
                people = replace(people, outgroup=whole.outgroup[:88])
                genotypes = flaws.add_admixture(
                    genotypes, samples=people.outgroup, donors=spare, fraction=0.05, seed=seed
                )
            case "outgroup of 5":
                people = replace(people, outgroup=whole.outgroup[:5])
            case _:
                assert one in ("none", "centromere sequenced"), one
        people = replace(people, genotypes=genotypes)
    return Study(people, options)


def pooled(part: pd.DataFrame, whole: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The ratios of two tables' sums over replicates, by column, and their standard errors."""
    ratio = part.sum() / whole.sum()
    return ratio, (part - ratio * whole).std() * len(part) ** 0.5 / whole.sum()


def summary(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """For each group of `Study.measured` rows: its accuracy, and its worst fifth's calibration."""

    def of(rows: pd.DataFrame) -> pd.Series:
        rows = rows.select_dtypes("number").astype(float)
        sums = rows.sum()
        bases, expected, archaic = (
            rows.filter(regex=f"^{name}_").fillna(0).set_axis(range(BINS), axis=1)
            for name in ("bases", "expected", "archaic")
        )
        gaps, errors = pooled(expected - archaic, bases)
        worst = int(np.nanargmax(gaps.abs()))
        found = {
            "replicates": len(rows),
            "F1": 2 * sums.person_both / (sums.person_called + sums.person_true),
            "precision": sums.person_both / sums.person_called,
            "recall": sums.person_both / sums.person_true,
            "F1 by haplotype": 2 * sums.both / (sums.called + sums.true),
            "named": sums.named / sums.called,
            "named rightly": sums.named_right / sums.named,
            "gap": gaps[worst],
            "its error": errors[worst],
        }
        return pd.Series(found).round(3)

    with np.errstate(invalid="ignore", divide="ignore"):
        return pd.DataFrame({key: of(rows) for key, rows in table.groupby(keys, sort=False)}).T
