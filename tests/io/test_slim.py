import numpy as np
import pytest

from support.core.errors import InputError
from support.io.slim import run_slim, slim_available, slim_trees

MODEL = """
initialize() {
    initializeTreeSeq(timeUnit="generations");
    initializeMutationRate(0);
    initializeMutationType("m1", 0.5, "f", 0.0);
    initializeGenomicElementType("g1", m1, 1.0);
    initializeGenomicElement(g1, 0, 9999);
    initializeRecombinationRate(1e-5);
}
1 early() { sim.addSubpop("p1", 12); }
20 late() { %s }
"""

needs_slim = pytest.mark.skipif(not slim_available(), reason="SLiM is not on the PATH")


def test_a_missing_program_is_named_with_its_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="conda-forge"):
        run_slim("", seed=1)


@pytest.mark.slow
@needs_slim
def test_constants_keep_their_type_and_value():
    constants = {
        "A": 3,
        "B": [1e-8, 2.0, np.inf],
        "C": [True, False],
        "D": 'it\'s "é" \\ $HOME',
        "G": np.zeros(0, dtype=int),
    }
    show = "for (x in c('A', 'B', 'C', 'D', 'G')) catn(executeLambda('paste(type(X), X);'));"
    show = show.replace("'paste(type(X), X);'", "'paste(type(' + x + '), ' + x + ');'")
    assert run_slim(MODEL % show, seed=1, constants=constants).splitlines()[-5:] == [
        "integer 3",
        "float 1.0e-08 2.0 INF",
        "logical T F",
        'string it\'s "é" \\ $HOME',
        "integer",
    ]


@pytest.mark.slow
@needs_slim
def test_the_seed_decides_the_trees():
    script = MODEL % "sim.treeSeqOutput(OUTPUT);"
    first, again, other = (slim_trees(script, seed=seed) for seed in (1, 1, 2))
    assert first.num_samples == 24
    assert first.tables.edges == again.tables.edges != other.tables.edges


@pytest.mark.slow
@needs_slim
def test_failures_carry_what_slim_said():
    with pytest.raises(RuntimeError, match="NOWHERE"):
        run_slim(MODEL % "catn(NOWHERE);", seed=1)
    with pytest.raises(InputError, match="gave up"):
        slim_trees(MODEL % "catn('gave up');", seed=1)
