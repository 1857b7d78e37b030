"""Sample tables, and the people that a population argument stands for."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from support.core.errors import InputError, unknown_name
from support.io._files import PathLike, read_text
from support.io.tables import bad_cell, numbers, read_table

_ALIASES = {
    "sample": ("sample_id", "sample_name", "sampleid", "iid", "id", "individual", "ind", "name"),
    "population": ("pop", "population_code", "group", "group_id"),
    "sex": ("gender",),
}
_SEXES = {"m": "male", "male": "male", "1": "male", "f": "female", "female": "female"}
_SEXES |= {"2": "female"} | dict.fromkeys(["", "u", "unknown", "0", "na", "n/a", ".", "-9"], "")
_AGES = ("age_generations", "age_years")


def read_samples(path: PathLike, *, generation_time: float | None = None) -> pd.DataFrame:
    """Read a sample table: text columns sample and population, and any others that it has.

    Sex becomes ``male``, ``female`` or empty, and ages become numbers (NaN where unknown). With
    `generation_time` in years, ``age_generations`` is worked out from ``age_years``. A file with
    no header has the sample first and the population second; EIGENSTRAT's ``.ind`` has sex between.
    """
    optional = ("sex", "age", *_AGES)
    try:
        table = read_table(path, ("sample", "population"), optional, aliases=_ALIASES)
    except InputError:
        if (bare := _without_header(path)) is None:
            raise
        table = bare
    if "age" in table and not any(name in table for name in _AGES):
        raise InputError(
            f"The column age in {path} is ambiguous. Name it age_years or age_generations."
        )
    samples, table["population"] = table["sample"], table["population"].str.normalize("NFC")
    if (samples == "").any():
        raise bad_cell(table, "sample", table.index[samples == ""][0], "is empty. Give it an ID")
    for line in table.index[samples.duplicated()][:1]:
        first = table.index[samples == samples[line]][0]
        raise bad_cell(table, "sample", line, f"is also on line {first}. List each sample once")
    if "sex" in table:
        sexes = table["sex"].str.casefold().map(_SEXES)
        for line in table.index[sexes.isna()][:1]:
            raise bad_cell(table, "sex", line, "is not a sex. Write M, F or U")
        table["sex"] = sexes
    for name in (name for name in _AGES if name in table):
        ages = numbers(table, name, missing=True)
        for line in table.index[ages < 0][:1]:
            raise bad_cell(table, name, line, "is negative. Count time back from the present")
        table[name] = ages
    if generation_time is not None and "age_years" in table and "age_generations" not in table:
        if not generation_time > 0:
            raise InputError("The generation time must be a positive number of years.")
        table["age_generations"] = table["age_years"] / generation_time
    return table.reset_index(drop=True)


def _without_header(path: PathLike) -> pd.DataFrame | None:
    """The table, if no cell near its top is a column's name."""
    table = read_table(path, headerless="")
    known = {*_ALIASES, *_ALIASES["sample"], *_ALIASES["population"], "age", *_AGES}
    if table.shape[1] < 2 or known & {cell.casefold() for cell in table.head(5).to_numpy().flat}:
        return None
    names = ["sample", "sex", "population"] if ".ind" in Path(path).suffixes else []
    names = (names or ["sample", "population"])[: table.shape[1]]
    return table.iloc[:, : len(names)].set_axis(names, axis=1) if "population" in names else None


def populations_of(table: pd.DataFrame) -> dict[str, list[str]]:
    """The samples of each population of a sample table."""
    groups = table[table["population"] != ""].groupby("population", sort=False)["sample"]
    return {str(name): list(members) for name, members in groups}


def resolve_population(
    text: str, samples: Sequence[str], populations: Mapping[str, Sequence[str]] | None = None
) -> list[str]:
    """Those of `samples` that `text` stands for.

    It is tried as one of `populations`, as a comma-separated list of populations and samples, and
    as a file of IDs. People of a population or a file who are not among `samples` are passed over.
    """
    populations, known = populations or {}, set(samples)
    parts = [text] if text in populations or text in known else re.split(r"\s*,\s*", text.strip())
    unknown = [part for part in parts if part not in populations and part not in known and part]
    if not unknown:
        listed = [name for part in parts if part for name in populations.get(part, [part])]
    elif os.path.exists(text):  # noqa: PTH110 (Path.exists fails on a long list of samples)
        listed = _ids(text, known)
    else:
        raise unknown_name("population, sample or file", unknown[0], [*populations, *samples])
    if members := [name for name in dict.fromkeys(listed) if name in known]:
        return members
    raise InputError(
        f"Nobody of {text!r} is in the genotypes. It has IDs such as {listed[:3]}, and they have "
        f"{list(samples[:3])}. Spell them alike."
    )


def _ids(path: PathLike, known: set[str]) -> list[str]:
    """The IDs of a file, as whole lines or as words, so that ``FID IID`` pairs serve too."""
    ids = []
    for line in (line.strip() for line in read_text(path).split("\n")):
        words = [word for word in re.split(r'[\s,;"]+', line) if word]
        if line in known:
            ids.append(line)
        elif not line.startswith("#"):
            # PLINK's family ID may be someone else's name.
            ids += words[1:] if len(words) == 2 and words[1] in known and "," not in line else words
    return ids
