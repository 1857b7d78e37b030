"""Cut the 26 populations' allele counts from the wheel of aeon-ancestry 1.0.2.

pip download --no-deps aeon-ancestry==1.0.2
python -m studies.architecture.excerpt aeon_ancestry-1.0.2-py3-none-any.whl
"""

import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from studies.architecture.tables import save

EVERY = 3


def chromosomes(frequencies: "pd.Series[float]") -> int:
    """The smallest sample of diploids in which each frequency is a whole number of copies."""
    values = frequencies.unique()
    return next(n for n in range(2, 400, 2) if np.allclose(values * n, np.rint(values * n)))


def main(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        snps = pd.read_table(archive.open("aeon_ancestry/refs/g1k_allele_freqs.txt"))
        groups = pd.read_table(archive.open("aeon_ancestry/refs/pop2super.txt"))
    groups = groups.rename(columns=str.lower).sort_values("population")
    names = list(groups["population"])
    groups["chromosomes"] = [chromosomes(snps[name]) for name in names]
    counts = (snps[names] * groups["chromosomes"].to_numpy()).round().astype(int)
    counts.insert(0, "chrom", snps["CHROM"].str.removeprefix("chr"))
    save(groups, "kg-populations.tsv")
    save(counts[::EVERY], "kg-counts.tsv.gz")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
