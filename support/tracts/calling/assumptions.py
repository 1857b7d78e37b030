"""What the caller assumes of its outgroup, archaics and sites, checked on a sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from support.core.errors import InputError, few
from support.core.genotypes import Genotypes, GenotypeSource
from support.core.regions import Region
from support.core.result import Check
from support.tracts.calling import classes
from support.tracts.calling.adjustment import DECODED
from support.tracts.calling.carriers import find_carriers
from support.tracts.calling.fellows import choose_fellows
from support.tracts.calling.panel import Panel
from support.tracts.calling.screening import surveyed
from support.tracts.calling.survey import (
    MOST_FELLOWS,
    Sample,
    Survey,
    probes,
    sample_genome,
)
from support.tracts.calling.tracks import Tracks

SMALLEST_OUTGROUP, SMALLEST_WITH_ARCHAIC = 5, 3

_ENOUGH = 400_000
"""On fewer bases, one shared haplotype could make a sound individual look out of place."""

_ENOUGH_BY_PERSON = 10_000_000
"""On fewer, one tract could make a target look unlike the others. More are surveyed then."""

_BLOCK = 100_000
_KIN, _SAME, _NO_DRIFT = 0.4, 0.9, 0.03
_OUTBRED, _INBRED = 0.7, 0.175
"""Shares of the outgroup's heterozygosity: too much for any archaic, and little for a human."""

_CLEAN = 0.006
"""Short tracts and old lineages give up to this share of stray alleles without any error."""


@dataclass(frozen=True, eq=False)
class Inspection:
    """The outgroup that is left, the surveys by archaic population, and what was found."""

    outgroup: list[str]
    surveys: dict[str, Survey]
    checks: list[Check]
    fellows: Sequence[str] = ()
    """The targets beside whom all are decoded."""
    sampled: tuple[Sample, dict[str, Panel], list[str]] | None = None
    """What was surveyed, and the targets whom the network is to decode there."""
    density: float = 0
    """The SNPs per base pair, whether they are used or not."""
    transitions: float | None = None
    """The share of them that are between A and G, or C and T."""
    carriers: Sequence[str] = ()
    """The targets who need a survey of their own."""


def inspect(
    source: GenotypeSource,
    contigs: Sequence[Region],
    target: Sequence[str],
    outgroup: Sequence[str],
    archaic: Mapping[str, Sequence[str]],
    model: str,
) -> Inspection:
    """Measure the data, leave out of the outgroup who does not belong, and refuse what must be."""
    _check_size(outgroup, bool(archaic), model)
    fellows, outgroup, pieces = choose_fellows(target), sorted(outgroup), probes(contigs)
    ancients = [name for names in archaic.values() for name in names]
    twins = _possible_twins(source, pieces, sorted({*target} - {*fellows}), outgroup)
    others = [*twins, *outgroup, *ancients]
    laid = sample_genome(source, pieces, [*fellows, *others])
    people = fellows
    if laid.breadth > 1 and len(target) > len(fellows):
        people = sorted({*fellows, *choose_fellows(target, MOST_FELLOWS * laid.breadth)})
        laid = laid.again(source, [*people, *others])
    sample = laid.genotypes
    strangers, check = _strangers(sample, fellows, twins, outgroup)
    outgroup, checks = [name for name in outgroup if name not in strangers], [check]
    _check_size(outgroup, bool(archaic), model, f" {check.message}" if strangers else "")
    if strangers:  # The sites that vary in them alone go too.
        laid = laid.again(source, [*people, *twins, *outgroup, *ancients])
        sample = laid.genotypes

    groups: Mapping[str, Sequence[str]] = archaic or {"": []}
    panels = {name: Panel(sample, outgroup, names) for name, names in groups.items()}
    flip = classes.flips(panels.values())
    tracks = Tracks.of(sample, fellows, flip)
    broad = tracks if people == fellows else Tracks.of(sample, people, flip)
    surveys = {name: surveyed(panel, broad) for name, panel in panels.items()}
    for name, names in archaic.items():
        if surveys[name].bases >= _ENOUGH:
            complete = surveys[name].ascertainment == "sequence"
            checks += _archaic(name, Tracks.of(sample, names, flip), panels[name], tracks, complete)
    fullest = max(surveys, key=lambda name: surveys[name].sites.sum())
    if surveys[fullest].bases >= _ENOUGH:
        if model != "csd":
            _check_rare_alleles(panels[fullest], tracks)
        checks += _sites(surveys[fullest], bool(archaic), model)
    pairs = np.sort(sample.alleles, axis=1).copy().view("S2")
    transitions = round(float(np.isin(pairs, [b"AG", b"CT"]).sum() / max(len(pairs), 1)), 3)
    sampled, carriers = (laid, panels, choose_fellows(people, DECODED * laid.breadth)), []
    if model != "csd" and surveys[fullest].bases >= _ENOUGH_BY_PERSON:
        references = outgroup, groups[fullest]
        checks += _drift(surveys[fullest])
        carriers = find_carriers(source, laid, surveys[fullest], people, target, references)
    if carriers:
        message = (
            f"Most targets have next to no tracts, so the {len(carriers)} who stand out are "
            f"called apart: {few(carriers, most=20)}."
        )
        checks.append(Check("carriers", len(carriers), "adapted", message))
    return Inspection(
        outgroup, surveys, checks, fellows, sampled, laid.density, transitions, carriers
    )


def _check_size(outgroup: Sequence[str], has_archaic: bool, model: str, why: str = "") -> None:
    least = SMALLEST_WITH_ARCHAIC if has_archaic and model != "csd" else SMALLEST_OUTGROUP
    if len(outgroup) < least:
        raise InputError(
            f"{f'Model {model}' if has_archaic else 'With no archaic genome, the caller'} needs "
            f"{least} people or more in `outgroup`, which has {len(outgroup)}. With fewer, "
            f"ordinary variants look archaic.{why}"
        )


def _shares(tracks: Tracks, rows: NDArray[np.int64]) -> NDArray[np.float32]:
    """`rows` by individuals: the share of their known alleles that are the rarer one, or NaN."""
    doses = tracks.doses[rows]
    copies, known = np.maximum(doses, 0), (doses >= 0) * tracks.ploidy
    with np.errstate(invalid="ignore"):
        pairs = (x[:, ::2] + x[:, 1::2] for x in (copies, known))
        return np.asarray(np.divide(*pairs, dtype=np.float32))


def _mean(shares: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.asarray(np.nansum(shares, axis=1) / np.maximum(np.isfinite(shares).sum(axis=1), 1))


def _possible_twins(
    source: GenotypeSource, pieces: Sequence[Region], target: Sequence[str], outgroup: Sequence[str]
) -> list[str]:
    """For each member of the outgroup, any target with the same genotypes on a short stretch."""
    if not target:
        return []
    short = [piece.chunks(_ENOUGH // 2)[0] for piece in pieces]
    sample = sample_genome(source, short, [*target, *outgroup], _ENOUGH).genotypes
    identity = _identity(Panel(sample, outgroup, []), outgroup, target, least=10)
    return sorted({target[same.argmax()] for same in identity if same.max() > _SAME})


def _strangers(
    sample: Genotypes, fellows: Sequence[str], twins: Sequence[str], outgroup: Sequence[str]
) -> tuple[list[str], Check]:
    """Members of the outgroup who are a target again, or are of the targets' population."""
    panel = Panel(sample, outgroup, [])
    if Survey.extent(panel) < _ENOUGH:
        return [], Check(
            "outgroup", None, "passed", "The sequence is too short to check its members."
        )
    target = [*fellows, *twins]
    ours, theirs = (Tracks.of(sample, x, classes.flips([panel])) for x in (fellows, outgroup))
    identity, kinship = _identity(panel, outgroup, target, least=100), _kinship(panel, ours, theirs)
    reasons = {
        name: f"{name} has the genotypes of target {target[same.argmax()]}"
        if same.max() > _SAME
        else f"{name} has {min(share, 1):.0%} as many of the targets' own alleles as they have"
        for name, same, share in zip(outgroup, identity, kinship, strict=True)
        if same.max() > _SAME or share > _KIN
    }
    if not reasons:
        return [], Check("outgroup", 0, "passed", "No member is a target, or of the targets' kind.")
    listed = few(reasons.values(), most=20)
    message = f"Left out {len(reasons)}, who would hide the tracts that they carry: {listed}."
    return list(reasons), Check("outgroup", len(reasons), "adapted", message)


def _identity(
    panel: Panel, one: Sequence[str], other: Sequence[str], *, least: int
) -> NDArray[np.float32]:
    """For each pair, the share of equal genotypes at common sites where either has the rarer.

    A pair with under `least` such sites counts as differing at the rest.
    """
    common = np.flatnonzero(panel.frequency >= 0.1)
    common = common[:: 1 + len(common) // 3_000]
    kept = np.isin(np.arange(len(panel.genotypes.positions)), panel.rows[common])
    genotypes, flip = panel.genotypes.at(kept), panel.flip[common].astype(np.int8)
    rows = np.arange(len(common))
    first, second = (_shares(Tracks.of(genotypes, names, flip), rows) for names in (one, other))

    def pairs(left: NDArray[np.bool_], right: NDArray[np.bool_]) -> NDArray[np.float32]:
        return left.T.astype(np.float32) @ right.astype(np.float32)

    equal = pairs(first == 0.5, second == 0.5) + pairs(first == 1, second == 1)
    either = pairs(first >= 0, second >= 0) - pairs(first == 0, second == 0)
    return np.asarray(equal / np.maximum(either, least))


def _kinship(panel: Panel, ours: Tracks, theirs: Tracks) -> NDArray[np.float64]:
    """Each member's load of the alleles that are common in the targets and rare in the outgroup.

    It is 0 for the usual member and 1 for the targets, and is the median over blocks of sequence,
    so that a few shared haplotypes do not count.
    """
    rare = np.flatnonzero(panel.frequency <= max(0.08, 2 / panel.haplotypes))
    doses = ours.doses[panel.rows[rare]]
    frequency = doses.clip(0).sum(axis=1) / ((doses >= 0) * ours.ploidy).sum(axis=1).clip(1)
    telling = rare[frequency > np.maximum(0.1, 3 * panel.frequency[rare])]
    rows = panel.rows[telling]
    firsts = np.flatnonzero(np.diff(panel.positions[telling] // _BLOCK, prepend=-1))
    firsts = firsts[np.diff(np.append(firsts, len(rows)) // 10, prepend=-1)[:-1] > 0]
    if len(firsts) < 4:
        return np.zeros(len(theirs.samples))
    loads = np.add.reduceat(np.nan_to_num(_shares(theirs, rows)), firsts)
    usual = np.median(loads, axis=1, keepdims=True)
    full = np.add.reduceat(_mean(_shares(ours, rows)), firsts)[:, None]
    scaled = (loads - usual) / np.maximum(full - usual, 0.5)
    # Few blocks must agree more, as a sign test would have it.
    return np.asarray(np.quantile(scaled, max(0, 0.5 - len(firsts) ** -0.5), axis=0))


def _archaic(
    name: str, own: Tracks, panel: Panel, tracks: Tracks, complete: bool
) -> Iterator[Check]:
    """An archaic genome is nearly homozygous where modern humans vary, or is far from them all."""
    common, absent = panel.frequency >= 0.1, panel.rows[~panel.segregating]
    copies, frequency = own.diploid(panel.rows[common]), panel.frequency[common]
    diversity = (copies == 1).sum(axis=0) / ((2 * frequency * (1 - frequency)) @ (copies >= 0) + 5)
    theirs, ours = _shares(own, absent), _mean(_shares(tracks, absent))[:, None]
    blocks = panel.positions[~panel.segregating] // _BLOCK

    def load(sites: NDArray[np.bool_]) -> NDArray[np.float64]:
        """Each one's alleles at some of the `sites` where the outgroup has none, over a target's.

        It is the median over blocks, since inside a tract a modern human is like an archaic.
        """
        if not sites.any():
            return np.zeros(len(own.samples))
        both = np.array([np.nan_to_num(theirs), ours * np.isfinite(theirs)])[:, sites]
        firsts = np.flatnonzero(np.diff(blocks[sites], prepend=-1))
        seen, usual = np.add.reduceat(both, firsts, axis=1)
        called = np.add.reduceat(np.isfinite(theirs[sites]), firsts) > 0
        ratios = zip((seen / (usual + 0.1)).T, called.T, strict=True)
        return np.array([np.median(x[has]) if has.any() else np.nan for x, has in ratios])

    divergence, kinship = load(ours[:, 0] >= 0), load(ours[:, 0] >= 0.2)
    for who, mixed, apart, kin in zip(own.samples, diversity, divergence, kinship, strict=True):
        # Unless the sites are `complete`, an archaic need have no more such alleles than a target.
        alike = apart < 1.5 and (complete or kin > _KIN)
        haploid_kin = not mixed and len(absent) >= 2_000 and apart < 1.5 and kin > _KIN
        if mixed > _OUTBRED or (alike and mixed > _INBRED) or haploid_kin:
            raise InputError(
                f"{who} looks like a modern human, and cannot be the `archaic`. It has "
                f"{mixed:.0%} of the outgroup's heterozygosity at common SNPs, and {apart:.1f} "
                "times as many alleles that the outgroup lacks as a target has. Check the "
                "sample's name and population."
            )
    least = float(np.fmin.reduce(divergence))
    found = f"It has {diversity.max():.0%} of the outgroup's heterozygosity at common SNPs"
    if complete:
        found += f", and {least:.1f} times as many alleles that the outgroup lacks as a target has"
    yield Check(f"archaic {name}", least, "passed", f"{found}.")


def _drift(survey: Survey) -> list[Check]:
    if survey.ploidy.sum() <= survey.people:  # Haploids cannot show it.
        return []
    found = f"The targets' drift from the outgroup is {survey.drift:.2f}"
    if survey.drift > _NO_DRIFT:
        return [Check("drift", survey.drift, "passed", f"{found}.")]
    message = f"{found}. They are of its own kind, so few tracts are expected that it lacks."
    return [Check("drift", survey.drift, "adapted", message)]


def _check_rare_alleles(panel: Panel, tracks: Tracks) -> None:
    """Most tracts are rare, and show only in rare alleles that the outgroup lacks."""
    common, absent = int((panel.frequency >= 0.15).sum()), panel.rows[~panel.segregating]
    frequency = _mean(_shares(tracks, absent))
    rare = int((frequency <= max(0.2, 1 / len(tracks.samples))).sum())
    if common >= 300 and rare < 0.01 * common:
        raise InputError(
            f"Beside {common:,} common SNPs, a sample of the genome has only {rare:,} with an "
            "allele that the outgroup lacks and few targets have, as in array or "
            "frequency-filtered data. Tracts show in those: give sites that were filtered less."
        )


def _sites(survey: Survey, has_archaic: bool, model: str) -> Iterator[Check]:
    """How the sites were chosen, how diverse the outgroup is, and how often an allele is wrong."""
    adapted: Literal["passed", "adapted"] = "passed" if model == "csd" else "adapted"
    found = (
        f"There is a variable site per {survey.spacing:,.0f} bp, with {survey.rare:.2f} times the "
        "rare variants of complete sequence"
    )
    verdicts = {
        "sequence": "",
        "filtered": ", so sites were filtered by their frequency",
        "array": ", as on an array or a capture panel",
    }
    verdict = verdicts[survey.ascertainment]
    if survey.polymorphic:
        verdict = ", and only sites that vary in the targets"
    yield Check(
        "sites", survey.ascertainment, adapted if verdict else "passed", f"{found}{verdict}."
    )
    narrow = survey.diverse and model != "csd"
    yield Check(
        "diversity",
        survey.diversity,
        "adapted" if narrow else "passed",
        f"The outgroup has {1_000 * survey.diversity:.2g} heterozygous sites per kb"
        + (f", far more than humans, so windows are {survey.window} bp." if narrow else "."),
    )
    if has_archaic and survey.ascertainment == "sequence":
        yield Check(
            "errors",
            survey.stray,
            adapted if survey.stray > _CLEAN else "passed",
            f"A target has an archaic allele alone, with no other nearby, at {survey.stray:.2%} of "
            "the sites that could show one. The error rate per allele is at most about that.",
        )
