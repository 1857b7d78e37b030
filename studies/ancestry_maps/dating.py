"""Bias and coverage of the date, on random maps of 200 Mb whose short tracts are often missed.

python -m studies.ancestry_maps.dating
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from studies.ancestry_maps.tables import save
from support import tracts

MAPS, GENERATIONS, RATE = 300, 2_000, 1e-8


def one(seed: int) -> tracts.AdmixtureDate:
    true = tracts.random_map({"1": 200_000_000}, tract=round(1 / (GENERATIONS * RATE)), seed=seed)
    length = true.tracts["end"] - true.tracts["start"]
    seen = length > np.random.default_rng(seed).uniform(10_000, 50_000, len(length))
    return tracts.admixture_date(replace(true, tracts=true.tracts[seen]), rate=RATE)


if __name__ == "__main__":
    fits = pd.DataFrame([vars(one(seed)) for seed in range(MAPS)])
    covered = (fits["generations"] - GENERATIONS).abs() < 1.96 * fits["se"]
    row = {"maps": MAPS, "true": GENERATIONS, **fits[["generations", "se", "uncorrected"]].mean()}
    row |= {"sd": fits["generations"].std(), "coverage": covered.mean()}
    save(pd.DataFrame([row]), "date-coverage.tsv")
