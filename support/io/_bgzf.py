"""Block gzip and its indexes, as laid out in the SAM, tabix and CSI specifications.

cyvcf2 can neither check an index against its file nor write one.
"""

import gzip
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_BYTES = 0xFF00
HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
END = HEADER + bytes.fromhex("1b0003000000000000000000")

_WINDOW_BITS = 14


def blocks(data: bytes) -> Iterator[bytes]:
    """`data` as compressed blocks, of `BLOCK_BYTES` each but the last."""
    for start in range(0, len(data), BLOCK_BYTES):
        plain = data[start : start + BLOCK_BYTES]
        packed = zlib.compress(plain, level=2, wbits=-15)
        size = struct.pack("<H", len(packed) + 25)
        yield HEADER + size + packed + struct.pack("<II", zlib.crc32(plain), len(plain))


def _first_bin(level: int) -> int:
    return ((1 << 3 * level) - 1) // 7


@dataclass(frozen=True)
class Index:
    """What an index says about its file."""

    names: list[str]
    """The contigs. A BCF file keeps them in its own header instead."""
    tails: dict[int, int]
    """For each contig that has records, by number: a position near, but not after, its last."""
    end: int
    """Where the records end: the offset of a block, shifted by 16 bits, and one within it."""

    @classmethod
    def read(cls, path: Path) -> "Index":
        """Read a ``.tbi`` or ``.csi`` file."""
        data = BytesIO(gzip.decompress(path.read_bytes()))

        def take(layout: str) -> tuple[Any, ...]:
            return struct.unpack(layout, data.read(struct.calcsize(layout)))

        if tabix := data.read(4) == b"TBI\1":
            shift, depth, (contigs, size) = _WINDOW_BITS, 5, take("<i24xi")
            names = data.read(size)
        else:
            shift, depth, size = take("<3i")
            names, (contigs,) = data.read(size)[28:], take("<i")
        tails: dict[int, int] = {}
        end = 0
        for contig in range(contigs):
            for _ in range(*take("<i")):
                number, chunks = take("<Ii" if tabix else "<I8xi")
                offsets = take(f"<{2 * chunks}Q")
                if number < _first_bin(depth + 1):  # Beyond lies a bin of statistics.
                    level = ((7 * number + 1).bit_length() - 1) // 3
                    start = (number - _first_bin(level)) << (shift + 3 * (depth - level))
                    tails[contig], end = max(tails.get(contig, 0), start), max(end, *offsets)
            if tabix:
                data.read(8 * take("<i")[0])
        return cls(names.decode().split("\0")[:-1], tails, end)


def index_of_snps(contig: str, positions: NDArray[np.int64], offsets: list[int]) -> bytes:
    """The CSI index of a VCF whose records start at `offsets`, the last of which is their end."""
    depth, name = 6, contig.encode() + b"\0"
    windows, firsts = np.unique(positions >> _WINDOW_BITS, return_index=True)
    edges = [offsets[row] for row in [*firsts, -1]]
    bins = [
        struct.pack("<IQiQQ", _first_bin(depth) + window, start, 1, start, end)
        for window, start, end in zip(windows.tolist(), edges, edges[1:], strict=False)
    ]
    statistics = (edges[0], edges[-1], len(positions), 0)
    bins.append(struct.pack("<IQi4Q", _first_bin(depth + 1) + 1, 0, 2, *statistics))
    layout = struct.pack("<7i", 2, 1, 2, 0, ord("#"), 0, len(name)) + name
    head = b"CSI\1" + struct.pack("<3i", _WINDOW_BITS, depth, len(layout)) + layout
    return b"".join([*blocks(b"".join([head, struct.pack("<2i", 1, len(bins)), *bins])), END])
