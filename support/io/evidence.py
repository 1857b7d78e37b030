"""Read counts (AD), likelihoods (GL or PL) and posteriors (GP) from a VCF or BCF file."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from support.core.errors import InputError
from support.core.genotypes import sample_indices
from support.core.reads import Evidence
from support.core.regions import Region, contig_key
from support.io._files import PathLike
from support.io._htslib import open_vcf
from support.io.trees import is_tree_file
from support.io.vcf import IndexedVcf, VcfHeader, index_paths, open_vcf_file

FIELDS = {"AD": 2, "GL": 3, "PL": 3, "GP": 3}
"""The fields that are read, and the numbers that each has for a diploid at a two-allele site."""


def read_evidence(
    path: PathLike,
    region: Region,
    samples: Sequence[str] | None = None,
    *,
    fields: Collection[str] = tuple(FIELDS),
) -> Evidence:
    """The `fields` at the two-allele SNPs of `region`, for those of `samples` who are in the file.

    A file whose header declares none of them gives no sites, and is not read further.
    """
    path = Path(path)
    names = () if is_tree_file(path) else VcfHeader(path).samples
    people = names if samples is None else tuple(name for name in samples if name in set(names))
    positions, alleles = list[int](), list[tuple[str, str]]()
    rows: dict[str, list[NDArray[np.float64]]] = {field: [] for field in FIELDS}
    if people and (declared := _declared(path, fields)):
        index = open_vcf_file(path, ()) if index_paths(path) else None
        with open_vcf(path, people) as vcf:
            columns = sample_indices(vcf.samples, people)
            for variant in _snps(vcf, index, region):
                positions.append(variant.POS - 1)
                alleles.append((variant.REF.upper(), variant.ALT[0].upper()))
                for field in declared:
                    rows[field].append(_values(path, variant, field, len(vcf.samples))[columns])
    # Two records at one position are a site with more alleles, which the calls leave out too.
    unique, first, counts = np.unique(
        np.array(positions, dtype=np.int64), return_index=True, return_counts=True
    )
    kept = first[counts == 1]
    values = {
        field: np.array(own)[kept] if own else np.full((len(kept), len(people), width), np.nan)
        for (field, width), own in zip(FIELDS.items(), rows.values(), strict=True)
    }
    logs = np.where(np.isnan(values["GL"]), -values["PL"] / 10, values["GL"])
    likelihoods = 10 ** (logs - logs.max(axis=2, keepdims=True))
    likelihoods[(likelihoods == 1).all(axis=2)] = np.nan  # How callers write "no reads".
    return Evidence(
        region.contig,
        unique[counts == 1],
        np.array(alleles, dtype="S1").reshape(-1, 2)[kept],
        people,
        values["AD"],
        likelihoods,
        _chances(path, values["GP"], unique[counts == 1], people),
    )


def _declared(path: Path, fields: Collection[str]) -> list[str]:
    with open_vcf(path, ()) as vcf:
        return [field for field in fields if f"##FORMAT=<ID={field}," in vcf.raw_header]


def _snps(vcf: Any, index: object, region: Region) -> Iterable[Any]:
    variants, key = vcf, contig_key(region.contig)
    if isinstance(index, IndexedVcf):
        vcf.set_index(str(index.index_path))
        inside = index.extents.get(key, Region(key, 0, 0)).clip(region)
        variants = vcf(str(inside)) if inside.length else ()
    for variant in variants:
        wanted = region.start < variant.POS <= region.end and contig_key(variant.CHROM) == key
        if wanted and not variant.FILTER and len(variant.ALT) == 1:
            bases = {variant.REF.upper(), variant.ALT[0].upper()}
            if len(bases & set("ACGT01")) == 2:
                yield variant


def _values(path: Path, variant: Any, field: str, people: int) -> NDArray[np.float64]:
    """People by the field's width; NaN for anyone who lacks one of its numbers."""
    out, raw = np.full((people, FIELDS[field]), np.nan), variant.format(field)
    if raw is None:
        return out
    try:
        if raw.dtype.kind in "US":  # Some programs declare a list of numbers as text.
            lists = [own.split(",") for own in raw.astype(str).ravel()]
            for row, own in zip(out, lists, strict=True):
                row[:] = own if len(own) == len(row) and "." not in own else np.nan
        elif raw.shape[1] == out.shape[1]:
            out[:] = np.where(raw < -(2**30), np.nan, raw) if raw.dtype.kind == "i" else raw
        elif raw.shape[1] > out.shape[1]:
            raise ValueError
    except ValueError:
        raise InputError(
            f"{path} at {variant.CHROM}:{variant.POS}: {field} should be {FIELDS[field]} numbers "
            "for each person. Correct the record."
        ) from None
    out[np.isnan(out).any(axis=1)] = np.nan
    return out


def _chances(
    path: Path, written: NDArray[np.float64], positions: NDArray[np.int64], people: Sequence[str]
) -> NDArray[np.float64]:
    """GP as chances. Imputation programs write them plainly, and VCF 4.2 as Phred scores."""
    written[(written == 0).all(axis=2)] = np.nan
    chances = 10 ** (-written / 10) if (written > 1.01).any() else written
    total = chances.sum(axis=2, keepdims=True)
    for site, person in np.argwhere((abs(total[..., 0] - 1) > 0.25) | (written < 0).any(axis=2))[
        :1
    ]:
        raise InputError(
            f"{path} at position {positions[site] + 1}: the GP of {people[person]} is not three "
            "chances that add up to 1, written plainly or as Phred scores. Correct the record."
        )
    return np.asarray(chances / total)
