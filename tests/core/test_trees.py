"""Tree sequences as genotypes, against tskit's own VCF and trees."""

import msprime
import numpy as np
import pytest

from support.core.errors import InputError
from support.core.genotypes import ABSENT, GenotypeSource, concatenate
from support.core.regions import Region
from support.core.trees import TreeSource, as_source


@pytest.fixture(scope="module")
def trees():
    history = msprime.Demography()
    for name in ("modern", "archaic"):
        history.add_population(name=name, initial_size=1000)
    history.add_mass_migration(50, source="modern", dest="archaic", proportion=0.3)
    history.add_census(50.5)
    history.add_mass_migration(2000, source="archaic", dest="modern", proportion=1)
    samples = [msprime.SampleSet(4, "modern"), msprime.SampleSet(1, "archaic", time=60, ploidy=1)]
    ancestry = msprime.sim_ancestry(
        samples, demography=history, sequence_length=2000, recombination_rate=2e-5, random_seed=1
    )
    return msprime.sim_mutations(ancestry, rate=1e-5, random_seed=1)


def test_calls_match_tskits_vcf(trees):
    header, *rows = (
        line.split("\t")
        for line in trees.as_vcf(allow_position_zero=True).splitlines()
        if not line.startswith("##")
    )
    snps = [row for row in rows if len(row[4]) == 1 and row[4] != "."]
    source = TreeSource(trees, contig="chr2", offset=100)
    found = source.read(Region("2"))
    assert list(source.samples) == header[9:]
    assert (found.positions - 100).tolist() == [int(row[1]) for row in snps]
    assert found.alleles.astype(str).tolist() == [row[3:5] for row in snps]
    written = [
        ["|".join(str(a) for a in call if a != ABSENT) for call in own] for own in found.calls
    ]
    assert written == [row[9:] for row in snps]
    assert len(found.left_out["not two-allele SNPs"]) == len(rows) - len(snps) > 0
    assert source.populations == {"modern": header[9:13], "archaic": ["tsk_4"]}


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("people", [[4, 1], [2, 2], []])
def test_pieces_and_fewer_people_give_the_same(trees, in_memory, people):
    whole = as_source(trees).read(Region("1"))
    source = as_source(whole if in_memory else trees)
    assert isinstance(source, GenotypeSource)
    names = [f"tsk_{i}" for i in people]
    found = concatenate([source.read(chunk, names) for chunk in Region("1", 0, 2500).chunks(300)])
    assert np.array_equal(found.positions, whole.positions)
    assert np.array_equal(found.calls, whole.calls[:, people])
    for reason, positions in whole.left_out.items():
        assert np.array_equal(found.left_out[reason], positions)


def test_true_tracts_match_a_walk_up_each_tree(trees):
    expected = set()
    for tree in trees.trees():
        for sample in range(8):
            node = sample
            while tree.time(node) < 50.5:
                node = tree.parent(node)
            if tree.population(node) == 1:
                bases = range(int(tree.interval.left), int(tree.interval.right))
                expected |= {(f"tsk_{sample // 2}", str(sample % 2), at + 7) for at in bases}
    source = TreeSource(trees, offset=7)
    tracts = source.true_tracts(source.samples[:4], donor="archaic", time=50.5)
    found = {
        (t.sample, t.haplotype, at) for t in tracts.itertuples() for at in range(t.start, t.end)
    }
    assert found == expected != set()
    with pytest.raises(InputError, match="no census"):
        source.true_tracts(source.samples, donor="archaic", time=49)
