"""Tracts as callers write them: our BED, hmmix's and IBDmix's tables, or any BED."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from support.core.errors import InputError, unknown_name
from support.io._files import PathLike
from support.io.bed import read_bed
from support.io.tables import bad_cell, numbers

_OPTIONAL = ["sample", "individual", "haplotype", "source", "posterior"]
_OPTIONAL += ["state", "mean_prob", "name", "ID", "slod", "LOD"]
_HMMIX_NAME = r"(.+?)(?:\.(?:hap(\d+)|diploid))?(?:\.(?:txt|tsv|csv|bed))?(?:\.gz)?"
# The least score and length that each program's authors use.
_FILTERS = {"hmmix": (0.8, 0), "IBDmix": (4.0, 50_000), "BED": (None, 0)}


@dataclass(frozen=True, eq=False)
class TractFiles:
    """What the files of one map hold."""

    tracts: pd.DataFrame
    """chrom, start, end and, where known, sample and haplotype, or else value."""
    people: list[str]
    """Everyone named, also those whose tracts were all filtered out."""
    ploidy: int
    """1 if these are hmmix's files of one haplotype a person."""
    notes: list[str]


def files_of(paths: Sequence[PathLike]) -> list[Path]:
    """`paths`, with each folder replaced by the files in it."""
    files = []
    for path in map(Path, paths):
        own = sorted(x for x in path.glob("[!.]*") if x.is_file()) if path.is_dir() else [path]
        if not own:
            raise InputError(f"The folder {path} is empty.")
        files += own
    return files


def read_tracts(
    paths: Sequence[PathLike],
    *,
    source: str | None = None,
    column: str | None = None,
    min_score: float | None = None,
    min_length: int | None = None,
) -> TractFiles:
    """Read one map from files or folders, whose format is told from their columns.

    Parameters
    ----------
    source
        Keep the rows with this value in the column source.
    column
        The column that holds each region's ancestry, for a map without people.
    min_score, min_length
        By default hmmix's segments need a mean_prob of 0.8, and IBDmix's a LOD of 4 and 50 kb.
        Our own score is the posterior. hmmix's files name the person, as in ``NA12878.hap1.txt``.
    """
    parts, people, kinds, notes = [], dict[str, None](), set(), dict[str, int]()
    sources, haplotypes = set[str](), set[tuple[str, str]]()
    for path in files_of(paths):
        table = read_bed(path, (*_OPTIONAL, *([column] if column else [])))
        kind, score = _standardise(table)
        if kind == "hmmix":
            if "sample" not in table:
                sample, haplotype = _hmmix_person(path)
                table = table.assign(sample=sample, haplotype=haplotype)
                people[sample] = None
                haplotypes.add((sample, haplotype))
            archaic = table["state"].str.match("archaic|neander|denisova", case=False)
            for line in table.index[~archaic & (table["state"].str.casefold() != "human")][:1]:
                raise bad_cell(table, "state", line, "is not one of hmmix's, Human and Archaic")
            table = table[archaic]
        least, shortest = _FILTERS[kind]
        least = least if min_score is None else min_score
        shortest = shortest if min_length is None else min_length
        people |= dict.fromkeys(table["sample"].unique() if "sample" in table else [])
        keep = {f"shorter than {shortest:,} bases": table["end"] - table["start"] >= shortest}
        if least is not None:
            _require(table, score, path)
            keep[f"with {score} under {least:g}"] = pd.Series(
                numbers(table, score) >= least, table.index
            )
        if source:
            _require(table, "source", path)
            sources |= set(table["source"])
            keep["of another source"] = table["source"].str.casefold() == source.casefold()
        if column:
            _require(table, column, path)
            table["value"] = numbers(table, column)
            for line in table.index[table["value"] < 0][:1]:
                raise bad_cell(table, column, line, "is negative, so it is no share of ancestry")
        for why, kept in keep.items():
            notes[why] = notes.get(why, 0) + int((~kept[table.index]).sum())
            table = table[kept[table.index]]
        further = ["value"] if column else [x for x in ("sample", "haplotype") if x in table]
        parts.append(table[["chrom", "start", "end", *further]])
        kinds.add(kind)
    if source and sources and source.casefold() not in {name.casefold() for name in sources}:
        raise unknown_name("source", source, sources)
    if len({"sample" in part for part in parts}) > 1:
        raise InputError("Some files of this map name people and some do not. Give one kind.")
    tracts = pd.concat(parts, ignore_index=True).fillna({"haplotype": "."})
    lines = [
        f"Read {len(tracts):,} intervals from {len(parts):,} {'/'.join(sorted(kinds))} file(s)."
    ]
    lines += [f"Left out {count:,} {why}." for why, count in notes.items() if count]
    named = list(people) if "sample" in tracts else []
    return TractFiles(tracts, named, _ploidy(haplotypes), lines)


def _require(table: pd.DataFrame, column: str, path: Path) -> None:
    if column not in table:
        raise InputError(f"{path} has no column {column}. It has: {', '.join(table.columns)}.")


def _standardise(table: pd.DataFrame) -> tuple[str, str]:
    """Give `table` a column sample and BED's coordinates. Returns its format and score column."""
    kind, score, names = "BED", "posterior", ["sample", "individual"]
    if "state" in table and "mean_prob" in table:
        kind, score, names = "hmmix", "mean_prob", [*names, "name"]
    elif "ID" in table and ("slod" in table or "LOD" in table):
        kind, score, names = "IBDmix", "slod" if "slod" in table else "LOD", ["ID"]
        table[["start", "end"]] = (table[["start", "end"]] - 1).clip(lower=0)
    if own := next((name for name in names if name in table), None):
        for line in table.index[table[own] == ""][:1]:
            raise bad_cell(table, own, line, "is empty. Give the person's ID")
        table["sample"] = table[own]
    return kind, score


def _hmmix_person(path: Path) -> tuple[str, str]:
    match = re.fullmatch(_HMMIX_NAME, path.name, re.IGNORECASE)
    assert match
    return match[1], str(int(match[2]) - 1) if match[2] else "."


def _ploidy(haplotypes: set[tuple[str, str]]) -> int:
    phased = pd.Series([name for name, copy in haplotypes if copy != "."]).value_counts()
    if phased.nunique() > 1:
        raise InputError(
            f"There is only one haplotype's file for {phased.index[-1]}, and two for "
            f"{phased.index[0]}. Give both for everyone."
        )
    return 1 if len(phased) and phased.max() == 1 else 2
