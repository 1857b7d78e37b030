"""Trained parameters, and the set that ships with the package."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from support.tracts.calling.adjustment import LayerAdjustment
from support.tracts.calling.history import History, paper_history
from support.tracts.calling.network import Floats, Network

SHIPPED = Path(__file__).with_name("parameters.npz")

DIVERSE = "diverse"
"""The adjustment for a species far more diverse than humans, with no archaic genome. Nothing then
says that there was a pulse, so it starts from even odds."""


@dataclass(frozen=True, eq=False)
class Parameters:
    """The trained models, as :func:`train` returns them.

    Attributes
    ----------
    history : History
        The history for which they were trained.
    networks : dict
        The networks that call tracts with an archaic genome and with none, the one that
        estimates recombination rates, and the one that pools several archaics.
    adjustments : dict
        What fits the first two to the data at hand. Networks trained for one history need none.
    """

    history: History
    networks: dict[str, Network]
    adjustments: dict[str, LayerAdjustment] = field(default_factory=dict)


def ship(networks: dict[str, Network], adjustments: dict[str, LayerAdjustment]) -> None:
    """Store these as the package's own."""
    arrays = {
        f"{type(model).__name__}.{kind}.{name}": values
        for kind, model in (*networks.items(), *adjustments.items())
        for name, values in vars(model).items()
    }
    np.savez_compressed(SHIPPED, allow_pickle=False, **arrays)


@cache
def shipped_parameters() -> Parameters:
    """What ``studies/tracts/train.py`` made, from a range of histories about the paper's."""
    parts = defaultdict[tuple[str, str], dict[str, Floats]](dict)
    with np.load(SHIPPED) as arrays:
        for key, values in arrays.items():
            model, kind, name = key.split(".")
            parts[model, kind][name] = values
    return Parameters(
        paper_history(),
        {kind: Network(**own) for (model, kind), own in parts.items() if model == "Network"},
        {
            kind: LayerAdjustment(**own)
            for (model, kind), own in parts.items()
            if model == "LayerAdjustment"
        },
    )
