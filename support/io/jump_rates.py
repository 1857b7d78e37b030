"""Tables of jump rates, joined to their samples' ages and places."""

import numpy as np
import pandas as pd

from support.core.errors import InputError
from support.io._files import PathLike
from support.io.samples import read_samples
from support.io.tables import bad_cell, numbers, read_table

_PLACE: dict[str, tuple[str, ...]] = {
    "latitude": ("lat", "lat."),
    "longitude": ("lon", "long", "long."),
}


def read_dated_fits(
    fits: PathLike, samples: PathLike, generation_time: float | None
) -> pd.DataFrame:
    """Jump rates with `age` in generations and, if the sample table has them, both coordinates.

    What the sample table lacks for a sample is NaN.
    """
    text = read_table(fits, ("sample", "jump_rate"), ("jump_rate_se",))
    for line in text.index[text["sample"].duplicated()][:1]:
        raise bad_cell(text, "sample", line, "is listed twice. Keep one fit for each sample")
    table = pd.DataFrame({"sample": text["sample"], "jump_rate_se": np.nan})
    for name in text.columns.intersection(["jump_rate", "jump_rate_se"]):
        table[name] = numbers(text, name, missing=True)
    people = read_samples(samples, generation_time=generation_time)
    if "age_generations" not in people:
        raise InputError(
            f"{samples} needs a column age_generations, or age_years with --generation-time."
        )
    known = pd.DataFrame({"sample": people["sample"], "age": people["age_generations"]})
    # Read again as text, so that a bad coordinate is reported with its line.
    aliases = _PLACE | {"age_generations": ("age_years",)}
    places = read_table(samples, ("age_generations",), tuple(_PLACE), aliases=aliases)
    for name in places.columns.intersection(list(_PLACE)):
        known[name] = numbers(places, name, missing=True)
    return table.merge(known, on="sample", how="left")
