"""``archaic two-locus expect`` and ``simulate``: what a history implies."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from support.cli.figures import draw
from support.cli.options import Out, Plot, Seed
from support.cli.terminal import say
from support.core.errors import InputError

if TYPE_CHECKING:
    import demes

Variant = StrEnum("Variant", ["corrected", "published", "folded"])
Model = StrEnum("Model", ["tennessen", "growth-100", "growth-200", "growth-400"])
Calls = StrEnum("Calls", ["haploid", "diploid", "pseudo-haploid"])

Denominator = Annotated[
    Variant,
    Option(
        help="Form of sigma_t2. 'published' is the paper's; 'folded' needs no ancestral allele."
    ),
]
Size = Annotated[float | None, Option(metavar="N", help="A constant diploid size.")]
Demography = Annotated[Path | None, Option(metavar="YAML", help="A demes history.")]
Sizes = Annotated[
    Path | None, Option(metavar="TABLE", help="Sizes by generation, as IBDNe writes them.")
]
Named = Annotated[Model | None, Option(help="One of the paper's histories.")]
Population = Annotated[str | None, Option(metavar="P", help="The modern sample's deme.")]


def _history(
    size: float | None, demography: Path | None, sizes: Path | None, model: str | None
) -> "demes.Graph":
    from support import io
    from support.io.sizes import read_sizes
    from support.two_locus import histories

    if [size, demography, sizes, model].count(None) != 3:
        raise InputError("Give one history: --size, --demography, --sizes or --model.")
    if demography:
        return io.read_demography(demography)
    if sizes:
        return histories.sizes_by_generation(*read_sizes(sizes))
    if size is not None:
        return histories.constant(size)
    time = str(model).partition("-")[2]
    return histories.instant_growth(float(time)) if time else histories.tennessen()


def expect(
    recombination: Annotated[
        list[float], Option(metavar="R", help="Morgans between the two loci. Repeat for more.")
    ],
    age: Annotated[
        list[float],
        Option(metavar="A", help="Of the ancient sample, in generations. Repeat for more."),
    ],
    size: Size = None,
    demography: Demography = None,
    sizes: Sizes = None,
    model: Named = None,
    population: Population = None,
    ancient_population: Annotated[
        str | None, Option(metavar="P", help="The ancient sample's deme, if it is another.")
    ] = None,
    mutation: Annotated[
        float,
        Option(
            metavar="U", help="Mutation rate of a whole locus: the rate a base times its length."
        ),
    ] = 1e-5,
    ancient_calls: Annotated[
        Calls, Option(help="What is known of the ancient person, for corr_pi.")
    ] = Calls.haploid,
    x_chromosome: Annotated[
        bool, Option("--x-chromosome", help="Take three quarters of every size.")
    ] = False,
    variant: Denominator = Variant.corrected,
    out: Out = None,
    plot: Plot = None,
) -> None:
    """Exact two-locus statistics for a modern and an ancient haplotype.

    \b
    Example:
      archaic two-locus expect --size 10000 --mutation 1e-5 \\
        --recombination 1e-5 --recombination 1e-4 --age 0 --age 1000
    """
    from support import io, two_locus

    io.check_outputs([out, plot], [demography, sizes])
    history = _history(size, demography, sizes, model)
    options: dict[str, Any] = {"ancient_calls": ancient_calls.value, "variant": variant.value}
    table = two_locus.expect(
        two_locus.histories.x_chromosome(history) if x_chromosome else history,
        recombination=[[rate] for rate in recombination],
        age=age,
        mutation=mutation,
        population=population or ("EUR" if model == "tennessen" else None),
        ancient_population=ancient_population,
        **options,
    ).table()
    io.write_table(table[["r", "age", "mean_length", "corr_length", "corr_pi", "sigma_t2"]], out)
    draw(plot, "two_locus.plot_expectation", table)
    say(f"Combinations of distance and age: {len(table)}. Lengths are in generations.")


def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    size: Size = None,
    demography: Demography = None,
    sizes: Sizes = None,
    model: Named = None,
    population: Population = None,
    modern: Annotated[int, Option(min=1, metavar="N", help="People alive today.")] = 25,
    ancient: Annotated[int, Option(min=1, metavar="N", help="People at each age.")] = 4,
    age: Annotated[
        list[float] | None,
        Option(metavar="A", help="In generations. Repeat for more. [default: 100 and 500]"),
    ] = None,
    length: Annotated[int, Option(min=1, metavar="BP", help="Of the sequence.")] = 5_000_000,
    rate: Annotated[float, Option(min=0, metavar="R", help="Recombination rate a base.")] = 1e-8,
    mutation_rate: Annotated[float, Option(min=0, metavar="U", help="Likewise.")] = 1e-8,
    seed: Seed = 1,
) -> None:
    """Simulate phased modern and ancient genomes.

    Writes genotypes.vcf.gz and samples.tsv, with the populations modern and ancient.

    \b
    Example:
      archaic two-locus simulate --size 10000 --out demo
    """
    import numpy as np
    import pandas as pd

    from support import io, two_locus
    from support.core.regions import Region
    from support.core.trees import TreeSource

    history, ages = _history(size, demography, sizes, model), np.repeat(age or [100, 500], ancient)
    out.mkdir(parents=True, exist_ok=True)
    vcf, table = out / "genotypes.vcf.gz", out / "samples.tsv"
    io.check_outputs([vcf, table], [demography, sizes])
    trees = two_locus.simulate_genomes(
        history,
        modern=modern,
        ages=ages,
        length=length,
        recombination=rate,
        mutation=mutation_rate,
        ploidy=2,
        population=population or ("EUR" if model == "tennessen" else None),
        seed=1 + seed % (2**32 - 1),
    )
    genotypes = TreeSource(trees).read(Region("1", 0, length))
    people = {
        "sample": genotypes.samples,
        "population": ["modern"] * modern + ["ancient"] * len(ages),
        "age_generations": np.r_[np.zeros(modern), ages],
    }
    io.write_vcf(genotypes, vcf, length=length)
    io.write_table(pd.DataFrame(people), table)
    say(f"Wrote {len(genotypes.positions):,} SNPs in {len(genotypes.samples):,} people to {out}.")
