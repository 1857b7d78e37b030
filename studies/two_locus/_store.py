"""Where the studies keep their tables."""

import pandas as pd

from support import datasets, io

FOLDER = datasets.ROOT / "data" / "two_locus"


def save(table: pd.DataFrame, name: str, *, by: str | None = None) -> None:
    """Write `table` to five digits. With `by`, older rows with other values of it stay."""
    table = table.map(lambda value: float(f"{value:.5g}") if isinstance(value, float) else value)
    if by and (FOLDER / name).exists():
        older = pd.read_table(FOLDER / name)
        table = pd.concat([older[~older[by].isin(table[by])], table]).sort_values(by, kind="stable")
    io.write_table(table, FOLDER / name)
