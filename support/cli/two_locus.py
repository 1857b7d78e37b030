"""``archaic two-locus``: theory, correlated diversity, joint LD and copying."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from support.cli._two_locus_theory import Denominator, Variant, expect, simulate
from support.cli.figures import draw
from support.cli.inputs import Cohort, open_cohort
from support.cli.options import Files, Jobs, Map, Masks, Out, Plot, RegionText, Samples, Seed
from support.cli.terminal import progress_bar, say
from support.core.errors import InputError
from support.core.regions import Region

if TYPE_CHECKING:
    import pandas as pd

    from support.two_locus import Curve
    from support.two_locus.calls import Distances

app = Typer(
    help="Haplotypes from two times: LD, correlated diversity and copying.", no_args_is_help=True
)

SingleCalls = StrEnum("SingleCalls", ["haploid", "pseudo-haploid"])

Rate = Annotated[
    float | None,
    Option(metavar="R", help="Recombination rate a base, in place of a map. [default: 1e-8]"),
]
Modern = Annotated[str, Option(metavar="POP", help="The modern samples.")]
Ancient = Annotated[str, Option(metavar="POP", help="The ancient samples.")]
Shortest = Annotated[float, Option(metavar="M", help="Shortest distance, in Morgans.")]
Longest = Annotated[float, Option(metavar="M", help="Longest distance, in Morgans.")]
Bins = Annotated[
    int, Option(min=1, max=1000, metavar="N", help="Bins of distance, on a log scale.")
]
Block = Annotated[int, Option(min=10_000, metavar="BP", help="Bases in a block of the bootstrap.")]
GenerationTime = Annotated[
    float | None, Option(metavar="YEARS", help="Years a generation, for a column age_years.")
]


def _distances(cohort: Cohort, rate: float | None) -> "Distances":
    """The map or the rate. This also starts the summary."""
    if cohort.genetic_map and rate is not None:
        raise InputError("Give --map or --rate, not both.")
    for note in cohort.notes:
        say(note)
    if not cohort.genetic_map and rate is None:
        say("No --map: distances assume 1e-8 Morgans a base.")
    return cohort.genetic_map or (1e-8 if rate is None else rate)


def _say_left_out(left_out: Counter[str]) -> None:
    if counts := [f"{count:,} {reason}" for reason, count in left_out.items() if count]:
        say(f"Left out: {'; '.join(counts)}.")


def _summarise(label: str, curve: "Curve", units: str, seed: int) -> "pd.DataFrame":
    table = curve.table(seed=seed)
    say(f"{label}: {table['pairs'].sum():,} pairs of {curve.used:,} {units}, in {len(table)} bins.")
    for note in curve.notes:
        say(note)
    _say_left_out(curve.left_out)
    if table.empty:
        say(f"The table is empty: no two usable {units} lie within the range of distances.")
    elif curve.blocks < 20:
        say(f"Blocks in the bootstrap: {curve.blocks}. Errors need 20 or more (--block).")
    return table


app.command()(expect)
app.command()(simulate)


@app.command()
def correlate(
    files: Files,
    modern: Modern,
    ancient: Ancient,
    samples: Samples = None,
    genetic_map: Map = None,
    rate: Rate = None,
    masks: Masks = None,
    region: RegionText = None,
    window: Annotated[int, Option(min=1, metavar="BP", help="Bases in a window.")] = 1000,
    min_callable: Annotated[
        float, Option(metavar="F", help="Leave out windows with a smaller callable share.")
    ] = 0.5,
    max_lag: Annotated[int, Option(min=1, metavar="N", help="Most windows between a pair.")] = 200,
    draws: Annotated[
        int | None,
        Option(min=1, max=10**7, metavar="N", help="Random pairs a lag. [default: all pairs]"),
    ] = None,
    shortest: Shortest = 1e-5,
    longest: Longest = 1e-3,
    bins: Bins = 30,
    block: Block = 2_000_000,
    seed: Seed = 1,
    jobs: Jobs = 1,
    out: Out = None,
    plot: Plot = None,
) -> None:
    """Correlation of pairwise differences between windows, by genetic distance.

    Each ancient person, with diploid or pseudo-haploid calls, is compared with the phased modern
    haplotypes. The genotypes must be whole genomes, not a panel of chosen SNPs.

    \b
    Example:
      archaic two-locus simulate --size 10000 --out demo
      archaic two-locus correlate demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --modern modern --ancient tsk_25,tsk_29 --block 250000
    """
    import pandas as pd

    from support import io, two_locus

    edges = two_locus.distance_bins(shortest, longest, bins)
    windowing = two_locus.Windowing(window, min_callable, max_lag, draws, block)
    where = Region.parse(region) if region else None
    cohort = open_cohort(
        files, samples, [modern, ancient], masks, genetic_map=genetic_map, outputs=[out, plot]
    )
    distances, tables = _distances(cohort, rate), {}
    for name in cohort.members[ancient]:
        with progress_bar(name) as progress:
            curve = two_locus.correlate(
                cohort.source,
                modern=cohort.members[modern],
                ancient=name,
                distances=distances,
                region=where,
                bins=edges,
                windowing=windowing,
                seed=seed,
                jobs=jobs,
                progress=progress,
            )
        tables[name] = _summarise(name, curve, "windows", seed)
    io.write_table(pd.concat(tables, names=["sample"]).reset_index("sample"), out)
    draw(plot, "two_locus.plot_curves", tables, "corr_pi")
    _say_sign_tests(tables)


def _say_sign_tests(tables: Mapping[str, "pd.DataFrame"]) -> None:
    from support.two_locus import sign_test

    for first, second in combinations(tables if len(tables) <= 5 else (), 2):
        test = sign_test(tables[first]["corr_pi"], tables[second]["corr_pi"])
        say(
            f"{first} is above {second} in {test.higher} of {test.bins} bins (sign test p = "
            f"{test.p_value:.2g}, too small since bins share windows)."
        )


@app.command()
def ld(
    files: Files,
    modern: Modern,
    ancient: Ancient,
    samples: Samples = None,
    genetic_map: Map = None,
    rate: Rate = None,
    masks: Masks = None,
    region: RegionText = None,
    ancestral: Annotated[
        Path | None, Option(metavar="FASTA", help="Ancestral bases, in place of the VCF's AA.")
    ] = None,
    variant: Denominator = Variant.corrected,
    maf: Annotated[
        float, Option(metavar="F", help="Keep sites above this pooled minor allele frequency.")
    ] = 0.0,
    single_calls: Annotated[
        SingleCalls | None, Option(help="What one allele a site means, where that is ambiguous.")
    ] = None,
    shortest: Shortest = 1e-5,
    longest: Longest = 1e-3,
    bins: Bins = 30,
    block: Block = 2_000_000,
    seed: Seed = 1,
    jobs: Jobs = 1,
    out: Out = None,
    plot: Plot = None,
) -> None:
    """Joint LD of a modern and an ancient sample, by genetic distance.

    Calls may be phased, unphased or pseudo-haploid.

    \b
    Example:
      archaic two-locus simulate --size 10000 --out demo
      archaic two-locus ld demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --modern modern --ancient ancient --block 250000
    """
    from support import io, two_locus

    edges = two_locus.distance_bins(shortest, longest, bins)
    where = Region.parse(region) if region else None
    cohort = open_cohort(
        files, samples, [modern, ancient], masks, ancestral, genetic_map, outputs=[out, plot]
    )
    options: dict[str, Any] = {"variant": variant.value, "single_calls": single_calls}
    distances = _distances(cohort, rate)
    with progress_bar("Contigs") as progress:
        curve = two_locus.estimate_joint_ld(
            cohort.source,
            modern=cohort.members[modern],
            ancient=cohort.members[ancient],
            distances=distances,
            region=where,
            bins=edges,
            min_maf=maf,
            block=block,
            jobs=jobs,
            progress=progress,
            **options,
        )
    table = _summarise("Joint LD", curve, "sites", seed)
    io.write_table(table, out)
    draw(plot, "two_locus.plot_curves", {f"{modern} and {ancient}"[:60]: table}, "sigma_t2")


@app.command("jump-rate")
def jump_rate(
    files: Files,
    panel: Annotated[str, Option(metavar="POP", help="The phased samples to copy from.")],
    target: Annotated[str, Option(metavar="POP", help="The queries, phased or haploid.")],
    samples: Samples = None,
    genetic_map: Map = None,
    rate: Rate = None,
    masks: Masks = None,
    region: RegionText = None,
    maf: Annotated[
        float,
        Option(metavar="F", help="Keep sites above this minor allele frequency in the panel."),
    ] = 0.0,
    error_rate: Annotated[
        float | None, Option(metavar="E", help="Fix the error rate. [default: estimate it]")
    ] = None,
    haploid_targets: Annotated[
        bool,
        Option("--haploid-targets", help="Targets that are never heterozygous are haplotypes."),
    ] = False,
    paths: Annotated[
        Path | None, Option(metavar="BED", help="Also write where each haplotype copies from.")
    ] = None,
    jobs: Jobs = 1,
    out: Out = None,
    plot: Plot = None,
) -> None:
    """Li-Stephens jump rate (a Morgan) and error rate of each target.

    A phased person's two haplotypes share one fit.

    \b
    Example:
      archaic two-locus simulate --size 10000 --out demo
      archaic two-locus jump-rate demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --panel modern --target ancient --maf 0.05
    """
    from support import io, two_locus

    where = Region.parse(region) if region else None
    cohort = open_cohort(
        files, samples, [panel, target], masks, genetic_map=genetic_map, outputs=[out, plot, paths]
    )
    distances = _distances(cohort, rate)
    with progress_bar("Reading") as progress:
        found = two_locus.read_copying(
            cohort.source,
            panel=cohort.members[panel],
            targets=cohort.members[target],
            distances=distances,
            region=where,
            min_maf=maf,
            haploid_targets=haploid_targets,
            progress=progress,
        )
    say(f"The panel has {len(found.panel.names):,} haplotypes at {len(found.panel):,} sites.")
    _say_left_out(found.left_out)
    with progress_bar("Fitting") as progress:
        fits = two_locus.fit_jump_rates(
            found.panel, found.queries, error_rate=error_rate, jobs=jobs, progress=progress
        )
    io.write_table(fits, out)
    if paths:
        with progress_bar("Paths") as progress:
            runs = two_locus.copying_paths(
                found.panel,
                found.queries,
                jump_rate=fits["jump_rate"],
                error_rate=fits["error_rate"],
                jobs=jobs,
                progress=progress,
            )
        io.write_bed(runs, paths)
    draw(plot, "two_locus.plot_jump_rates", fits)
    say(f"Median jump rate: {fits['jump_rate'].median():,.0f} a Morgan.")
    for name, limits in two_locus.BOUNDS.items():
        for side, word, limit in zip(("low", "high"), ("lower", "upper"), limits, strict=True):
            if who := fits["sample"][fits["at_bound"].str.contains(f"{name}_{side}")].tolist():
                more = f" and {len(who) - 5} more" if len(who) > 5 else ""
                say(
                    f"The {name.replace('_', ' ')} is on its {word} bound, {limit:g}, and has no "
                    f"standard error, for {', '.join(who[:5])}{more}."
                )


@app.command()
def trend(
    fits: Annotated[Path, Argument(metavar="FITS", help="The table that jump-rate wrote.")],
    samples: Annotated[
        Path,
        Option(metavar="TABLE", help="Sample table with ages, and perhaps latitude and longitude."),
    ],
    generation_time: GenerationTime = None,
    out: Out = None,
    plot: Plot = None,
) -> None:
    """Least squares of jump rate on age in generations, and on place if it is known.

    \b
    Example:
      archaic two-locus simulate --size 10000 --out demo
      archaic two-locus jump-rate demo/genotypes.vcf.gz --samples demo/samples.tsv \\
        --panel modern --target ancient --maf 0.05 --out fits.tsv
      archaic two-locus trend fits.tsv --samples demo/samples.tsv
    """
    from support import io, two_locus
    from support.io.jump_rates import read_dated_fits

    io.check_outputs([out, plot], [fits, samples])
    table = read_dated_fits(fits, samples, generation_time)
    terms = two_locus.age_trend(
        table["jump_rate"],
        age=table["age"],
        latitude=table.get("latitude"),
        longitude=table.get("longitude"),
    )
    io.write_table(terms.reset_index(), out)
    draw(plot, "two_locus.plot_jump_rates", table, table["age"])
    slope = terms.loc["age"]
    say(f"Used {slope['samples']:,.0f} of {len(table):,} fits; any others lack an age or a place.")
    say(
        f"The jump rate changes by {slope['estimate']:.3g} a generation of age "
        f"(95% interval {slope['low']:.3g} to {slope['high']:.3g})."
    )
