"""What `call` finds, and what must not change it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from support import tracts
from support.core.errors import InputError
from support.core.genetic_map import GeneticMap
from support.core.genotypes import ABSENT, MISSING, concatenate
from support.core.intervals import Intervals
from support.core.regions import Region
from support.plot.tract_digest import Digest
from support.plot.tract_report import report_page
from support.tracts.calling import assembly
from support.tracts.calling import caller as calling

MODELS = ["blend", "csd", "pattern"]


@pytest.fixture(scope="module")
def people():
    history = tracts.paper_history(pulse_fraction=0.1)
    return tracts.simulate(history, region=3_000_000, targets=4, outgroup=40, seed=1)


def call(people, genotypes=None, **options):
    roles = {"target": people.target, "outgroup": people.outgroup, "archaic": people.archaic}
    return tracts.call(genotypes or people.genotypes, **roles | options)


def agreement(first, second):
    """F1 between two calls. It is not 1 where the surveys of their data differ a little."""
    return tracts.score(first, second, by="person").f1


@pytest.mark.parametrize(
    ("options", "floor"),
    [*(({"model": model}, 0.75) for model in MODELS), ({"archaic": None}, 0.25)],
)
def test_every_model_finds_the_true_tracts(people, options, floor):
    # Calling everything would score 0.16. The accuracy itself is measured in studies/tracts.
    assert tracts.score(call(people, **options).tracts, people.truth).f1 > floor


def test_unphased_people_get_the_diploid_model_and_the_reason(people):
    calls = call(tracts.degrade(people, unphased=True, seed=1))
    assert set(calls.tracts["haplotype"]) == {"."}
    assert tracts.score(calls.tracts, people.truth, by="person").f1 > 0.75
    assert "Model pattern for 4 of the targets, because the target is unphased." in calls.notes


def test_unphased_calls_are_never_read_as_haplotypes(people):
    with pytest.raises(InputError, match=r"Eurasian_0.*unphased"):
        call(tracts.degrade(people, unphased=True, seed=1), model="csd")
    phased = people.genotypes.phased.copy()
    phased[:, 4:] = False
    calls = call(people, replace(people.genotypes, phased=phased))
    assert set(calls.examined["reason"]) == {"the outgroup is unphased"}
    assert_frame_equal(calls.tracts, call(people, model="pattern").tracts)


def test_a_haploid_target_is_one_haplotype(people):
    calls = people.genotypes.calls.copy()
    calls[:, :4, 1] = ABSENT
    found, diploid = (
        call(people, replace(people.genotypes, calls=calls)).tracts,
        call(people).tracts,
    )
    assert set(found["haplotype"]) == {"0"}
    assert agreement(found, diploid[diploid["haplotype"] == "0"]) > 0.95
    calls[:, :4, 1][calls[:, :4, 0] == 0] = 0  # As a join fills in a variants-only file.
    joined = call(people, replace(people.genotypes, calls=calls))
    assert agreement(joined.tracts, found) > 0.99
    assert joined.examined.query("haplotype == '1'")["bases"].sum() < 100_000


@pytest.mark.parametrize("model", MODELS)
def test_swapping_ref_and_alt_changes_nothing(people, model):
    genotypes = people.genotypes
    swap = np.random.default_rng(1).random(len(genotypes.positions)) < 0.5
    swapped = replace(
        genotypes,
        alleles=np.where(swap[:, None], genotypes.alleles[:, ::-1], genotypes.alleles),
        calls=genotypes.calls ^ swap[:, None, None],
        ancestral=genotypes.ancestral ^ swap,
    )
    ours, theirs = (call(people, g, model=model, sites=True) for g in (genotypes, swapped))
    assert_frame_equal(ours.tracts, theirs.tracts)
    assert_frame_equal(ours.sites, theirs.sites)


@pytest.mark.parametrize("model", MODELS)
def test_calls_do_not_depend_on_order_and_hardly_on_other_targets(people, model):
    everyone = call(people, model=model).tracts
    backwards = {"target": people.target[::-1], "outgroup": people.outgroup[::-1]}
    assert_frame_equal(call(people, model=model, **backwards).tracts, everyone)
    name = everyone["sample"].iloc[0]
    alone = people.genotypes.read(people.region, [*people.outgroup, name, "Neanderthal_0"])
    alone = alone.at(alone.calls.any(axis=(1, 2)))
    found = call(people, alone, target=[name], model=model).tracts
    assert agreement(found, everyone[everyone["sample"] == name]) > 0.95


@pytest.mark.parametrize("model", MODELS)
def test_chunks_and_batches_leave_no_seam(people, model, monkeypatch):
    whole = call(people, model=model)
    monkeypatch.setattr(calling, "CHUNK", 300_000)
    monkeypatch.setattr(calling, "BATCH", 3)
    pieces = call(people, model=model)
    assert (whole.tracts["start"] // 300_000 != whole.tracts["end"] // 300_000).any()
    assert agreement(pieces.tracts, whole.tracts) > 0.995
    assert pieces.tracts["start"].mod(300_000).all()  # No tract was left in two pieces.
    assert_frame_equal(pieces.sequence, whole.sequence)
    assert pieces.sites_used == whole.sites_used == len(people.genotypes.positions)


def test_tracts_that_are_passed_on_in_parts_are_those_that_are_kept(people, monkeypatch):
    monkeypatch.setattr(calling, "CHUNK", 300_000)
    kept = call(people)
    assert kept.table["start"].is_monotonic_increasing
    monkeypatch.setattr(assembly, "ROWS_AT_ONCE", 1)
    parts, sequence = [], []
    passed = call(people, table=parts.append, sequence=sequence.append)
    assert len(parts) > 3
    assert passed.table.empty
    assert passed.sequence.empty
    assert_frame_equal(pd.concat(parts, ignore_index=True), kept.table)
    assert_frame_equal(pd.concat(sequence, ignore_index=True), kept.sequence)
    assert_frame_equal(passed.ancestry, kept.ancestry)
    assert (passed.notes, passed.checks) == (kept.notes, kept.checks)

    digest = Digest()
    for part in parts:
        digest.add_tracts(part)
    digest.add_sequence(kept.sequence)
    page = report_page(passed, digest)
    assert page == report_page(kept)
    lengths = kept.table["end"] - kept.table["start"]
    assert f"The median tract is {lengths.median() / 1e3:,.0f} kb" in page
    edges = np.array([0, 1_000_000, 3_000_000])
    inside = np.diff(edges.clip(*kept.table[["start", "end"]].to_numpy().T[:, :, None]))
    assert digest.archaic_bases("1", edges) == pytest.approx(inside.sum(axis=0))
    with pytest.raises(InputError, match="digest"):
        report_page(passed)


def test_a_region_gives_the_whole_run_cut_to_it(people):
    whole = call(people).tracts
    longest = whole.loc[(whole["end"] - whole["start"]).idxmax()]
    region = Region("chr1", longest["start"] + 5_000, longest["start"] + 15_000)
    found = call(people, region=region, target=[longest["sample"]]).tracts
    found = found[found["haplotype"] == longest["haplotype"]]
    assert found[["start", "end"]].to_numpy().tolist() == [[region.start, region.end]]


def test_a_tree_sequence_and_two_workers_give_the_same_tracts(people, monkeypatch):
    monkeypatch.setattr(calling, "BATCH", 2)
    names = [f"tsk_{i}" for i in range(45)]
    found = tracts.call(
        people.trees, target=names[:4], outgroup=names[4:44], archaic={"N": names[44:]}, jobs=2
    )
    assert_frame_equal(found.tracts[["start", "end"]], call(people).tracts[["start", "end"]])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("who", [slice(0, 4), slice(4, 44), slice(44, 45), None])
def test_a_gap_is_never_called(people, model, who):
    longest = people.truth.loc[(people.truth["end"] - people.truth["start"]).idxmax()]
    middle = (longest["start"] + longest["end"]) // 2
    gap = Intervals.merge([middle - 15_000, 2_000_000], [middle + 15_000, 2_500_000])
    lost, calls = gap.contains(people.genotypes.positions), people.genotypes.calls.copy()
    calls[lost, who or slice(0)] = MISSING
    genotypes = replace(people.genotypes, calls=calls) if who else people.genotypes.at(~lost)
    found = call(people, genotypes, model=model, posterior=True)
    for table in (found.tracts, found.posterior):
        assert (Intervals.merge(table["start"], table["end"]) & gap).bases == 0
    assert tracts.score(found.tracts, people.truth).precision > 0.8


def test_masked_bases_are_not_counted_as_matches(people):
    starts = np.arange(0, 3_000_000, 500)
    mask = Intervals.merge(starts, starts + 100)
    thinned = people.genotypes.at(mask.contains(people.genotypes.positions))
    masked = replace(thinned, callable={"Neanderthal_0": mask})
    told, untold = (call(people, g, model="csd", posterior=True) for g in (masked, thinned))
    assert not told.posterior.equals(untold.posterior)
    # A mask for the archaic alone limits everyone, as if it were the targets' own.
    own = call(people, replace(thinned, callable=dict.fromkeys(people.target, mask)), model="csd")
    assert_frame_equal(told.tracts, own.tracts)


@pytest.mark.parametrize("model", MODELS)
def test_a_flat_map_is_the_constant_rate_and_another_is_not(people, model):
    def with_rate(rate):
        points = {"chr1": (np.array([0, 10**6]), np.array([0, rate * 1e6]))}
        return call(people, model=model, genetic_map=GeneticMap(points)).tracts

    # A survey joins its pieces at 1 cM/Mb, and csd rounds to multiples of the history's rate.
    rate = people.history.recombination_rate if model == "csd" else 1e-8
    constant = call(people, model=model, recombination_rate=rate)
    assert_frame_equal(with_rate(rate), constant.tracts)
    assert not with_rate(1e-7)["end"].equals(constant.tracts["end"])


def test_informative_sites_are_those_of_the_definition(people):
    calls, genotypes = call(people, sites=True), people.genotypes
    expected = []
    for row in calls.tracts.itertuples():
        own = genotypes.calls[:, genotypes.samples.index(row.sample), int(row.haplotype)]
        same = genotypes.calls == own[:, None, None]
        marker = ~same[:, 4:44].any(axis=(1, 2)) & same[:, 44].any(axis=1)
        marker &= (genotypes.positions >= row.start) & (genotypes.positions < row.end)
        assert row.sites == row.matches_Neanderthal == marker.sum()
        private = ~same[:, 4:].any(axis=(1, 2))
        private &= (genotypes.positions >= row.start) & (genotypes.positions < row.end)
        assert row.mismatches_Neanderthal == private.sum()
        expected += [
            (genotypes.positions[i], genotypes.alleles[i, own[i]].decode())
            for i in np.flatnonzero(marker)
        ]
    assert sorted(zip(calls.sites["start"], calls.sites["allele"], strict=True)) == sorted(expected)


def test_the_posterior_track_agrees_with_the_tracts(people):
    calls = call(people, posterior=True)
    runs = calls.posterior
    assert tracts.score(runs[runs["posterior"] >= 0.5], calls.tracts).recall == 1
    assert (runs["end"] - runs["start"]).sum() == calls.examined["bases"].sum()


def test_pseudo_haplotypes_follow_the_ancestral_allele(people):
    def run(choice, genotypes=None):
        options = tracts.CsdOptions(pseudo_haplotype=choice)
        return call(people, genotypes, model="csd", csd=options).tracts

    mispolarised = replace(people.genotypes, ancestral=1 - people.genotypes.ancestral)
    assert_frame_equal(run("derived"), run("ancestral", mispolarised))
    assert len({run(choice).to_csv() for choice in ("ancestral", "derived", "random")}) == 3


def test_two_archaics_name_the_source_or_leave_it_open():
    history = tracts.paper_history(pulse_fraction=0.1, denisovan_fraction=0.1)
    people = tracts.simulate(history, region=3_000_000, targets=4, outgroup=40, seed=1)
    result = tracts.score(call(people).tracts, people.truth)
    assert result.source_precision > 0.8
    assert result.source_recall > 0.5
    calls = people.genotypes.calls.copy()
    calls[:, -1] = calls[:, -2]
    twins = call(people, replace(people.genotypes, calls=calls))
    assert set(twins.tracts["source"]) == {"undecided"}


def test_nothing_to_do_gives_empty_tables_and_the_reason(people):
    calls = call(people, region=Region("1", 9_000_000, 9_100_000), sites=True, posterior=True)
    assert list(calls.tracts) == list(call(people).tracts)
    assert calls.tracts.empty
    assert "no variable site" in calls.notes[-1]
    assert tracts.score(calls.tracts, people.truth).recall == 0
    assert isinstance(calls.posterior, pd.DataFrame)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": ["African_0"]}, "African_0 is given twice"),
        ({"target": ["Eurasain_0"]}, "closest names are: Eurasian_0"),
        ({"target": []}, "one or more"),
        ({"model": "csd", "archaic": None}, "needs an archaic genome"),
        ({"model": "blnd"}, "blend"),
        ({"threshold": 42}, "between 0 and 1"),
        ({"archaic": None, "outgroup": ["African_0"]}, "needs 5 people"),
        ({"outgroup": ["African_0", "African_1"]}, "needs 3 people"),
        ({"csd": tracts.CsdOptions()}, "model csd alone"),
        ({"region": Region("2")}, "Contig 2 is not in the genotypes"),
    ],
)
def test_bad_arguments_are_named(people, options, message):
    with pytest.raises(InputError, match=message):
        call(people, **options)


def test_the_haploid_part_of_an_unphased_male_is_called(people):
    unphased = tracts.degrade(people, unphased=True, seed=1).genotypes
    haploid, calls = unphased.positions >= 1_000_000, unphased.calls.copy()
    calls[haploid, :4, 0], calls[haploid, :4, 1] = people.genotypes.calls[haploid, :4, 0], ABSENT
    found = call(people, replace(unphased, calls=calls)).tracts
    assert set(found["haplotype"][found["end"] <= 1_000_000]) <= {"."}
    truth = people.truth.query("haplotype == '0' and start >= 1_000_000")
    assert tracts.score(found.query("start >= 1_000_000"), truth).recall > 0.75


def test_a_haplotype_written_as_unphased_homozygotes_is_called_once(people):
    calls, phased = people.genotypes.calls.copy(), people.genotypes.phased.copy()
    calls[:, :4, 1], phased[:, :4] = calls[:, :4, 0], False
    found = call(people, replace(people.genotypes, calls=calls, phased=phased)).tracts
    first = call(people).tracts.query("haplotype == '0'").reset_index(drop=True)
    assert found[["haplotype", "copies"]].drop_duplicates().to_numpy().tolist() == [[".", 2]]
    assert agreement(found, first) > 0.95


@pytest.mark.parametrize("per_base", [1e-4, 1e-3])
def test_damage_is_not_one_long_tract(people, per_base):
    genotypes, rng = people.genotypes, np.random.default_rng(1)
    free = np.setdiff1d(rng.integers(3_000_000, size=int(3e6 * per_base)), genotypes.positions)
    damaged = genotypes.at(np.zeros(len(free), dtype=int))
    calls = np.zeros_like(damaged.calls)
    calls[:, 0, 0] = 1
    both = concatenate([genotypes, replace(damaged, positions=free, calls=calls)])
    found = call(people, both.at(np.argsort(both.positions)), archaic=None).tracts
    result = tracts.score(found.query("sample == 'Eurasian_0' and haplotype == '0'"), people.truth)
    assert result.called - result.both < 0.05 * 3_000_000


def test_data_without_rare_variants_are_refused(people):
    frequency = people.genotypes.calls[:, 4:44].mean(axis=(1, 2))
    array = people.genotypes.at((frequency > 0.05) & (frequency < 0.95))
    with pytest.raises(InputError, match="array or frequency-filtered"):
        call(people, array)


def test_an_archaic_with_no_data_is_named(people):
    calls = people.genotypes.calls.copy()
    calls[:, 4] = MISSING
    archaic = {"Neanderthal": ["Neanderthal_0"], "Lost": ["African_0"]}
    genotypes = replace(people.genotypes, calls=calls)
    found = call(people, genotypes, outgroup=people.outgroup[1:], archaic=archaic)
    assert "Lost has no usable site on: 1." in found.notes


def test_tracts_have_their_length_where_only_one_archaic_is_called():
    history = tracts.paper_history(pulse_fraction=0.1, denisovan_fraction=0.1)
    people = tracts.simulate(history, region=3_000_000, targets=4, outgroup=30)
    calls, at = people.genotypes.calls.copy(), people.genotypes.positions
    calls[at > 1_900_000, -2], calls[at < 1_500_000, -1] = MISSING, MISSING
    found = call(people, replace(people.genotypes, calls=calls), recombination_rate=1e-8).table
    assert (found["start"] > 1_900_000).any()
    np.testing.assert_allclose(
        found["length_cm"], 1e-6 * (found["end"] - found["start"]), atol=1e-4
    )
