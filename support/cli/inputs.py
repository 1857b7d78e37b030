"""What every command does with its genotype files, sample table, masks, FASTA and map."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from support.core.errors import InputError
from support.core.regions import contig_key

if TYPE_CHECKING:
    import pandas as pd

    from support.core.genetic_map import GeneticMap
    from support.core.genotypes import GenotypeSource
    from support.core.intervals import Mask


@dataclass(frozen=True, eq=False)
class Cohort:
    """The people that a command was asked about, and their data."""

    source: "GenotypeSource"
    members: Mapping[str, list[str]]
    """The samples of each population argument."""
    table: "pd.DataFrame | None"
    genetic_map: "GeneticMap | None"
    paths: list[Path]
    """Every file that is read, for `check_outputs`."""
    notes: list[str]
    """Lines for the command's summary."""


def open_cohort(
    files: Sequence[Path],
    samples: Path | None,
    populations: Sequence[str],
    masks: Sequence[str] | None = None,
    ancestral: Path | None = None,
    genetic_map: Path | None = None,
    max_gap: int = 50_000,
    *,
    generation_time: float | None = None,
    outputs: Sequence[Path | None] = (),
) -> Cohort:
    """Open the inputs for the people of `populations`, or for everyone if there are none.

    Names, small files and `outputs` are checked first, since opening genotypes can take long.
    """
    from support import io
    from support.io.builds import check_map, check_mask
    from support.io.vcf import index_paths

    beds = [_split_mask(text) for text in masks or ()]
    lists = [Path(text) for text in [*populations, *(who for who, _ in beds)] if _is_file(text)]
    paths = [*files, *(index for file in files for index in index_paths(file)), *lists]
    paths += [bed for _, bed in beds] + [path for path in (samples, ancestral, genetic_map) if path]
    io.check_outputs(outputs, paths)

    everyone, groups = io.list_people(files)
    table = io.read_samples(samples, generation_time=generation_time) if samples else None
    if table is not None:
        groups |= io.populations_of(table)
    members = {text: io.resolve_population(text, everyone, groups) for text in populations}
    people = [name for own in members.values() for name in own] or everyone
    read_masks = {bed: io.read_mask(bed) for _, bed in beds}
    masked = [
        (set(io.resolve_population(who, everyone, groups) if who else everyone), read_masks[bed])
        for who, bed in beds
    ]
    distances = io.read_genetic_map(genetic_map) if genetic_map else None

    source = io.open_genotypes(
        files,
        masks=_by_sample(people, masked),
        ancestral=ancestral,
        max_gap=max_gap,
        people=people,
    )
    for bed, mask in read_masks.items():
        check_mask(source.files, bed, mask)
    if genetic_map and distances:
        check_map(source.files, genetic_map, distances)

    contigs = [region.contig for region in source.regions()]
    notes = [
        f"Opened {_counted(len(source.files), 'genotype file')} with "
        f"{_counted(len(everyone), 'sample')} and {_counted(len(contigs), 'contig')}."
    ]
    if table is not None:
        matched = table["sample"].isin(everyone).sum()
        notes.append(f"{matched:,} of the {len(table):,} samples of {samples} have genotypes.")
    if members:
        sizes = (f"{text} {len(own):,}" for text, own in members.items())
        notes.append(f"Samples: {'; '.join(sizes)}.")
    for bed, mask in read_masks.items():
        if absent := [name for name in contigs if contig_key(name) not in map(contig_key, mask)]:
            notes.append(f"{bed} leaves nothing callable on {', '.join(absent[:8])}.")
    return Cohort(source, members, table, distances, paths, [*notes, *source.notes])


def _is_file(text: str) -> bool:
    return os.path.isfile(text)  # noqa: PTH113 (Path.is_file fails on a long list of samples)


def _split_mask(text: str) -> tuple[str, Path]:
    """``POP=BED`` or ``BED`` as the population, empty for everyone, and the path."""
    who, _, bed = ("", "", text) if _is_file(text) or "=" not in text else text.partition("=")
    if not bed:
        raise InputError(f"--mask {text} names no file. Write POP=BED, or BED for everyone.")
    return who, Path(bed).expanduser()


def _by_sample(
    people: Sequence[str], masked: Sequence[tuple[set[str], "Mask"]]
) -> dict[str, "Mask"]:
    """Each sample's mask. On a contig, it is what the sample's masks of that contig all allow.

    So a mask for everyone narrows a population's, and masks of one chromosome each add up.
    """
    combined: dict[tuple[int, ...], Mask] = {}
    found = {}
    for name in people:
        if not (own := tuple(i for i, (who, _) in enumerate(masked) if name in who)):
            continue
        if own not in combined:
            both = combined[own] = {}
            for contig, bases in (item for i in own for item in masked[i][1].items()):
                key = contig_key(contig)
                both[key] = both[key] & bases if key in both else bases
        found[name] = combined[own]
    return found


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
