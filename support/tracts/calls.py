"""The result of a call, put together from its chunks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from support.tracts.chunk import Found, Row

PLACE = ["chrom", "start", "end", "sample", "haplotype"]
UNDECIDED = "undecided"


@dataclass(frozen=True, eq=False)
class Calls:
    """Intervals are zero-based and half-open. A haplotype is ``0``, ``1``, or ``.`` if unphased."""

    tracts: pd.DataFrame
    """chrom, start, end, sample, haplotype, source, mean posterior, and informative sites."""
    sites: pd.DataFrame
    """If asked for: each informative site in a tract, its allele, and the archaics that have it."""
    posterior: pd.DataFrame
    """If asked for: each haplotype's posterior as runs, to two decimals. Gaps have none."""
    examined: pd.DataFrame
    """sample, haplotype, model, the reason that the model is not the blend, and bases."""
    sites_used: int
    left_out: dict[str, int]
    """Records, by reason."""
    lacking: dict[str, list[str]] = field(default_factory=dict)
    """For an archaic population, the contigs on which it has no usable site."""

    @property
    def fraction(self) -> float:
        """The share of the sequence examined that lies in tracts."""
        called = (self.tracts["end"] - self.tracts["start"]).sum()
        return float(called / max(self.examined["bases"].sum(), 1))

    def summary(self) -> list[str]:
        """What was used and left out, which model ran and why, and what was found."""
        lines = [f"Used {self.sites_used:,} SNPs."]
        lines += [f"Left out {count:,} records: {why}." for why, count in self.left_out.items()]
        for name, contigs in self.lacking.items():
            lines.append(f"{name} has no usable site on: {', '.join(contigs[:8])}.")
        for (model, reason), rows in self.examined.groupby(["model", "reason"]):
            why = f", because {reason}" if reason else ""
            lines.append(f"Model {model} for {rows['sample'].nunique():,} of the targets{why}.")
        if self.examined.empty:
            return [*lines, "No tracts: no variable site is called in the targets and the panel."]
        examined = f"{self.examined['bases'].sum() / 1e6:,.2f} Mb examined"
        if self.tracts.empty:
            return [*lines, f"No tracts: the posterior is under the threshold in all {examined}."]
        sources = ", ".join(
            f"{name} {n:,}" for name, n in self.tracts["source"].value_counts().items()
        )
        return [*lines, f"Tracts: {sources}. They cover {self.fraction:.2%} of the {examined}."]


def assemble(
    chunks: Sequence[Found], records: Counter[str], sources: Sequence[str], contigs: Sequence[str]
) -> Calls:
    """Join the chunks' results. `sources` are the archaic populations, in the chunks' order."""
    place = {name: i for i, name in enumerate(contigs)}

    def table(rows: Iterable[Row], *further: str) -> pd.DataFrame:
        ordered = sorted(rows, key=lambda row: (place[row[0]], row[1], *row[3:5]))
        return pd.DataFrame(ordered, columns=[*PLACE, *further], dtype=None if ordered else int)

    def carriers(has: Sequence[int]) -> str:
        return ",".join(name for name, x in zip(sources, has, strict=False) if x == 1) or "."

    tracts = (
        (
            *row[:5],
            _name_source(row[8:], row[7], sources),
            round(row[5] / (row[2] - row[1]), 4),
            row[6],
        )
        for row in _joined(row for chunk in chunks for row in chunk.pieces)
    )
    sites = ((*row[:6], carriers(row[6:])) for chunk in chunks for row in chunk.sites)
    runs = [pd.DataFrame(run) for chunk in chunks for run in chunk.posterior]
    examined = sum((chunk.examined for chunk in chunks), Counter[tuple[str, str, str, str]]())
    return Calls(
        tracts=table(tracts, "source", "posterior", "sites"),
        sites=table(sites, "allele", "archaic"),
        posterior=pd.concat(runs, ignore_index=True) if runs else table([], "posterior"),
        examined=pd.DataFrame(
            [(*key, bases) for key, bases in examined.items()],
            columns=["sample", "haplotype", "model", "reason", "bases"],
        ),
        sites_used=records[""],
        left_out={why: count for why, count in records.items() if why and count},
    )


def _joined(pieces: Iterable[Row]) -> Iterable[Row]:
    """Make one tract of the pieces that meet at the end of a chunk. They come left to right."""
    by_end: dict[Row, Row] = {}
    for contig, start, end, sample, haplotype, *sums in pieces:
        if before := by_end.pop((contig, start, sample, haplotype), None):
            start, sums = before[1], [a + b for a, b in zip(before[5:], sums, strict=True)]
        by_end[contig, end, sample, haplotype] = (contig, start, end, sample, haplotype, *sums)
    return by_end.values()


def _name_source(matches: Sequence[int], shared: int, sources: Sequence[str]) -> str:
    """The population with most matches, if it leads by two sites and by a factor of two.

    The `shared` sites, which every population carries, say nothing and do not count.
    """
    if len(sources) < 2:
        return sources[0] if sources else "archaic"
    second, best = (count - shared for count in sorted(matches)[-2:])
    return (
        sources[matches.index(max(matches))] if best >= max(second + 2, 2 * second) else UNDECIDED
    )
