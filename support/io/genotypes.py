"""Genotype files of any format, opened as one source."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from support.core.errors import InputError
from support.core.genotypes import sample_indices
from support.core.intervals import Mask, on_contig
from support.core.join import JoinedSource
from support.core.records import Listing, RecordFile
from support.io._files import PathLike
from support.io.ancestral import AncestralFasta
from support.io.builds import (
    check_alleles,
    check_ancestral,
    check_contigs,
    check_mask,
    check_overlap,
)
from support.io.trees import TreeFile, is_tree_file
from support.io.vcf import ParsedVcf, VcfHeader, index_paths, open_vcf_file


def open_genotypes(
    paths: PathLike | Iterable[PathLike],
    *,
    masks: Mapping[str, Mask] | None = None,
    ancestral: PathLike | None = None,
    max_gap: int = 50_000,
    people: Sequence[str] | None = None,
) -> JoinedSource:
    """Open VCF, BCF or tree sequence files, split by chromosome, by people or both.

    Parameters
    ----------
    masks
        Callable sequence, by sample. A site that a variants-only file lacks is reference inside
        the sample's mask, and every call is missing outside it.
    ancestral
        A FASTA file of ancestral bases, or a folder of them. It takes the place of ``AA=``.
    max_gap
        For a sample with no mask, a longer gap between its file's records is not callable.
    people
        The only samples that will be read. It saves time on files that have no index.
    """
    named, masks = _paths(paths), dict(masks or {})
    if people is not None or masks:
        sample_indices(list_people(named)[0], [*(people or ()), *masks])
    fasta = None if ancestral is None else AncestralFasta(Path(ancestral).absolute())
    files: list[RecordFile] = [
        TreeFile(path) if is_tree_file(path) else open_vcf_file(path, people) for path in named
    ]
    samples = tuple(dict.fromkeys(name for file in files for name in file.samples))
    samples = samples if people is None else tuple(dict.fromkeys(people))

    check_contigs(files)
    check_overlap(files, max_gap)
    distinct = {id(mask): (name, mask) for name, mask in reversed(masks.items())}.values()
    for name, mask in distinct:
        check_mask(files, getattr(mask, "origin", f"The mask of {name}"), mask)
    if fasta:
        check_ancestral(files, fasta)
    # Where files disagree on which allele is REF, the one that agrees most with the rest decides.
    swaps = check_alleles(files)
    files = [files[i] for i in sorted(range(len(files)), key=swaps.__getitem__)]

    notes = _notes(files, set(samples) - set(masks), max_gap)
    contigs = dict.fromkeys(key for file in files for key in file.extents)
    for name, mask in distinct:
        if bare := [contig for contig in contigs if not on_contig(mask, contig)]:
            notes.append(f"The mask of {name} has nothing on contig {', '.join(bare[:8])}.")
    if any(swaps):
        notes.append("The files swap REF and ALT at some sites; their calls were aligned.")
    return JoinedSource(tuple(files), samples, masks, fasta, max_gap, tuple(notes))


def list_people(paths: PathLike | Iterable[PathLike]) -> tuple[list[str], dict[str, list[str]]]:
    """The samples of genotype files, and the populations that tree sequences name. It is quick."""
    heads = [TreeFile(path) if is_tree_file(path) else VcfHeader(path) for path in _paths(paths)]
    populations = [head.populations for head in heads if isinstance(head, TreeFile)]
    return (
        list(dict.fromkeys(name for head in heads for name in head.samples)),
        {name: members for own in populations for name, members in own.items()},
    )


def _paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    given = [paths] if isinstance(paths, str | Path) else paths
    named = list(dict.fromkeys(Path(path).absolute() for path in given))
    # A pattern such as chr*.vcf.gz* brings the indexes along.
    indexes = {index for path in named for index in index_paths(path)}
    named = [path for path in named if path not in indexes]
    if not named:
        raise InputError("No genotype file was given.")
    for path in named:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe. Give genotypes as files.")
    return named


def _notes(files: Sequence[RecordFile], unmasked: set[str], max_gap: int) -> list[str]:
    def names(chosen: Iterable[RecordFile]) -> str:
        found = [file.path.name for file in chosen]
        return ", ".join(found[:3]) + (f" and {len(found) - 3} more" if len(found) > 3 else "")

    bare = [f for f in files if f.listing == Listing.VARIANTS and unmasked & set(f.samples)]
    notes: dict[str, list[RecordFile]] = {
        "No mask for people of {}: a site without a record is taken as reference, except in "
        f"gaps of over {max_gap:,} bases between records.": bare,
        "All sites are listed in {}: a site without a record is taken as unknown.": [
            file for file in files if file.listing == Listing.ALL_SITES
        ],
        "The index of {} is out of date and was not used; 'bcftools index -f' renews it.": [
            file
            for file in files
            if isinstance(file, ParsedVcf) and file.extents and index_paths(file.path)
        ],
        "There are no records in {}.": [file for file in files if not file.extents],
    }
    return [note.format(names(chosen)) for note, chosen in notes.items() if chosen]
