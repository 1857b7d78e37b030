"""The one table reader, and the table writers."""

import gzip
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from io import BytesIO
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from support.core.errors import InputError
from support.io._files import PathLike, read_text, text_blocks
from support.io.output import replacing

MISSING_NUMBERS = ("", ".", "..", "NA", "N/A", "#N/A", "#NA", "na", "n/a", "NaN", "nan")

_NOT_DATA = (
    r"#(?!(?:N/A|NA|VALUE!|REF!|DIV/0!|NAME\?)[\t,;])"  # A spreadsheet's error is no comment.
    r"|```|track(?:[ \t]+\w+=|$)|browser (?:position|hide|pack|dense|full)|sep=.$|[\t,; ]*$"
)
_QUOTED = r'"(?<=[\t\n,; ]")[^"]*(?:""[^"]*)*"'
_TOTAL = r'[\t,; "]*((?:Grand )?(?:Totals?|Sum)|TOTALS?|SUM):?(?=["\t,;]| +[-\d(]|$)'
_SEARCHED_LINES, _BLOCK_BYTES = 1000, 2**22
# Text that a spreadsheet would run as a formula, or this reader would skip as a comment. It is
# written behind an apostrophe, which the reader takes off.
_NEEDS_GUARD = r"(?='*(?:#|[=@].|[+-][A-Za-z]|[+-].*[-+*/(|!]))"


def read_table(
    path: PathLike,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, Sequence[str]] | None = None,
    headerless: str | None = None,
    spaced: bool = False,
    text: str | None = None,
) -> pd.DataFrame:
    """Read a table as text, however it was saved.

    A title, comments, blank rows, R's row numbers and a last row "Total" are passed over.

    Parameters
    ----------
    path
        A text file, which may be compressed.
    required, optional
        Columns, found in any case and given this spelling. The header is the first row that has
        all the required ones. Other columns keep their names.
    aliases
        Other names under which a column is found, best first. A final ``*`` matches any ending.
    headerless
        For a format that needs no header, a pattern that the start of a data line matches. With no
        header above the first such line, the columns are numbered from 0.
    spaced
        Split at any white space, as PLINK does, if that gives every line as many fields.
    text
        The file's content, if it has been read already.

    Returns
    -------
    Text cells, indexed by line number. Empty cells are empty strings.

    Examples
    --------
    >>> from support import io
    >>> text = "My study\\n\\nSAMPLE\\tdose\\n007\\t0,5\\n"
    >>> table = io.read_table("example", ["sample"], text=text)
    >>> table["sample"].tolist()
    ['007']
    """
    chunks = table_chunks(
        path, required, optional, aliases=aliases, headerless=headerless, spaced=spaced, text=text
    )
    return next(chunks)


def table_chunks(
    path: PathLike,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    aliases: Mapping[str, Sequence[str]] | None = None,
    headerless: str | None = None,
    spaced: bool = False,
    text: str | None = None,
    rows: int | None = None,
) -> Iterator[pd.DataFrame]:
    """`read_table` in pieces of at most `rows` lines, which all have the columns of the first.

    A large file is then never whole in memory.
    """
    if text is None and rows:
        blocks = text_blocks(path, _BLOCK_BYTES)
    else:
        blocks = iter([read_text(path) if text is None else text])
    lines = next(blocks).split("\n", _SEARCHED_LINES)
    spellings = {
        name: [column_key(other) for other in (name, *(aliases or {}).get(name, ()))]
        for name in (*required, *optional)
    }
    first, has_header = _first_row(
        path, lines, {name: spellings[name] for name in required}, headerless
    )
    data, seen = _without_comments(lines[first:]), len(lines) - 1 + lines[-1].count("\n")
    del lines
    one_column = has_header and re.match(rb"[^\s,;]+ *\n", data)
    mark = b"\t" if one_column else _separator(data, spaced)
    rest = _later(path, blocks, mark, seen, rows, spaced and not has_header)
    chunks = chain(_cells(path, data, mark, first, rows), rest)
    table = next(chunks)
    used = table.columns[[any(np.asarray(cells)) for _, cells in table.items()]]
    if has_header and _has_row_numbers(table[used], mark):
        header = table[used].iloc[0].tolist()
        used = used[1:]
        table.loc[table.index[0], used] = header[1:] if header[-1] else header[:-1]
    table = table[used].set_axis(range(len(used)), axis=1)
    if has_header:
        table = _under_header(path, table, spellings)
        if absent := [name for name in required if name not in table]:
            raise InputError(
                f"{path}, line {first + 1}: cannot tell column {absent[0]} from its neighbours. "
                "Separate all fields alike."
            )

    def conformed(chunk: pd.DataFrame) -> pd.DataFrame:
        beyond = (chunk.drop(columns=used, errors="ignore") != "").any(axis=1)
        if not has_header and beyond.any():  # Nothing then tells which field is the extra one.
            raise InputError(
                f"{path}, line {beyond.idxmax()}: there are more fields than on the first lines. "
                "Give every line the same columns."
            )
        return chunk.reindex(columns=used, fill_value="").set_axis(table.columns, axis=1)

    for piece in chain([table], map(conformed, chunks)):
        piece.attrs["path"] = str(path)
        yield piece


def column_key(name: str) -> str:
    """What the spellings of a name share, such as ``sample_id`` for ``#Sample ID``."""
    return re.sub(r"[\s_-]+", "_", name.strip('#" \t').casefold())


def _found(spellings: Sequence[str], keys: Collection[str]) -> str | None:
    """The one of a header's `keys` that has the best of a column's `spellings`."""
    for spelling in spellings:
        if spelling in keys:
            return spelling
        if spelling.endswith("*") and (longer := [k for k in keys if k.startswith(spelling[:-1])]):
            return min(longer, key=len)
    return None


def _first_row(
    path: PathLike, lines: list[str], required: dict[str, list[str]], headerless: str | None
) -> tuple[int, bool]:
    """Where the table starts, and whether with a header."""
    absent, start, above = list(required), None, 0
    for row, line in enumerate(lines[:_SEARCHED_LINES]):
        is_data = not re.match(_NOT_DATA, line.replace('"', ""))
        # Below a header with tabs, free text may happen to hold the columns' names as words.
        marks = ["\t"] if start is not None and "\t" in lines[start] else ["\t", ",", ";", None]
        splits = [{column_key(cell) for cell in line.split(mark)} for mark in marks]
        lacks = min(
            ([name for name, own in required.items() if not _found(own, cut)] for cut in splits),
            key=len,
        )
        # A title may mention the columns too, so the last such line above the data is the header.
        if required and not lacks:
            start = row
        elif is_data and start is not None:
            break
        elif is_data and headerless is not None and re.match(headerless, line.replace('"', "")):
            if above and _width(lines[above - 1], line) == _width(line, line):
                raise InputError(
                    f"{path}, line {above}: {lines[above - 1][:80]!r} is neither data nor a header "
                    f"that can be read: it has no column {' or '.join(absent)}."
                )
            return row, False
        elif is_data and not required:
            return row, True
        absent, above = min(absent, lacks, key=len), row + 1 if is_data else above
    if start is not None:
        return start, True
    if not (shown := next((line for line in lines if line.strip()), None)):
        raise InputError(f"{path} is empty.")
    raise InputError(
        f"{path} has no column {' or '.join(absent)}. It needs a header row with "
        f"{', '.join(required)}, but starts with {shown[:80]!r}."
    )


def _width(line: str, like: str) -> int:
    return len(re.split(r"\t" if "\t" in like else r"[\s,;]+", line.strip("\t,; ")))


def _without_comments(lines: list[str]) -> bytes:
    """`lines`, with those below the first left empty if they hold no data."""
    text = "\n".join([lines[0].lstrip("# "), *lines[1:]])
    above, _, last = text.rstrip("\n\t,; ").rpartition("\n")
    if above and (total := re.match(_TOTAL, last)) and f"\n{total[0]}" not in above:
        text = above
    comment = rf"(\n)(?={_NOT_DATA}).+"
    pattern, kept = (rf"({_QUOTED})|{comment}", r"\1\2") if '"' in text else (comment, "\n")
    return re.sub(pattern, kept, text, flags=re.MULTILINE).encode()


def _separator(data: bytes, spaced: bool) -> bytes:
    """What separates the fields of the first few lines. A space stands for any white space."""
    lines = [line.decode().strip(" \n") for line in islice(BytesIO(data), 10)]
    spaced = spaced and b" " in data and ("\t" in lines[0] or not re.search("[,;]", lines[0]))
    if spaced and len({len(line.split()) for line in BytesIO(data)} - {0}) == 1:
        return b" "
    if "\t" in lines[0]:
        return b"\t"
    from clevercsv import Detector

    dialect = Detector().detect("\n".join(filter(None, lines)), delimiters=",; ")
    return str((dialect.delimiter if dialect else None) or "\t").encode()


def _later(
    path: PathLike, blocks: Iterator[str], mark: bytes, seen: int, rows: int | None, spaced: bool
) -> Iterator[pd.DataFrame]:
    """The cells of the `blocks` that follow the `seen` lines. If `spaced`, tabs may give way."""
    for block in blocks:
        if (data := _without_comments(["", block])).strip():
            loose = spaced and mark == b"\t" and _separator(data, spaced) == b" "
            yield from _cells(path, data, b" " if loose else mark, seen - 1, rows)
        seen += block.count("\n")


def _cells(
    path: PathLike, data: bytes, mark: bytes, skipped: int, rows: int | None
) -> Iterator[pd.DataFrame]:
    """The rows that are not blank, split at `mark`."""
    if mark == b" ":
        widths = np.array([len(line.split()) for line in BytesIO(data)])
    else:
        letters = np.frombuffer(data.removesuffix(b"\n") + b"\n", np.uint8)
        marks, ends = (np.flatnonzero(letters == ord(x)) for x in (mark, b"\n"))
        widths = 1 + np.diff(marks.searchsorted(ends), prepend=0)
        del letters, marks, ends
    width = int(widths.max())
    if width * len(widths) > 10**6 + 20 * len(data):  # Every row would be padded to this width.
        raise InputError(
            f"{path}, line {skipped + 1 + widths.argmax()}: there are {width:,} fields, far "
            "more than on the other lines. Put one row on each line."
        )
    del widths
    padded, guarded = mark != b" " and b" " in data, b"'" in data
    try:
        for table in pd.read_csv(
            BytesIO(data),
            sep=r"\s+" if mark == b" " else mark.decode(),
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            chunksize=rows or 2**31 - 1,
        ):
            table.index += skipped + 1
            if padded:
                table = table.apply(lambda column: column.str.strip())
            if guarded:
                table = table.replace(f"^'{_NEEDS_GUARD}", "", regex=True)
            blank = np.flatnonzero(np.asarray(table[0]) == "")
            blank = blank[(table.iloc[blank].to_numpy() == "").all(axis=1)]
            yield table.drop(index=table.index[blank]) if len(blank) else table
    except pd.errors.ParserError:
        odd = (i for i, line in enumerate(BytesIO(data), skipped + 1) if line.count(b'"') % 2)
        raise InputError(
            f"{path}, line {next(odd, skipped + 1)}: a quotation mark is never closed."
        ) from None


def _has_row_numbers(cells: pd.DataFrame, mark: bytes) -> bool:
    """Whether the first column numbers the rows, under an empty name or, from R, under none."""
    if min(cells.shape) < 2:
        return False
    header, body = cells.iloc[0].tolist(), cells.iloc[1:]
    if header[-1]:
        unnamed = header[0] in ("", "Unnamed: 0", "...1")
    else:  # Between commas, one field too many may be half of a number with a decimal comma.
        unnamed = mark != b"," and bool((body.iloc[:, -1] != "").all())
    return unnamed and body.iloc[:, 0].is_unique and bool(body.iloc[:, 0].str.isdecimal().all())


def _under_header(
    path: PathLike, cells: pd.DataFrame, spellings: Mapping[str, list[str]]
) -> pd.DataFrame:
    header, table = list(cells.iloc[0]), cells.iloc[1:]
    if not header[-1]:
        raise InputError(
            f"{path}, line {(table.iloc[:, -1] != '').idxmax()}: there are more fields than the "
            "header has. Name each column, and quote a field that holds the separator."
        )
    keys = [column_key(name) for name in header]
    for name, own in spellings.items():
        if key := _found(own, keys):
            if keys.count(key) > 1:
                raise InputError(f"{path} has two columns named {key}. Remove or rename one.")
            header[keys.index(key)] = name
    return table.set_axis(header, axis=1)


def numbers(
    table: pd.DataFrame, column: str | int, *, missing: bool = False
) -> NDArray[np.float64]:
    """Convert a column of text to finite numbers, with a decimal point or comma.

    Parameters
    ----------
    table
        What :func:`read_table` or :func:`read_bed` returned.
    column
        The column's name.
    missing
        Whether an empty cell, ``.`` or ``NA`` gives NaN. Otherwise it is an error.

    Returns
    -------
    The numbers. Any other text is refused with its line.

    Examples
    --------
    >>> from support import io
    >>> table = io.read_table("example", text="id\\tdose\\na\\t0,5\\nb\\tNA\\n")
    >>> io.numbers(table, "dose", missing=True).tolist()
    [0.5, nan]
    """
    text = table[column]
    absent = np.zeros(len(text), dtype=bool)
    try:
        values = text.to_numpy().astype(np.float64)
    except ValueError:
        text = text.str.replace("\N{MINUS SIGN}", "-")
        commas = text[text.str.contains(",")]
        if len(commas) and commas.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all():
            problem = "may have a decimal comma or a thousands separator. Write it without a comma"
            raise bad_cell(table, column, commas.index[0], problem) from None
        values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").to_numpy(np.float64)
    if missing:
        absent = text.isin(MISSING_NUMBERS).to_numpy()
    if (bad := ~np.isfinite(values) & ~absent).any():
        raise bad_cell(table, column, table.index[bad][0], "is not a number")
    return values


def whole_numbers(table: pd.DataFrame, column: str | int) -> NDArray[np.int64]:
    """Convert a column of text to integers, also when written as ``1e+06`` or ``1,000,000``.

    Parameters
    ----------
    table
        What :func:`read_table` or :func:`read_bed` returned.
    column
        The column's name.

    Returns
    -------
    The integers. Any other text is refused with its line.

    Examples
    --------
    >>> from support import io
    >>> io.whole_numbers(io.read_table("example", text="id\\tpos\\na\\t1e+06\\n"), "pos").tolist()
    [1000000]
    """
    try:
        return table[column].to_numpy().astype(np.int64)
    except (ValueError, OverflowError):
        plain = table.copy()
        grouped = table[column].str.fullmatch(r"[1-9]\d{0,2}([,.\s']\d{3})+")
        points = table[column][grouped].str.count(r"\.")
        if points.max() == 1:
            problem = "may have a decimal point or a thousands separator. Write digits only"
            raise bad_cell(table, column, points.index[points == 1][0], problem) from None
        plain.loc[grouped, column] = table[column][grouped].str.replace(r"\D", "", regex=True)
    values = numbers(plain, column)
    if (bad := (values != np.round(values)) | (abs(values) > 2**53)).any():
        raise bad_cell(table, column, table.index[bad][0], "is not a whole number")
    return values.astype(np.int64)


def placed(table: pd.DataFrame, column: str | int) -> tuple[pd.DataFrame, list[str]]:
    """`table` without the few rows whose position is missing, and a note that counts them."""
    absent = table[column].isin(MISSING_NUMBERS)
    if not absent.any():
        return table, []
    count = f"{absent.sum():,} of the {len(table):,} rows"
    if absent.sum() > max(1, len(table) / 10):
        raise bad_cell(table, column, table.index[absent][0], f"is no position, as in {count}")
    note = f"Left out {count} of {table.attrs.get('path', 'the table')}, for having no position."
    return table[~absent], [note]


def bad_cell(table: pd.DataFrame, column: str | int, line: int, problem: str) -> InputError:
    """The error for a cell of `read_table`, which names its file, line and column."""
    name = column + 1 if isinstance(column, int) else column
    return InputError(
        f"{table.attrs.get('path', 'The table')}, line {line}, column {name}: "
        f"{table[column][line]!r} {problem}."
    )


@contextmanager
def table_writer(
    path: PathLike | None, columns: Sequence[str], *, header_mark: str = ""
) -> Iterator[Callable[[pd.DataFrame], None]]:
    """A function that appends a frame's `columns` to a tab-separated table.

    The file takes its name when the block ends. `None` is standard output, a name in ``.gz`` is
    compressed, and `header_mark` goes before the header, as BED's ``#`` does.
    """
    with ExitStack() as stack:
        file = None if path is None else stack.enter_context(replacing(path))
        packed = None
        if path is not None and Path(path).suffix == ".gz":
            packed = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))

        def write(frame: pd.DataFrame, mark: str = "") -> None:
            text = mark + _as_text(frame)
            if sink := packed or file:
                sink.write(text.encode())
            else:
                sys.stdout.write(text)

        write(pd.DataFrame([[str(name) for name in columns]]), header_mark)
        yield lambda frame: write(frame[list(columns)])


def _as_text(frame: pd.DataFrame) -> str:
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        values, guard = set(frame[name].to_numpy(object)), re.compile(_NEEDS_GUARD)
        risky = [v for v in values if isinstance(v, str) and guard.match(v)]
        if risky:
            frame[name] = frame[name].astype(object).replace({v: f"'{v}" for v in risky})
    return frame.to_csv(sep="\t", header=False, index=False, na_rep="NA", lineterminator="\n")


def write_table(frame: pd.DataFrame, path: PathLike | None) -> None:
    """Write a tab-separated table with a header, whole or not at all.

    Parameters
    ----------
    frame
        The table. Its index is not written.
    path
        The file, which is compressed if its name ends in ``.gz``. `None` is standard output.

    Examples
    --------
    >>> import pandas as pd
    >>> from support import io
    >>> io.write_table(pd.DataFrame({"h2": [0.5, None]}), None)
    h2
    0.5
    NA
    """
    with table_writer(path, list(frame.columns)) as append:
        append(frame)
