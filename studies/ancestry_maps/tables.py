"""The files that these studies read and write."""

import pandas as pd

from support import datasets, io
from support.io.features import read_genes

FAMILIES = {"keratin": r"KRT\d+[AB]?|KRTAP.*", "HOX": r"HOX[A-D]\d+", "olfactory": r"OR\d+[A-Z]\d+"}


def save(table: pd.DataFrame, name: str) -> None:
    """Write a file of data/ancestry_maps, to five figures."""
    short = {x: table[x].map(lambda v: float(f"{v:.5g}")) for x in table.select_dtypes(float)}
    io.write_table(table.assign(**short), datasets.path("ancestry_maps") / name)


def genes() -> pd.DataFrame:
    """The protein-coding genes."""
    return read_genes(datasets.path("ancestry_maps/genes.b37.bed.gz"))


def families(table: pd.DataFrame) -> dict[str, list[str]]:
    """Three clustered families, by their genes' names."""
    return {x: list(table["name"][table["name"].str.fullmatch(own)]) for x, own in FAMILIES.items()}
