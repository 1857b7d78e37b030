"""BED files: zero-based and half-open, in and out."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import pandas as pd

from support.core.errors import InputError
from support.core.intervals import Intervals, Mask
from support.core.regions import contig_key
from support.io._files import PathLike
from support.io.tables import bad_cell, read_table, table_chunks, table_writer, whole_numbers

_COLUMNS = ("chrom", "start", "end")
_ALIASES = {
    "chrom": ("chr", "chromosome", "contig", "seqnames"),
    "start": ("chromStart", "begin"),
    "end": ("chromEnd", "stop"),
}
_DATA_LINE = r"\s*[^\s,;]+[\s,;]+-?\d\S*[\s,;]+\d"
_MASK_ROWS = 200_000  # A genome's mask has millions, and as text each takes 200 bytes.


def read_bed(path: PathLike, optional: Sequence[str] = ()) -> pd.DataFrame:
    """Intervals in the file's order: chrom, start, end, then the further columns as text.

    Those are named by the header, in which the `optional` ones are found in any case, or else
    ``column4`` and so on. Rows are indexed by line number, so `numbers` can convert a column.
    """
    return _checked(read_table(path, _COLUMNS, optional, aliases=_ALIASES, headerless=_DATA_LINE))


def _checked(table: pd.DataFrame) -> pd.DataFrame:
    if "chrom" not in table:
        numbered = [f"column{i + 1}" for i in range(3, table.shape[1])]
        table = table.set_axis([*_COLUMNS, *numbered], axis=1)
    starts, ends = whole_numbers(table, "start"), whole_numbers(table, "end")
    if (bad := (starts < 0) | (starts > ends)).any():
        raise bad_cell(table, "start", table.index[bad][0], "must lie between 0 and the end")
    if (bad := table["chrom"].to_numpy() == "").any():
        raise bad_cell(table, "chrom", table.index[bad][0], "is not a contig's name")
    further = [name for name in table if name not in _COLUMNS]
    return table.assign(start=starts, end=ends)[[*_COLUMNS, *further]]


class MaskFile(Mask):
    """A mask that knows where it came from, for messages."""

    origin = ""


def read_mask(path: PathLike) -> MaskFile:
    """The bases that a BED file covers. Its intervals may be unsorted, and may overlap."""
    mask = MaskFile()
    mask.origin = str(path)
    spellings: dict[str, str] = {}
    chunks = table_chunks(path, _COLUMNS, aliases=_ALIASES, headerless=_DATA_LINE, rows=_MASK_ROWS)
    groups = (group for chunk in chunks for group in _checked(chunk).groupby("chrom", sort=False))
    for contig, rows in groups:
        name = spellings.setdefault(contig_key(str(contig)), str(contig))
        bases = Intervals.merge(rows["start"], rows["end"])
        mask[name] = mask[name] | bases if name in mask else bases
    if not any(mask.values()):
        raise InputError(f"{path} covers no sequence. A mask lists the callable intervals.")
    return mask


def combine_masks(masks: Sequence[MaskFile]) -> MaskFile:
    """On each contig, what all those of `masks` allow that have the contig.

    So a mask for everyone narrows a population's, and masks of one chromosome each add up.
    """
    both = MaskFile()
    both.origin = " with ".join(mask.origin for mask in masks)
    for contig, bases in (item for mask in masks for item in mask.items()):
        key = contig_key(contig)
        both[key] = both[key] & bases if key in both else bases
    return both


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
