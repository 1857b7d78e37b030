"""Genetic maps in the layouts of HapMap, SHAPEIT, IMPUTE and PLINK."""

from pathlib import Path

import numpy as np
import pandas as pd

from support.core.errors import InputError
from support.core.genetic_map import GeneticMap
from support.core.regions import contig_key
from support.io._files import PathLike, contig_in_name
from support.io.tables import bad_cell, numbers, read_table, whole_numbers

_ALIASES = {
    "position": ("pos", "position(bp)", "position (bp)", "bp", "pposition", "physical_pos"),
    "cM": ("map(cM)", "map (cM)", "genetic_map(cM)", "genetic_map", "gposition", "pos_cM"),
    "chrom": ("chr", "chromosome", "contig"),
}
_NUMBER = r"-?\d[\d.,eE+-]*"
_DATA_LINE = rf"\s*([^\s;]+[\s,;]+){{1,2}}{_NUMBER}([\s,;]+{_NUMBER}([\s,;]+\S+){{0,2}})?[\s,;]*$"


def read_genetic_map(path: PathLike) -> GeneticMap:
    """Read a map of one contig or many. Its positions count from 1, and may be in any order."""
    table = read_table(
        path, ("position", "cM"), ("chrom",), aliases=_ALIASES, headerless=_DATA_LINE
    )
    plink = False
    if "position" not in table:
        table, plink = _name_columns(path, table)
    if "chrom" not in table:
        if (contig := contig_in_name(path)) is None:
            raise InputError(
                f"{path} does not say which contig it maps. Add a column chr, or put the contig "
                "in the file's name, as in map_chr22.txt."
            )
        table["chrom"] = contig
    keys = table["chrom"].map({name: contig_key(name) for name in table["chrom"].unique()})
    rows = pd.DataFrame({"at": whole_numbers(table, "position"), "cM": numbers(table, "cM")})
    rows.index = table.index
    if plink:  # Contig 0 and positions below 1 mark variants that have no place.
        rows = rows[(keys != "0") & (rows["at"] > 0)]

    points = {}
    for _, own in rows.sort_values(["at", "cM"]).groupby(keys):
        backwards = own.index[own["cM"].diff() < 0]
        if len(backwards):
            problem = "is less than at the position before, so the map runs backwards. Remove it"
            raise bad_cell(table, "cM", backwards[0], problem)
        positions, first = np.unique(np.maximum(own["at"] - 1, 0), return_index=True)
        distances = own["cM"].to_numpy()[first]
        if distances[-1] > distances[0]:
            points[table["chrom"][own.index[0]]] = positions, distances
    if not points:
        raise InputError(
            f"The map distances in {path} never grow. Give a real map, or leave it out for a "
            "constant rate."
        )
    # PLINK allows either unit. People have about 1 cM, or 0.01 Morgans, a megabase.
    length = sum(distances[-1] - distances[0] for _, distances in points.values())
    span = sum(positions[-1] - positions[0] for positions, _ in points.values())
    if rows["cM"].max() > 1000 and length / span > 1e-3:
        raise InputError(f"{path} is not a map in centimorgans: its distances are far too large.")
    in_morgans = plink and rows["cM"].max() < 5 and length / span < 0.05e-6
    unit = 1 if in_morgans else 0.01
    return GeneticMap({name: (at, unit * distances) for name, (at, distances) in points.items()})


def _name_columns(path: PathLike, table: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """Name the columns of a map with no header, and say whether it is PLINK's."""
    whole = [table[column].str.fullmatch(r"\d+").all() for column in table]
    digits = [table[column].str.len().max() for column in table]
    if len(whole) == 4 and whole[1] and not (whole[3] and digits[3] > 3):
        names = ["chrom", "position", "rate", "cM"]
    elif len(whole) in (4, 6):
        names = ["id", "chrom"] if ".snp" in Path(path).suffixes else ["chrom", "id"]
        return table.iloc[:, :4].set_axis([*names, "cM", "position"], axis=1), True
    elif len(whole) == 3 and whole[0] and digits[0] > 2:
        is_rate = table.iloc[:, 1].str.contains(r"[.,]").any()
        names = ["position", "rate" if is_rate else "chrom", "cM"]
    elif len(whole) == 3 and whole[1] and digits[1] > 2:
        names = ["chrom", "position", "cM"]
    else:
        raise InputError(
            f"Cannot tell the columns of the map {path}. Give it a header with chr, pos and cM."
        )
    return table.set_axis(names, axis=1), False
