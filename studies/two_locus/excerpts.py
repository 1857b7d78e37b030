"""Remake the real excerpts; data/two_locus/README.md says where the inputs come from.

python -m studies.two_locus.excerpts VCF X_MAP ALLELE_COUNTS POPULATION_SIZES
"""

import shutil
import sys
from dataclasses import replace

import pandas as pd

from studies.two_locus._store import FOLDER
from support import io
from support.core.frequencies import allele_frequencies, minor

PEOPLE = 150
POPULATIONS = ["YRI", "LWK", "CEU", "TSI", "CHB", "JPT", "ASW", "MXL", "PEL"]


def main(vcf: str, x_map: str, counts: str, sizes: str) -> None:
    source = io.open_genotypes(vcf)
    found = source.read(source.regions()[0], source.samples[:PEOPLE])
    varies = minor(allele_frequencies(found)) > 0
    columns = ("positions", "alleles", "calls", "phased", "ancestral")
    excerpt = replace(found, **{name: getattr(found, name)[varies] for name in columns})
    io.write_vcf(excerpt, FOLDER / "chr20.vcf.gz", length=63_025_520)
    # A checkout does not keep the files' times, by which an index is judged to be current.
    (FOLDER / "chr20.vcf.gz.csi").unlink()
    shutil.copyfile(x_map, FOLDER / "chrX.b37.gmap.gz")
    io.write_table(pd.read_table(counts)[::4][POPULATIONS], FOLDER / "kg-counts.tsv.gz")
    haplotypes = pd.read_table(sizes, index_col="population").loc[POPULATIONS, "chromosomes"]
    io.write_table(haplotypes.reset_index(), FOLDER / "kg-populations.tsv")


if __name__ == "__main__":
    main(*sys.argv[1:])
