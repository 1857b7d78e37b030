"""``archaic heritability``: what Neanderthal informative mutations do to traits."""

import atexit
import gc
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from support.cli import _heritability_inputs as inputs
from support.cli import _heritability_snps as snp_sets
from support.cli._heritability_estimate import NEGATIVE, estimate
from support.cli._heritability_inputs import (
    NIMS,
    PHENO,
    Bfile,
    Covar,
    GenotypeFiles,
    LdWindow,
    More,
    NimPcs,
    Pfile,
    Qc,
    StudySize,
    Sumstats,
    Trait,
    Vcf,
)
from support.cli.figures import draw
from support.cli.options import Jobs, Out, Plot
from support.cli.terminal import progress_bar, say
from support.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from support.heritability import FineMapping, PackedGenotypes

app = Typer(
    help="Heritability and fine-mapping of Neanderthal informative mutations (NIMs).",
    no_args_is_help=True,
)
for _command in (snp_sets.nims, snp_sets.tags, snp_sets.annotate, snp_sets.simulate, estimate):
    app.command()(_command)


@app.callback()
def _start() -> None:
    # Searching pandas' and numba's objects for garbage, on import and on exit, takes a fifth of a
    # run on 10,000 people.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


PValue = Annotated[float, Option(min=0, max=1, metavar="P", help="Threshold of significance.")]


@app.command()
def gwas(
    pheno: Annotated[Path, PHENO],
    more: More = None,
    bfile: Bfile = None,
    pfile: Pfile = None,
    vcf: Vcf = None,
    trait: Trait = None,
    covar: Covar = None,
    nims: Annotated[
        Path | None, Option(metavar="FILE", help="Test only these NIMs. [default: every SNP]")
    ] = None,
    nim_pcs: NimPcs = 0,
    p_value: PValue = 1e-10,
    clumps: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the lead SNP of each signal.")
    ] = None,
    qc: Qc = False,
    out: Out = None,
    plot: Plot = None,
    jobs: Jobs = 1,
) -> None:
    """Test each SNP against each trait by linear regression.

    Writes chrom, position, id, allele1, allele2, trait, n, beta, se and p. The effect is that of a
    copy of allele1.

    \b
    Example:
      archaic heritability simulate --out cohort
      archaic heritability gwas --bfile cohort/cohort --pheno cohort/traits.pheno --out gwas.tsv
    """
    import numpy as np
    import pandas as pd

    from support import io
    from support.heritability.association import associate_in_parts, lead_snps
    from support.io.associations import write_associations

    files = GenotypeFiles.of(bfile, pfile, vcf, more)
    files.guard([out, clumps, plot], [pheno, covar, nims])
    genotypes = files.open()
    marks = [inputs.listed(genotypes, nims)] if nims else []
    genotypes, marks = inputs.controlled(genotypes, qc, *marks)
    is_nim = marks[0] if nims else None
    traits, covariates = inputs.phenotypes(genotypes, pheno, trait, covar, is_nim, nim_pcs, jobs)
    genotypes = genotypes.select(snps=is_nim) if nims else genotypes
    hits, least = [], np.empty(genotypes.shape[1])

    def parts() -> Iterator[tuple[Any, Any]]:
        with progress_bar("SNPs") as progress:
            for part in associate_in_parts(
                genotypes, traits, covariates, jobs=jobs, progress=progress
            ):
                hits.append(part.significant(p_value))
                least[part.p.index] = part.p.min(axis=1)
                yield part.p.index, np.stack([part.people, part.beta, part.se, part.p], axis=2)

    write_associations(genotypes.snps, list(traits.columns), parts(), out)
    significant = pd.concat(hits, ignore_index=True)
    inputs.say_counts(
        "No estimate", {"SNPs that do not vary, given the covariates": np.isnan(least).sum()}
    )
    say(f"{len(significant):,} associations have p < {p_value:g}.")
    if clumps:
        leads = significant[lead_snps(genotypes, significant)]
        say(f"They form {len(leads):,} clumps.")
        io.write_table(_located(genotypes, leads), clumps)
    draw(plot, "heritability.plot_associations", genotypes.snps, least, p_value)


def _located(genotypes: "PackedGenotypes", table: "pd.DataFrame") -> "pd.DataFrame":
    """`table` with chrom, position and id in place of the SNPs' numbers."""
    where, at = ["chrom", "position", "id"], list(table).index("snp")
    order = [*table.columns[:at], *where, *table.columns[at + 1 :]]
    return table.join(genotypes.snps[where], on="snp")[order]


@app.command()
def ldsc(
    sumstats: Annotated[Path, Sumstats],
    more: More = None,
    bfile: Bfile = None,
    pfile: Pfile = None,
    vcf: Vcf = None,
    nims: Annotated[Path | None, NIMS] = None,
    trait: Trait = None,
    people: StudySize = None,
    ld_window: LdWindow = 1_000_000,
    blocks: Annotated[int, Option(min=2, metavar="N", help="Blocks of the jackknife.")] = 200,
    drop_outliers: Annotated[
        bool, Option("--drop-outliers", help="Leave out z^2 >= max(80, N/1000), as ldsc does.")
    ] = False,
    out: Out = None,
    plot: Plot = None,
    jobs: Jobs = 1,
) -> None:
    """LD score regression, stratified by ancestry, for comparison with 'estimate'.

    \b
    Example:
      archaic heritability simulate --out cohort
      archaic heritability gwas --bfile cohort/cohort --pheno cohort/traits.pheno --out gwas.tsv
      archaic heritability ldsc --bfile cohort/cohort --nims cohort/nims.tsv \\
          --sumstats gwas.tsv --trait trait1
    """
    import numpy as np

    from support import heritability as h
    from support import io
    from support.heritability.linkage import in_order

    files = GenotypeFiles.of(bfile, pfile, vcf, more)
    files.guard([out, plot], [sumstats, nims])
    panel = files.open()
    is_nim = inputs.listed(panel, nims) if nims else None
    classes = np.ones((panel.shape[1], 1)) if is_nim is None else np.c_[is_nim, ~is_nim]
    found = inputs.aligned(panel, sumstats, trait, people)
    with progress_bar("LD scores") as progress:
        scores = h.ld_scores(panel, window=ld_window, classes=classes, jobs=jobs, progress=progress)
    order = in_order(panel, np.isfinite(scores[:, 0]))
    z, size = found[["z", "people"]].to_numpy()[order].T
    fit = h.ld_score_regression(
        z,
        scores[order],
        people=size,
        snps=classes[order].sum(axis=0),
        blocks=blocks,
        drop_outliers=drop_outliers,
    )
    say(f"{np.isfinite(z).sum():,} SNPs have both a statistic and an LD score.")
    if nims:
        say("This contrast matches on neither frequency nor LD, and gives false positives.")
    if fit["estimate"].filter(["h2_total", "h2_nim"]).lt(0).any():
        say(NEGATIVE)
    table = fit.reset_index()
    table.insert(0, "trait", trait[0] if trait else sumstats.name.partition(".")[0])
    io.write_table(table, out)
    draw(plot, "heritability.plot_ld_regression", z, scores[order].sum(axis=1))


@app.command()
def finemap(
    more: More = None,
    bfile: Bfile = None,
    pfile: Pfile = None,
    vcf: Vcf = None,
    pheno: Annotated[Path | None, PHENO] = None,
    sumstats: Annotated[Path | None, Sumstats] = None,
    nims: Annotated[Path | None, NIMS] = None,
    trait: Trait = None,
    covar: Covar = None,
    nim_pcs: NimPcs = 0,
    people: StudySize = None,
    p_value: PValue = 1e-10,
    flank: Annotated[int, Option(min=1, metavar="BP", help="On each side of an anchor.")] = 100_000,
    effects: Annotated[int, Option(min=1, max=100, metavar="L", help="Most in a window.")] = 10,
    max_mismatch: Annotated[
        float,
        Option(min=0, max=1, metavar="S", help="Above this LD mismatch, fit one effect only."),
    ] = 0.005,
    functions: Annotated[
        Path | None, Option(metavar="TABLE", help="Annotations to join, by chrom and position.")
    ] = None,
    truth: Annotated[
        Path | None,
        Option(metavar="TABLE", help="A simulation's causal.tsv, to count false discoveries."),
    ] = None,
    sets: Annotated[
        Path | None, Option(metavar="FILE", help="Also write every credible set.")
    ] = None,
    regions: Annotated[Path | None, Option(metavar="BED", help="Also write the regions.")] = None,
    qc: Qc = False,
    out: Out = None,
    plot: Plot = None,
    jobs: Jobs = 1,
) -> None:
    """Find credible NIMs with SuSiE, from traits or from summary statistics.

    Writes trait, region, chrom, position, id and pip for each credible NIM. Without --nims every
    SNP is a candidate, which is ordinary fine-mapping.

    \b
    Example:
      archaic heritability simulate --causal 40 --h2 0.8 --out cohort
      archaic heritability finemap --bfile cohort/cohort --pheno cohort/traits.pheno \\
          --nims cohort/nims.tsv --truth cohort/causal.tsv
    """
    import numpy as np

    from support import heritability as h
    from support import io

    files = GenotypeFiles.of(bfile, pfile, vcf, more)
    files.guard([out, sets, regions, plot], [pheno, sumstats, nims, covar, functions, truth])
    if bool(pheno) == bool(sumstats) or (sumstats and (covar or nim_pcs)):
        raise InputError("Give either --pheno, with any covariates, or --sumstats.")
    genotypes = files.open()
    is_nim = inputs.listed(genotypes, nims) if nims else np.ones(genotypes.shape[1], dtype=bool)
    genotypes, (is_nim,) = inputs.controlled(genotypes, qc, is_nim)
    annotations = _read_placed(functions) if functions else None
    causal = _read_placed(truth, "trait") if truth else None
    steps = h.Pipeline(p_value, flank, h.SusieModel(effects), max_mismatch)
    with progress_bar("Windows") as progress:
        options: dict[str, Any] = {"pipeline": steps, "jobs": jobs, "progress": progress}
        if pheno:
            marked = is_nim if nims else None
            traits, covariates = inputs.phenotypes(
                genotypes, pheno, trait, covar, marked, nim_pcs, jobs
            )
            names = list(traits.columns)
            found = h.finemap(genotypes, traits, is_nim, covariates=covariates, **options)
        elif sumstats:
            table = inputs.aligned(genotypes, sumstats, trait, people)
            names = trait or [sumstats.name.partition(".")[0]]
            z, size = table["z"], table["people"]
            found = h.finemap_summary(genotypes, z, is_nim, people=size, trait=names[0], **options)
    _say_steps(found, "NIMs" if nims else "SNPs", p_value, max_mismatch)
    if causal is not None:
        _say_errors(genotypes, found, causal[causal["trait"].isin(names)], is_nim, flank)
    credible = found.credible.drop(columns="snp")
    io.write_table(
        credible if annotations is None else h.join_functions(credible, annotations), out
    )
    if sets:
        members = found.sets.merge(found.windows[["trait", "anchor", "mismatch", "kept"]])
        members["anchor"] = genotypes.snps["position"].to_numpy()[members["anchor"]]
        io.write_table(_located(genotypes, members).astype({"is_nim": int, "kept": int}), sets)
    if regions:
        spans = found.regions.rename(columns={"first": "start", "last": "end"})
        io.write_bed(spans.assign(start=spans["start"] - 1), regions)
    draw(plot, "heritability.plot_credible_sets", genotypes.snps, found)


def _read_placed(path: Path, *required: str) -> "pd.DataFrame":
    from support import io
    from support.io.annotations import SNP_ALIASES

    table = io.read_table(path, ["chrom", "position", *required], aliases=SNP_ALIASES)
    return table.assign(position=io.whole_numbers(table, "position"))


def _say_steps(found: "FineMapping", noun: str, p_value: float, max_mismatch: float) -> None:
    hits, windows = found.significant, found.windows
    say(f"{len(hits):,} associated {noun} at p < {p_value:g}. Clumps: {hits['lead'].sum():,}.")
    say(f"Windows: {len(windows):,} fine-mapped, {windows['kept'].sum():,} kept.")
    if misfits := (windows["mismatch"] > max_mismatch).sum():
        say(
            f"The panel's LD does not fit the statistics in {misfits:,} windows (mismatch up to "
            f"{windows['mismatch'].max():.2g}), so they were fitted with one effect and may hide "
            "others. LD from the study's own people would resolve them."
        )
    inputs.say_counts("Not converged", {"windows": len(windows) - windows["converged"].sum()})
    say(f"Credible {noun}: {len(found.credible):,}, in {len(found.regions):,} regions.")
    if found.credible.empty:
        cause = (
            f"no window's credible sets are mostly {noun}"
            if len(hits)
            else "nothing is significant"
        )
        say(f"The table is empty: {cause}.")


def _say_errors(
    genotypes: "PackedGenotypes",
    found: "FineMapping",
    causal: "pd.DataFrame",
    is_nim: Any,
    flank: int,
) -> None:
    from support.heritability import false_discoveries
    from support.heritability.matching import join_snps

    if causal.empty:
        raise InputError("The table of --truth has none of the traits. Name them alike.")
    pairs = join_snps(genotypes.snps, causal, what="--truth")
    placed = pairs.assign(trait=causal["trait"].to_numpy()[pairs["row"]])
    for method, own in false_discoveries(genotypes, found, placed, is_nim, flank=flank).groupby(
        "method"
    ):
        false, total = own["false"].sum(), own["false"].sum() + own["true"].sum()
        say(
            f"False discoveries by {method}: {false:,} of {total:,} ({false / max(1, total):.1%}); "
            f"mean over traits {own['fdp'].mean():.1%}."
        )


@app.command()
def meta(
    tables: Annotated[
        list[Path], Argument(metavar="TABLE...", help="Results of 'estimate' or 'ldsc'.")
    ],
    categories: Annotated[
        Path | None, Option(metavar="TABLE", help="Columns trait and category.")
    ] = None,
    quantity: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Repeat for more. [default: h2_total, h2_nim, h2_matched, delta_h2]",
        ),
    ] = None,
    min_traits: Annotated[int, Option(min=1, metavar="N", help="Fewest in a category.")] = 4,
    out: Out = None,
    plot: Plot = None,
) -> None:
    """Combine traits by random-effects meta-analysis, overall and by category.

    Writes category, quantity, traits, estimate, se, z, a two-sided p, and between_variance.

    \b
    Example:
      archaic heritability simulate --out cohort
      archaic heritability estimate --bfile cohort/cohort --pheno cohort/traits.pheno --out h2.tsv
      archaic heritability meta h2.tsv
    """
    import pandas as pd

    from support import io
    from support.core.errors import unknown_name
    from support.heritability import meta_by_category

    io.check_outputs([out, plot], [*tables, categories])
    read = [io.read_table(path, ["trait", "quantity", "estimate", "se"]) for path in tables]
    table = pd.concat(
        own.assign(**{c: io.numbers(own, c) for c in ("estimate", "se")}) for own in read
    )
    for name in set(quantity or ()) - set(table["quantity"]):
        raise unknown_name("quantity", name, table["quantity"])
    table = table[
        table["quantity"].isin(quantity or ["h2_total", "h2_nim", "h2_matched", "delta_h2"])
    ]
    if table.empty:
        raise InputError("The tables have no heritability to combine. Choose rows with --quantity.")
    if categories:
        named = io.read_table(categories, ["trait", "category"])[
            ["trait", "category"]
        ].drop_duplicates()
        if not named["trait"].is_unique or not named["trait"].isin(table["trait"]).any():
            raise InputError(f"{categories} must give one category each to traits of the results.")
        table = table.drop(columns="category", errors="ignore").merge(named, how="left")
    result = meta_by_category(table, min_traits=min_traits)
    say(
        f"Traits: {table['trait'].nunique():,}. "
        f"Categories of {min_traits} or more: {result['category'].nunique() - 1}."
    )
    say("Traits are taken as independent. If they are correlated, the errors are too small.")
    io.write_table(result, out)
    draw(plot, "heritability.plot_estimates", result.rename(columns={"category": "trait"}))
