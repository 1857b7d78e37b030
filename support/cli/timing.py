"""``archaic timing``: find adaptively introgressed regions, and date the selection in them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from support.cli import options
from support.cli.inputs import Cohort, open_cohort
from support.cli.terminal import progress_bar, say
from support.core.errors import InputError, unknown_name
from support.core.regions import Region

if TYPE_CHECKING:
    import demes
    import pandas as pd

    from support import timing
    from support.timing.reading import EvidenceReader

app = typer.Typer(help="Date selection on introgressed alleles.", no_args_is_help=True)

_TABLE = "Columns sample and population; age_generations or age_years for ancient people."
Samples = Annotated[Path, Option(metavar="TABLE", help=_TABLE)]
Graph = Annotated[
    Path, Option(metavar="YAML", help="A demes history with the pulse, and a deme a population.")
]
PlannedSamples = Annotated[
    Path | None, Option(metavar="TABLE", help=f"{_TABLE} [default: those of Yair et al.]")
]
PlannedGraph = Annotated[
    Path | None, Option(metavar="YAML", help="A demes history. [default: that of Yair et al.]")
]
Archaic = Annotated[
    str | None, Option(metavar="POP", help="The donor's samples. [default: from the graph]")
]
Outgroup = Annotated[
    str | None,
    Option(metavar="POP", help="People whom the pulse missed. [default: from the graph]"),
]
LeaveOut = Annotated[
    list[str] | None, Option(metavar="POP", help="Ignore a population. Repeat for more.")
]
GenerationTime = Annotated[
    float | None, Option(metavar="YEARS", help="For age_years. [default: from the graph]")
]
Variant = Annotated[
    Literal["corrected", "published"], Option(help="published follows the authors' code.")
]
BankFolder = Annotated[
    Path | None,
    Option("--bank", metavar="DIR", help="Where simulations are kept. [default: the user's cache]"),
]


def _sampling(
    graph: "demes.Graph",
    samples: Path,
    files: Sequence[Path],
    archaic: str | None,
    outgroup: str | None,
    leave_out: Sequence[str] | None,
    generation_time: float | None,
) -> "timing.Sampling":
    """The design of the table's people: all of them or, given `files`, those with genotypes."""
    from support import io, timing

    if generation_time is None and graph.time_units == "years":
        generation_time = graph.generation_time
    table = io.read_samples(samples, generation_time=generation_time)
    if "age_years" in table and "age_generations" not in table:
        raise InputError(f"{samples} has ages in years. Give --generation-time, such as 29.")
    for name in leave_out or ():
        if name not in set(table["population"]):
            raise unknown_name("population", name, table["population"])
    table = table[~table["population"].isin([*(leave_out or ()), ""])]
    if files:
        everyone = io.list_people(files)[0]
        typed = table[table["sample"].isin(everyone)]
        if typed.empty:
            raise InputError(
                f"Nobody of {samples} is in the genotypes, which have IDs such as {everyone[:3]}."
            )
        if untyped := sorted(set(table["population"]) - set(typed["population"])):
            say(f"Left out, because nobody of them has genotypes: {', '.join(untyped)}.")
        table = typed
    return timing.Sampling.from_table(table, graph, archaic=archaic, outgroup=outgroup)


def _planned(
    graph: Path | None,
    samples: Path | None,
    archaic: str | None,
    leave_out: Sequence[str] | None,
    generation_time: float | None,
) -> "timing.Design":
    """A design to simulate: the user's, or the paper's."""
    from support import datasets, io, timing

    history = io.read_demography(graph or datasets.path("timing/yair2021.yaml"))
    if samples:
        return _sampling(history, samples, (), archaic, None, leave_out, generation_time).design
    table = io.read_table(datasets.path("timing/yair2021-samples.tsv"))
    return timing.Design.from_graph(history, table, archaic=archaic).without(leave_out or ())


def _evidence(files: Sequence[Path], people: Sequence[str], *fields: str) -> "EvidenceReader":
    from support.io.evidence import read_evidence

    named = [file for file in files if file.suffix not in (".csi", ".tbi")]
    return lambda region: [read_evidence(file, region, people, fields=fields) for file in named]


def _bank(design: "timing.Design", folder: Path | None, seed: int) -> "timing.Bank":
    import pooch

    from support import timing

    return timing.Bank(design, folder or Path(pooch.os_cache("archaic-genomics"), "bank"), seed)


def _check(outputs: Sequence[Path | None], plot: Path | None, *inputs: Path | None) -> None:
    from support import io

    if plot:
        io.figure_format(plot)
    io.check_outputs([*outputs, plot], inputs)


def _draw(path: Path | None, name: str, *arguments: Any, height: float = 3.6) -> None:
    """Write the figure that the function `name` of the plotting module makes, or draws on."""
    if path:
        from matplotlib.figure import Figure

        from support import io
        from support.plot import timing, use_style

        use_style()
        make: Callable[..., Any] = getattr(timing, name)
        if name.startswith("draw"):
            figure = Figure(figsize=(6.4, height))
            make(figure.subplots(), *arguments)
        else:
            figure = make(*arguments)
        io.write_figure(figure, path)


def _describe(cohort: Cohort, design: "timing.Design | None" = None) -> None:
    for line in cohort.notes:
        say(line)
    if design:
        say(
            f"Donor {design.names[design.archaic]}, outgroup {design.names[design.outgroup]}; a "
            f"pulse of {design.pulse_fraction:g} into {design.destination}, "
            f"{design.pulse_time:,g} generations ago."
        )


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


@app.command()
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
    which take a minute or two. Times are generations after the pulse.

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
    _check(outputs, plot, graph, neutral, regions)
    places: list[Region | None] = [Region.parse(region) if region else None]
    if regions:
        rows = io.read_bed(regions)[["chrom", "start", "end"]].itertuples(index=False)
        places = [Region(chrom, int(start), int(end)) for chrom, start, end in rows]
    history, matrix = io.read_demography(graph), _read_neutral(neutral)
    sampling = _sampling(history, samples, files, archaic, outgroup, leave_out, generation_time)
    timing.neutral_matrix(matrix, sampling.design)
    names = sampling.design.names
    cohort = open_cohort(files, samples, names, masks, None, genetic_map, outputs=[*outputs, plot])
    _describe(cohort, sampling.design)
    if not genetic_map and rate is None:
        say("No --map or --rate: recombination is taken as 1e-8 a base. The dates scale with it.")

    settings, evidence = (
        timing.Settings(variant, partitions),
        _evidence(files, sampling.people, "GP"),
    )
    distances = cohort.genetic_map or (1e-8 if rate is None else rate)
    results, surfaces, refits, own, calibration = [], [], [], None, None
    for place in places:
        window = timing.read_window(
            cohort.source, sampling, place, recombination=distances, evidence=evidence
        )
        try:
            own = timing.search(window, matrix, settings=settings)
        except timing.NoCandidate as error:
            say(str(error))
            continue
        warnings = []
        if replicates:
            with progress_bar(f"Calibrating {own.window.region}") as progress:
                simulations = _bank(own.window.design, bank, seed)
                calibration = timing.calibrate(
                    own, simulations, replicates=replicates, jobs=jobs, progress=progress
                )
            warnings = timing.graph_misfit(matrix, simulations)
        results.append(timing.report(own, matrix, calibration, seed=seed))
        for line in [*timing.describe(own, results[-1]), *warnings]:
            say(line)
        where = {"region": str(own.window.region)}
        surfaces.append(own.surface.table().assign(**where))
        if robustness:
            refits.append(timing.robustness(own, matrix).assign(**where))
    table = pd.DataFrame(results, columns=list(timing.COLUMNS))
    io.write_table(table, out)
    for path, tables in ((surface, surfaces), (robustness, refits)):
        if path:
            io.write_table(pd.concat(tables or [pd.DataFrame(columns=["region"])]).round(4), path)
    if len(results) == 1:
        _draw(plot, "fit_figure", own, calibration)
    else:
        _draw(plot, "regions_figure", table)
        say(f"Dated {len(results)} of {len(places)} region{'s' * (len(places) != 1)}.")


@app.command()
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
) -> None:
    """Estimate the neutral matrix F, from sites all over the genome.

    \b
    Example (2 Mb around a sweep show how it runs, and are no neutral sample):
      archaic timing simulate --waiting-time 0 --selection 0.01 --frequency 0.5 --out demo
      archaic timing neutral demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --graph demo/graph.yaml
    """
    from support import io, timing

    _check([out], plot, graph, regions)
    history, inside = io.read_demography(graph), io.read_mask(regions) if regions else None
    sampling = _sampling(history, samples, files, archaic, outgroup, leave_out, generation_time)
    cohort = open_cohort(files, samples, sampling.design.names, masks, outputs=[out, plot])
    _describe(cohort, sampling.design)
    with progress_bar("Reading") as progress:
        matrix = timing.estimate_neutral(
            cohort.source,
            sampling,
            neutral_sites=inside,
            evidence=_evidence(files, sampling.people, "GP"),
            progress=progress,
        )
    io.write_table(matrix.round(6).reset_index(), out)
    _draw(plot, "draw_matrix", matrix, height=5)
    say(
        f"F rests on {matrix.attrs['sites']:,} sites; the paper used 105,786 from the whole genome."
    )


@app.command()
def scan(
    files: options.Files,
    target: Annotated[list[str], Option(metavar="POP", help="A recipient. Repeat for more.")],
    outgroup: Annotated[str, Option(metavar="POP", help="People whom the pulse missed.")],
    archaic: Annotated[str, Option(metavar="POP", help="The donor's samples.")],
    samples: options.Samples = None,
    region: options.RegionText = None,
    masks: options.Masks = None,
    window: Annotated[int, Option(min=1, metavar="BP", help="The windows' width.")] = 40_000,
    top: Annotated[
        float, Option(min=0, max=1, metavar="P", help="The share of windows that stand out.")
    ] = 0.001,
    out: options.Out = None,
    windows: Annotated[
        Path | None, Option(metavar="FILE", help="Write the statistics of every window.")
    ] = None,
    plot: options.Plot = None,
    jobs: options.Jobs = 1,
) -> None:
    """Find candidate regions by U and Q95, as BED for 'fit --regions'.

    Both look at alleles that are fixed in the donor and under 1% in the outgroup. U counts those
    over 20% in the target, and Q95 is their 95th percentile of frequency. A candidate has U of at
    least 3, and is in the top share, or the top ten, by both.

    \b
    Example:
      archaic timing simulate --waiting-time 0 --selection 0.01 --frequency 0.5 --out demo
      archaic timing scan demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --target CEU --outgroup YRI --archaic NEA --out candidates.bed
    """
    from support import io, timing

    _check([], plot)
    where = Region.parse(region) if region else None
    names = [*target, outgroup, archaic]
    cohort = open_cohort(files, samples, names, masks, outputs=[out, windows, plot])
    _describe(cohort)
    with progress_bar("Scanning") as progress:
        table = timing.scan(
            cohort.source,
            targets={name: cohort.members[name] for name in target},
            outgroup=cohort.members[outgroup],
            archaic=cohort.members[archaic],
            region=where,
            window=window,
            jobs=jobs,
            progress=progress,
        )
    found = timing.candidate_regions(table, top=top)
    io.write_bed(found.round(4), out)
    if windows:
        io.write_bed(table.round(4), windows)
    _draw(plot, "draw_scan", table)
    say(
        f"Windows with an allele that is fixed in {archaic} and rare in {outgroup}: "
        f"{len(table.drop_duplicates(['chrom', 'start'])):,}. Candidate regions: {len(found):,}."
    )


@app.command()
def frequencies(
    files: options.Files,
    samples: Samples,
    outgroup: Annotated[str, Option(metavar="POP", help="People whom the pulse missed.")],
    archaic: Annotated[str, Option(metavar="POP", help="The donor's samples.")],
    region: Annotated[str, Option(metavar="R", help="CONTIG:FIRST-LAST, one-based and closed.")],
    masks: options.Masks = None,
    damage: Annotated[
        float, Option(metavar="P", help="Extra chance of reading C as T, or G as A.")
    ] = 0.05,
    out: options.Out = None,
    plot: options.Plot = None,
) -> None:
    """List a region's informative sites, with the archaic allele's frequency in each population.

    Imputed people count by their posteriors (GP). A population without diploid calls has the
    frequency that best explains its read counts (AD) or likelihoods (GL, PL), if it has any.

    \b
    Example:
      archaic timing simulate --waiting-time 0 --selection 0.01 --frequency 0.5 --out demo
      archaic timing frequencies demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --outgroup YRI --archaic NEA --region 1:900001-1100000 --plot alleles.png
    """
    from support import io, timing

    _check([], plot)
    where, everyone = Region.parse(region), set(io.list_people(files)[0])
    listed = io.populations_of(io.read_samples(samples))
    names = [name for name, own in listed.items() if everyone.intersection(own)]
    names = list(dict.fromkeys([*names, outgroup, archaic]))
    cohort = open_cohort(files, samples, names, masks, outputs=[out, plot])
    _describe(cohort)
    table = timing.archaic_alleles(
        cohort.source,
        cohort.members,
        archaic=archaic,
        outgroup=outgroup,
        region=where,
        evidence=_evidence(files, cohort.source.samples, "AD", "GL", "PL", "GP"),
        damage=damage,
    )
    io.write_table(table.round(4), out)
    _draw(plot, "draw_archaic_alleles", table, height=max(3.2, 1 + 0.25 * len(names)))
    say(
        f"Sites where {archaic} is fixed for an allele that is under 5% in {outgroup} and reaches "
        f"20% in some population: {len(table):,}."
    )


@app.command()
def simulate(
    waiting_time: Annotated[float, Option(metavar="T", help="Generations from pulse to onset.")],
    selection: Annotated[float, Option(metavar="S", help="The heterozygote's advantage.")],
    frequency: Annotated[float, Option(metavar="X", help="Where the sweep aims to stop.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    omit: Annotated[
        list[str] | None, Option(metavar="POP", help="A deme without selection. Repeat for more.")
    ] = None,
    graph: PlannedGraph = None,
    samples: PlannedSamples = None,
    archaic: Archaic = None,
    leave_out: LeaveOut = None,
    generation_time: GenerationTime = None,
    length: Annotated[int, Option(metavar="BP", help="Of the sequence.")] = 2_000_000,
    rate: Annotated[float, Option(metavar="R", help="Recombination for each base.")] = 1e-8,
    sites: Annotated[
        int | None, Option(metavar="N", help="Variable sites. [default: 6 in 1,000 bases]")
    ] = None,
    simulator: Annotated[
        Literal["coalescent", "slim"], Option(help="slim needs SLiM on the PATH, and pyslim.")
    ] = "coalescent",
    rescale: Annotated[
        float, Option(min=1, metavar="Q", help="slim: divide sizes and times by this.")
    ] = 10,
    plot: options.Plot = None,
    seed: options.Seed = 1,
) -> None:
    """Simulate a sweep on an archaic allele, in the middle of a sequence.

    Writes genotypes.vcf.gz, samples.tsv, graph.yaml and neutral.tsv, which is all that 'fit' needs.

    \b
    Example:
      archaic timing simulate --waiting-time 1400 --selection 0.01 --frequency 0.7 --out demo
    """
    import demes
    import numpy as np

    from support import io, timing

    design = _planned(graph, samples, archaic, leave_out, generation_time)
    sweep = timing.Sweep(waiting_time, selection, frequency, tuple(omit or ()))
    out.mkdir(parents=True, exist_ok=True)
    names = ("genotypes.vcf.gz", "samples.tsv", "graph.yaml", "neutral.tsv")
    vcf, table, yaml, matrix = (out / name for name in names)
    _check([vcf, table, yaml, matrix], plot, graph, samples)
    count = length * 6 // 1000 if sites is None else sites
    if simulator == "slim":
        from support.io.slim import slim_trees

        constants = timing.slim_constants(design, sweep, length=length, rate=rate, rescale=rescale)
        trees = slim_trees(timing.slim_script(), seed=seed, constants=constants)
        trees = timing.recapitate(trees, design, seed=seed, rate=rate, rescale=rescale)
        done = timing.add_mutations(trees, design, seed=seed, rate=rate, sites=count)
    else:
        done = timing.simulate(design, sweep, seed=seed, length=length, rate=rate, sites=count)
    window = done.window
    genotypes, people = window.genotypes()
    expected = timing.simulate_neutral(design, seed=seed)
    io.write_vcf(genotypes, vcf, length=length)
    io.write_table(people, table)
    io.write_table(expected.round(6).reset_index(), matrix)
    with io.replacing(yaml) as file:
        file.write(demes.dumps(design.graph).encode())
    if plot:
        donor, outgroup = design.names[design.archaic], design.names[design.outgroup]
        members = io.populations_of(people)
        alleles = timing.archaic_alleles(genotypes, members, archaic=donor, outgroup=outgroup)
        _draw(plot, "draw_archaic_alleles", alleles)
    reached = zip(design.names, window.frequencies[:, done.site], strict=True)
    listed = np.array([f"{name} {value:.2f}" for name, value in reached])[design.recipient]
    say(f"Wrote {len(window.positions):,} sites of {len(people):,} people to {out}.")
    say(f"The selected site is 1:{length // 2 + 1}, at frequencies {', '.join(listed)}.")
    say(f"To date it, give 'fit' --region {window.region} --rate {rate:g}.")


@app.command()
def power(
    frequency: Annotated[
        float, Option(min=0.05, max=1, metavar="X", help="The allele's final frequency.")
    ] = 0.55,
    graph: PlannedGraph = None,
    samples: PlannedSamples = None,
    archaic: Archaic = None,
    leave_out: LeaveOut = None,
    generation_time: GenerationTime = None,
    sites: Annotated[int, Option(min=100, metavar="N", help="Variable sites in 2 cM.")] = 12_000,
    variant: Variant = "corrected",
    replicates: Annotated[
        int, Option(min=40, metavar="N", help="Immediate sweeps, and as many that wait.")
    ] = 216,
    bank: BankFolder = None,
    out: options.Out = None,
    plot: options.Plot = None,
    seed: options.Seed = 1,
    jobs: options.Jobs = 0,
) -> None:
    """Find how often a design would reject immediate selection, by true waiting time.

    Samples of the present day count as phased, and ancient ones as unphased.

    \b
    Example:
      archaic timing power --frequency 0.55 --sites 2000 --replicates 72 --leave-out EurUP
    """
    from support import io, timing

    _check([out], plot, graph, samples)
    design = _planned(graph, samples, archaic, leave_out, generation_time)
    simulations, band = _bank(design, bank, seed), timing.band_of(frequency)
    pattern, tables = timing.SitePattern.even(design, sites=sites), []
    for immediate in (True, False):
        with progress_bar("Simulating") as progress:
            tables.append(
                simulations.replicates(
                    pattern,
                    band,
                    range(replicates),
                    immediate=immediate,
                    settings=timing.Settings(variant),
                    jobs=jobs,
                    progress=progress,
                )
            )
    curve = timing.power_curve(*tables)
    io.write_table(curve.round(3), out)
    _draw(plot, "draw_power", curve)
    say(
        f"Simulated {len(tables[0]):,} immediate and {len(tables[1]):,} waiting sweeps that ended "
        f"between {timing.BANDS[band]:.0%} and {timing.BANDS[band + 1]:.0%}."
    )
