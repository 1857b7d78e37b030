import gzip
import shutil
import subprocess

import cyvcf2
import msprime
import numpy as np
import pgenlib
import pytest

from support import io
from support.core.genotypes import ABSENT


@pytest.fixture
def text_file(tmp_path):
    """Make a file from text, as it stands."""

    def make(text, name="table.txt", encoding="utf-8"):
        data = text.encode(encoding)
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return make


@pytest.fixture
def vcf(text_file):
    """Make a VCF from rows such as '1 100 A G 0|1 1/1', with an optional AA=... or FILTER=...."""

    def make(name, samples, *rows, header=""):
        fixed = "#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT"
        lines = [
            "##fileformat=VCFv4.2",
            '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
            '##INFO=<ID=AA,Number=1,Type=String,Description="Ancestral allele">',
            '##INFO=<ID=END,Number=1,Type=Integer,Description="End">',
            '##FILTER=<ID=LowQual,Description="Low quality">',
            *header.split(),
            "\t".join([*fixed.split(), *samples.split()]),
        ]
        for row in rows:
            contig, position, ref, alt, *rest = row.split()
            info = next((word for word in rest if word.startswith(("AA=", "END="))), ".")
            failed = next((word[7:] for word in rest if word.startswith("FILTER=")), "PASS")
            calls = [word for word in rest if "=" not in word]
            lines.append(
                "\t".join([contig, position, ".", ref, alt, ".", failed, info, "GT", *calls])
            )
        return text_file("\n".join(lines) + "\n", name)

    return make


@pytest.fixture(scope="session")
def convert():
    """Save a plain VCF in another form, such as '.vcf.gz+tbi' or '.bcf', with htslib."""

    def save(path, form):
        suffix, _, index = form.partition("+")
        target = path.with_name(f"{path.stem}_{index}{suffix}")
        if suffix == ".gzip":
            target.write_bytes(gzip.compress(path.read_bytes()))
            return target
        reader = cyvcf2.VCF(str(path))
        writer = cyvcf2.Writer(str(target), reader)
        for record in reader:
            writer.write_record(record)
        writer.close()
        if index:
            if not shutil.which("bcftools"):
                pytest.skip("bcftools makes the index")
            subprocess.run(["bcftools", "index", "-f", f"--{index}", target], check=True)
        return target

    return save


@pytest.fixture(scope="session")
def trees():
    """Twelve people on 1 Mb, with a few sites of three alleles."""
    ancestry = msprime.sim_ancestry(
        12, population_size=10_000, sequence_length=1e6, recombination_rate=1e-8, random_seed=1
    )
    return msprime.sim_mutations(ancestry, rate=5e-8, random_seed=2)


@pytest.fixture
def simulated_vcf(trees, tmp_path):
    with (path := tmp_path / "simulated.vcf").open("w") as file:
        trees.write_vcf(file, position_transform=lambda at: [int(x) + 1 for x in at])
    return path


def _lines(path, rows):
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))


def _four_a_byte(codes, shifts, width=0):
    padded = np.pad(codes, ((0, 0), (0, max(4 * width - codes.shape[1], -codes.shape[1] % 4))))
    return (padded.reshape(len(codes), -1, 4) << shifts).sum(axis=2).astype(np.uint8).tobytes()


@pytest.fixture(scope="session")
def save_as(convert):
    """Write genotypes in a form, straight from the formats' descriptions. Gives the calls' file."""

    def save(genotypes, prefix, form, males=()):
        def named(suffix):
            return prefix.with_name(prefix.name + suffix)

        if form in ("vcf", "vcf.gz", "bcf"):
            io.write_vcf(genotypes, path := named(".vcf.gz" if form == "vcf.gz" else ".vcf"))
            return convert(path, ".bcf") if form == "bcf" else path
        calls = np.where(genotypes.calls == ABSENT, genotypes.calls[:, :, :1], genotypes.calls)
        sites, people = genotypes.phased.shape
        alts = np.where((calls < 0).any(axis=2), 3, calls.sum(axis=2))
        sexes = [(name, name in males) for name in genotypes.samples]
        snps = list(zip(genotypes.positions + 1, *genotypes.alleles.astype(str).T, strict=True))
        contig = genotypes.contig if form == "pgen" else genotypes.contig.replace("X", "23")
        if form == "bed":
            _lines(named(".bim"), ((contig, ".", 0, at, alt, ref) for at, ref, alt in snps))
            _lines(named(".fam"), ((0, name, 0, 0, 2 - male, -9) for name, male in sexes))
            codes = np.array([3, 2, 0, 1])[alts]
            named(".bed").write_bytes(b"\x6c\x1b\x01" + _four_a_byte(codes, [0, 2, 4, 6]))
            return named(".bed")
        if form == "pgen":
            rows = [
                (contig, at, ".", *bases, f"AA={[*bases, '.'][ancestral]}")
                for (at, *bases), ancestral in zip(snps, genotypes.ancestral, strict=True)
            ]
            _lines(named(".pvar"), [("#CHROM", "POS", "ID", "REF", "ALT", "INFO"), *rows])
            _lines(named(".psam"), [("#IID", "SEX"), *((name, 2 - male) for name, male in sexes)])
            alleles = np.where(alts[:, :, None] == 3, -9, calls).reshape(sites, -1).astype(np.int32)
            options = {"nonref_flags": False, "hardcall_phase_present": True}
            with pgenlib.PgenWriter(bytes(named(".pgen")), people, sites, **options) as writer:
                writer.append_partially_phased_batch(alleles, genotypes.phased.copy())
            return named(".pgen")
        _lines(named(".snp"), ((f"rs{at}", contig, 0, at, ref, alt) for at, ref, alt in snps))
        _lines(named(".ind"), ((name, "FM"[male], name.split("_")[0]) for name, male in sexes))
        refs, width = np.array([2, 1, 0, 3])[alts], max(48, -(-people // 4))
        header = f"GENO {people:7} {sites:7} 0 0".encode()
        named(".geno").write_bytes(
            {
                "text": "".join("".join("0129"[x] for x in row) + "\n" for row in refs).encode(),
                "packed": header.ljust(width, b"\0") + _four_a_byte(refs, [6, 4, 2, 0], width),
                "transposed": (b"T" + header).ljust(48, b"\0") + _four_a_byte(refs.T, [6, 4, 2, 0]),
            }[form]
        )
        return named(".geno")

    return save
