"""``archaic timing simulate`` and ``power``: what a design could show."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from support.cli import options
from support.cli._timing_inputs import (
    SAMPLE_COLUMNS,
    Archaic,
    BankFolder,
    GenerationTime,
    LeaveOut,
    Variant,
    open_bank,
    read_sampling,
)
from support.cli.figures import draw
from support.cli.terminal import progress_bar, say

if TYPE_CHECKING:
    from support import timing

PlannedSamples = Annotated[
    Path | None, Option(metavar="TABLE", help=f"{SAMPLE_COLUMNS} [default: those of Yair et al.]")
]
PlannedGraph = Annotated[
    Path | None, Option(metavar="YAML", help="A demes history. [default: that of Yair et al.]")
]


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
        return read_sampling(history, samples, (), archaic, None, leave_out, generation_time).design
    table = io.read_table(datasets.path("timing/yair2021-samples.tsv"))
    return timing.Design.from_graph(history, table, archaic=archaic).without(leave_out or ())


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
    io.check_outputs([vcf, table, yaml, matrix, plot], [graph, samples])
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
        draw(plot, "timing.archaic_alleles_figure", alleles)
    reached = zip(design.names, window.frequencies[:, done.site], strict=True)
    listed = np.array([f"{name} {value:.2f}" for name, value in reached])[design.recipient]
    say(f"Wrote {len(window.positions):,} sites of {len(people):,} people to {out}.")
    say(f"The selected site is 1:{length // 2 + 1}, at frequencies {', '.join(listed)}.")
    say(f"To date it, give 'fit' --region {window.region} --rate {rate:g}.")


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

    io.check_outputs([out, plot], [graph, samples])
    design = _planned(graph, samples, archaic, leave_out, generation_time)
    simulations, band = open_bank(design, bank, seed), timing.band_of(frequency)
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
    draw(plot, "timing.power_figure", curve)
    say(
        f"Simulated {len(tables[0]):,} immediate and {len(tables[1]):,} waiting sweeps that ended "
        f"between {timing.BANDS[band]:.0%} and {timing.BANDS[band + 1]:.0%}."
    )
