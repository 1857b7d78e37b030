"""Calling one batch of people in one chunk of a contig."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from support.core.errors import InputError
from support.core.genetic_map import GeneticMap
from support.core.genotypes import GenotypeSource
from support.core.intervals import Intervals
from support.core.read_counts import ReadSource
from support.core.regions import WHOLE_CONTIG, Region
from support.tracts.calling.classes import flips
from support.tracts.calling.decoding import CsdOptions, Model, csd_posteriors, network_posteriors
from support.tracts.calling.features import Scene
from support.tracts.calling.found import ArchaicMarkers, Found, Posteriors, TrackData, Wanted
from support.tracts.calling.history import History
from support.tracts.calling.network import Network
from support.tracts.calling.panel import FLANK, Panel
from support.tracts.calling.parameters import DIVERSE, Parameters
from support.tracts.calling.pooling import Pool, resemblance
from support.tracts.calling.recombination import Rates, covers
from support.tracts.calling.screening import variable_edges
from support.tracts.calling.survey import Sample, Survey, in_file_order
from support.tracts.calling.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Job:
    """All that the chunks of one call share."""

    source: GenotypeSource
    outgroup: Sequence[str]
    archaic: Mapping[str, Sequence[str]]
    model: Model
    history: History
    parameters: Parameters
    genetic_map: GeneticMap | None
    options: CsdOptions
    wanted: Wanted
    reads: ReadSource | None
    error_rate: float | None
    surveys: Mapping[str, Survey] = field(default_factory=dict)
    """By archaic population, or under an empty name."""
    networks: Mapping[str, Network] = field(default_factory=dict)
    """Likewise, the network that has been fitted to each survey."""
    resemblance: NDArray[np.float32] | None = None
    """That of the archaic populations, if there are several."""
    constant: bool = False
    """Whether to take the history's rate of recombination where there is no map."""
    fellows: Sequence[str] = ()
    """The targets beside whom every target is decoded."""
    apart: "tuple[frozenset[str], Job] | None" = None
    """The targets who have a survey of their own, and their job."""
    peak: float = 0
    """What the posterior must exceed somewhere in a tract."""


def call_chunk(job: Job, work: tuple[Region, Sequence[str]]) -> Found:
    """Decode the people against each archaic population, and pool the posteriors."""
    core, people = work
    if job.apart and people[0] in job.apart[0]:
        job = job.apart[1]
    ancients = [name for names in job.archaic.values() for name in names]
    flanked = Region(core.contig, max(core.start - FLANK, 0), core.end + FLANK)
    everyone = {*people, *job.fellows, *job.outgroup, *ancients}
    genotypes = job.source.read(flanked, in_file_order(job.source, everyone))
    groups: Mapping[str, Sequence[str]] = job.archaic or {"": []}
    panels = {
        name: Panel(genotypes, job.outgroup, names, job.surveys[name].longest_run)
        for name, names in groups.items()
    }
    inside = Intervals(np.array([core.start]), np.array([core.end]))
    found = Found.counting(genotypes, panels, inside)

    variable, fixed, informative = np.zeros((3, len(genotypes.positions)), dtype=bool)
    for panel in panels.values():
        variable[panel.rows] |= panel.variable
        fixed[panel.rows] |= ~panel.segregating
        informative[panel.rows] |= panel.informative
    if not len(at := genotypes.positions[variable]):
        return found
    extent, flip = Region(core.contig, int(at[0]), int(at[-1]) + 1), flips(panels.values())
    tracks, outgroup = (Tracks.of(genotypes, x, flip) for x in (people, sorted(job.outgroup)))
    gap = min(survey.gap for survey in job.surveys.values())
    covered = tracks.covered(np.flatnonzero(variable), at, gap)

    usable = {name: panel for name, panel in panels.items() if panel.variable.any()}
    phased = _is_phased(outgroup, usable)
    choices, along = _choices(job.model, tracks, covered, phased, extent), None
    known = job.genetic_map if covers(job.genetic_map, core.contig) else None
    if job.model == "csd":
        decode = partial(csd_posteriors, tracks, outgroup, covered, extent, known, job.options)
        several = [decode(panel, job.history, name) for name, panel in usable.items()]
    else:
        several, whole = [], len(usable) > 1
        for name, scene in _scenes(job, usable, tracks, outgroup, phased, known):
            several.append(network_posteriors(scene, job.networks[name], core, whole=whole))
            along = along or (scene.edges, np.append(0, scene.morgans.cumsum()))

    rows = np.flatnonzero(fixed)
    data = TrackData(
        core.contig,
        tracks.labels,
        choices,
        covered,
        ArchaicMarkers.of(genotypes, list(panels.values()))[rows],
        informative[rows],
        tracks.doses,
        rows,
        morgans=along,
    )
    found.add_batch(data, _pooled(job, several), inside, job.wanted, job.peak)
    return found


def _pooled(job: Job, several: Sequence[Posteriors]) -> Posteriors:
    if len(several) == 1:
        return several[0]
    if job.model == "csd":
        return Pool.of(several).highest()
    assert job.resemblance is not None
    return Pool.of(several).heeded().pooled(job.parameters.networks["pooling"], job.resemblance)


def adjusted(job: Job, sample: Sample, panels: Mapping[str, Panel], decoded: list[str]) -> Job:
    """The job with its networks, each fitted to one of the `panels` of the survey's `sample`."""
    kind = "archaic" if job.archaic else "no archaic"
    prior = DIVERSE if not job.archaic and job.surveys[""].diverse else kind
    network, adjustment = job.parameters.networks[kind], job.parameters.adjustments.get(prior)
    networks = dict.fromkeys(panels, network)
    usable = {name: panel for name, panel in panels.items() if panel.variable.any()}
    pooling, several = len(panels) > 1, list[Posteriors]()
    if job.model != "csd" and usable and (adjustment or pooling):
        people = decoded, sorted(job.outgroup)
        tracks, outgroup = (Tracks.of(sample.genotypes, x, flips(usable.values())) for x in people)
        mapped = np.mean([covers(job.genetic_map, piece.contig) for piece in sample.shifts]) >= 0.5
        laid = sample.laid(job.genetic_map) if job.genetic_map and mapped else None
        phased = _is_phased(outgroup, usable)
        everywhere = Region(sample.genotypes.contig, 0, WHOLE_CONTIG)
        with threadpool_limits(1):  # So that the weights are the same on any number of cores.
            for name, scene in _scenes(job, usable, tracks, outgroup, phased, laid):
                networks[name] = adjustment.to(network, scene) if adjustment else network
                if pooling:
                    several += [network_posteriors(scene, networks[name], everywhere, whole=True)]
    alike = resemblance(panels.values(), job.surveys.values(), several) if pooling else None
    parameters = replace(job.parameters, adjustments={})
    return replace(job, networks=networks, resemblance=alike, parameters=parameters)


def _is_phased(outgroup: Tracks, panels: Mapping[str, Panel]) -> bool:
    return all(
        2 * outgroup.known(panel.rows[panel.segregating]).sum() >= panel.haplotypes
        for panel in panels.values()
    )


def _scenes(
    job: Job,
    panels: Mapping[str, Panel],
    tracks: Tracks,
    outgroup: Tracks,
    phased_outgroup: bool,
    genetic_map: GeneticMap | None,
) -> Iterator[tuple[str, Scene]]:
    """The `tracks` beside each of the `panels`, the fullest first."""
    otherwise: Rates = job.parameters.networks["recombination"]
    rates = genetic_map or (job.history.recombination_rate if job.constant else otherwise)
    names = sorted(panels, key=lambda name: (-len(panels[name].rows), name))
    fellows = Tracks.of(panels[names[0]].genotypes, job.fellows, flips(panels.values()))
    copying = job.model != "pattern" and phased_outgroup
    edges = variable_edges(panels.values(), min(one.window for one in job.surveys.values()))
    seen = panels[names[0]], tracks, fellows, outgroup, job.surveys[names[0]]
    first = Scene(*seen, edges, rates, copying)
    for name in names:
        yield name, first.beside(panels[name], job.surveys[name])


def _choices(
    model: Model, tracks: Tracks, covered: Intervals, phased_outgroup: bool, extent: Region
) -> list[tuple[str, str]]:
    """The model for each track, and why it is not a better one."""
    if model == "pattern":
        return [(model, "")] * len(tracks.ploidy)
    obstacles = {
        1: "" if phased_outgroup else "the outgroup is unphased",
        2: "the target is unphased",
    }
    reasons = [obstacles[ploidy] for ploidy in tracks.ploidy.tolist()]
    if model == "auto":
        return [("pattern" if reason else "blend", reason) for reason in reasons]
    for track in np.unique(covered.starts // WHOLE_CONTIG):
        if reasons[track]:
            raise InputError(
                f"Model {model} cannot call {tracks.samples[track // 2]} in {extent}: "
                f"{reasons[track]}. Leave `model` at auto, or choose pattern."
            )
    return [(model, "")] * len(reasons)
