"""The published variant against the authors' R functions; see reference/README.md."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from support.timing.classes import KINDS, Classes
from support.timing.likelihood import coalescence, likelihood_surface

REFERENCE = Path(__file__).parent / "reference"
NEUTRAL = pd.read_csv(REFERENCE / "graph.csv", index_col=0).filter(like="F_")
NEUTRAL.columns = NEUTRAL.index


def classes_of(design, case):
    rows = pd.read_csv(REFERENCE / "cases.csv").query("case == @case")
    design = replace(design, pulse_time=rows.t_I.iloc[0], pulse_fraction=rows.g.iloc[0])
    chromosomes, frequency = np.zeros((8, 3), dtype=int), np.zeros(8)
    for label, n, y in zip(rows["class"], rows.n, rows.y.fillna(0), strict=True):
        name, _, kind = label.partition("_")
        chromosomes[design.index(name), KINDS.index(kind or "b")] = n
        frequency[design.index(name)] = y
    return Classes(design, chromosomes, frequency)


@pytest.mark.parametrize(("model", "count"), [("null", 7), ("selection", 33)])
def test_matrices(design, model, count):
    table = pd.read_csv(REFERENCE / f"{model}_matrices.csv")
    table = table if model == "selection" else table.assign(s=0, t_b=0)
    groups = table.groupby(["case", "s", "t_b", "r"])
    assert len(groups) == count
    for (case, s, wait, r), rows in groups:
        classes = classes_of(design, case)
        expected = rows.set_index("class").loc[classes.names, classes.names].to_numpy()
        found = coalescence(
            classes, NEUTRAL, r, selection=s, waiting_time=wait, variant="published"
        )[0]
        upper = np.triu_indices(len(found))
        np.testing.assert_allclose(found[upper], expected[upper], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("column", "log_clr"), [("loglik", 72.896419), ("loglik_masked", 68.284004)]
)
def test_surface(design, column, log_clr):
    classes, sites = classes_of(design, "all"), pd.read_csv(REFERENCE / "sites.csv")
    frequencies = sites[classes.names].to_numpy() / classes.sizes
    if column == "loglik_masked":
        for row, masked in zip(frequencies, sites.masked.fillna(""), strict=True):
            row[[name.split("_")[0] in masked.split(";") for name in classes.names]] = np.nan
    cells = pd.read_csv(REFERENCE / "surface.csv")
    expected = cells[cells.s > 0].pivot(index="s", columns="t_b", values=column)

    found = likelihood_surface(classes, NEUTRAL, frequencies, sites.position_M, variant="published")
    assert found.grid.selection == tuple(expected.index)
    assert found.grid.waiting_time == tuple(expected.columns)
    np.testing.assert_allclose(found.loglik, expected, rtol=0, atol=1e-6)
    assert found.null == pytest.approx(cells[column][0], abs=1e-6)
    assert found.log_clr == pytest.approx(log_clr, abs=1e-5)
    corrected = likelihood_surface(classes, NEUTRAL, frequencies, sites.position_M)
    assert found.estimate == corrected.estimate == (0.01, 800)
