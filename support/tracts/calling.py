"""The tract caller's entry point."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import demes

from support.core.errors import InputError, unknown_name
from support.core.fingerprint import fingerprint
from support.core.genetic_map import GeneticMap
from support.core.genotypes import GenotypeSource, sample_indices
from support.core.memory import require_workers
from support.core.parallel import Progress, local_workers, parallel_map
from support.core.regions import Region, find_contig
from support.core.trees import as_source
from support.tracts.calls import Assembly, Calls, Sink
from support.tracts.chunk import FLANK, Job, call_chunk
from support.tracts.decoding import CsdOptions, Model
from support.tracts.history import History
from support.tracts.parameters import Parameters, shipped_parameters
from support.tracts.training import train

if TYPE_CHECKING:
    import tskit

CHUNK = 5_000_000
BATCH = 250
"""Bases and targets in memory at once."""

PROBE = 500_000
BYTES_A_CALL = 10
"""Bases read to learn the density of sites, and the peak memory for each site and person."""

SMALLEST_OUTGROUP = 5


def call(
    genotypes: "GenotypeSource | tskit.TreeSequence",
    *,
    target: Sequence[str],
    outgroup: Sequence[str],
    archaic: Mapping[str, Sequence[str]] | None = None,
    model: Model = "auto",
    history: History | demes.Graph | Parameters | None = None,
    genetic_map: GeneticMap | None = None,
    region: Region | None = None,
    threshold: float | None = None,
    csd: CsdOptions | None = None,
    sites: bool | Sink = False,
    posterior: bool | Sink = False,
    jobs: int = 1,
    store: Path | None = None,
    progress: Progress | None = None,
) -> Calls:
    """Find archaic tracts in each of the `target` samples.

    Parameters
    ----------
    outgroup
        Samples without the archaic ancestry, such as Africans.
    archaic
        The samples of each archaic population. With two or more, each tract's source is named.
    model
        ``auto`` takes the ``blend`` where targets and outgroup are phased and there is an archaic
        genome, and ``pattern`` elsewhere. ``csd`` is the paper's model.
    history
        With none, the shipped parameters serve. With one, they are first retrained for it; pass
        the result of :func:`train` in its place to do that only once. ``csd`` needs no training.
    threshold
        Of the posterior: by default 0.5; 0.35 with no archaic; the paper's 0.42 for ``csd``.
    sites, posterior
        Whether to keep the informative sites, and the posterior along the genome. Or a function
        that is given that table chunk by chunk, so that it is never whole in memory.
    store
        A folder for finished chunks. A later call with the same files and options reuses them.

    See :doc:`/chapters/2-tracts/3-how-good`.
    """
    source, archaic = as_source(genotypes), dict(archaic or {})
    _check_people(source, {"target": target, "outgroup": outgroup}, archaic)
    if model not in get_args(Model):
        raise unknown_name("model", model, get_args(Model))
    if model in ("csd", "blend") and not archaic:
        raise InputError(f"Model {model} needs an archaic genome. Give one, or choose pattern.")
    if csd and model != "csd":
        raise InputError("The pseudo-haplotype, smoothing and trunk belong to model csd alone.")
    threshold = threshold if threshold is not None else _best_threshold(model, bool(archaic))
    if not 0 < threshold < 1:
        raise InputError(f"The threshold is a probability between 0 and 1, not {threshold}.")
    regions = source.regions()
    if region:
        contig = find_contig(region.contig, (r.contig for r in regions), where="the genotypes")
        regions = [whole.clip(region) for whole in regions if whole.contig == contig]
    if genetic_map:
        for whole in regions:
            genetic_map.extent(whole.contig)  # Refuses a contig that it lacks, before any work.
    if not archaic and len(outgroup) < SMALLEST_OUTGROUP:
        raise InputError(
            f"With no archaic genome the outgroup needs {SMALLEST_OUTGROUP} people or more: "
            "with fewer, ordinary variants look private."
        )

    if isinstance(history, demes.Graph):
        history = History.from_graph(history, archaic=list(archaic))
    parameters = history if isinstance(history, Parameters) else shipped_parameters()
    if isinstance(history, History) and model != "csd":
        parameters = train(history, jobs=jobs, progress=progress)
    job = Job(
        source=source,
        outgroup=outgroup,
        archaic=archaic,
        model=model,
        history=history if isinstance(history, History) else parameters.history,
        parameters=parameters,
        genetic_map=genetic_map,
        options=csd or CsdOptions(),
        threshold=threshold,
        keep_sites=bool(sites),
        keep_posterior=bool(posterior),
    )
    chunks = [chunk for whole in regions for chunk in whole.chunks(CHUNK)]
    batches = [list(target[i : i + BATCH]) for i in range(0, len(target), BATCH)]
    if chunks:
        workers = min(local_workers(jobs), len(chunks) * len(batches))
        _check_memory(job, max(chunks, key=lambda chunk: chunk.length), len(batches[0]), workers)
    found = parallel_map(
        partial(call_chunk, job),
        product(chunks, batches),
        jobs=jobs,
        progress=progress,
        store=store,
        key=fingerprint(job) if store else None,
    )
    tally = Assembly(list(archaic), sites=sites, posterior=posterior)
    for chunk in chunks:
        tally.add(chunk.contig, list(islice(found, len(batches))))
    next(found, None)  # Lets the workers' pool close.
    if model != "csd":
        _check_rare_variants(tally.common, tally.absent, bool(archaic))
    return tally.calls()


def _check_memory(job: Job, chunk: Region, targets: int, workers: int) -> None:
    probe = Region(chunk.contig, chunk.start, min(chunk.start + PROBE, chunk.end))
    density = len(job.source.read(probe, job.outgroup[:1]).positions) / probe.length
    people = targets + len(job.outgroup) + sum(map(len, job.archaic.values()))
    size = BYTES_A_CALL * people * density * (chunk.length + 2 * FLANK)
    require_workers(size, workers, "Take a smaller --outgroup, or fewer people for --target.")


def _check_rare_variants(common: Counter[str], absent: Counter[str], has_archaic: bool) -> None:
    """Sequence data have dozens of times more informative sites than these bounds."""
    for name, count in common.items():
        if count >= 2_000 and absent[name] < count * (0.005 if has_archaic else 0.0005):
            raise InputError(
                f"Beside {count:,} common SNPs there are only {absent[name]:,} with an allele that "
                "the outgroup lacks, as in array or frequency-filtered data. Tracts show in those "
                "alleles: give unfiltered sequence data, or try model csd with an archaic genome."
            )


def _best_threshold(model: Model, has_archaic: bool) -> float:
    """For a calibrated posterior, F1 is highest at a threshold of half that F1."""
    return 0.42 if model == "csd" else 0.5 if has_archaic else 0.35


def _check_people(
    source: GenotypeSource,
    modern: Mapping[str, Sequence[str]],
    archaic: Mapping[str, Sequence[str]],
) -> None:
    seen: dict[str, str] = {}
    for part, names in [*modern.items(), *archaic.items()]:
        if isinstance(names, str) or not len(names):
            raise InputError(f"{part} must be a list of one or more samples.")
        sample_indices(source.samples, names)
        for name in names:
            if name in seen:
                raise InputError(
                    f"Sample {name} is given twice, in {seen[name]} and in {part}. "
                    "A sample can play only one part."
                )
            seen[name] = part
