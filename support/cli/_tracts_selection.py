"""``archaic tracts enrich`` and ``purge``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from support.cli import _tracts_maps as maps
from support.cli import options
from support.cli.figures import draw
from support.cli.terminal import progress_bar, say
from support.core.errors import InputError

_COLUMNS = ["test", "name", "direction", "observed", "expected", "sd", "p_value", "q_value"]


def enrich(
    files: maps.MapFiles,
    features: Annotated[
        list[Path] | None,
        Option(metavar="BED", help="Test these, such as exons, against the rest."),
    ] = None,
    by_chromosome: Annotated[
        bool, Option("--by-chromosome", help="Test features on each, and add a sign test.")
    ] = False,
    snps: Annotated[
        Path | None, Option(metavar="TABLE", help="GWAS hits: chrom, pos, and perhaps trait and p.")
    ] = None,
    scores: Annotated[
        list[Path] | None,
        Option("--track", metavar="BED", help="Correlate with a bedGraph, such as conservation."),
    ] = None,
    genetic_map: options.Map = None,
    genes: Annotated[
        Path | None, Option(metavar="BED", help="Named genes or exons, for the next two.")
    ] = None,
    gene_sets: Annotated[Path | None, Option(metavar="GMT", help="Test these gene sets.")] = None,
    network: Annotated[
        Path | None, Option(metavar="TABLE", help="Pairs of genes: degree and co-introgression.")
    ] = None,
    pulse: Annotated[
        float | None,
        Option(min=0, max=1, metavar="P", help="Sign test of chromosomes against this fraction."),
    ] = None,
    alternative: Annotated[
        Literal["two-sided", "greater", "less"] | None,
        Option(help="[default: two-sided; co-introgression greater]"),
    ] = None,
    window: Annotated[int, Option(min=1, metavar="BP", help="The map's resolution.")] = 10_000,
    block: Annotated[
        int | None,
        Option(min=1, metavar="BP", help="Moved whole. [default: each contig, turned as a ring]"),
    ] = None,
    resamples: Annotated[
        int | None, Option(min=1, metavar="N", help="[default: 9999, or more for many tests]")
    ] = None,
    variant: Annotated[
        Literal["corrected", "published"],
        Option(help="published: a fixed grid of 5 Mb blocks, and exact p for gene sets."),
    ] = "corrected",
    samples: options.Samples = None,
    population: maps.Population = None,
    masks: maps.Examined = None,
    empty_contigs: maps.EmptyContigs = False,
    source: maps.Source = None,
    column: maps.Column = None,
    min_score: maps.MinScore = None,
    min_length: maps.MinLength = None,
    out: options.Out = None,
    plot: options.Plot = None,
    seed: options.Seed = 1,
) -> None:
    """Test a map against annotations, by block resampling.

    --map tests the correlation with the recombination rate, and makes the resampling for
    --track follow the genetic map, which a score that goes with recombination needs.
    q_value is the false discovery rate: among the gene sets, among the traits, and among the rest.

    \b
    Example:
      archaic tracts simulate --out demo
      printf '1\\t2000000\\t2500000\\n1\\t9000000\\t9200000\\n' > regions.bed
      archaic tracts enrich demo/truth.bed --features regions.bed
    """
    from functools import partial

    import numpy as np
    import pandas as pd

    from support import io, tracts

    features, scores = features or [], scores or []
    if not any([features, snps, scores, genetic_map, gene_sets, network, pulse]):
        raise InputError(
            "Give something to test: --features, --snps, --track, --map, --gene-sets, --network "
            "or --pulse."
        )
    if bool(genes) != bool(gene_sets or network):
        raise InputError("--gene-sets and --network need --genes, which is for them alone.")
    reading = maps.MapOptions(
        samples, population, masks, source, column, min_score, min_length, empty_contigs
    )
    annotations = [*features, *scores, snps, genetic_map, genes, gene_sets, network]
    reading.check([*files, *annotations], [out], plot)
    sets = io.read_gene_sets(gene_sets) if gene_sets else None
    edges = io.read_network(network) if network else None
    ancestry = reading.open(files)
    maps.say_what_was_examined(ancestry)
    track = tracts.skyline(ancestry, window=window)
    how: dict[str, Any] = {"resampling": tracts.Resampling(resamples, block, variant, seed)}
    how |= {"alternative": alternative} if alternative else {}
    found: list[tuple[str, pd.DataFrame]] = []

    def signs(name: str, differences: "pd.Series[float]") -> None:
        below, total, p = tracts.sign_test(differences)
        row = {"name": name, "observed": total - below, "expected": total / 2, "p_value": p}
        found.append(("sign", pd.DataFrame([row])))

    with progress_bar("Resampling") as how["progress"]:
        if pulse:
            for group, rows in tracts.means(ancestry).groupby("population", sort=False):
                signs(
                    f"{group} above {pulse}", rows["ancestry"][rows["chrom"] != "autosomes"] - pulse
                )
        for path in features:
            table, name = io.read_bed(path), str(path)
            found.append(("features", tracts.overlap_test(track, table, name=name, **how)))
            if by_chromosome:
                each = tracts.overlap_test(track, table, by="chrom", name=name, **how)
                found.append(("features", each.assign(name=f"{name} on " + each["name"])))
                signs(f"{name} above the rest", (each["observed"] - each["rest"]).round(9))
        if snps:
            hits = io.read_snps(snps)
            each = tracts.overlap_test(track, hits, by="trait", name=str(snps), **how)
            found.append(("snps", each))
            say(f"{len(each):,} of {hits['trait'].nunique():,} traits have a SNP in the map.")
        rates = io.read_genetic_map(genetic_map) if genetic_map else None
        correlate = partial(tracts.correlation_test, ancestry, genetic_map=rates, window=window)
        for path in scores:
            found.append(("spearman", correlate(io.read_scores(path), name=str(path), **how)))
        if genetic_map:
            found.append(("recombination", correlate(name=str(genetic_map), **how)))
        if genes:
            table, how["name"] = io.read_genes(genes), str(genes)
            placed = len(tracts.gene_means(track, table, name=str(genes)))
            say(f"{placed:,} of {table['name'].nunique():,} genes lie in the examined sequence.")
        if sets:
            each = tracts.gene_set_test(track, table, sets, **how)
            each = each.rename(columns={"statistic": "observed"})
            exact = {"p_value": each["p_exact"]} if variant == "published" else {}
            found.append(("gene_set", each.assign(**exact)))
            if lost := sorted(sets.keys() - set(each["name"])):
                say(f"Left out {len(lost):,} sets with none of them: {', '.join(lost[:5])}.")
        if edges is not None:
            found.append(("network", tracts.degree_test(track, table, edges, **how)))
            if ancestry.has_people:
                each = tracts.cointrogression_test(ancestry, table, edges, window=window, **how)
                found.append(("network", each))
            else:
                say("Co-introgression was not tested: it needs each person's tracts.")

    tests = pd.concat([rows.assign(test=kind) for kind, rows in found], ignore_index=True)
    counts = tests.columns.intersection(["resamples", "bp", "genes", "cutoff", "hits"])
    tests = tests.astype(dict.fromkeys(counts, "Int64"))
    tests = tests.reindex(columns=list(dict.fromkeys([*_COLUMNS, *tests.columns])))
    above = tests["observed"] - tests["expected"]
    sides = np.select([above > 0, above < 0], ["enriched", "depleted"], "neither")
    tests["direction"] = np.where(tests["direction"].isna(), sides, tests["direction"])
    family = tests["test"].where(tests["test"].isin(["snps", "gene_set"]), "rest")
    tests["q_value"] = tests["p_value"].groupby(family).transform(tracts.q_values)
    io.write_table(tests, out)
    draw(plot, "ancestry_maps.tests_figure", tests)
    say(f"{(tests['q_value'] < 0.05).sum():,} of {len(tests):,} tests have q under 0.05.")


def purge(
    selection: Annotated[
        list[float] | None,
        Option(metavar="S", help="Of each archaic allele; repeat for more. [default: -2e-5]"),
    ] = None,
    observed: Annotated[
        float | None, Option(metavar="P", help="Find the selection that leaves this ancestry.")
    ] = None,
    chromosome: Annotated[
        Literal["autosome", "X"], Option(help="X has dosage compensation.")
    ] = "autosome",
    incompatibility: Annotated[
        float, Option(metavar="S", help="In males, of each mixed pair among 25 loci on X.")
    ] = 0,
    fraction: Annotated[float, Option(metavar="P", help="Archaic people at the start.")] = 0.03,
    loci: Annotated[int, Option(min=2, metavar="N", help="Under selection.")] = 5_000,
    morgans: Annotated[float, Option(metavar="M", help="The chromosome's length.")] = 1.875,
    size: Annotated[
        int | None,
        Option(min=2, metavar="N", help="A constant size. [default: the paper's history]"),
    ] = None,
    generations: Annotated[int, Option(min=1, metavar="T", help="Since the pulse.")] = 1_900,
    replicates: Annotated[int, Option(min=1, metavar="N", help="Of each coefficient.")] = 16,
    out: options.Out = None,
    plot: options.Plot = None,
    seed: options.Seed = 1,
    jobs: options.Jobs = 1,
) -> None:
    """Simulate selection against archaic ancestry, and write what each replicate keeps.

    The model is that of Steinrücken et al. A replicate takes about a second, and a fit runs five
    coefficients. The paper's history is cut short, or its last size kept, to fit --generations.

    \b
    Examples:
      archaic tracts purge --selection 0 --selection -2e-5 --replicates 4
      archaic tracts purge --observed 0.0103 --jobs 0 --plot fit.png
    """
    from dataclasses import replace

    import numpy as np

    from support import io, tracts

    io.check_outputs([out, plot], [])
    history = np.array([size]) if size else tracts.paper_sizes()
    model = tracts.Purge(
        chromosome=chromosome,
        incompatibility=incompatibility,
        fraction=fraction,
        loci=loci,
        morgans=morgans,
        sizes=history.take(np.arange(generations + 1), mode="clip"),
    )
    models = [replace(model, selection=value) for value in selection or []]
    if observed is not None:
        grid = tracts.selection_grid(model, observed)
        models = models or grid
        if len(models) < 2 or replicates < 2:
            raise InputError("A fit needs two coefficients or more, and two replicates of each.")
    with progress_bar("Simulating") as progress:
        runs = tracts.purge_replicates(
            models or [model], replicates=replicates, seed=seed, jobs=jobs, progress=progress
        )
    io.write_table(runs, out)
    draw(plot, "ancestry_maps.purge_figure", runs, observed)
    for value in runs["selection"].unique():
        own = runs["ancestry"][runs["selection"] == value]
        error = f" (standard error {own.sem():.3%})" if len(own) > 1 else ""
        say(f"Selection {value:g} leaves {own.mean():.3%}{error}.")
    if observed is not None:
        best, low, high = tracts.fit_selection(runs, observed)
        say(
            f"Selection {best:.3g} fits {observed:.3%}. The error of the simulations alone allows "
            f"{low:.3g} to {high:.3g} (95%)."
        )
