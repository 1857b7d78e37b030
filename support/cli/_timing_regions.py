"""``archaic timing scan`` and ``frequencies``: where archaic alleles are common."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from support.cli import options
from support.cli._timing_inputs import (
    Samples,
    describe_inputs,
    evidence_reader,
)
from support.cli.figures import draw
from support.cli.inputs import open_cohort
from support.cli.terminal import progress_bar, say
from support.core.regions import Region

if TYPE_CHECKING:
    pass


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

    where = Region.parse(region) if region else None
    names = [*target, outgroup, archaic]
    cohort = open_cohort(files, samples, names, masks, outputs=[out, windows, plot])
    describe_inputs(cohort)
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
    draw(plot, "timing.scan_figure", table)
    say(
        f"Windows with an allele that is fixed in {archaic} and rare in {outgroup}: "
        f"{len(table.drop_duplicates(['chrom', 'start'])):,}. Candidate regions: {len(found):,}."
    )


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

    where, everyone = Region.parse(region), set(io.list_people(files)[0])
    listed = io.populations_of(io.read_samples(samples))
    names = [name for name, own in listed.items() if everyone.intersection(own)]
    names = list(dict.fromkeys([*names, outgroup, archaic]))
    cohort = open_cohort(files, samples, names, masks, outputs=[out, plot])
    describe_inputs(cohort)
    table = timing.archaic_alleles(
        cohort.source,
        cohort.members,
        archaic=archaic,
        outgroup=outgroup,
        region=where,
        evidence=evidence_reader(files, cohort.source.samples, "AD", "GL", "PL", "GP"),
        damage=damage,
    )
    io.write_table(table.round(4), out)
    draw(plot, "timing.archaic_alleles_figure", table)
    say(
        f"Sites where {archaic} is fixed for an allele that is under 5% in {outgroup} and reaches "
        f"20% in some population: {len(table):,}."
    )
