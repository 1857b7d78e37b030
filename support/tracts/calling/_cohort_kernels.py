"""Compiled loops over a batch of targets. A *track* is a haplotype, or an unphased individual.

Matrices are sites by tracks, so that the loops over tracks vectorise. Reductions are Python's own:
a kernel that uses NumPy's makes numba load SciPy, which takes a tenth of a second.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from support.core.jit import jit

Calls = NDArray[np.int8]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
Cell = TypeVar("Cell", bound=np.generic)

CLASSES = 14
"""Classes of site. A higher code is a site that is not used."""

RARITIES, NO_SLOT = 4, 16
"""An allele is of one of four kinds. Among the modern fellows it is absent, and then in one suspect
at most or in several; or rare; or in a minority."""

_SLOTS = 3 * CLASSES
_BACKED = _SLOTS + NO_SLOT
_CONTRASTS = _BACKED + 8
COUNTS = _CONTRASTS + 6
COPYING = 4
"""Features from counting sites, and from copying one panel."""

PHASED, UNPHASED, HOMOZYGOUS = 0, 1, 2

_ZERO, _ONE = np.float32(0), np.float32(1)
_MISMATCH = np.float32(0.03)
_LAGS = 16


@jit
def allele_tallies(calls: Calls, chosen: Calls) -> Indices:
    """By site, of the `chosen` columns: the alleles called, those that are 1, and all there are."""
    tallies = np.zeros((3, len(calls)), np.int64)
    columns = [i for i in range(len(chosen)) if chosen[i]]
    first, last = columns[0], columns[-1] + 1
    counted = chosen[first:last]
    for site in range(len(calls)):
        row, called, ones, present = calls[site, first:last], np.int32(0), np.int32(0), np.int32(0)
        signs = np.int8(0)
        for i in range(len(row)):
            ones = np.int32(ones + ((row[i] == 1) & counted[i]))
            signs = np.int8(signs | row[i])
        for i in range(len(row) if signs < 0 else 0):
            called = np.int32(called - ((row[i] < 0) & counted[i]))
            present = np.int32(present - ((row[i] == -2) & counted[i]))
        tallies[0, site], tallies[2, site] = len(columns) + called, len(columns) + present
        tallies[1, site] = ones
    return tallies


@jit
def columns_of(matrix: NDArray[Cell], columns: Indices) -> NDArray[Cell]:
    """As ``matrix.take(columns, axis=1)``, in a third of its time."""
    out, places = np.empty((len(matrix), len(columns)), matrix.dtype), columns.astype(np.uint32)
    for site in range(len(matrix)):
        row, own = matrix[site], out[site]
        for i in range(len(places)):
            own[i] = row[places[i]]
    return out


@jit
def phase_counts(calls: Calls, phased: Flags, start: int, people: int) -> NDArray[np.int32]:
    """By individual: calls that are heterozygous; so and unphased; haploid; unphased with ALT.

    Here and below, the individuals are those from number `start` on.
    """
    mixed, doubtful = np.zeros(people, np.int32), np.zeros(people, np.int32)
    single, bare = np.zeros(people, np.int32), np.zeros(people, np.int32)
    for site in range(len(calls)):
        row, flags = calls[site, 2 * start :], phased[site, start:]
        for i in range(people):
            first, second, loose = row[2 * i], row[2 * i + 1], not flags[i]
            differ = np.int8(first + second) == 1
            mixed[i] += differ
            doubtful[i] += differ & loose
            single[i] += second == -2
            bare[i] += (second == 1) & loose
    return np.stack((mixed, doubtful, single, bare))


@jit
def to_doses(calls: Calls, phased: Flags, start: int, flip: Calls, mode: Calls) -> Calls:
    """Copies of the rarer allele, or -1, on each individual's two tracks."""
    doses, lost = np.empty((len(calls), 2 * len(mode)), np.int8), np.int8(-1)
    for site in range(len(calls)):
        row, flags = calls[site, 2 * start :], phased[site, start:]
        out, swap = doses[site], flip[site]
        for i in range(len(mode)):
            a, b = row[2 * i], row[2 * i + 1]
            first = np.int8(a ^ swap) if a >= 0 else lost
            second = np.int8(b ^ swap) if b >= 0 else lost
            doubtful = (a != b) & (b != -2) & (not flags[i])
            both = np.int8(first + second) if (a >= 0) & (b >= 0) else lost
            single = first if b == -2 else lost
            first = lost if doubtful else first
            second = lost if doubtful | (mode[i] == HOMOZYGOUS) else second
            out[2 * i] = both if mode[i] == UNPHASED else first
            out[2 * i + 1] = single if mode[i] == UNPHASED else second
    return doses


@jit
def class_counts(doses: Calls, codes: Bytes) -> NDArray[np.int32]:
    """Two, by classes, by tracks: the sites that are called, and the copies that are carried."""
    counts = np.zeros((2, CLASSES, doses.shape[1]), np.int32)
    for site in range(len(doses)):
        if codes[site] < CLASSES:
            row, called, copies = doses[site], counts[0, codes[site]], counts[1, codes[site]]
            for t in range(len(row)):
                called[t] += row[t] >= 0
                copies[t] += max(row[t], np.int8(0))
    return counts


@jit
def chosen_tallies(doses: Calls, ploidy: Calls, edges: Indices, chosen: Flags) -> Indices:
    """By site, the copies and the alleles called in the tracks that are `chosen` for its block."""
    tallies = np.zeros((2, len(doses)), np.int64)
    for block in range(len(chosen)):
        counted = chosen[block]
        for site in range(edges[block], edges[block + 1]):
            row, copies, called = doses[site], np.int32(0), np.int32(0)
            for t in range(len(row)):
                copies = np.int32(copies + max(row[t], np.int8(0)) * counted[t])
                called = np.int32(called + ploidy[t] * (counted[t] & (row[t] >= 0)))
            tallies[0, site], tallies[1, site] = copies, called
    return tallies


@jit
def suspected_carriers(doses: Calls, ploidy: Calls, edges: Indices, scores: Floats) -> Floats:
    """Two by sites by alleles: the carriers whose block has a score, and the highest of those."""
    found = np.zeros((2, len(doses), 2), np.float32)
    for block in range(len(scores)):
        for track in range(len(ploidy)):
            if scores[block, track] > 0:
                for site in range(edges[block], edges[block + 1]):
                    dose = doses[site, track]
                    for allele in range(2):
                        if dose >= 0 and dose != ploidy[track] * (1 - allele):
                            found[0, site, allele] += 1
                            best = max(found[1, site, allele], scores[block, track])
                            found[1, site, allele] = best
    return found


@jit
def screen(
    doses: Calls, codes: Bytes, edges: Indices, weights: Floats, cap: float, block: int
) -> Floats:
    """Blocks of windows by tracks: the highest score of a run of windows through the block.

    `weights` is 2 by classes by tracks: the score of a site without the rarer allele, and with it.
    No run brings along more than `cap`, as in the Viterbi algorithm with that cost of a switch.
    """
    windows, tracks = len(edges) - 1, doses.shape[1]
    score = np.full((windows, tracks), np.float32(-0.02))
    used = np.zeros(CLASSES + 1, np.bool_)
    for k in range(CLASSES):
        for t in range(tracks):
            used[k] |= (weights[0, k, t] != 0) | (weights[1, k, t] != 0)
    through, run, most = np.empty_like(score), np.zeros(tracks, np.float32), np.float32(cap)
    for w in range(windows):
        own, out = score[w], through[w]
        for site in range(edges[w], edges[w + 1]):
            at, k = np.uint64(site), codes[site]
            for t in range(tracks if used[k] else 0):
                dose = doses[at, t]
                own[t] += weights[1, k, t] * (dose > 0) + weights[0, k, t] * (dose == 0)
        for t in range(tracks):
            out[t] = run[t] + own[t]
            run[t] = min(max(out[t], _ZERO), most)
    run[:] = 0
    best = np.zeros((windows // block, tracks), np.float32)
    for w in range(windows - 1, -1, -1):
        own, out, found = score[w], through[w], best[w // block]
        for t in range(tracks):
            found[t] = max(found[t], out[t] + run[t])
            run[t] = min(max(run[t] + own[t], _ZERO), most)
    return best


@jit
def screen_stretches(
    doses: Calls,
    codes: Bytes,
    edges: Indices,
    weights: Floats,
    cap: float,
    block: int,
    stretches: Indices,
) -> Floats:
    """The `screen` of each stretch on its own, by block, one stretch after another."""
    best, row = np.empty(np.sum(stretches[:, 2] - stretches[:, 1]) // block, np.float32), 0
    for track, first, last in stretches:
        start, end = edges[first], edges[last]
        own, scores = doses[start:end, track : track + 1].copy(), weights[:, :, track : track + 1]
        cuts = edges[first : last + 1] - start
        for value in screen(own, codes[start:end], cuts, scores.copy(), cap, block).ravel():
            best[row], row = value, row + 1
    return best


@jit
def digests(doses: Calls, edges: Indices, stretches: Indices, ploidy: Calls) -> Indices:
    """A 64-bit hash of each stretch's place and alleles. A stretch is a track and two windows."""
    hashes = np.empty(len(stretches), np.int64)
    for i in range(len(stretches)):
        track, first, last = stretches[i]
        value = (ploidy[track] * 1_000_003 + first) * 1_000_003 + last
        for site in range(edges[first], edges[last]):
            value = (value ^ (value >> 29) ^ (doses[site, track] + 2)) * 0x2545F4914F6CDD1D
        hashes[i] = value
    return hashes


@jit
def count_features(
    doses: Calls,
    codes: Bytes,
    slots: Bytes,
    backing: Floats,
    sureness: Floats,
    halves: Indices,
    stretches: Indices,
    ploidy: Calls,
    out: Floats,
) -> None:
    """Add to each window's row its sites by class and dose, and its alleles by slot.

    An allele's `backing` is summed by its kind, and by whether the track has it. The track backs
    its own alleles by its `sureness` in that row. Six more features contrast the most telling of
    those counts between the window's halves.
    """
    row = 0
    for track, first, last in stretches:
        step = 2 // ploidy[track]
        for half in range(2 * first, 2 * last):
            own, side = out[row + half // 2 - first], np.float32(2 * (half % 2) - 1)
            sure = sureness[row + half // 2 - first]
            for site in range(halves[half], halves[half + 1]):
                code, dose = codes[site], doses[site, track]
                if code == CLASSES or dose < 0:
                    continue
                if code == dose == 0 and slots[site, 0] == NO_SLOT and not backing[site, 1]:
                    continue  # In a large cohort, most sites are someone else's rare variant.
                own[3 * code + step * dose] += code > 0 or dose > 0
                if code == 1 or code == 3:
                    own[_CONTRASTS + (dose > 0)] += side
                elif dose and code >= CLASSES - 2:
                    own[_CONTRASTS + 1] += side
                elif dose and code % 2 == 0:
                    own[_CONTRASTS + 2 + (code > 0)] += side
                for allele in range(2):
                    slot = slots[site, allele]
                    if slot == NO_SLOT:
                        continue
                    has = step * dose != 2 - 2 * allele
                    own[_SLOTS + slot] += has
                    if slot % RARITIES < 2:
                        backed = max(backing[site, allele], sure * has)
                        own[_BACKED + 2 * (slot // RARITIES) + has] += backed
                        own[_CONTRASTS + 4 + has] += side * backed
        row += last - first
    for own in out[:row]:
        for k in range(_CONTRASTS):
            own[k] = np.sqrt(own[k])
        for k in range(_CONTRASTS, COUNTS):
            own[k] = own[k] / np.sqrt(_ONE + abs(own[k]))


@jit
def copying_features(
    doses: Calls,
    trunk: Bytes,
    rows: Indices,
    edges: Indices,
    barred: Bytes,
    switch: Floats,
    stretches: Indices,
    copies: Flags,
    column: int,
    out: Floats,
) -> None:
    """Copy each stretch from the `trunk`, rightwards and leftwards, by the Li and Stephens model.

    Each way, a window gets its surprise, and how many haplotypes share the copying after it.
    `trunk` holds the `rows` of `doses`, which `edges` cuts into windows. Where a haplotype is
    `barred` it counts as mismatched. The features go in `out` from `column` on.
    """
    size, row = trunk.shape[1], 0
    counts, weight = np.empty(size, np.uint8), np.empty(size, np.float32)
    factors = np.empty((max(stretches[:, 2] - stretches[:, 1]), size), np.float32)
    two, offset = _MISMATCH * _MISMATCH, edges[min(stretches[:, 1])]
    # In a large cohort, most sites have an allele that none of the trunk has.
    count = edges[max(stretches[:, 2])] - offset
    blank, varied = np.empty(count, np.int64), np.empty(count, np.int64)
    before = np.zeros(count + 1, np.int64)
    for i in range(count):
        others, seen = trunk[offset + i], np.uint8(0)
        for h in range(size):
            seen = np.uint8(seen | others[h])
        varied[before[i]], blank[i - before[i]] = offset + i, rows[offset + i]
        before[i + 1] = before[i] + (seen > 0)
    for track, first, last in stretches:
        length = last - first if copies[track] else 0
        for w in range(length):
            novel = np.uint8(0)
            for h in range(size):
                counts[h] = 4 * barred[first + w, h]
            left = edges[first + w] - offset
            right = min(edges[first + w + 1] - offset, left + 250)
            for site in blank[left - before[left] : right - before[right]]:
                novel = np.uint8(novel + max(doses[site, track], 0))
            for i in varied[before[left] : before[right]]:
                if doses[rows[i], track] >= 0:
                    allele, others = np.uint8(doses[rows[i], track]), trunk[i]
                    for h in range(size):
                        counts[h] += others[h] ^ allele
            factor = factors[w]
            for h in range(size):
                d = np.uint8(counts[h] + novel)
                few = (_MISMATCH if d & 1 else _ONE) * (two if d & 2 else _ONE)
                factor[h] = few if d < 4 else two * two
        for way in range(2):
            weight[:], total = 1, np.float32(size)
            for step in range(length):
                w = length - 1 - step if way else step
                factor, jump = factors[w], switch[first + w]
                keep, enter = (_ONE - jump) / total, jump / np.float32(size)
                total, squares = _ZERO, _ZERO
                for h in range(size):
                    weight[h] = value = (keep * weight[h] + enter) * factor[h]
                    total += value
                    squares += value * value
                out[row + w, column + 2 * way] = np.sqrt(max(-np.log(total), _ZERO))
                out[row + w, column + 2 * way + 1] = np.sqrt(squares) / total
        row += last - first


@jit
def standardized(doses: Calls, ploidy: Calls, rows: Indices, frequency: Floats) -> Floats:
    """`rows` by the individuals of `ploidy`: genotypes less their mean, scaled to length 1."""
    out = np.empty((len(rows), len(ploidy) // 2), np.float32)
    for site in range(len(rows)):
        row, own, mean, total = doses[rows[site]], out[site], frequency[site], _ZERO
        for i in range(len(own)):
            a, b = row[2 * i], row[2 * i + 1]
            alleles = np.int8(ploidy[2 * i] * (a >= 0) + (b >= 0))
            own[i] = np.float32(np.int8(max(a, 0) + max(b, 0))) - mean * np.float32(alleles)
            total += own[i] * own[i]
        scale = _ONE / (np.sqrt(total) + np.float32(1e-6))
        for i in range(len(own)):
            own[i] *= scale
    return out


@jit
def linkage_features(standard: Floats) -> Floats:
    """For each gap between common sites, five summaries of r squared between its two sides."""
    sites, people = standard.shape
    squares = np.zeros((sites, _LAGS + 1), np.float32)
    for i in range(sites):
        for lag in range(1, min(_LAGS + 1, sites - i)):
            left, right, r = standard[i], standard[i + lag], _ZERO
            for k in range(people):
                r += left[k] * right[k]
            squares[i, lag] = r * r
    out = np.zeros((sites - 1, 5), np.float32)
    for gap in range(sites - 1):
        near, near_pairs, every, pairs, best, strong, tags = _ZERO, 0, _ZERO, 0, _ZERO, 0, _ZERO
        for i in range(max(gap + 1 - _LAGS // 2, 0), gap + 1):
            tag = _ZERO
            for j in range(gap + 1, min(gap + 1 + _LAGS // 2, sites)):
                value = squares[i, j - i]
                every, pairs, tag = every + value, pairs + 1, max(tag, value)
                strong += value > 0.8
                if j - i <= 3:
                    near, near_pairs = near + value, near_pairs + 1
            best, tags = max(best, tag), tags + tag
        out[gap, 0], out[gap, 1] = np.sqrt(near / near_pairs), np.sqrt(every / pairs)
        out[gap, 2], out[gap, 3] = best, np.sqrt(strong / pairs)
        out[gap, 4] = tags / min(gap + 1, _LAGS // 2)
    return out


@jit
def carried(doses: Calls, rows: Indices, tracks: Indices, bounds: Indices) -> Indices:
    """Which of `rows` the `tracks` carry, each between its `bounds`, and the number of that one."""
    found, count = np.empty((2, sum(bounds[1] - bounds[0])), np.int64), 0
    for i in range(len(tracks)):
        for marker in range(bounds[0, i], bounds[1, i]):
            if doses[rows[marker], tracks[i]] > 0:
                found[0, count], found[1, count] = marker, i
                count += 1
    return found[:, :count].copy()


@jit
def spans(doses: Calls, rows: Indices, at: Indices, tracks: Indices, gap: int) -> Indices:
    """Track, start and end of each run of called `rows`, whose positions are `at`, with no gap."""
    found = [(0, 0, 0)]
    for track in tracks:
        start, last = -1, -1
        for i in range(len(rows)):
            if doses[rows[i], track] >= 0:
                if start >= 0 and at[i] - last > gap:
                    found.append((track, start, last + 1))
                    start = -1
                start, last = at[i] if start < 0 else start, at[i]
        if start >= 0:
            found.append((track, start, last + 1))
    return np.array(found)[1:]
