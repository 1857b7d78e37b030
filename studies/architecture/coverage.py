"""Bias and coverage when Balding-Nichols drift is true. About five minutes.

python -m studies.architecture.coverage [known | noisy | floors]...
"""

import sys
from itertools import product

import numpy as np
import pandas as pd

from studies.architecture.tables import save, scores
from support.architecture import Trait, add_noise, fit, simulate

SNPS, PEOPLE = 4_000, 50_000
MAF = {"known": 0.01, "noisy": 0.01, "floors": 0.0}
RUNS = {"known": 200, "noisy": 200, "floors": 100}
CELLS = {
    "known": list(product([-0.5, -1.0], [0.01, 0.05, 0.1, 0.2], [0.01])),
    "noisy": list(product([-0.5, -1.0], [0.01, 0.05, 0.1, 0.2], [0.01])),
    "floors": list(product([-1.0], [0.01, 0.1], [0.0, 0.01, 0.05])),
}


def study(name: str) -> pd.DataFrame:
    rows = []
    for cell, (exponent, drift, lowest) in enumerate(CELLS[name]):
        fits: dict[str, list[tuple[float, float, float, bool]]] = {}
        for run in range(RUNS[name]):
            rng = np.random.default_rng([list(RUNS).index(name), cell, run])
            snps = simulate(Trait(exponent, lowest=lowest), snps=SNPS, drift=drift, seed=rng)
            if name == "noisy":
                snps = add_noise(snps, people=PEOPLE, seed=rng)
            se = snps.get("se")
            models = {"drift": (drift, se), "simple": (None, se)}
            if se is not None and run < 25:
                models["drift without se"] = drift, None
            for model, (assumed, errors) in models.items():
                found = fit(
                    snps["f"], snps["beta"], se=errors, drift=assumed, maf=MAF[name], strict=False
                )
                own = (found.exponent, *found.interval, found.problem is not None)
                fits.setdefault(model, []).append(own)
        setting = {"S": exponent, "F": drift, "lowest": lowest}
        rows += [
            {**setting, "model": model, **scores(own, exponent)} for model, own in fits.items()
        ]
    return pd.DataFrame(rows)


if __name__ == "__main__":
    for name in sys.argv[1:] or RUNS:
        save(study(name), f"coverage-{name}.tsv")
