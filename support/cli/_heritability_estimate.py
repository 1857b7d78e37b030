"""``archaic heritability estimate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from support.cli import _heritability_inputs as inputs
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
    Trait,
    Vcf,
    few,
)
from support.cli.figures import draw
from support.cli.options import Jobs, Out, Plot, Seed
from support.cli.terminal import progress_bar, say
from support.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from support.heritability import Bins, Heritability, PackedGenotypes

NEGATIVE = (
    "A negative estimate is reported as it is, since setting it to 0 would bias sums upwards. "
    "Within about three standard errors of 0, it means that the true value is too small for these "
    "data to detect; further below, that the bins do not fit the trait."
)
_SHORT_BLOCK = 250_000
_FULL_BINS = 50


def estimate(
    pheno: Annotated[Path, PHENO],
    more: More = None,
    bfile: Bfile = None,
    pfile: Pfile = None,
    vcf: Vcf = None,
    trait: Trait = None,
    covar: Covar = None,
    annot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Bins: RHE-mc's .annot file, or the table of 'annotate'."),
    ] = None,
    bin_names: Annotated[
        str | None,
        Option(
            metavar="A,B,...", help="Names for the columns of --annot. NIM_s is matched with MH_s."
        ),
    ] = None,
    nims: Annotated[Path | None, NIMS] = None,
    nim_pcs: NimPcs = 0,
    ld_window: LdWindow = 1_000_000,
    probes: Annotated[
        str,
        Option(
            metavar="B",
            help="Random probes, or 'exact'. 'auto' keeps their noise under a fifth of each SE.",
        ),
    ] = "auto",
    blocks: Annotated[int, Option(min=2, metavar="N", help="Blocks of the jackknife.")] = 100,
    qc: Qc = False,
    out: Out = None,
    plot: Plot = None,
    seed: Seed = 1,
    jobs: Jobs = 1,
) -> None:
    """Estimate heritability by randomised Haseman-Elston regression.

    With --nims, the SNPs are binned by ancestry, MAF and LD, and the table has h2_nim, h2_matched
    (what matched modern human SNPs explain) and delta_h2 (NIM minus matched) beside h2_total and
    each bin's variance.

    \b
    Example:
      archaic heritability simulate --out cohort
      archaic heritability estimate --bfile cohort/cohort --pheno cohort/traits.pheno \\
          --nims cohort/nims.tsv
    """
    import numpy as np

    from support import heritability as h
    from support import io
    from support.heritability.haseman_elston import require_room

    files = GenotypeFiles.of(bfile, pfile, vcf, more)
    files.guard([out, plot], [pheno, covar, annot, nims])
    if probes not in ("auto", "exact") and not (probes.isdecimal() and int(probes) > 1):
        raise InputError(f"--probes takes 'auto', 'exact' or a number from 2 up, not {probes!r}.")
    if bin_names and not annot:
        raise InputError("--bin-names needs --annot.")
    genotypes = files.open()
    snps = genotypes.shape[1]
    is_nim = inputs.listed(genotypes, nims) if nims else np.zeros(snps, dtype=bool)
    bins = (
        _read_bins(genotypes, annot, bin_names) if annot else h.Bins(np.zeros(snps, int), ("all",))
    )
    # Quality control and LD scores can take hours, so the fit's size is checked before them.
    most = _FULL_BINS if nims and not annot else len(bins.names)
    require_room(genotypes.shape, most, blocks, jobs)
    if annot and nims:
        bins = bins.named_by_ancestry(is_nim)
    genotypes, (is_nim, index) = inputs.controlled(genotypes, qc, is_nim, bins.index)
    bins = h.Bins(index, bins.names)
    marked = is_nim if nims else None
    traits, covariates = inputs.phenotypes(genotypes, pheno, trait, covar, marked, nim_pcs, jobs)
    if nims and not annot:
        table = inputs.described(genotypes, is_nim, ld_window, jobs)
        bins = h.make_bins(is_nim, table["maf"], table["ld_score"])
        if not bins.holds_nims.any():
            raise InputError(
                f"No bin of frequency and LD holds 30 of the {is_nim.sum():,} NIMs. Give more of "
                "the genome, or a coarser --annot made by 'archaic heritability annotate'."
            )
    count: Any = int(probes) if probes.isdecimal() else probes
    with progress_bar("Pass") as progress:
        fit = h.estimate_heritability(
            genotypes,
            traits,
            bins=bins,
            covariates=covariates,
            probes=count,
            blocks=blocks,
            seed=seed,
            jobs=jobs,
            progress=progress,
        )
    _say_bins(genotypes, bins, fit.bins, is_nim, blocks)
    _say_results(fit)
    io.write_table(fit.table.drop(columns="probe_noise"), out)
    draw(plot, "heritability.plot_estimates", fit.table)


def _read_bins(genotypes: "PackedGenotypes", path: Path, names: str | None) -> "Bins":
    from support.heritability import Bins
    from support.io.annotations import read_annotation

    index, own = read_annotation(path, genotypes.snps)
    given = tuple(name.strip() for name in names.split(",")) if names else own
    if len(given) != len(own):
        raise InputError(f"--bin-names has {len(given)} names, for the {len(own)} bins of {path}.")
    return Bins(index, given)


def _say_bins(
    genotypes: "PackedGenotypes",
    asked: "Bins",
    bins: "Bins",
    is_nim: "NDArray[np.bool_]",
    blocks: int,
) -> None:
    import numpy as np

    constant = ~((genotypes.frequency > 0) & (genotypes.frequency < 1))
    unbinned = (bins.index < 0) & ~constant
    say(f"Bins: {len(bins.names)}, with {bins.sizes.sum():,} SNPs.")
    left_out = {
        f"monomorphic SNPs ({few(list(genotypes.snps['id'][constant]))})": constant.sum(),
        "NIMs in no bin": (unbinned & is_nim).sum(),
        "other SNPs in no bin" if is_nim.any() else "SNPs in no bin": (unbinned & ~is_nim).sum(),
        "empty bins": len(asked.names) - len(bins.names),
    }
    inputs.say_counts("Left out", left_out)
    alone = [bins.names[k] for k in np.flatnonzero(bins.holds_nims) if k not in bins.partners]
    if alone and not bins.partners:
        say("No NIM bin has a partner, so there is no delta_h2. Pair the bins with --bin-names.")
    elif alone:
        say(f"Warning: in h2_nim but not in delta_h2, for want of matched SNPs: {few(alone)}.")
    elif len(bins.partners) == 1:
        say("Warning: one NIM bin matches on neither frequency nor LD, so delta_h2 can mislead.")
    span = genotypes.snps.groupby("chrom")["position"].agg(np.ptp).sum() / blocks
    if span < _SHORT_BLOCK:
        say(
            f"A jackknife block spans only {span / 1000:,.0f} kb. If LD reaches further, "
            "the errors are too small: use fewer --blocks."
        )


def _say_results(fit: "Heritability") -> None:
    from support.heritability.haseman_elston import NOISE_LIMIT

    if probes := fit.traits["probes"].max():
        advice = " More --probes would bring it under 0.2." * (fit.noise_ratio > NOISE_LIMIT)
        say(
            f"Probes: {probes}. Probe noise is at most {fit.noise_ratio:.2f} of a "
            f"standard error.{advice}"
        )
    else:
        say("The traces are exact, so there is no probe noise.")
    if fit.unblocked:
        say(f"Warning: errors are too small for bins within one block: {few(fit.unblocked)}.")
    table = fit.table.set_index(["trait", "quantity"])
    for trait in fit.traits.index[:10]:
        own = table.loc[trait].filter(["h2_total", "h2_nim", "delta_h2"], axis=0)
        listed = (
            f"{name} {row['estimate']:.4f} (SE {row['se']:.4f})" for name, row in own.iterrows()
        )
        say(f"{trait}: {', '.join(listed)}.")
    if fit.bins.holds_nims.any():
        least, most = (f"{value:.2g}" for value in fit.detectable.agg(["min", "max"]))
        say(
            "The smallest NIM heritability that this cohort could detect (Z > 3, 80% power) is "
            f"about {least}{f' to {most}, by trait' * (least != most)}."
        )
    if (fit.table["estimate"][fit.table["quantity"] != "delta_h2"] < 0).any():
        say(NEGATIVE)
