"""``archaic timing fit`` and ``neutral``: from genotypes to dates."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from support.cli import options
from support.cli._timing_inputs import (
    Archaic,
    BankFolder,
    GenerationTime,
    Graph,
    LeaveOut,
    Outgroup,
    Samples,
    Variant,
    describe_inputs,
    evidence_reader,
    open_bank,
    read_sampling,
)
from support.cli.figures import draw
from support.cli.inputs import open_cohort
from support.cli.terminal import progress_bar, say
from support.core.errors import InputError
from support.core.regions import Region

if TYPE_CHECKING:
    import pandas as pd


def _read_neutral(path: Path) -> "pd.DataFrame":
    import pandas as pd

    from support import io

    table = io.read_table(path, ["population"])
    names = list(table["population"])
    if len(set(names)) < len(names) or not table.columns.is_unique:
        raise InputError(f"{path} lists a population twice. Give each one row and one column.")
    # The reader finds columns in any case, as it does in every table.
    table = io.read_table(path, ["population"], names)
    return pd.DataFrame({name: io.numbers(table, name) for name in names if name in table}, names)


def fit(
    files: options.Files,
    samples: Samples,
    graph: Graph,
    neutral: Annotated[Path, Option(metavar="TABLE", help="F, from 'archaic timing neutral'.")],
    archaic: Archaic = None,
    outgroup: Outgroup = None,
    genetic_map: options.Map = None,
    rate: Annotated[
        float | None, Option(metavar="R", help="Recombination for each base. [default: 1e-8]")
    ] = None,
    region: options.RegionText = None,
    regions: Annotated[Path | None, Option(metavar="BED", help="Many regions, one by one.")] = None,
    masks: options.Masks = None,
    leave_out: LeaveOut = None,
    generation_time: GenerationTime = None,
    variant: Variant = "corrected",
    partitions: Annotated[
        int, Option(min=0, metavar="N", help="Partition sites tried, commonest first; 0 is all.")
    ] = 6,
    replicates: Annotated[
        int,
        Option(
            min=0, metavar="N", help="At most, for the test and for the interval; 0 skips both."
        ),
    ] = 216,
    bank: BankFolder = None,
    out: options.Out = None,
    surface: Annotated[
        Path | None, Option(metavar="FILE", help="Write the log-likelihood of each cell.")
    ] = None,
    robustness: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write refits with an altered graph, or a population less."),
    ] = None,
    plot: options.Plot = None,
    seed: options.Seed = 1,
    jobs: options.Jobs = 0,
) -> None:
    """Estimate how long an archaic allele waited for selection, and test if it waited at all.

    Give a candidate region; 1 cM on each side is read too. The waiting time, its 90% interval and
    the p-value of immediate selection come from simulations at the region's frequency and sites,
    which take a minute or two. They are kept in the bank, so a run that was stopped goes on from
    there. Times are generations after the pulse.

    \b
    Example:
      archaic timing simulate --waiting-time 1400 --selection 0.01 --frequency 0.7 --out demo
      archaic timing fit demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --graph demo/graph.yaml --neutral demo/neutral.tsv --region 1:950001-1050000
    """
    import pandas as pd

    from support import io, timing

    if (region and regions) or (genetic_map and rate is not None):
        raise InputError("Give one of --region and --regions, and one of --map and --rate.")
    outputs = [out, surface, robustness]
    io.check_outputs([*outputs, plot], [graph, neutral, regions])
    places: list[Region | None] = [Region.parse(region) if region else None]
    if regions:
        rows = io.read_bed(regions)[["chrom", "start", "end"]].itertuples(index=False)
        places = [Region(chrom, int(start), int(end)) for chrom, start, end in rows]
    history, matrix = io.read_demography(graph), _read_neutral(neutral)
    sampling = read_sampling(history, samples, files, archaic, outgroup, leave_out, generation_time)
    timing.neutral_matrix(matrix, sampling.design)
    names = sampling.design.names
    cohort = open_cohort(files, samples, names, masks, None, genetic_map, outputs=[*outputs, plot])
    describe_inputs(cohort, sampling.design)
    if not genetic_map and rate is None:
        say("No --map or --rate: recombination is taken as 1e-8 a base. The dates scale with it.")

    settings = timing.Settings(variant, partitions)
    evidence = evidence_reader(files, sampling.people, "GP")
    distances = cohort.genetic_map or (1e-8 if rate is None else rate)
    results, surfaces, refits, last, failed = [], [], [], None, 0
    for place in places:
        try:
            window = timing.read_window(
                cohort.source, sampling, place, recombination=distances, evidence=evidence
            )
            own = timing.search(window, matrix, settings=settings)
            calibration, warnings = None, list[str]()
            if replicates:
                simulations = open_bank(window.design, bank, seed)
                with progress_bar(f"Calibrating {window.region}") as progress:
                    calibration = timing.calibrate(
                        own, simulations, replicates=replicates, jobs=jobs, progress=progress
                    )
                warnings = timing.graph_misfit(matrix, simulations)
            row = timing.report(own, matrix, calibration, seed=seed)
        except timing.NoCandidate as error:
            say(str(error))
            continue
        except InputError as error:
            if len(places) == 1:
                raise
            say(f"Cannot date {place}. {error}")
            failed += 1
            continue
        for line in [*timing.describe(own, row), *warnings]:
            say(line)
        last, where = (own, calibration), {"region": row["region"]}
        results.append(row)
        surfaces.append(own.surface.table().assign(**where))
        if robustness:
            refits.append(timing.robustness(own, matrix).assign(**where))
    if failed and not results:
        raise InputError(f"None of the {len(places)} regions was dated; the reasons are above.")
    table = pd.DataFrame(results, columns=list(timing.COLUMNS))
    io.write_table(table, out)
    for path, tables in ((surface, surfaces), (robustness, refits)):
        if path:
            io.write_table(pd.concat(tables or [pd.DataFrame(columns=["region"])]).round(4), path)
    if last and len(places) == 1:
        draw(plot, "timing.fit_figure", *last)
    else:
        draw(plot, "timing.regions_figure", table)
        say(f"Dated {len(results)} of {len(places)} region{'s' * (len(places) != 1)}.")
    if failed:
        raise InputError(f"{failed} of the regions failed, as said above. The rest were written.")


def neutral(
    files: options.Files,
    samples: Samples,
    graph: Graph,
    archaic: Archaic = None,
    outgroup: Outgroup = None,
    regions: Annotated[
        Path | None, Option(metavar="BED", help="Neutral sequence, far from genes. [default: all]")
    ] = None,
    masks: options.Masks = None,
    leave_out: LeaveOut = None,
    generation_time: GenerationTime = None,
    out: options.Out = None,
    plot: options.Plot = None,
    jobs: options.Jobs = 1,
) -> None:
    """Estimate the neutral matrix F, from sites all over the genome.

    \b
    Example (2 Mb around a sweep show how it runs, and are no neutral sample):
      archaic timing simulate --waiting-time 0 --selection 0.01 --frequency 0.5 --out demo
      archaic timing neutral demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --graph demo/graph.yaml
    """
    from support import io, timing

    io.check_outputs([out, plot], [graph, regions])
    history, inside = io.read_demography(graph), io.read_mask(regions) if regions else None
    sampling = read_sampling(history, samples, files, archaic, outgroup, leave_out, generation_time)
    cohort = open_cohort(files, samples, sampling.design.names, masks, outputs=[out, plot])
    describe_inputs(cohort, sampling.design)
    with progress_bar("Reading") as progress:
        matrix = timing.estimate_neutral(
            cohort.source,
            sampling,
            neutral_sites=inside,
            evidence=evidence_reader(files, sampling.people, "GP"),
            jobs=jobs,
            progress=progress,
        )
    io.write_table(matrix.round(6).reset_index(), out)
    draw(plot, "timing.matrix_figure", matrix)
    say(
        f"F rests on {matrix.attrs['sites']:,} sites; the paper used 105,786 from the whole genome."
    )
