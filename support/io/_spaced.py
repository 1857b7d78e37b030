"""PLINK and its kin split at any white space, so their files may mix tabs and spaces."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from support.core.errors import InputError
from support.core.scratch import scratch_folder
from support.io._files import PathLike, read_text
from support.io.tables import read_table


def read_spaced(
    path: PathLike,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    text: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """`read_table` of the file, or of `text` in its name, with tabs and spaces alike.

    They are taken alike only if that gives every line the same number of fields.
    """
    text = read_text(path) if text is None else text
    if " " in text and len({len(line.split()) for line in text.split("\n")} - {0}) == 1:
        if any(mark in text for mark in ',;"'):
            text = text.replace("\t", " ")
        else:  # With tabs, the separator need not be searched for, which takes a fifth of a second.
            text = "\n".join("\t".join(line.split()) for line in text.split("\n"))
    copy = scratch_folder() / "table"
    try:
        copy.write_text(text, encoding="utf-8")
        table = read_table(copy, required, optional, **options)
    except InputError as error:
        raise InputError(str(error).replace(str(copy), str(path))) from None
    finally:
        copy.unlink(missing_ok=True)
    table.attrs["path"] = str(path)
    return table
