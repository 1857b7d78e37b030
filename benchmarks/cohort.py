"""Tracts for a large cohort on a long chromosome, from a bgzipped VCF.

    python3 run.py bench cohort [--people N] [--megabases M] [--jobs N]...

Simulating so many people is slower than calling them, so one stretch of 10 Mb is repeated.
"""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import typer

from benchmarks.harness import ARCHAIC, fresh_seed, report, time_command
from support import io, tracts
from support.core.genotypes import concatenate

STRETCH = 10_000_000
THOUSAND_GENOMES = 2 * 2_504 * 3_036
"""Haplotype-Mb of its autosomes and X."""


def _write_cohort(folder: Path, people: int, megabases: int) -> pd.DataFrame:
    """Write the genotypes and the lists of people, and return the true tracts."""
    one = tracts.simulate(region=STRETCH, targets=people, seed=fresh_seed())
    shifts, genotypes, truth = range(0, megabases * 10**6, STRETCH), one.genotypes, one.truth
    whole = concatenate([replace(genotypes, positions=genotypes.positions + by) for by in shifts])
    io.write_vcf(whole, folder / "genotypes.vcf.gz")
    for name, members in (("target", one.target), ("outgroup", one.outgroup)):
        (folder / name).write_text("\n".join(members))
    print(f"{len(whole.positions):,} SNPs")
    return pd.concat(
        truth.assign(start=truth["start"] + by, end=truth["end"] + by) for by in shifts
    )


def main(people: int = 500, megabases: int = 100, jobs: list[int] | None = None) -> None:
    """Time the default command once for each number of `jobs`: by default one, then two."""
    rows: list[dict[str, object]] = []
    with TemporaryDirectory() as name:
        truth, out = _write_cohort(folder := Path(name), people, megabases), folder / "tracts.bed"
        command = [ARCHAIC, "tracts", "call", "genotypes.vcf.gz", "--out", out]
        command += ["--target", "target", "--outgroup", "outgroup", "--archaic", "Neanderthal_0"]
        time_command([*command, "--region", "1:1-100000"], folder=folder)  # Compiles.
        for workers in jobs or (1, 2):
            cost = time_command([*command, "--jobs", workers], folder=folder)
            scale = THOUSAND_GENOMES / (2 * people * megabases) / 3600
            rows.append(
                {
                    "jobs": workers,
                    "CPU s": cost.cpu_seconds,
                    "wall s": cost.wall_seconds,
                    "peak MB, a process": cost.peak_mb,
                    "F1": tracts.score(io.read_bed(out), truth).f1,
                    "1000 Genomes, CPU h": cost.cpu_seconds * scale,
                }
            )
    report(f"{people} targets, 88 outgroup, {megabases} Mb", rows)


if __name__ == "__main__":
    typer.run(main)
