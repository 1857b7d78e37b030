"""The tract caller's entry point."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import get_args

from support.core.errors import InputError, unknown_name
from support.core.fingerprint import fingerprint
from support.core.memory import require_workers
from support.core.parallel import Progress, local_workers, parallel_map
from support.core.regions import WHOLE_CONTIG, Region, as_region, find_contig
from support.core.result import Provenance
from support.io.alignments import BamOptions
from support.io.cohort import CohortLike, MapLike, People, as_cohort
from support.io.genotypes.parsed import ParsedRecords
from support.tracts.calling.ancient.caller import call_ancient
from support.tracts.calling.ancient.sources import ReadsLike, given_reads, read_paths, with_shallow
from support.tracts.calling.ancient.triage import triage
from support.tracts.calling.assembly import Assembly, Sink
from support.tracts.calling.assumptions import Inspection, inspect
from support.tracts.calling.calls import Calls
from support.tracts.calling.chunk import Job, adjusted, call_chunk
from support.tracts.calling.decoding import CsdOptions, Model
from support.tracts.calling.found import Wanted
from support.tracts.calling.history import HistoryLike, as_history
from support.tracts.calling.panel import FLANK
from support.tracts.calling.parameters import Parameters, shipped_parameters
from support.tracts.calling.recombination import choose_map, covers
from support.tracts.calling.roles import Archaics, cast_roles
from support.tracts.calling.training import train

CHUNK, BATCH = 5_000_000, 2_600
"""The most bases and targets that are in memory at once."""

CALLS_AT_ONCE = 160e6
BYTES_A_CALL = 10
"""The most genotypes that are read at once, and the peak memory for each. A quarter chunk of
the 1000 Genomes Project fits."""

THRESHOLDS = {"archaic": (0.5, 0.8), "no archaic": (0.35, 0.5), "csd": (0.42, 0)}
"""What the posterior must exceed all along a tract, and somewhere in it. For a calibrated
posterior, F1 is highest at a threshold of half that F1."""

Work = tuple[Region, Sequence[str]]


def call(
    genotypes: CohortLike,
    *,
    target: People,
    outgroup: People,
    archaic: Archaics | None = None,
    reads: ReadsLike | None = None,
    bam: BamOptions | None = None,
    error_rate: float | None = None,
    model: Model = "auto",
    history: HistoryLike | Parameters | None = None,
    mutation_rate: float | None = None,
    recombination_rate: float | None = None,
    genetic_map: MapLike | None = None,
    region: Region | str | None = None,
    threshold: float | None = None,
    csd: CsdOptions | None = None,
    table: bool | Sink = True,
    sequence: bool | Sink = True,
    sites: bool | Sink = False,
    posterior: bool | Sink = False,
    jobs: int = 1,
    store: Path | None = None,
    progress: Progress | None = None,
) -> Calls:
    """Find the archaic tracts of each individual of `target`.

    Parameters
    ----------
    genotypes
        A cohort, the names of genotype files, genotypes in memory or a tree sequence.
    target
        The individuals in whom to find tracts: a population, a file of IDs or a list.
    outgroup
        Individuals without the archaic ancestry, such as Africans, given in the same way.
    archaic
        The archaic populations or samples, or a mapping from each source's name to its samples.
    reads
        BAM or CRAM files, read counts or their files, which take the place of their samples'
        genotypes. A shallow genome whose VCF has ``AD`` is called from those without being asked.
    bam
        The filters on aligned reads, and the reference genome that a CRAM file needs.
    error_rate
        For ``ancient``: the probability that a read, or a pseudo-haploid call, shows the other
        allele. By default it is estimated. Damage is always estimated, and comes on top.
    model
        ``auto`` takes the most accurate model that the data allow: ``ancient``, ``blend`` or
        ``pattern``. ``csd`` is the model of Steinrücken et al.
    history
        A demographic history or its demes file, for which the models are first retrained. Pass
        the result of :func:`train` to do that only once. ``csd`` and ``ancient`` need no training.
    mutation_rate
        Mutations per base pair per generation, in place of the history's. ``blend`` and
        ``pattern`` measure the diversity themselves, and use it only with a `history`.
    recombination_rate
        Crossovers per base pair per generation, in place of the history's and of a map.
    genetic_map
        A genetic map, or its files. The default is the packaged human map if the files show their
        genome build, and otherwise rates estimated from linkage disequilibrium in the outgroup.
    region
        The only stretch to call, such as ``"22:21000001-22000000"``.
    threshold
        A tract is called where the posterior probability exceeds this. The default is 0.5, or
        0.35 with no archaic genome, or 0.42 for ``csd``. By default ``blend`` and ``pattern`` also
        need it to pass 0.8 somewhere in the tract, or 0.5 with no archaic genome.
    csd
        Further choices for model ``csd``.
    table, sequence, sites, posterior
        Whether to keep the tracts, the sequence examined, the informative sites, and the posterior
        along the genome. Or a function that is given that table part by part, so that it is never
        whole in memory. The summary and the ancestry are the same either way.
    jobs
        The number of worker processes; 0 means one per core.
    store
        A folder for finished chunks. A later call with the same files and options reuses them.
    progress
        Called with the number of chunks that are finished, and the number in all.

    Returns
    -------
    Calls
        The tracts and the sequence examined, with what was measured in the data and adapted to.

    Examples
    --------
    >>> from support import tracts
    >>> people = tracts.simulate(region=500_000, targets=2, outgroup=20)
    >>> calls = tracts.call(
    ...     people.genotypes, target=people.target, outgroup=people.outgroup, archaic=people.archaic
    ... )
    >>> list(calls.table)[:6]
    ['chrom', 'start', 'end', 'sample', 'haplotype', 'source']

    See :doc:`/chapters/2-tracts/3-how-good`.
    """
    if genetic_map and recombination_rate is not None:
        raise InputError("Give either `genetic_map` or `recombination_rate`, but not both.")
    region = None if region is None else as_region(region)
    cohort, reads = as_cohort(genotypes), given_reads(reads, bam)
    roles, chosen = cast_roles(
        cohort,
        target,
        outgroup,
        archaic,
        genetic_map=genetic_map,
        ungenotyped=reads.samples if reads else (),
    )
    parameters = history if isinstance(history, Parameters) else shipped_parameters()
    told = None if isinstance(history, Parameters) else history
    retrain = told is not None
    past = as_history(
        told or parameters.history,
        target=target if isinstance(target, str) else "",
        outgroup=outgroup if isinstance(outgroup, str) else "",
        archaic=list(roles.archaic),
        mutation_rate=mutation_rate,
        recombination_rate=recombination_rate,
    )
    source, genetic_map = chosen.source, chosen.genetic_map
    target, outgroup, archaic = roles.target, roles.outgroup, roles.archaic
    reads = with_shallow(reads, cohort.files, source, target, model if archaic else "")
    if model not in get_args(Model):
        raise unknown_name("model", model, get_args(Model))
    if model in ("ancient", "csd") and not archaic:
        raise InputError(f"Model {model} needs an archaic genome. Give one, or choose auto.")
    if (
        reads
        and set(reads.samples) & set(target)
        and not (archaic and model in ("auto", "ancient"))
    ):
        raise InputError("Read counts need an archaic genome, and model auto or ancient.")
    if reads and not reads.has_alleles and getattr(source, "provisional", False):
        raise InputError(
            "The reads do not name their alleles, and PLINK may have swapped REF and ALT in the "
            "genotypes. Add the columns ref and alt to the reads, or give genotypes with true REF."
        )
    if error_rate is not None and not 0 < error_rate <= 0.25:
        raise InputError(f"The error rate must be above 0 and at most 0.25, not {error_rate}.")
    if csd and model != "csd":
        raise InputError("The pseudo-haplotype, smoothing and trunk belong to model csd alone.")
    if threshold is not None and not 0 < threshold < 1:
        raise InputError(f"`threshold` is a probability between 0 and 1, not {threshold}.")
    usual, peak = THRESHOLDS["csd" if model == "csd" else "archaic" if archaic else "no archaic"]
    wanted = Wanted(threshold or usual, bool(sites), bool(posterior))
    contigs = source.regions()
    if region:
        contig = find_contig(region.contig, (r.contig for r in contigs), where="the genotypes")
        contigs = [whole for whole in contigs if whole.contig == contig]
    # The model of Steinrücken et al. has one rate, unless it is given a map.
    build = None if model == "csd" else chosen.build

    ancient = triage(source, reads, contigs, target, outgroup, archaic, model)
    if error_rate is not None and not any(ancient):
        raise InputError(
            "The error rate belongs to model ancient, which no target needs. Leave it out, or "
            "choose that model."
        )
    others = [[name for name in target if name not in reasons] for reasons in ancient]

    notes, seen = list(chosen.notes), Inspection(outgroup, {}, [])
    estimating = model != "csd" and any(others)
    genetic_map, rates = choose_map(genetic_map, recombination_rate, build, contigs, estimating)
    spans = [whole.clip(region) if region else whole for whole in contigs]
    everyone = chain(*others, outgroup, *archaic.values())
    # Other workers could not share what this process has parsed.
    parsed = ParsedRecords(everyone, spans if local_workers(jobs) == 1 else ())
    if surveyed := [whole for whole, own in zip(contigs, others, strict=True) if own]:
        with parsed.in_use():
            seen = inspect(source, surveyed, max(others, key=len), outgroup, archaic, model)
    if retrain and estimating:
        parameters = train(past, jobs=jobs, progress=progress)
        notes.append("The models were retrained for this history.")
    job = Job(
        source=source,
        outgroup=seen.outgroup,
        archaic=archaic,
        model=model,
        history=past,
        parameters=parameters,
        genetic_map=genetic_map,
        options=csd or CsdOptions(),
        wanted=wanted,
        reads=reads,
        error_rate=error_rate,
        surveys=seen.surveys,
        constant=recombination_rate is not None,
        fellows=seen.fellows,
        peak=0 if threshold else peak,
    )
    checks = []
    if seen.carriers:
        with parsed.in_use():
            theirs = inspect(source, surveyed, seen.carriers, seen.outgroup, archaic, model)
        assert theirs.sampled
        if theirs.outgroup != seen.outgroup:
            checks.append(replace(theirs.checks[0], name="outgroup of the carriers"))
        own_job = replace(
            job, outgroup=theirs.outgroup, surveys=theirs.surveys, fellows=theirs.fellows
        )
        job = replace(job, apart=(frozenset(seen.carriers), adjusted(own_job, *theirs.sampled)))
    if seen.sampled:
        job, seen = adjusted(job, *seen.sampled), replace(seen, sampled=None)
    checks += [*seen.checks, rates]
    targets = max(map(len, others), default=0)
    length, size = _sizes(job, seen.density, spans, targets, local_workers(jobs))
    batches = [_batches(own, frozenset(seen.carriers), size) for own in others]
    work = [
        item
        for span, own in zip(spans, batches, strict=True)
        for item in product(span.chunks(length), own)
    ]
    key = fingerprint(job) if store else None
    run = partial(parallel_map, jobs=jobs, progress=progress, store=store, key=key)
    mapped = all(
        covers(genetic_map, c.contig) for c, own in zip(contigs, ancient, strict=True) if own
    )
    old = call_ancient(
        job if mapped else replace(job, genetic_map=None),
        contigs,
        spans,
        ancient,
        others,
        run,
        fixed_threshold=threshold is not None,
    )
    found = chain.from_iterable(
        map(pickle.loads, run(partial(_call_chunks, job), _bundles(work, length)))
    )
    outlets = {"table": table, "sequence": sequence, "sites": sites, "posterior": posterior}
    tally = Assembly(target, list(archaic), genetic_map, past.recombination_rate, **outlets)
    for span, own in zip(spans, batches, strict=True):
        for chunk in span.chunks(length) if own else ():
            parsed.passed(chunk.contig, chunk.start - 2 * FLANK)
            with parsed.in_use():
                done = list(islice(found, len(own)))
            # The ancient genomes' tracts come last, and may lie anywhere on the contig.
            tally.add(chunk.contig, done, until=0 if span.contig in old.found else chunk.end)
        parsed.passed(span.contig, WHOLE_CONTIG)
        for one in old.found.pop(span.contig, ()):
            tally.add(span.contig, [one])
    next(found, None)  # Lets the workers' pool close.
    provenance = Provenance(
        "tracts.call",
        (
            *chosen.inputs,
            *read_paths(reads),
            *([str(told)] if isinstance(told, str | Path) else []),
        ),
        chosen.build,
        parameters={
            "outgroup_size": len(seen.outgroup),
            "ascertainment": next((own.ascertainment for own in seen.surveys.values()), None),
            "archaic": {name: len(names) for name, names in archaic.items()},
            "transitions": seen.transitions,
            "retrained": retrain or isinstance(history, Parameters),
            "threshold": job.wanted.threshold,
            "peak": job.peak,
            "threshold_given": threshold is not None,
            "genetic_map": rates.value,
            "map_files": list(getattr(chosen.genetic_map, "files", ())),
            "mutation_rate": past.mutation_rate,
            "recombination_rate": past.recombination_rate,
        },
    )
    return old.completed(tally.calls(provenance, notes, checks))


def _sizes(
    job: Job, density: float, spans: Sequence[Region], targets: int, workers: int
) -> tuple[int, int]:
    """The bases and targets of a chunk. Chunks shrink first, since each batch reads every line."""
    if not density:
        return CHUNK, BATCH
    panel, targets = len(job.outgroup) + sum(map(len, job.archaic.values())), min(targets, BATCH)
    fits = density * (panel + targets) * (CHUNK + 2 * FLANK) <= CALLS_AT_ONCE
    length = CHUNK if fits else CHUNK // 4
    sites = density * (min(length, max(span.length for span in spans)) + 2 * FLANK)
    size = int(min(targets, max(250, CALLS_AT_ONCE / sites - panel)))
    chunks = sum(len(span.chunks(length)) for span in spans) * -(-targets // size)
    remedy = "Take a smaller `outgroup`, or fewer people for `target`."
    require_workers(BYTES_A_CALL * sites * (panel + size), min(workers, chunks), remedy)
    return length, size


def _batches(people: Sequence[str], apart: frozenset[str], size: int) -> list[list[str]]:
    """The `people` in batches of at most `size`, none of which mixes those `apart` with others."""
    groups = ([name for name in people if (name in apart) == kind] for kind in (False, True))
    return [own[i : i + size] for own in groups for i in range(0, len(own), size)]


def _bundles(work: Sequence[Work], length: int) -> Iterator[list[Work]]:
    """The `work` in bundles of about `length` bases, so that a short scaffold is not a task."""
    bundle, bases = list[Work](), 0
    for item in work:
        if bundle and bases + item[0].length > length:
            yield bundle
            bundle, bases = [], 0
        bundle.append(item)
        bases += item[0].length
    if bundle:
        yield bundle


def _call_chunks(job: Job, bundle: list[Work]) -> bytes:
    """The results as bytes, since the store would take far longer over their many small rows."""
    return pickle.dumps([call_chunk(job, item) for item in bundle])
