"""False discoveries with and without fine-mapping, in two sets of 60 simulations."""

import pandas as pd

from studies.heritability.cohort import cohort, describe, kept, paper_design, save
from support.heritability import false_discoveries, finemap, simulate_traits

# The paper has 3.3 and 33 causal SNPs a megabase.
DESIGN = paper_design(causal=(160, 1_600), replicates=1)
# There, hardly any NIM is significant without a causal NIM nearby. Stronger effects reach further.
STRONG = paper_design(causal=(16, 50), replicates=1)


@kept  # type: ignore[untyped-decorator]
def replicate(number: int) -> pd.DataFrame:
    """Twenty traits, one for each setting: of `DESIGN` up to number 3, and then of `STRONG`."""
    design = DESIGN if number <= 3 else STRONG
    people = cohort()
    genotypes, is_nim = people.genotypes, people.is_nim
    traits = simulate_traits(genotypes, describe(people), design, seed=10 + number)
    found = finemap(genotypes, traits.values, is_nim)
    scores = false_discoveries(genotypes, found, traits.effects, is_nim)
    return traits.truth[["architecture", "h2", "causal"]].reset_index().merge(scores)


def main() -> None:
    """Write discoveries.tsv."""
    tables = [replicate(number).assign(replicate=number) for number in range(1, 7)]
    save(pd.concat(tables).drop(columns="trait"), "discoveries.tsv")


if __name__ == "__main__":
    main()
