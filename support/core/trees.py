"""Tree sequences as genotypes, and the true ancestry that they record."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from support.core.errors import InputError
from support.core.genotypes import ABSENT, Genotypes, GenotypeSource, sample_indices
from support.core.intervals import Intervals
from support.core.regions import Region, find_contig

if TYPE_CHECKING:
    import tskit


def as_source(genotypes: "GenotypeSource | tskit.TreeSequence") -> GenotypeSource:
    """`genotypes` as a source, whether it is one or a tree sequence."""
    return (
        TreeSource(genotypes) if hasattr(genotypes, "tables") else cast(GenotypeSource, genotypes)
    )


def _name(metadata: Any, otherwise: str) -> str:
    return str(metadata.get("name") or otherwise) if isinstance(metadata, dict) else otherwise


class TreeSource:
    """The sampled individuals of a tree sequence, named as tskit names them in a VCF.

    Position 0 of the tree sequence is position `offset` of `contig`.
    """

    def __init__(self, trees: "tskit.TreeSequence", *, contig: str = "1", offset: int = 0) -> None:
        self.trees, self.contig, self.offset = trees, contig, offset
        people: dict[int, list[int]] = {}
        for node in trees.samples():
            individual = int(trees.nodes_individual[node])
            people.setdefault(individual if individual >= 0 else -1 - node, []).append(int(node))
        if any(len(nodes) > 2 for nodes in people.values()):
            raise InputError("The tree sequence has individuals with more than two genomes.")
        order = sorted(people, key=lambda key: (key < 0, abs(key)))
        self.nodes = [people[key] for key in order]
        self.samples = tuple(f"tsk_{i}" for i in range(len(order)))

    @property
    def populations(self) -> dict[str, list[str]]:
        """The samples of each population that has any."""
        members: dict[str, list[str]] = {}
        for name, nodes in zip(self.samples, self.nodes, strict=True):
            if (population := self.trees.nodes_population[nodes[0]]) >= 0:
                label = _name(self.trees.population(population).metadata, f"pop_{population}")
                members.setdefault(label, []).append(name)
        return members

    def regions(self) -> list[Region]:
        length = int(np.ceil(self.trees.sequence_length))
        return [Region(self.contig, self.offset, self.offset + length)]

    def read(self, region: Region, samples: Sequence[str] | None = None) -> Genotypes:
        import tskit

        find_contig(region.contig, [self.contig], where="the tree sequence")
        names = self.samples if samples is None else tuple(samples)
        distinct, order = np.unique(sample_indices(self.samples, names), return_inverse=True)
        people = [self.nodes[i] for i in distinct]
        columns = np.array(
            [2 * i + j for i, own in enumerate(people) for j in range(len(own))], int
        )
        everywhere = self.trees.sites_position.astype(np.int64) + self.offset
        first, last = np.searchsorted(everywhere, [region.start, region.end])
        positions = everywhere[first:last]

        calls = np.full((len(positions), 2 * len(people)), ABSENT, dtype=np.int8)
        alleles = np.zeros((len(positions), 2), dtype="S1")
        snp = np.zeros(len(positions), dtype=bool)
        variant = tskit.Variant(self.trees, samples=[node for own in people for node in own])
        for row, site in enumerate(range(first, last)):
            variant.decode(site)
            states = [state for state in variant.alleles if state is not None]
            if len(states) == 2 and len(states[0]) <= 1 and len(states[1]) <= 1:
                snp[row], alleles[row], calls[row, columns] = True, states, variant.genotypes
        repeated = _repeated(positions)
        keep = snp & ~repeated
        return Genotypes(
            contig=self.contig,
            positions=positions[keep],
            alleles=alleles[keep],
            calls=calls.reshape(len(keep), len(people), 2)[keep].take(order, axis=1),
            phased=np.ones((keep.sum(), len(names)), dtype=bool),
            ancestral=np.zeros(keep.sum(), dtype=np.int8),
            samples=names,
            left_out={
                "not two-allele SNPs": positions[~snp],
                "repeated positions": positions[snp & repeated],
            },
        )

    def true_tracts(self, samples: Sequence[str], *, donor: str, time: float) -> pd.DataFrame:
        """Where each haplotype of `samples` descends from population `donor`.

        The simulation must have taken a census at `time`, just older than the pulse. The columns
        are chrom, start, end, sample, haplotype and source.
        """
        trees = self.trees
        census = trees.nodes_time == time
        names = np.array([_name(p.metadata, f"pop_{p.id}") for p in trees.populations()])
        if not census.any() or donor not in names:
            raise InputError(f"The tree sequence has no census of {donor} at time {time}.")
        ancestors = np.flatnonzero(census & (names[trees.nodes_population] == donor))
        people = [self.nodes[i] for i in sample_indices(self.samples, samples)]
        rows = []
        if len(ancestors):
            links = trees.link_ancestors([node for own in people for node in own], ancestors)
            child, left, right = links.child, links.left, links.right
            for name, own in zip(samples, people, strict=True):
                for haplotype, node in enumerate(own):
                    found = Intervals.merge(left[child == node], right[child == node])
                    rows += [
                        (self.contig, start, end, name, str(haplotype), donor)
                        for start, end in np.c_[found.starts, found.ends] + self.offset
                    ]
        table = pd.DataFrame(
            rows, columns=["chrom", "start", "end", "sample", "haplotype", "source"]
        )
        return table.astype({"start": "int64", "end": "int64"})


def _repeated(positions: NDArray[np.int64]) -> NDArray[np.bool_]:
    _, which, counts = np.unique(positions, return_inverse=True, return_counts=True)
    return np.asarray(counts[which] > 1)
