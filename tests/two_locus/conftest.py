from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support.core.genotypes import Genotypes


@pytest.fixture(scope="session")
def reference():
    return lambda name: pd.read_csv(Path(__file__).parent / "reference" / f"{name}.csv")


@pytest.fixture(scope="session")
def genotypes():
    """Genotypes from calls (sites by people by 2), of people named p0, p1..."""

    def make(positions, calls, *, phased=True, contig="1", ancestral=0, **others):
        calls = np.asarray(calls, dtype=np.int8)
        return Genotypes(
            contig=contig,
            positions=np.asarray(positions, dtype=np.int64),
            alleles=np.tile(np.array([b"A", b"G"]), (len(calls), 1)),
            calls=calls,
            phased=np.broadcast_to(phased, calls.shape[:2]).copy(),
            ancestral=np.broadcast_to(ancestral, len(calls)).astype(np.int8),
            samples=tuple(f"p{i}" for i in range(calls.shape[1])),
            **others,
        )

    return make
