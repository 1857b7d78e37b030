"""Tables of traits and covariates, joined to the genotyped people by ID."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from support.core.errors import InputError, unknown_name
from support.io._files import PathLike
from support.io._spaced import read_spaced
from support.io.tables import MISSING_NUMBERS, bad_cell, numbers

_ALIASES = {"iid": ("sample", "sample_id", "id", "eid")}
# Two IDs and then numbers alone, as in GCTA's files, which have no header.
_NO_HEADER = r"\s*[^\s,;]+[\s,;]+[^\s,;]+([\s,;]+([-+]?[\d.]+([eE][-+]?\d+)?|NA))+\s*$"
_LOOKS_NUMERIC = r"\W*\d[\W\deE]*"
_PEDIGREE = ("pat", "mat", "sid")
_MISSING_CODE = -9
_MAX_LEVELS = 200


@dataclass(frozen=True, eq=False)
class PeopleTable:
    """Numbers with a row for each genotyped person, in their order. NaN is missing."""

    values: pd.DataFrame
    notes: list[str]
    """Lines for a command's summary."""


def check_unique(ids: pd.DataFrame, path: PathLike) -> None:
    """Refuse a person who is listed twice. The rows of `ids` are indexed by line number."""
    if (again := ids.duplicated()).any():
        line = int(ids.index[again][0])
        first = (ids == ids.loc[line]).all(axis=1).idxmax()
        raise InputError(
            f"{path} lists {' '.join(ids[again].iloc[0])} twice, on lines {first} and "
            f"{line}. Keep one."
        )


def read_traits(
    path: PathLike, people: pd.DataFrame, names: list[str] | None = None
) -> PeopleTable:
    """Read the traits `names`, or all, for `people`: a frame with iid, and perhaps fid.

    The table has the columns FID and IID, or IID alone, or no header and both IDs first. ``NA``
    and ``-9`` are missing.
    """
    table, rows, notes = _join(path, people, "trait")
    for name in names or ():
        if name not in table:
            raise unknown_name("trait", name, table.columns)
    values = {name: _numbers(table, name) for name in names or table.columns}
    notes += [
        f"Trait {name} has only the values 0, 1 and 2, and all are taken as measured. If 0 means "
        "missing, write NA."
        for name, column in values.items()
        if set(column.dropna().unique()) == {0, 1, 2}
    ]
    return PeopleTable(_arranged(values, rows), notes)


def read_covariates(path: PathLike, people: pd.DataFrame) -> PeopleTable:
    """Like :func:`read_traits`. A column of text becomes one of 0 and 1 for each level but one."""
    table, rows, notes = _join(path, people, "covariate")
    values = {}
    for name in table.columns:
        text = table[name].str.normalize("NFKC")
        given = text[~text.isin([*MISSING_NUMBERS, str(_MISSING_CODE)])]
        if given.empty or given.str.fullmatch(_LOOKS_NUMERIC).mean() > 0.5:
            values[name] = _numbers(table, name)
            continue
        if len(levels := sorted(given.unique())) > min(_MAX_LEVELS, len(given) / 2):
            problem = f"is one of {len(levels):,} different texts, too many for categories"
            raise bad_cell(table, name, given.index[0], f"{problem}. Remove the column")
        spelling = given.groupby(given.str.casefold().str.rstrip(".")).transform("first")
        for line in given.index[given != spelling][:1]:
            problem = f"is nearly {spelling[line]!r}. Spell them alike, or plainly apart"
            raise bad_cell(table, name, line, problem)
        notes.append(
            f"Covariate {name} is taken as categories: {', '.join(levels[:6])}"
            f"{', ...' * (len(levels) > 6)}."
        )
        for level in levels[1:] or levels:
            values[f"{name}={level}"] = (given == level).astype(float).reindex(text.index)
    return PeopleTable(_arranged(values, rows), notes)


def _numbers(table: pd.DataFrame, name: str) -> "pd.Series[float]":
    values = numbers(table, name, missing=True)
    return pd.Series(np.where(values == _MISSING_CODE, np.nan, values), index=table.index)


def _arranged(values: dict[str, "pd.Series[float]"], lines: list[int]) -> pd.DataFrame:
    return pd.DataFrame(values).reindex(lines).reset_index(drop=True)


def _join(
    path: PathLike, people: pd.DataFrame, kind: str
) -> tuple[pd.DataFrame, list[int], list[str]]:
    """The table without its IDs, each person's line in it (-1 for none), and notes."""
    table = read_spaced(path, ["iid"], ["fid"], aliases=_ALIASES, headerless=_NO_HEADER)
    if "iid" not in table:
        table.columns = ["fid", "iid", *(f"{kind}{k + 1}" for k in range(table.shape[1] - 2))]
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{path} has two columns named {twice}. Remove or rename one.")
    if table.empty:
        raise InputError(f"{path} lists no one.")
    both = [name for name in ("fid", "iid") if name in table and name in people]
    check_unique(table[both], path)
    if not people["iid"].is_unique and both == ["iid"]:
        raise InputError(
            f"{path} has no column FID, but several genotyped people have the IID "
            f"{people['iid'][people['iid'].duplicated()].iloc[0]}. Add the family IDs."
        )
    rows, notes = _rows(table[both], people[both]), []
    if (rows < 0).all() and table["iid"].is_unique and people["iid"].is_unique:
        rows = _rows(table[["iid"]], people[["iid"]])
        notes.append(
            f"No family ID of {path} is the genotypes', so people were matched by IID alone."
        )
    if not (matched := int((rows >= 0).sum())):
        raise InputError(
            f"{path} and the genotypes have no IDs in common: it starts with "
            f"{' '.join(table[both].iloc[0])} and they with {' '.join(people[both].iloc[0])}. Give "
            "the table for these people, with the IDs spelt alike."
        )
    notes.append(
        f"{matched:,} of the {len(table):,} people of {path} have genotypes; "
        f"{len(people) - matched:,} genotyped people are not in it."
    )
    rest = [name for name in table.columns if name.casefold() not in ("fid", "iid", *_PEDIGREE)]
    if not rest:
        raise InputError(f"{path} has no {kind} beside its IDs.")
    return table[rest], np.where(rows < 0, -1, table.index[rows]).tolist(), notes


def _rows(listed: pd.DataFrame, wanted: pd.DataFrame) -> np.ndarray:
    return pd.MultiIndex.from_frame(listed).get_indexer(pd.MultiIndex.from_frame(wanted))
