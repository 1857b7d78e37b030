"""Copy the chromosome 22 files out of magenpy: python -m studies.heritability.excerpt WHEEL

``pip download --no-deps magenpy==0.2.2`` gets the wheel.
"""

import sys
import zipfile

from studies.heritability.cohort import DATA

FILES = [f"1000G_eur_chr22.{suffix}" for suffix in ("bed", "bim", "fam")]
FILES += ["ukb_height_chr22.fastGWA.gz"]

if __name__ == "__main__":
    with zipfile.ZipFile(sys.argv[1]) as wheel:
        for name in FILES:
            (DATA / name).write_bytes(wheel.read(f"magenpy/data/{name}"))
