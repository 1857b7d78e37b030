"""admixfrog, run on simulated reads. It lives in an environment of its own."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from support.core.read_counts import ReadCounts
from support.tracts import Simulation

# admixfrog compiles its kernels in each command. One process for all its commands spares it that.
_ALL_IN_ONE = """
import json, sys, time
from importlib.metadata import entry_points
main, seconds = entry_points(group="console_scripts")["admixfrog"].load(), []
for command in json.loads(sys.argv[1]):
    sys.argv, start = ["admixfrog", *command.split()], time.process_time()
    main()
    seconds.append(time.process_time() - start)
json.dump(seconds, open("seconds.json", "w"))
"""
_ALWAYS = (
    "--ref ref.csv --states AFR NEA --ancestral ANC --cont-id AFR --c0 0 --dont-est-contamination "
    "--no-rsim --no-snp --no-rle --no-cont --n-post-replicates 1"
)

Run = tuple[str, Sequence[ReadCounts], int, str]
"""A target, the reads on each chromosome, the size of a bin in bases, and further options."""


def _reference(people: Simulation) -> pd.DataFrame:
    """The sites that vary in the outgroup and the archaic, with their true ancestral alleles."""
    genotypes = people.genotypes
    groups: Mapping[str, Sequence[str]] = {
        "AFR": people.outgroup,
        "NEA": people.archaic["Neanderthal"],
    }
    ref, alt = genotypes.alleles.astype(str).T
    table = pd.DataFrame({"pos": genotypes.positions + 1, "ref": ref, "alt": alt})
    table["map"] = 100 * people.history.recombination_rate * table["pos"]
    for allele, column in enumerate(("ref", "alt")):
        table[f"ANC_{column}"] = (genotypes.ancestral == allele).astype(int)
        for group, names in groups.items():
            calls = genotypes.read(people.region, names).calls
            table[f"{group}_{column}"] = (calls == allele).sum(axis=(1, 2))
    varies = (table["AFR_ref"] + table["NEA_ref"]) * (table["AFR_alt"] + table["NEA_alt"]) > 0
    return table[varies].assign(chrom=genotypes.contig)


def _reads(people: Simulation, reads: ReadCounts, target: str) -> pd.DataFrame:
    genotypes = people.genotypes
    counts = reads.at(genotypes.contig, genotypes.positions, genotypes.alleles, [target])[:, 0]
    table = pd.DataFrame({"chrom": genotypes.contig, "pos": genotypes.positions + 1, "lib": "all"})
    return table.assign(tref=counts[:, 0], talt=counts[:, 1]).query("tref + talt > 0")


def posteriors(
    python: Path, genome: Sequence[Simulation], runs: Sequence[Run]
) -> list[tuple[pd.DataFrame, float]]:
    """For each run, a table like ``Calls.posterior``, and its CPU seconds."""
    with TemporaryDirectory() as name:
        folder, commands = Path(name), []
        reference = pd.concat(map(_reference, genome))
        reference.set_index("chrom").to_csv(folder / "ref.csv")
        for i, (target, reads, width, options) in enumerate(runs):
            tables = [_reads(*pair, target) for pair in zip(genome, reads, strict=True)]
            pd.concat(tables).to_csv(folder / f"{i}.csv", index=False)
            commands.append(f"--infile {i}.csv --out {i} -P -b {width} {_ALWAYS} {options}")
        with (folder / "log").open("w") as log:
            command = [str(python.absolute()), "-c", _ALL_IN_ONE, json.dumps(commands)]
            if subprocess.run(command, cwd=folder, stdout=log, stderr=log).returncode:
                raise RuntimeError((folder / "log").read_text()[-2_000:])
        results = []
        for i, seconds in enumerate(json.loads((folder / "seconds.json").read_text())):
            bins, (target, _, width, _) = pd.read_csv(folder / f"{i}.bin.xz"), runs[i]
            start = bins["pos"] // width * width
            table = pd.DataFrame({"chrom": bins["chrom"].astype(str), "start": start})
            table = table.assign(end=start + width, sample=target, haplotype=".")
            results.append((table.assign(posterior=np.round(1 - bins["AFR"], 2)), seconds))
        return results
