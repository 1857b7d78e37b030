"""The result of a call, put together from its chunks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from support.tracts.chunk import Found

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
    """If asked for: the posterior as runs, to two decimals. Gaps in the data have none."""
    examined: pd.DataFrame
    """sample, haplotype, model, the reason that the model is not the blend, and bases."""
    sites_used: int
    left_out: dict[str, int]
    """Records, by reason."""

    @property
    def fraction(self) -> float:
        """The share of the sequence examined that lies in tracts."""
        called = (self.tracts["end"] - self.tracts["start"]).sum()
        return float(called / max(self.examined["bases"].sum(), 1))

    def summary(self) -> list[str]:
        """What was used and left out, which model ran and why, and what was found."""
        lines = [f"Used {self.sites_used:,} SNPs."]
        lines += [f"Left out {count:,} records: {why}." for why, count in self.left_out.items()]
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

    def in_order(table: pd.DataFrame) -> pd.DataFrame:
        table = table.astype({"start": "int64", "end": "int64"})
        if table.empty:
            return table
        place = {name: i for i, name in enumerate(contigs)}
        return table.sort_values(
            ["chrom", "start", "sample", "haplotype"],
            key=lambda column: column.map(place) if column.name == "chrom" else column,
            ignore_index=True,
        )

    each = [f"in_{i}" for i in range(max(len(sources), 1))]
    pieces = pd.DataFrame(
        [row for chunk in chunks for row in chunk.pieces],
        columns=[*PLACE, "mass", "sites", "in_all", *each],
    )
    tracts = _join_pieces(pieces)
    tracts["source"] = _name_sources(tracts[each].to_numpy(), tracts["in_all"].to_numpy(), sources)
    tracts["posterior"] = (
        (tracts["mass"] / (tracts["end"] - tracts["start"])).astype(float).round(4)
    )

    sites = pd.DataFrame(
        [row for chunk in chunks for row in chunk.sites], columns=[*PLACE, "allele", *each]
    )
    sites["archaic"] = [
        ",".join(name for name, has in zip(sources, row, strict=False) if has == 1) or "."
        for row in sites[each].to_numpy()
    ]
    runs = [pd.DataFrame(run) for chunk in chunks for run in chunk.posterior]
    examined = sum((chunk.examined for chunk in chunks), Counter[tuple[str, str, str, str]]())
    return Calls(
        tracts=in_order(tracts[[*PLACE, "source", "posterior", "sites"]]),
        sites=in_order(sites.drop(columns=each)),
        posterior=in_order(
            pd.concat(runs) if runs else pd.DataFrame(columns=[*PLACE, "posterior"])
        ),
        examined=pd.DataFrame(
            [(*key, bases) for key, bases in examined.items()],
            columns=["sample", "haplotype", "model", "reason", "bases"],
        ),
        sites_used=records[""],
        left_out={why: count for why, count in records.items() if why and count},
    )


def _join_pieces(pieces: pd.DataFrame) -> pd.DataFrame:
    """Make one tract of the pieces that meet at the end of a chunk."""
    owner = ["chrom", "sample", "haplotype"]
    pieces = pieces.sort_values([*owner, "start"])
    same = (pieces[owner] == pieces[owner].shift()).all(axis=1)
    tract = (~(same & (pieces["start"] == pieces["end"].shift()))).cumsum()
    how = dict.fromkeys(pieces, "sum") | dict.fromkeys(PLACE, "first") | {"end": "last"}
    return pieces.groupby(tract).agg(how)


def _name_sources(matches: np.ndarray, shared: np.ndarray, sources: Sequence[str]) -> np.ndarray:
    """The population with most matches, if it leads by two sites and by a factor of two.

    Sites that every population carries say nothing, and do not count.
    """
    if len(sources) < 2:
        return np.full(len(matches), sources[0] if sources else "archaic", dtype=object)
    second, best = (np.sort(matches, axis=1)[:, -2:] - shared[:, None]).T
    clear = (best >= second + 2) & (best >= 2 * second)
    return np.where(clear, np.array(sources, dtype=object)[matches.argmax(axis=1)], UNDECIDED)
