"""BED files: zero-based and half-open, in and out."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import pandas as pd

from support.core.errors import InputError
from support.core.intervals import Intervals, Mask
from support.core.regions import contig_key
from support.io._files import PathLike
from support.io.tables import bad_cell, read_table, table_writer, whole_numbers

_COLUMNS = ("chrom", "start", "end")
_ALIASES = {
    "chrom": ("chr", "chromosome", "contig", "seqnames"),
    "start": ("chromStart", "begin"),
    "end": ("chromEnd", "stop"),
}


def read_bed(path: PathLike, optional: Sequence[str] = ()) -> pd.DataFrame:
    """Intervals in the file's order: chrom, start, end, then the further columns as text.

    Those are named by the header, in which the `optional` ones are found in any case, or else
    ``column4`` and so on. Rows are indexed by line number, so `numbers` can convert a column.
    """
    table = read_table(
        path, _COLUMNS, optional, aliases=_ALIASES, headerless=r"\s*[^\s,;]+[\s,;]+-?\d\S*[\s,;]+\d"
    )
    if "chrom" not in table:
        table.columns = [*_COLUMNS, *(f"column{i + 1}" for i in range(3, table.shape[1]))]
    starts, ends = whole_numbers(table, "start"), whole_numbers(table, "end")
    if (bad := (starts < 0) | (starts > ends)).any():
        raise bad_cell(table, "start", table.index[bad][0], "must lie between 0 and the end")
    if (bad := table["chrom"].to_numpy() == "").any():
        raise bad_cell(table, "chrom", table.index[bad][0], "is not a contig's name")
    further = [name for name in table if name not in _COLUMNS]
    return table.assign(start=starts, end=ends)[[*_COLUMNS, *further]]


def read_mask(path: PathLike) -> Mask:
    """The bases that a BED file covers. Its intervals may be unsorted, and may overlap."""
    table = read_bed(path)
    names = {contig_key(name): name for name in table["chrom"].unique()}
    contigs = table["chrom"].map(
        {name: names[contig_key(name)] for name in table["chrom"].unique()}
    )
    mask = {
        str(contig): Intervals.merge(rows["start"], rows["end"])
        for contig, rows in table.groupby(contigs, sort=False)
    }
    if not any(mask.values()):
        raise InputError(f"{path} covers no sequence. A mask lists the callable intervals.")
    return mask


def bed_writer(
    path: PathLike | None, columns: Sequence[str]
) -> AbstractContextManager[Callable[[pd.DataFrame], None]]:
    """A `table_writer` for BED: chrom, start and end come first, and the header starts with #."""
    further = [name for name in columns if name not in _COLUMNS]
    return table_writer(path, [*_COLUMNS, *further], header_mark="#")


def write_bed(frame: pd.DataFrame, path: PathLike | None) -> None:
    """Write intervals as BED, under a header such as ``#chrom start end sample``."""
    with bed_writer(path, list(frame.columns)) as append:
        append(frame)
