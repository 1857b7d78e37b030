import numpy as np
import pandas as pd
import pytest

from support.core.errors import InputError
from support.io import read_bed, read_demography, read_genetic_map, read_mask, write_bed

BED = "chr1\t50\t60\nchr2\t0\t5\nchr1\t10\t20\n1\t15\t30\n"


@pytest.mark.parametrize("name", ["mask.bed", "mask.bed.gz"])
@pytest.mark.parametrize(
    "text",
    [
        BED,
        BED.replace("\t", " ").rstrip(),
        BED.replace("\t", ","),
        BED.replace("\n", "\tA,B,C,D,E\n"),
        BED.replace("60", "6e+01\tnamed"),
        "chrom\tchromStart\tchromEnd\n" + BED,
        "# chrom, start and end of each window\n" + BED,
        'browser position chr1:1-9\ntrack name="a b"\n' + BED.replace("chr2", "track name=c\nchr2"),
    ],
)
def test_a_mask_as_people_save_it(text_file, text, name, monkeypatch):
    monkeypatch.setattr("support.io.bed._MASK_ROWS", 2 if name == "mask.bed" else 100)
    mask = read_mask(text_file(text, name))
    assert {contig: (own.starts.tolist(), own.ends.tolist()) for contig, own in mask.items()} == {
        "chr1": ([10, 50], [30, 60]),
        "chr2": ([0], [5]),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t0\t5\n1\t9\t7\n", "line 2"),
        ("1\t-1\t5\n", "line 1"),
        ("1\t0\t5\n1\t7\n", "line 2"),
        ("1\tx\t5\n1\t7\t9\n", "line 1"),
        ("1 0 5\n" * 20 + "1,7,9\n", "line 21"),
        ("#chrom\tstart\tend\n", "covers no sequence"),
        ("", "is empty"),
    ],
)
def test_a_broken_mask(text_file, text, message, monkeypatch):
    monkeypatch.setattr("support.io.bed._MASK_ROWS", 8)
    with pytest.raises(InputError, match=message):
        read_mask(text_file(text))


def test_tracts_read_back(tmp_path):
    tracts = pd.DataFrame(
        {"sample": ["007", "NA"], "chrom": "22", "start": [0, 5], "end": [9, 7], "haplotype": "."}
    )
    write_bed(tracts, path := tmp_path / "t.bed")
    assert path.read_text().startswith("#chrom\tstart\tend\tsample\thaplotype\n22\t0\t9\t007\t.\n")
    assert read_bed(path).to_dict("list") == tracts.to_dict("list")
    write_bed(tracts[:0], path)
    assert list(read_bed(path).columns) == ["chrom", "start", "end", "sample", "haplotype"]


POINTS = [(1_000_001, 0.5), (2_000_001, 2.5), (3_000_001, 3.5)]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Chromosome\tPosition(bp)\tRate(cM/Mb)\tMap(cM)\n", "chr22\t{at}\t1.0\t{cm}"),
        ("chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n", "22 {at} 1.0 {cm}"),
        ("position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n", "{at} 1.0 {cm}"),
        ("pos\tchr\tcM\n", "{at}\t22\t{cm}"),
        ("", "chr22\t{at}\t1.0\t{cm}"),
        ("", "{at} 22 {cm}"),
        ("", "22,{at},{cm}"),
        ("", "{at} 1.0 {cm}"),
        ("", "22\trs{at}\t{cm}\t{at}"),
        ("", "22 {at} {cm} {at}"),
        ("", "22 . {morgans} {at}"),
        ("", "22 rs1 {morgans} {at} A G"),
        ("0 rs0 0 0\n24 rs9 0 500\n", "22 rs1 {cm} {at}"),
    ],
)
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1, 1)])
def test_every_layout_gives_the_same_map(text_file, header, row, order):
    rows = [row.format(at=at, cm=cm, morgans=cm / 100) for at, cm in POINTS]
    found = read_genetic_map(text_file(header + "\n".join(rows[i] for i in order), "m_chr22.txt"))
    assert np.allclose(found.morgans("22", [10**6, 1_500_000, 4 * 10**6]), [0.005, 0.015, 0.05])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pos chr cM\n100 1 0.1\n200 1 0.3\n300 1 0.2\n", "line 4.*backwards"),
        ("1 rs1 0 100\n1 rs2 0 200\n", "never grow"),
        ("pos cM\n100 0.1\n200 0.2\n", "which contig"),
        ("pos chr cM\n100 1 0.1\n200 1 NA\n", "line 3"),
        ("chr pos rate\n1 100 0.5\n1 200 0.7\n", "no column cM"),
        ("1\t1000\t2000\n1\t3000\t4000\n", "not a map in centimorgans"),
    ],
)
def test_a_broken_map(text_file, text, message):
    with pytest.raises(InputError, match=message):
        read_genetic_map(text_file(text))


def test_demography(text_file):
    text = "time_units: generations\ndemes:\n- name: A\n  epochs: [{start_size: 100}]\n"
    assert read_demography(text_file("\ufeff" + text))["A"].size_at(5) == 100
    for broken, message in [
        (text.replace("100", "-1"), "start_size"),
        (text.replace("time_units: generations\n", ""), "time_units"),
        (text.replace("]", ""), "line 4"),
        ("", "not a valid demes"),
    ]:
        with pytest.raises(InputError, match=message):
            read_demography(text_file(broken))


@pytest.mark.parametrize("contig", ["1.0", "1,0", "1.00E+00", "\N{FULLWIDTH DIGIT ONE}", "Chr01"])
def test_a_contig_that_a_spreadsheet_took_for_a_number(text_file, contig):
    mask = read_mask(text_file(f"chr1\t0\t10\n{contig}\t20\t30\n1.5\t0\t5\n"))
    assert {name: own.bases for name, own in mask.items()} == {"chr1": 20, "1.5": 5}
