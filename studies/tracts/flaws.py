"""Make ``data/tracts/flaws.tsv.gz``: each model on data as people really have them.

    python -m studies.tracts.flaws [--store DIR] [--replicates N]

The history and the map were not trained on. The forced models run on the first replicates only.
"""

from pathlib import Path

import pandas as pd
import typer

from studies.tracts.designs import bottleneck_history, flawed, genome, store_key, summary
from support import InputError, datasets, io
from support.core.parallel import parallel_map

REPLICATES, PATTERN_REPLICATES, SLOW_REPLICATES, SEED = 36, 4, 2, 14

FORCED = {
    "none": ["csd"],
    "no map": [],
    "variable in the targets": ["csd", "ancient"],
    "variable in the targets, no map": [],
    "array": ["csd", "ancient"],
    "MAF over 1%": ["csd"],
    "1% genotype error": ["csd"],
    "1% allele error": ["csd"],
    "20% missing": [],
    "unphased": [],
    "a switch per 100 kb": [],
    "3 carriers in the outgroup": [],
    "5% admixed outgroup": ["csd"],
    "outgroup of 5": [],
    "no archaic": [],
    "centromere sequenced": [],
}
"""Each flaw, with the slow models that are forced on it. ``pattern`` is forced on them all."""


def run(replicate: int) -> list[dict[str, object]]:
    """One simulation, with every flaw in turn."""
    whole, rows = genome(bottleneck_history(), replicate, SEED), list[dict[str, object]]()
    for flaw, slow in FORCED.items():
        study = flawed(whole, flaw, seed=replicate)
        forced = ["pattern"] * (replicate < PATTERN_REPLICATES) + slow * (
            replicate < SLOW_REPLICATES
        )
        for model in ["auto", *forced]:
            key = {"flaw": flaw, "caller": model.replace("auto", "default"), "replicate": replicate}
            try:
                rows.append({**key, **study.measured(model=model)})
            except InputError as error:
                print(f"Refused: {key}: {error}")
    return rows


def main(store: Path | None = None, replicates: int = REPLICATES, jobs: int = 0) -> None:
    """Run every replicate, and write the table."""
    done = parallel_map(run, range(replicates), jobs=jobs, store=store, key=store_key("flaws"))
    table = pd.DataFrame([row for rows in done for row in rows]).convert_dtypes()
    io.write_table(table, datasets.path("tracts") / "flaws.tsv.gz")
    for most in (replicates, PATTERN_REPLICATES, SLOW_REPLICATES):  # Models on the same replicates.
        rows = table[table["replicate"] < most]
        rows = rows[rows.groupby(["flaw", "caller"])["replicate"].transform("max") >= most - 1]
        print(summary(rows, ["flaw", "caller"]).to_string())


if __name__ == "__main__":
    typer.run(main)
