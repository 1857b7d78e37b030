"""True archaic tracts of a cohort too large for tskit's ``link_ancestors``.

That routine carries every haplotype up the genealogy, and takes seconds a megabase for thousands of
people. Here the few archaic ancestors' sequence is handed down instead, a level at a time.
"""

import numpy as np
import pandas as pd

from support.core.trees import TreeSource


def archaic_tracts(source: TreeSource, *, donor: int, time: float) -> pd.DataFrame:
    """Where present-day diploids descend from the census, at `time`, of population `donor`."""
    trees = source.trees
    order = np.argsort(trees.edges_parent, kind="stable")
    offsets = np.searchsorted(trees.edges_parent[order], np.arange(trees.num_nodes + 1))
    node = np.flatnonzero((trees.nodes_time == time) & (trees.nodes_population == donor))
    left, right = np.zeros(len(node)), np.full(len(node), trees.sequence_length)
    found = [np.zeros((3, 0), dtype=np.int64)]
    while len(node):
        children = offsets[node + 1] - offsets[node]
        piece = np.repeat(np.arange(len(node)), children)
        edge = order[np.arange(len(piece)) + (offsets[node + 1] - np.cumsum(children))[piece]]
        left = np.maximum(left[piece], trees.edges_left[edge])
        right = np.minimum(right[piece], trees.edges_right[edge])
        node, left, right = (
            values[left < right] for values in (trees.edges_child[edge], left, right)
        )
        found.append(np.array([node, left, right], dtype=np.int64)[:, trees.nodes_time[node] == 0])
    pieces = np.hstack(found)
    node, left, right = pieces[:, np.lexsort(pieces[1::-1])]
    opens = np.ones(len(node), dtype=bool)
    opens[1:] = (node[1:] != node[:-1]) | (left[1:] > right[:-1])
    person, haplotype = np.divmod(np.argsort(np.ravel(source.nodes))[node[opens]], 2)
    table = {
        "chrom": source.contig,
        "start": left[opens],
        "end": right[np.roll(opens, -1)],
        "sample": np.array(source.samples)[person],
        "haplotype": haplotype.astype(str),
        "source": trees.population(donor).metadata["name"],
    }
    return pd.DataFrame(table)
