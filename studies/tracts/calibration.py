"""Make ``data/tracts/calibration.tsv.gz``: the default caller's posterior under each history.

    python -m studies.tracts.calibration [--store DIR] [--replicates N]

Middling posteriors are rare, and haplotypes share them, so a history needs hundreds of megabases.
They come in short pieces, which are quicker to simulate.
"""

from pathlib import Path

import pandas as pd
import typer

from studies.tracts import accuracy
from studies.tracts.designs import flawed, genome, store_key, summary, uneven_pulses
from support import datasets, io
from support.core.parallel import parallel_map

HISTORIES = {name: own for name, own in accuracy.HISTORIES.items() if name != "chr22 map"}
HISTORIES["two uneven pulses"] = uneven_pulses
FIRST_SEED, PIECE = 500, 1_000_000


def run(work: tuple[str, int]) -> list[dict[str, object]]:
    """One replicate of one history. With two archaics, the first is also given alone."""
    name, replicate = work
    whole = genome(HISTORIES[name](), replicate, FIRST_SEED + list(HISTORIES).index(name), PIECE)
    designs = ["none"] + ["first archaic only"] * ("pulses" in name)
    designs += ["no archaic"] * (name in ("paper", "no pulse"))
    key = {"history": name, "replicate": replicate}
    return [{**key, "flaw": flaw, **flawed(whole, flaw).measured()} for flaw in designs]


def main(store: Path | None = None, replicates: int = 30, jobs: int = 0) -> None:
    """Run every replicate, and write the table."""
    work = [(name, replicate) for replicate in range(replicates) for name in HISTORIES]
    done = parallel_map(run, work, jobs=jobs, store=store, key=store_key("calibration"))
    table = pd.DataFrame([row for rows in done for row in rows]).convert_dtypes()
    io.write_table(table, datasets.path("tracts") / "calibration.tsv.gz")
    print(summary(table, ["history", "flaw"]).to_string())


if __name__ == "__main__":
    typer.run(main)
