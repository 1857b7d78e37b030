"""Joint linkage disequilibrium of two time points, estimated from samples."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from support.core.errors import InputError
from support.core.frequencies import allele_frequencies, minor
from support.core.genotypes import GenotypeSource
from support.core.parallel import Progress, parallel_map
from support.core.regions import Region
from support.core.trees import as_source
from support.two_locus._checks import Floats, one_of, positive
from support.two_locus.calls import (
    Distances,
    Tally,
    check_maf,
    morgans,
    regions_of,
    sex_linked,
    stream,
    two_groups,
)
from support.two_locus.curves import BLOCK, Curve, bin_edges
from support.two_locus.theory import Variant

if TYPE_CHECKING:
    import tskit

SingleCalls = Literal["haploid", "pseudo-haploid"]
"""What one allele a site means: a real haplotype, or a read drawn from either of two."""

Words = NDArray[np.uint64]

_WEIGHTS = {"corrected": (1.0, 0, 0), "published": (0, 1.0, 0), "folded": (0.25, 0.25, 0.25)}
_UNPOLARISED = "sites with no ancestral allele"


def _pack(flags: NDArray[np.bool_]) -> Words:
    """Sites by people, as sites by 64-bit words."""
    padded = np.zeros((len(flags), -(-flags.shape[1] // 64) * 64), dtype=bool)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1).view(np.uint64)


def _kind(tally: Tally, contig: str, role: str, single: SingleCalls | None) -> str:
    """How a group's calls are to be read, from what they look like."""
    present = tally.called > 0
    haploid, never_heterozygous = tally.haploid[present] > 0, tally.heterozygous[present] == 0
    on_x = sex_linked(contig)
    if never_heterozygous.all():
        if haploid.all() and not tally.missing.any():
            return single or "haploid"
        if single or not (haploid.any() or on_x):
            return single or "pseudo-haploid"
        raise InputError(
            f"The {role} have one allele a site on contig {contig}. These may be haplotypes, or "
            "reads drawn from diploid people, which show half the LD. Say which with "
            "--single-calls haploid or pseudo-haploid."
        )
    doubled = tally.doubled[present]
    if not (tally.lacks_phase.any() or doubled.any() or (haploid.any() and not on_x)):
        return "phased"
    if on_x and (haploid | doubled).any():
        raise InputError(
            f"The {role} mix single alleles and diploid genotypes on contig {contig}, and cannot "
            "all be read as haplotypes. Use one sex at a time."
        )
    return "unphased"


def _units(planes: Words, tally: Tally, kind: str) -> tuple[Words, NDArray[np.int64]]:
    """The kernel's bits and carrier counts, from planes (called, derived) x 2 alleles, phase."""
    called, derived, phased = planes[:, 0:2], planes[:, 2:4], planes[:, 4:5]
    if kind == "phased":
        called = called & phased
        called[:, 1] &= _pack(tally.haploid[None] == 0)
        bits = np.stack([called, derived & called], axis=1).reshape(len(planes), 2, -1)
    elif kind == "unphased":
        # A lone allele stands for both, as a read drawn from the person would.
        anyone = called[:, :1] | called[:, 1:]
        bits = np.concatenate([anyone, derived | (derived[:, ::-1] & ~called)], axis=1)
    else:
        bits = np.stack([called[:, 0] | called[:, 1], derived[:, 0] | derived[:, 1]], axis=1)
    carriers = np.empty(0, dtype=np.int64)
    if (bits[:, 0] == bits[0, 0]).all():
        copies = np.bitwise_count(bits[:, 1:]).sum(axis=(1, 2), dtype=np.int64)
        carriers = np.append(copies, np.bitwise_count(bits[0, 0]).sum(dtype=np.int64))
    # Words that hold nobody, such as haploid people's second haplotypes, need no work.
    return np.ascontiguousarray(bits[:, :, bits[:, 0].any(axis=0)].transpose(1, 2, 0)), carriers


def _ratio(sums: Floats) -> Floats:
    return sums[..., 1] / sums[..., 2]


def _contig_curve(
    source: GenotypeSource,
    groups: tuple[Sequence[str], Sequence[str]],
    distances: Distances,
    edges: Floats,
    variant: Variant,
    min_maf: float,
    single_calls: SingleCalls | None,
    block: int,
    region: Region,
) -> Curve:
    from support.two_locus._kernels import site_pair_sums

    left_out, tallies = Counter[str](), [Tally(group) for group in groups]
    spans = slice(len(groups[0])), slice(len(groups[0]), None)
    positions, planes = [], list[list[Words]]([[], []])
    for chunk in stream(source, [region], [*groups[0], *groups[1]], left_out):
        common = minor(allele_frequencies(chunk)) > min_maf
        keep = common & ((chunk.ancestral >= 0) | (variant == "folded"))
        left_out["sites too rare or fixed"] += int((~common).sum())
        left_out[_UNPOLARISED] += int((common & ~keep).sum())
        positions.append(chunk.positions[keep])
        derived = (1 - chunk.ancestral[keep].clip(0))[:, None]
        for tally, span, own in zip(tallies, spans, planes, strict=True):
            known = tally.haplotypes(chunk.calls[:, span], chunk.phased[:, span])[keep]
            first, second = chunk.calls[keep, span, 0], chunk.calls[keep, span, 1]
            flags = first >= 0, second >= 0, first == derived, second == derived
            sure = (known[..., 0] == first) & (known[..., 1] == second)
            own.append(np.stack([_pack(flag) for flag in (*flags, sure)], axis=1))
    at = np.concatenate([np.empty(0, dtype=np.int64), *positions])
    blocks = (at - region.start) // block
    sums = np.zeros((blocks.max(initial=-1) + 1, len(edges) - 1, 4))
    notes, arrays = [], []
    if len(at) and all(tally.called.any() for tally in tallies):
        for role, tally, own in zip(("modern", "ancient"), tallies, planes, strict=True):
            kind = _kind(tally, region.contig, f"{role} samples", single_calls)
            arrays.append((_units(np.concatenate(own), tally, kind), kind))
            notes.append(f"The {role} samples were read as {kind}.")
        (now, _), (then, _) = arrays
        weights = np.array(_WEIGHTS[variant])
        site_pair_sums(
            morgans(distances, region.contig, at), *now, *then, weights, edges, blocks, sums
        )
        # Two sites of a diploid person are on the same haplotype only half of the time.
        sums[..., 1] *= 2 ** sum(kind in ("unphased", "pseudo-haploid") for _, kind in arrays)
    return Curve("sigma_t2", _ratio, sums, len(at), +left_out, tuple(notes))


def estimate_joint_ld(
    genotypes: "GenotypeSource | tskit.TreeSequence",
    *,
    modern: Sequence[str],
    ancient: Sequence[str],
    distances: Distances,
    region: Region | None = None,
    bins: ArrayLike | None = None,
    variant: Variant = "corrected",
    min_maf: float = 0.0,
    single_calls: SingleCalls | None = None,
    block: int = BLOCK,
    jobs: int = 1,
    progress: Progress | None = None,
) -> Curve:
    """Estimate :func:`joint_ld` by genetic distance, without bias from the samples' sizes.

    Unphased and pseudo-haploid calls are used as they are, on the assumption of random mating.
    See :doc:`/chapters/1-two-locus/3-ld-across-time`.

    Parameters
    ----------
    distances
        A genetic map, or a recombination rate a base.
    variant
        The denominator. All but `"folded"` need ancestral alleles.
    min_maf
        Keep sites whose rarer allele is above this frequency in the two samples pooled. The theory
        assumes 0.
    single_calls
        How to read a group with one allele a site. Where that is ambiguous it must be given.
    block
        Bases in a block of the bootstrap.
    """
    one_of("variant", variant, get_args(Variant))
    one_of("kind of single calls", single_calls or "haploid", get_args(SingleCalls))
    two_groups(modern, ancient, ("modern samples", "ancient samples"))
    check_maf(min_maf)
    source = as_source(genotypes)
    regions = regions_of(source, region)
    work = partial(
        _contig_curve,
        *(source, (modern, ancient), distances, bin_edges(bins), variant, min_maf, single_calls),
        int(positive("block size", block)),
    )
    curve = Curve.pool(list(parallel_map(work, regions, jobs=jobs, progress=progress)))
    if curve.left_out[_UNPOLARISED] and not curve.used:
        raise InputError(
            "No site has an ancestral allele, which this statistic's denominator needs. Add AA to "
            "the VCF's INFO, or use the variant 'folded', which needs none."
        )
    if curve.used and not curve.notes:
        raise InputError(
            "The modern or the ancient samples have no called site. Check the region and the masks."
        )
    return curve
