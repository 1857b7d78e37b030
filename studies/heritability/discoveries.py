"""False discoveries with and without fine-mapping, over the paper's 60 simulations."""

import pandas as pd

from studies.heritability.cohort import cohort, describe, kept, paper_design, save
from support.heritability import false_discoveries, finemap, simulate_traits

# The paper has 3.3 and 33 causal SNPs a megabase.
DESIGN = paper_design(causal=(160, 1_600), replicates=1)


@kept  # type: ignore[untyped-decorator]
def replicate(number: int) -> pd.DataFrame:
    """Twenty traits, one for each setting."""
    people = cohort()
    genotypes, is_nim = people.genotypes, people.is_nim
    traits = simulate_traits(genotypes, describe(people), DESIGN, seed=10 + number)
    found = finemap(genotypes, traits.values, is_nim)
    scores = false_discoveries(genotypes, found, traits.effects, is_nim)
    return traits.truth[["architecture", "h2", "causal"]].reset_index().merge(scores)


def main() -> None:
    """Write discoveries.tsv."""
    tables = [replicate(number).assign(replicate=number) for number in (1, 2, 3)]
    save(pd.concat(tables).drop(columns="trait"), "discoveries.tsv")


if __name__ == "__main__":
    main()
