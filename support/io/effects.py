"""Tables of SNPs: their effects on a trait, and their frequencies in populations."""

from collections.abc import Sequence

import pandas as pd

from support.core.errors import InputError
from support.io._files import PathLike
from support.io.tables import bad_cell, numbers, read_table

_ALIASES = {
    "f": ("freq", "frequency", "maf", "eaf", "af", "effect_allele_frequency"),
    "beta": ("b", "effect", "effect_size"),
    "se": ("standard_error", "stderr", "std_error", "se_beta", "beta_se", "sebeta", "s.e."),
}
_NOT_POPULATIONS = {
    *("", "snp", "id", "rsid", "chr", "chrom", "chromosome", "pos", "position", "bp", "locus"),
    *("ref", "alt", "a1", "a2", "n", "beta", "se"),
}


def read_effects(path: PathLike, frequency: str = "f") -> pd.DataFrame:
    """Columns f, beta and, if the file has it, se. Column `frequency` is taken for f if present."""
    aliases = _ALIASES | {frequency: ("f", *_ALIASES["f"])}
    table = read_table(path, [frequency, "beta"], ["se"], aliases=aliases)
    return _as_numbers(table, [frequency], effects=True).rename(columns={frequency: "f"})


def read_frequencies(
    path: PathLike, populations: Sequence[str], *, others: bool = False, effects: bool = False
) -> pd.DataFrame:
    """A column of frequencies for each of `populations`, with NaN where one is missing.

    Parameters
    ----------
    others
        Also take every other column for a population, except text and the SNPs' places.
    effects
        Also read beta and, if the file has it, se.
    """
    names = list(dict.fromkeys(populations))
    table = read_table(path, [*names, *["beta"] * effects], ["se"], aliases=_ALIASES)
    if others:
        names += [
            str(name)
            for name, column in table.items()
            if name not in names
            and str(name).lower() not in _NOT_POPULATIONS
            and column.str.match(r"[.,]?\d").any()
        ]
    return _as_numbers(table, names, effects=effects)


def _as_numbers(table: pd.DataFrame, populations: list[str], *, effects: bool) -> pd.DataFrame:
    names = [*populations, *(name for name in ("beta", "se") if effects and name in table)]
    for name in table.columns[table.columns.duplicated()].intersection(names):
        raise InputError(f"{table.attrs['path']} has two columns named {name}. Rename one.")
    values = pd.DataFrame({name: numbers(table, name, missing=True) for name in names})
    for name in populations:
        for line in table.index[(values[name] < 0) | (values[name] > 1)][:1]:
            raise bad_cell(table, name, line, "is not a frequency between 0 and 1")
    for line in table.index[values["se"] < 0][:1] if "se" in values else ():
        raise bad_cell(table, "se", line, "is negative, which a standard error cannot be")
    return values
