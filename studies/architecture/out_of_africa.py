"""Allele counts with rare variants, under stdpopsim's OutOfAfrica_3G09. About a minute.

python -m studies.architecture.out_of_africa
"""

import stdpopsim

from studies.architecture.tables import COALESCENT_PEOPLE, save
from support.architecture import coalescent_counts

LOCI = 2_000


def main() -> None:
    model = stdpopsim.get_species("HomSap").get_demographic_model("OutOfAfrica_3G09")
    people = dict.fromkeys(["YRI", "CEU", "CHB"], COALESCENT_PEOPLE)
    counts = coalescent_counts(model.model.to_demes(), people, loci=LOCI, seed=1)
    # The order of a locus's SNPs is not used, and sorted they compress far better.
    save(counts.sort_values(["locus", *people]), "out-of-africa.tsv.gz")


if __name__ == "__main__":
    main()
