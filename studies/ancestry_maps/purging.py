"""The forward simulator: at the paper's size, against SLiM, and the coverage of its fit.

python -m studies.ancestry_maps.purging paper | slim | coverage
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from studies.ancestry_maps.tables import save
from support import tracts
from support.io.slim import run_slim

SMALL = tracts.Purge(loci=250, fraction=0.1, sizes=tracts.paper_sizes()[::20] // 10)
"""A tenth of the people, and a twentieth of the generations and loci."""

CASES = [
    replace(SMALL, selection=0.0),
    replace(SMALL, selection=-6e-4),
    replace(SMALL, selection=-6e-4, chromosome="X"),
    replace(SMALL, selection=0.0, chromosome="X", incompatibility=-1e-3),
]


def in_slim(model: tracts.Purge, seed: int) -> tuple[float, float]:
    """Today's ancestry according to SLiM, and the CPU seconds that it took."""
    constants: dict[str, ArrayLike] = {
        "SIZES": model.sizes,
        "LOCI": model.loci,
        "MORGANS": float(model.morgans),
        "FRACTION": model.fraction,
        "S": float(model.selection),
        "S_I": float(model.incompatibility),
        "ON_X": model.chromosome == "X",
    }
    script = Path(__file__).with_name("purge.slim").read_text()
    ancestry, seconds = run_slim(script, seed=seed, constants=constants).split("result ")[1].split()
    return float(ancestry), float(seconds)


def more_neutral() -> pd.DataFrame:
    """Replicates 16 to 79 without selection, where they scatter most."""
    runs = tracts.purge_replicates([tracts.Purge(0), tracts.Purge(0, "X")], replicates=64, seed=2)
    return runs.assign(replicate=runs["replicate"] + 16)


def paper() -> None:
    """Sixteen replicates of each model, as in the paper, and more of the neutral ones."""
    strengths = (0, -1e-5, -2e-5, -3e-5, -5e-5)
    models = [tracts.Purge(s) for s in strengths] + [tracts.Purge(s, "X") for s in strengths]
    models += [tracts.Purge(-2e-5, "X", s) for s in (-1e-4, -1e-3)]
    save(pd.concat([tracts.purge_replicates(models, seed=1), more_neutral()]), "purge.tsv")


def slim() -> None:
    """The small model: 150 replicates in SLiM and 600 of ours."""
    rows = []
    for i, model in enumerate(CASES):
        theirs = pd.Series([in_slim(model, 1 + 1000 * i + j)[0] for j in range(150)])
        ours = pd.Series([tracts.purge(model, seed=(i, j))[-1] for j in range(600)])
        moments = [x for own in (theirs, ours) for x in (own.mean(), own.sem(), own.std())]
        rows.append((model.chromosome, model.selection, model.incompatibility, *moments))
    names = [f"{who}_{what}" for who in ("slim", "ours") for what in ("mean", "se", "sd")]
    columns = ["chromosome", "selection", "incompatibility", *names]
    save(pd.DataFrame(rows, columns=columns), "slim.tsv")


def coverage() -> None:
    """How often the fit's interval holds the coefficient whose mean ancestry it was given."""
    true = replace(SMALL, selection=-1e-3)
    observed = float(np.mean([tracts.purge(true, seed=(0, j))[-1] for j in range(2_000)]))
    grid = tracts.selection_grid(true, observed)
    # Each fit draws its 16 replicates from a pool, which costs a tenth of running them anew.
    pool = tracts.purge_replicates(grid, replicates=600, seed=2).groupby("selection")
    best, low, high = np.array(
        [
            tracts.fit_selection(pool.sample(16, replace=True, random_state=i), observed)
            for i in range(300)
        ]
    ).T
    covered = np.mean((low <= true.selection) & (true.selection <= high))
    row = {
        "fits": len(best),
        "true": true.selection,
        "median": np.median(best),
        "coverage": covered,
    }
    save(pd.DataFrame([row]), "fit-coverage.tsv")


if __name__ == "__main__":
    {"paper": paper, "slim": slim, "coverage": coverage}[sys.argv[1]]()
