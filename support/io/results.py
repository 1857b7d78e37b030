"""A result on disk: its table, and the JSON file beside it."""

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pandas as pd

from support.core.errors import InputError
from support.core.result import Provenance, Result
from support.io._files import PathLike
from support.io.bed import bed_writer
from support.io.output import is_stream, replacing, taking_turns
from support.io.tables import write_table

TableWriter = Callable[[pd.DataFrame, PathLike | None], None]

_FORMAT = 1
_DIGITS = 6


def json_beside(path: PathLike) -> Path:
    """The name of the JSON file that describes the output `path`."""
    return Path(f"{path}.json")


def write_result(
    result: Result,
    path: PathLike | None,
    *,
    writer: TableWriter = write_table,
    command: str | None = None,
) -> None:
    """Write a result's table to six significant figures, and its JSON file beside it.

    Parameters
    ----------
    result
        What an analysis returned.
    path
        The table's name, to which ``.json`` is added for the other file. `None` is standard
        output, which like a pipe gets the table alone.
    writer
        What writes the table, such as :func:`write_bed` for tracts.
    command
        The command line to record.

    Examples
    --------
    >>> import pandas as pd
    >>> from support import Provenance, Result, io
    >>> result = Result(table=pd.DataFrame({"h2": [1 / 3]}), provenance=Provenance("example"))
    >>> io.write_result(result, None)
    h2
    0.333333
    """
    with taking_turns(path):
        writer(_to_digits(result.table), path)
        if path is not None:
            write_provenance(result, path, command=command)


class BedInParts(ExitStack):
    """A result's BED file, written as its rows are found. It takes its name only when finished."""

    def __init__(self, path: PathLike | None) -> None:
        super().__init__()
        self._path = path
        self._append: Callable[[pd.DataFrame], None] | None = None

    def add(self, part: pd.DataFrame) -> None:
        """Write some rows. Until the first, nothing is written."""
        if not self._append:
            self._append = self.enter_context(bed_writer(self._path, list(part.columns)))
        self._append(_to_digits(part))

    def finish(self, rest: pd.DataFrame, _: PathLike | None) -> None:
        """Write the last rows, as the `writer` of :func:`write_result`."""
        self.add(rest)
        self.close()


def write_provenance(result: Result, path: PathLike, *, command: str | None = None) -> None:
    """Write the JSON file of the output `path`, which has been written already."""
    if is_stream(path):
        return
    record = {
        "format": _FORMAT,
        "command": command,
        **asdict(result.provenance),
        "checks": [asdict(check) for check in result.checks],
        "notes": result.notes,
        "sha256": _digest(path),
    }
    with replacing(json_beside(path)) as file:
        file.write(f"{json.dumps(_plain(record), indent=2)}\n".encode())


def read_provenance(path: PathLike) -> Provenance | None:
    """What the JSON file beside a command's output says of it.

    Parameters
    ----------
    path
        The output itself, such as ``tracts.bed``.

    Returns
    -------
    The record, or `None` if there is no such file or the output has changed since.

    Examples
    --------
    >>> import pandas as pd
    >>> from support import Provenance, Result, io
    >>> source = Provenance("example", build="GRCh37")
    >>> io.write_result(Result(table=pd.DataFrame({"h2": [0.5]}), provenance=source), "h2.tsv")
    >>> io.read_provenance("h2.tsv").build
    'GRCh37'
    """
    beside = json_beside(path)
    if not beside.is_file() or not Path(path).is_file():
        return None
    try:
        record = json.loads(beside.read_bytes())
    except ValueError as error:
        raise InputError(f"{beside} is damaged ({error}). Restore it, or remove it.") from None
    if not isinstance(record, dict) or record.get("sha256") != _digest(path):
        return None
    known = {field.name: record[field.name] for field in fields(Provenance) if field.name in record}
    return Provenance(**{"analysis": "", **known, "inputs": tuple(record.get("inputs", ()))})


def _digest(path: PathLike) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _to_digits(table: pd.DataFrame) -> pd.DataFrame:
    floats = table.select_dtypes("float")
    return table.assign(**{str(name): _rounded(floats[name]) for name in floats})


def _rounded(column: pd.Series) -> pd.Series:
    """Numbers too large for `_DIGITS` figures keep their whole part, since they may be counts."""
    codes, values = pd.factorize(column.to_numpy(float, na_value=np.nan), use_na_sentinel=False)
    texts = (f"{x:.{_DIGITS}g}" if abs(x) < 10**_DIGITS else f"{x:.0f}" for x in values.tolist())
    return pd.Series(np.array(list(map(float, texts)))[codes], column.index)


def _plain(value: object) -> object:
    """`value` in JSON's own types, which have no NaN."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
