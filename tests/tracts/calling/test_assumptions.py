"""What `call` measures in its data, and adapts to or refuses."""

import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from studies.tracts import designs
from support import GeneticMap, InputError, Region, datasets, flaws, io, tracts
from support.core.genotypes import ABSENT, MISSING
from support.tracts.calling.classes import flips
from support.tracts.calling.fellows import choose_fellows
from support.tracts.calling.panel import Panel
from support.tracts.calling.survey import drifts
from support.tracts.calling.tracks import Tracks

REGION = Region("20", 10_000_000, 14_000_000)


@pytest.fixture(scope="module")
def people():
    """Ten targets, and six more of their population."""
    history = tracts.paper_history(pulse_fraction=0.06, archaic_split=18_000)
    genetic_map = io.human_map("GRCh37")
    return tracts.simulate(history, region=REGION, targets=16, outgroup=50, genetic_map=genetic_map)


def call(people, genotypes=None, **options):
    roles = {"target": people.target[:10], "outgroup": people.outgroup, "archaic": people.archaic}
    return tracts.call(genotypes or people.genotypes, **roles | options)


def scored(people, calls, by="person"):
    truth = people.truth[people.truth["sample"].isin(people.target[:10])]
    return tracts.score(calls.table, truth, by=by)


def check(calls, name):
    return next(one for one in calls.checks if one.name == name)


def test_sound_data_pass_every_check(people):
    calls = call(people, genetic_map=people.genetic_map)
    assert {one.outcome for one in calls.checks} == {"passed"}
    assert len(calls.checks) == 7


def test_sites_that_vary_in_the_targets_are_called_by_haplotype(people):
    calls = call(people, flaws.ascertain(people.genotypes, samples=people.target[:10]))
    assert "vary in the targets" in check(calls, "sites").message
    assert calls.provenance.model == "blend"
    assert scored(people, calls, "haplotype").f1 > 0.85


@pytest.mark.parametrize("flaw", ["errors", "admixture"])
def test_a_flawed_outgroup_does_not_hide_tracts(people, flaw):
    parts = {"samples": people.outgroup, "donors": people.target[10:], "fraction": 0.05}
    genotypes = {
        "errors": lambda: flaws.add_errors(people.genotypes, rate=0.01),
        "admixture": lambda: flaws.add_admixture(people.genotypes, **parts),
    }[flaw]()
    calls = call(people, genotypes)
    assert scored(people, calls).recall > 0.85
    assert check(calls, "errors").outcome == ("adapted" if flaw == "errors" else "passed")


def test_carriers_and_a_duplicate_are_named_and_left_out_of_the_outgroup(people):
    copied = people.genotypes.calls.copy()
    copied[:, 15] = copied[:, 2]
    genotypes = replace(people.genotypes, calls=copied)
    calls = call(people, genotypes, outgroup=people.outgroup + people.target[13:])
    said = check(calls, "outgroup")
    assert said.value == 3
    assert "Eurasian_13 has" in said.message
    assert "Eurasian_15 has the genotypes of target Eurasian_2" in said.message
    assert calls.table.equals(call(people).table)


@pytest.mark.parametrize("who", ["Eurasian_15", "African_49"])
def test_a_modern_human_is_refused_as_the_archaic(people, who):
    with pytest.raises(InputError, match=f"{who} looks like a modern human"):
        call(people, archaic=[who], outgroup=people.outgroup[:49])


def test_a_modern_human_with_a_run_of_homozygosity_is_refused_as_the_archaic(people):
    calls = people.genotypes.calls.copy()
    frequency = calls[:, 16:66].mean(axis=(1, 2))
    expected = 2 * frequency * (1 - frequency) * (abs(frequency - 0.5) <= 0.4)
    for i, who in enumerate(people.target[10:], 10):
        mixed = np.cumsum((calls[:, i, 0] != calls[:, i, 1]) & (expected > 0))
        run = mixed > expected.sum() / 4  # Leaves a quarter of the outgroup's heterozygosity.
        calls[run, i, 1] = calls[run, i, 0]
        with pytest.raises(InputError, match=f"{who} looks like a modern human"):
            call(people, replace(people.genotypes, calls=calls), archaic=[who])


def test_an_archaic_is_judged_where_it_has_calls(people):
    calls = people.genotypes.calls.copy()
    calls[:, -2] = calls[:, -1]
    calls[: len(calls) * 6 // 10, -2] = MISSING
    pair = {"Neanderthal": ["Neanderthal_0", "African_49"]}
    found = call(
        people, replace(people.genotypes, calls=calls), archaic=pair, outgroup=people.outgroup[:49]
    )
    assert check(found, "archaic Neanderthal").value > 2


def test_the_outgroups_own_population_has_next_to_no_tracts(people):
    calls = call(people, target=people.outgroup[:10], outgroup=people.outgroup[10:])
    assert check(calls, "outgroup").value == 0
    assert calls.fraction < 0.003


def test_a_target_with_no_calls_is_not_counted_as_free_of_tracts(people):
    lost = flaws.add_missing(people.genotypes, rate=1, samples=["Eurasian_3"])
    calls = call(people, lost)
    assert (check(calls, "targets").outcome, check(calls, "targets").value) == ("refused", 1)
    assert "Eurasian_3" not in {*calls.ancestry["sample"], *calls.provenance.parameters["targets"]}
    with pytest.raises(InputError, match="no calls"):
        call(people, lost, target=["Eurasian_3"])


def test_the_share_of_ancestry_does_not_depend_on_phase(people):
    calls = people.genotypes.calls.copy()
    calls[: len(calls) // 2, :10, 1] = calls[
        : len(calls) // 2, :10, 0
    ]  # Many tracts in two copies.
    phased = replace(people.genotypes, calls=calls)
    unphased = call(people, flaws.forget_phase(phased, samples=people.target))
    assert unphased.fraction == pytest.approx(call(people, phased).fraction, rel=0.1)


def test_rates_estimated_from_the_outgroup_follow_the_true_map(people):
    calls = call(people)
    assert calls.provenance.parameters["genetic_map"] == "estimated"
    bounds = calls.table[["start", "end"]].drop_duplicates()
    true_cm = 100 * np.diff(people.genetic_map.morgans("20", bounds))[:, 0]
    kb, estimate = bounds["end"] - bounds["start"], calls.table["length_cm"][bounds.index]
    assert spearmanr(estimate / kb, true_cm / kb).statistic > 0.6


def test_a_known_build_brings_the_packaged_map(people, tmp_path):
    genotypes = people.genotypes.read(Region("20", 10_000_000, 11_500_000))
    io.write_vcf(genotypes, path := tmp_path / "g.vcf.gz", length=63_025_520)
    calls = call(people, path)
    assert "packaged human map of GRCh37" in check(calls, "recombination").message
    assert calls.table.equals(call(people, genotypes, genetic_map=people.genetic_map).table)


def test_a_cold_locus_is_not_called():
    """Where nothing recombines, an old lineage is as long as a tract. There is no pulse here."""
    rates = np.tile([1.5e-8, 1e-11], 8)
    points = np.arange(17) * 250_000, np.append(0, np.cumsum(rates * 250_000))
    history, cold = tracts.paper_history(pulse_fraction=0), GeneticMap({"1": points})
    people = tracts.simulate(history, region=4_000_000, outgroup=30, genetic_map=cold, seed=2)
    assert call(people).fraction < 0.003


@pytest.mark.slow
@pytest.mark.parametrize("flaw", ["array", "variable in the targets, no map"])
def test_an_old_lineage_across_a_centromere_is_not_called(flaw):
    """In this genome, ten haplotypes share one for 3 Mb. None is archaic."""
    whole = designs.genome(designs.bottleneck_history(), 16, 11)
    found = designs.flawed(whole, flaw, seed=16).call(region="20:26500001-29300000")
    assert found.fraction < 0.003


def test_far_more_diversity_than_humans_have_is_adapted_to():
    history = tracts.paper_history(pulse_fraction=0)
    people = tracts.simulate(history, region=2_000_000, outgroup=20, mutation_rate=6e-8)
    calls = call(people, archaic=None)
    assert check(calls, "diversity").outcome == "adapted"
    assert calls.fraction < 0.003


def test_a_diverse_species_pulse_is_still_found_with_no_archaic_genome():
    history = tracts.paper_history(pulse_fraction=0.06, archaic_split=20_000)
    design = {"region": 6_000_000, "outgroup": 20, "mutation_rate": 6e-8}
    # Drift can leave one genome with next to no tracts, so three are pooled.
    genomes = (tracts.simulate(history, seed=seed, **design) for seed in (1, 2, 3))
    first, second, third = (scored(one, call(one, archaic=None)) for one in genomes)
    assert (first + second + third).f1 > 0.75


def test_another_archaics_tracts_are_not_given_this_ones_name():
    history = tracts.paper_history(pulse_fraction=0.1, denisovan_fraction=0.2)
    people = tracts.simulate(history, region=5_000_000, outgroup=30)
    calls = call(people, archaic={"Neanderthal": ["Neanderthal_0"]})
    assert check(calls, "source").outcome == "adapted"
    everything = tracts.score(calls.table.assign(source="Neanderthal"), people.truth)
    named = tracts.score(calls.table, people.truth)
    assert 1 - named.source_precision < 0.5 * (1 - everything.source_precision)


def test_a_duplicate_is_found_among_many_targets():
    people = tracts.simulate(region=1_000_000, targets=70, outgroup=20)
    twin = next(name for name in people.target if name not in choose_fellows(people.target))
    calls = people.genotypes.calls.copy()
    calls[:, 70] = calls[:, people.target.index(twin)]
    found = call(people, replace(people.genotypes, calls=calls), target=people.target)
    assert f"African_0 has the genotypes of target {twin}" in check(found, "outgroup").message


@pytest.mark.parametrize(
    ("megabases", "pulse"), [(2, 0.1), pytest.param(20, 0.03, marks=pytest.mark.slow)]
)
def test_the_one_carrier_of_a_cohort_is_found_though_no_fellow(megabases, pulse):
    history = tracts.paper_history(pulse_fraction=pulse)
    people = tracts.simulate(history, region=megabases * 10**6, targets=1, outgroup=80)
    target = [*people.target, *people.outgroup[:40]]
    assert "Eurasian_0" not in choose_fellows(target)
    roles = {"target": target, "outgroup": people.outgroup[40:], "archaic": people.archaic}
    calls = tracts.call(people.genotypes, **roles)
    assert tracts.score(calls.table, people.truth).f1 > 0.8
    assert set(calls.ancestry["sample"]) == set(target)
    if megabases == 20:
        assert check(calls, "carriers").message.endswith("apart: Eurasian_0.")


@pytest.fixture(scope="module")
def genome():
    return designs.genome(designs.bottleneck_history(), 0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("flaw", ["no archaic", "array"])
def test_a_eurasian_among_africans_is_called_as_if_alone(genome, flaw):
    study, africans = designs.flawed(genome, flaw), genome.outgroup[50:]
    alone, among = (study.call(target=["Eurasian_0", *others]) for others in ([], africans))
    assert check(among, "carriers").message.endswith("apart: Eurasian_0.")
    assert check(among, "drift").outcome == "adapted"
    assert check(alone, "drift").outcome == "passed"
    assert len(alone.table)
    own = among.table.query("sample == 'Eurasian_0'")
    assert own.to_numpy().tolist() == alone.table.to_numpy().tolist()


@pytest.mark.slow
@pytest.mark.parametrize("flaw", ["none", "array", "unphased"])
def test_drift_is_the_chance_to_have_coalesced_since_the_split(genome, flaw):
    people = designs.flawed(genome, flaw).people
    panel = Panel(people.genotypes, people.outgroup, [])
    # Common alleles are old, so to first order the two populations' drifts add up.
    apart = 1 - np.exp(-500 / 4_000 - 2_000 / 20_000 - 2_500 / 26_000)
    for names, expected in ((people.target, apart), (genome.outgroup[50:], 0)):
        found = drifts(panel, Tracks.of(people.genotypes, names, flips([panel])))
        assert found.mean() == pytest.approx(expected, abs=found.std())


@pytest.mark.slow
def test_an_african_who_is_inbred_haploid_or_uncalled_is_no_carrier(genome):
    study, africans = designs.flawed(genome, "no archaic"), genome.outgroup[50:70]
    genotypes = study.people.genotypes
    inbred, haploid, uncalled = (genotypes.samples.index(name) for name in africans[:3])
    calls, run = genotypes.calls.copy(), genotypes.positions < 6_000_000
    calls[run, inbred, 1], calls[:, haploid, 1] = calls[run, inbred, 0], ABSENT
    calls[:, uncalled] = MISSING
    people = replace(study.people, genotypes=replace(genotypes, calls=calls))
    found = replace(study, people=people).call(target=[*africans, "Eurasian_0"])
    assert check(found, "carriers").message.endswith("apart: Eurasian_0.")


@pytest.mark.slow
def test_a_rare_tract_is_found_though_the_survey_sees_none(genome, tmp_path):
    """Only the longest tract is left, in one haplotype, and on X, which is not surveyed."""
    truth, genotypes = genome.truth, genome.genotypes
    tract = truth.loc[[(truth["end"] - truth["start"]).idxmax()]].iloc[0]
    inside = (genotypes.positions >= tract["start"]) & (genotypes.positions < tract["end"])
    calls, people = genotypes.calls.copy(), genotypes.samples.index
    target = genome.outgroup[50:70]
    calls[inside, people(target[0]), 0] = calls[
        inside, people(tract["sample"]), int(tract["haplotype"])
    ]
    both = [tmp_path / "20.vcf.gz", tmp_path / "X.vcf.gz"]
    io.write_vcf(genotypes, both[0])
    io.write_vcf(replace(genotypes, contig="X", calls=calls), both[1])
    found = tracts.call(both, target=target, outgroup=genome.outgroup[:50], archaic=genome.archaic)
    right = tract.to_frame().T.assign(chrom="X", sample=target[0], haplotype="0")
    assert tracts.score(found.table, right.astype({"start": int, "end": int})).f1 > 0.8


@pytest.mark.parametrize("archaic", [True, False])
@pytest.mark.parametrize("end", [11_100_000, 16_000_000])
def test_an_outgroup_filled_with_reference_is_as_good_as_missing(people, archaic, end):
    """The last megabase is moved into a chunk of its own, which the longer fill covers whole."""
    genotypes, start = people.genotypes, 11_000_000
    moved = genotypes.positions + 1_500_000 * (genotypes.positions > 13_000_000)
    inside = np.flatnonzero((moved >= start) & (moved < end))
    outgroup = [genotypes.samples.index(name) for name in people.outgroup]
    found = []
    for fill in (0, MISSING):
        calls = genotypes.calls.copy()
        calls[np.ix_(inside, outgroup)] = fill
        merged = replace(genotypes, calls=calls, positions=moved)
        found.append(call(people, merged, archaic=people.archaic if archaic else None))
    filled, missing = found
    assert sum(n for why, n in filled.left_out.items() if "never varies" in why) >= len(inside)
    assert not any("never varies" in why for why in missing.left_out)
    assert filled.table.query("start < @end and end > @start").empty
    assert filled.fraction == pytest.approx(missing.fraction, rel=0.02)


@pytest.mark.parametrize("choosers", [2, 8, 24])
def test_a_panel_of_sites_at_which_other_africans_are_fixed_is_not_taken_for_a_fill(
    people, choosers
):
    """The outgroup varies at few of them, in clusters."""
    archaic, outgroup = people.archaic["Neanderthal"], people.outgroup[choosers:]
    whole = Panel(people.genotypes, people.outgroup[:choosers], archaic)
    kept = np.isin(np.arange(len(people.genotypes.positions)), whole.rows[whole.informative])
    panel = Panel(people.genotypes.at(kept), outgroup, archaic)
    assert panel.segregating.any()
    assert len(panel.rows) == kept.sum() > 1_000


def test_the_sequence_examined_is_each_persons_own(people):
    calls, at = people.genotypes.calls.copy(), people.genotypes.positions
    calls[(at > 11_000_000) & (at < 11_500_000), 0] = MISSING
    found = call(people, replace(people.genotypes, calls=calls))
    lengths = (
        (found.sequence["end"] - found.sequence["start"]).groupby(found.sequence["sample"]).sum()
    )
    assert "Eurasian_0" not in lengths
    assert lengths["Eurasian_1"] == pytest.approx(500_000, abs=5_000)
    examined = found.ancestry.set_index("sample")["examined_bp"]
    assert examined["Eurasian_0"] == 2 * lengths["."]
    assert examined["Eurasian_1"] == 2 * (lengths["."] + lengths["Eurasian_1"])


@pytest.mark.skipif("ARCHAIC_DATA" not in os.environ, reason="needs public data")
def test_ust_ishim_is_refused_as_the_archaic_on_half_a_megabase():
    """Non-Africans have little diversity in this stretch: he has a quarter of the Yoruba's."""
    lists, world = datasets.fetch("chr22-neanderthal"), datasets.fetch("chr22-worldwide")
    roles = {"target": lists / "CEU.indlist", "outgroup": lists / "YRI.indlist"}
    with pytest.raises(InputError, match="Ust_Ishim looks like a modern human"):
        tracts.call(next(world.glob("*.vcf.gz")), archaic=["Ust_Ishim"], **roles)
