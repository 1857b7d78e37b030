"""Association statistics: other programs' tables in, and ours out."""

import gzip
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from support.core.errors import InputError, unknown_name
from support.io._files import PathLike
from support.io.annotations import SNP_ALIASES
from support.io.output import replacing
from support.io.tables import _as_text, bad_cell, numbers, read_table, whole_numbers

_ALIASES = {
    **SNP_ALIASES,
    "allele1": ("a1", "effect_allele", "ea"),
    "allele2": ("a2", "other_allele", "nea", "allele0", "omitted", "ax"),
    "people": ("n", "obs_ct"),
    "beta": ("b", "effect"),
    "se": ("standard_error", "stderr"),
    "z": ("t_stat", "z_stat", "zscore"),
}
_SNP_COLUMNS = ["chrom", "position", "id", "allele1", "allele2"]


def read_summary(
    path: PathLike, *, trait: str | None = None, people: float | None = None
) -> pd.DataFrame:
    """One trait's statistics: chrom and position (or id), allele1, allele2, z and people.

    It reads the tables of ``archaic heritability gwas``, PLINK 2, fastGWA, regenie, ldsc and the
    GWAS Catalog. `people` stands in for a missing column of sample sizes.
    """
    further = [name for name in [*_ALIASES, "ref", "alt", "trait", "test"] if name != "allele1"]
    table = read_table(path, ["allele1"], further, aliases=_ALIASES)
    if "test" in table:
        table = table[table["test"] == "ADD"]
    if "trait" in table:
        traits = list(table["trait"].unique())
        if trait is None and len(traits) > 1:
            raise InputError(
                f"{path} has several traits: {', '.join(traits[:8])}. Choose with --trait."
            )
        if trait is not None and trait not in traits:
            raise unknown_name("trait", trait, traits)
        table = table[table["trait"] == trait] if trait else table
    if "allele2" not in table and {"ref", "alt"} <= set(table):
        table["allele2"] = table["ref"].where(table["ref"] != table["allele1"], table["alt"])
    has = set(table)
    needs = {
        "chrom and position, or id": {"chrom", "position"} <= has or "id" in has,
        "the other allele (allele2 or A2)": "allele2" in has,
        "beta and se, or z": {"beta", "se"} <= has or "z" in has,
        "the sample size (N); give one, or --people": "people" in has or people is not None,
    }
    for need, met in needs.items():
        if not met:
            raise InputError(f"{path} has no column for {need}.")
    if table.empty:
        raise InputError(f"{path} lists no SNP.")
    placed = {"chrom", "position"} <= has
    found = table[["chrom" if placed else "id", "allele1", "allele2"]]
    if placed:
        found = found.assign(position=whole_numbers(table, "position"))
    if {"beta", "se"} <= has:
        se = numbers(table, "se", missing=True)
        z = numbers(table, "beta", missing=True) / np.where(se > 0, se, np.nan)
    else:
        z = numbers(table, "z", missing=True)
    return found.assign(z=z, people=people or _sizes(table)).reset_index(drop=True)


def _sizes(table: pd.DataFrame) -> NDArray[np.float64]:
    sizes = numbers(table, "people", missing=True)
    given = table["people"][sizes > 0]
    if not (sizes >= 1000).any() and len(given) and given.str.fullmatch(r"\d+\.\d{3}").all():
        problem = "may have a decimal point or a thousands separator. Give the size with --people"
        raise bad_cell(table, "people", given.index[0], problem)
    return sizes


def write_associations(
    snps: pd.DataFrame,
    traits: Sequence[str],
    parts: Iterable[tuple[NDArray[np.intp], NDArray[np.float64]]],
    path: PathLike | None,
) -> None:
    """Write a row for each SNP and trait, to a file or to standard output.

    A part is some SNPs' numbers, and their values: SNPs by traits by people, beta, se and p.
    Formatting millions of rows with pandas would take several times as long as the tests.
    """
    with ExitStack() as stack:
        file = sys.stdout.buffer if path is None else stack.enter_context(replacing(path))
        packed = path is not None and Path(path).suffix == ".gz"
        sink = stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0)) if packed else file
        for text in _lines(snps, traits, parts):
            sink.write(text)
        sink.flush()


def _lines(
    snps: pd.DataFrame,
    traits: Sequence[str],
    parts: Iterable[tuple[NDArray[np.intp], NDArray[np.float64]]],
) -> Iterator[bytes]:
    from support.io._digits import format_rows

    def cells(table: pd.DataFrame) -> NDArray[np.uint8]:
        return np.frombuffer(_as_text(table).encode(), dtype=np.uint8)

    yield ("\t".join([*_SNP_COLUMNS, "trait", "n", "beta", "se", "p"]) + "\n").encode()
    names, step = cells(pd.DataFrame({"trait": traits})), 50_000 // len(traits) + 1
    for index, values in parts:
        labels = cells(snps.iloc[index][_SNP_COLUMNS])
        starts = [np.r_[0, np.flatnonzero(text == ord("\n")) + 1] for text in (labels, names)]
        for at in range(0, len(index), step):
            own = np.ascontiguousarray(values[at : at + step])
            yield format_rows(
                labels, starts[0][at : at + step + 1], names, starts[1], own
            ).tobytes()
