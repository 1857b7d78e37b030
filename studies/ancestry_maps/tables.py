"""The files that these studies read and write."""

import pandas as pd

from support import datasets, io
from support.core.genetic_map import GeneticMap
from support.core.intervals import Mask
from support.io.features import read_genes

FAMILIES = {"keratin": r"KRT\d+[AB]?|KRTAP.*", "HOX": r"HOX[A-D]\d+", "olfactory": r"OR\d+[A-Z]\d+"}


def save(table: pd.DataFrame, name: str) -> None:
    """Write a file of data/ancestry_maps, to five figures."""
    short = table.map(lambda x: float(f"{x:.5g}") if isinstance(x, float) else x)
    io.write_table(short, datasets.path("ancestry_maps") / name)


def genes() -> pd.DataFrame:
    """The protein-coding genes."""
    return read_genes(datasets.path("ancestry_maps/genes.b37.bed.gz"))


def arms() -> Mask:
    """The chromosomes without their centromeres and heterochromatin."""
    return io.read_mask(datasets.path("ancestry_maps/arms.b37.bed"))


def genetic_map() -> GeneticMap:
    """All chromosomes, with a point every 50 kb."""
    return io.read_genetic_map(datasets.path("ancestry_maps/coarse.b37.gmap.gz"))


def families(table: pd.DataFrame) -> dict[str, list[str]]:
    """Three clustered families, by their genes' names."""
    return {x: list(table["name"][table["name"].str.fullmatch(own)]) for x, own in FAMILIES.items()}
