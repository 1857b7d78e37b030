"""NIMs from the tracts that the default caller finds, against those from the true tracts."""

import pandas as pd

from studies.heritability.cohort import save
from support import tracts
from support.heritability import NimRule, cohort_history, find_nims


def replicate(seed: int) -> list[tuple[float, int, int, int]]:
    """For each share of strays, how many NIMs are true, found, and both."""
    people = tracts.simulate(cohort_history(), region=4_000_000, targets=100, seed=seed)
    calls = tracts.call(
        people.genotypes, target=people.target, outgroup=people.outgroup, archaic=people.archaic
    )
    genotypes = people.genotypes.read(people.region, people.target)
    true = set(find_nims(genotypes, people.truth)["position"])
    rows = []
    for strays in (0, 0.1, 0.25, 0.5, 0.75):
        found = set(find_nims(genotypes, calls.tracts, rule=NimRule(strays=strays))["position"])
        rows.append((strays, len(true), len(found), len(true & found)))
    return rows


if __name__ == "__main__":
    rows = [row for seed in range(1, 13) for row in replicate(seed)]
    table = pd.DataFrame(rows, columns=["strays", "true", "found", "both"])
    save(table.groupby("strays", as_index=False).sum(), "called_tracts.tsv")
