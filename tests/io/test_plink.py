import numpy as np
import pandas as pd
import pgenlib
import pytest

from support.core.errors import InputError
from support.core.packed import PackedGenotypes
from support.io.genotypes.plink import open_plink, write_plink

# The example of PLINK's own description of the format, with the last byte's padding set to ones.
BED = bytes.fromhex("6c1b01 dcff e7ff 6bf1")
COPIES = [[2, 0, -1, 0, 0, 0], [0, -1, 1, 0, 0, 0], [0, 1, 1, -1, -1, 2]]
BIM = "1 . 0 1 G A\n1 . 0 2 1 2\nchrX rs3 0.01 3 A C\n"
FAM = "".join(f"{family} 00{k} 0 0 1 -9\n" for family in "12" for k in "123")


@pytest.fixture
def files(tmp_path):
    for suffix, content in (("bed", BED), ("bim", BIM.encode()), ("fam", FAM.encode())):
        (tmp_path / f"a.b.{suffix}").write_bytes(content)
    return tmp_path / "a.b"


@pytest.mark.parametrize("suffix", ["", ".bed", ".fam"])
def test_reads_the_format_whatever_the_ids_map_and_padding(files, suffix):
    found = open_plink(f"{files}{suffix}")
    assert found.copies().T.tolist() == COPIES
    assert found.counts.tolist() == [[1, 1, 0, 4], [0, 1, 1, 4], [1, 2, 2, 1]]
    assert found.snps.values.tolist()[2] == ["chrX", 3, "rs3", "A", "C"]
    assert found.samples[:2] == ("1_001", "1_002")


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        ("bed", BED[:-1], r"a\.b\.bed is truncated.* take 9 bytes, and it has 8"),
        ("bed", BED + b"\0", "is too long"),
        ("bed", b"", "starts with nothing"),
        ("bed", b"\x6c\x1b\x00" + BED[3:], "a row a SNP"),
        ("fam", FAM.replace("2 003", "2 001").encode(), "2 001 twice, on lines 4 and 6"),
        ("bim", BIM.replace(" 3 ", " x ").encode(), "line 3.* is not a number"),
        ("bim", None, r"no file .*a\.b\.bim"),
    ],
)
def test_a_broken_set_is_named(files, suffix, content, message):
    path = files.with_name(f"a.b.{suffix}")
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(InputError, match=message):
        open_plink(files)


def test_one_file_a_chromosome_with_people_in_any_order(files, tmp_path):
    whole = open_plink(files)
    write_plink(whole.select(snps=[0, 1]), tmp_path / "one")
    write_plink(whole.select(snps=[2], people=[5, 4, 3, 0, 1, 2]), tmp_path / "two")
    write_plink(whole.select(snps=[2], people=[0, 1]), tmp_path / "few")
    joined = open_plink([tmp_path / "one", tmp_path / "one.bim", tmp_path / "two"])
    assert joined.copies().T.tolist() == COPIES
    pd.testing.assert_frame_equal(joined.snps, whole.snps)
    assert (tmp_path / "one.bed").read_bytes() == bytes.fromhex("6c1b01 dc0f e70f")
    with pytest.raises(InputError, match="different people: 1 003"):
        open_plink([tmp_path / "one", tmp_path / "few"])
    with pytest.raises(InputError, match=r"chrX:3 of .*two\.bed is in an earlier file"):
        open_plink([files, tmp_path / "two"])


def test_plink2_counts_alt_and_checks_its_sizes(tmp_path):
    with pgenlib.PgenWriter(bytes(tmp_path / "p.pgen"), 6, 3, False) as writer:
        writer.append_biallelic_batch(np.where(np.less(COPIES, 0), -9, COPIES).astype(np.int8))
    head = "##source=test\n#CHROM\tPOS\tID\tREF\tALT\tINFO\n"
    rows = ["1\t5\trs1\tA\tG\tAF=1;R2=0.7\n", "1\t6\trs2\tC\tT\t.\n", "2\t7\trs3\tG\tGA\tINFO=1\n"]
    (tmp_path / "p.pvar").write_text(head + "".join(rows))
    (tmp_path / "p.psam").write_text("#IID\tSEX\n" + "".join(f"0{k}\tNA\n" for k in range(6)))
    found = open_plink(tmp_path / "p", "pgen")
    assert found.copies([2, 0]).T.tolist() == [COPIES[2], COPIES[0]]
    assert list(found.snps.allele1) == ["G", "T", "GA"] and found.samples[0] == "00"
    np.testing.assert_array_equal(found.snps["info"], [0.7, np.nan, 1])
    (tmp_path / "p.pvar").write_text(head + "".join(rows[:2]))
    with pytest.raises(InputError, match="does not hold the 2 variants"):
        open_plink(tmp_path / "p", "pgen")


def test_an_id_with_a_space_is_not_written(tmp_path):
    genotypes = PackedGenotypes.from_copies([[0], [1]])
    genotypes.people["iid"] = ["a b", "c"]
    with pytest.raises(InputError, match="'a b'"):
        write_plink(genotypes, tmp_path / "x")
    assert not list(tmp_path.iterdir())


def test_several_alt_alleles_count_together(tmp_path):
    with pgenlib.PgenWriter(bytes(tmp_path / "p.pgen"), 3, 2, False, allele_ct_limit=3) as writer:
        writer.append_alleles(np.array([0, 1, 1, 2, 0, 0], dtype=np.int32), allele_ct=3)
        writer.append_biallelic(np.array([1, -9, 2], dtype=np.int8))
    (tmp_path / "p.pvar").write_text("#CHROM POS ID REF ALT\n1 5 . A C,G\n1 6 . A C\n")
    (tmp_path / "p.psam").write_text("#IID\na\nb\nc\n")
    assert open_plink(tmp_path / "p", "pgen").copies().T.tolist() == [[1, 2, 0], [1, -1, 2]]


def test_a_fam_that_lost_a_row_is_refused(tmp_path):
    copies = np.random.default_rng(1).binomial(2, 0.3, (8, 100))
    write_plink(PackedGenotypes.from_copies(copies), tmp_path / "x")
    (fam := tmp_path / "x.fam").write_text(fam.read_text().partition("\n")[2])
    with pytest.raises(InputError, match=r"x\.fam, which seems to have lost a row"):
        open_plink(tmp_path / "x")


@pytest.mark.parametrize("provisional", [False, True])
def test_the_header_of_a_pgen_can_make_ref_provisional(tmp_path, provisional):
    with pgenlib.PgenWriter(bytes(tmp_path / "p.pgen"), 2, 1, provisional) as writer:
        writer.append_biallelic(np.array([1, 2], dtype=np.int8))
    (tmp_path / "p.pvar").write_text("#CHROM POS ID REF ALT FILTER\n1 5 . A C Pass;Genotyped\n")
    (tmp_path / "p.psam").write_text("#IID\na\nb\n")
    snps = open_plink(tmp_path / "p").snps
    assert ("provisional" in snps, snps.failed[0]) == (provisional, "")
