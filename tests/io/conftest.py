import gzip
import shutil
import subprocess

import cyvcf2
import msprime
import pytest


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
