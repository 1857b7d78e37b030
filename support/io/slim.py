"""Running SLiM, the forward simulator, which is a program of its own on the PATH."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from support.core.errors import InputError

if TYPE_CHECKING:
    import tskit


def slim_available() -> bool:
    """Whether there is a ``slim`` on the PATH."""
    return shutil.which("slim") is not None


def run_slim(script: str, *, seed: int, constants: Mapping[str, ArrayLike] | None = None) -> str:
    """Run the text of a SLiM script, and return all that SLiM printed.

    Each of `constants` (a number, text, truth value or flat array) is defined before it starts.
    """
    if not slim_available():
        raise InputError(
            "SLiM is not on the PATH. Install it with 'conda install -c conda-forge slim'."
        )
    command = ["slim", "-long", "0", "-seed", str(seed)]
    for name, value in (constants or {}).items():
        command += ["-define", f"{name}={_eidos(value)}"]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"SLiM failed:\n{done.stderr.strip()[-2000:]}")
    return done.stdout


def slim_trees(
    script: str, *, seed: int, constants: Mapping[str, ArrayLike] | None = None
) -> "tskit.TreeSequence":
    """Run a script that ends with ``sim.treeSeqOutput(OUTPUT)``, and load what it wrote."""
    import tskit

    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output.trees")
        printed = run_slim(
            script, seed=seed, constants={**(constants or {}), "OUTPUT": str(output)}
        )
        if not output.exists():
            raise InputError(f"SLiM wrote no tree sequence. {printed.strip()[-500:]}")
        return tskit.load(output)


def _eidos(value: ArrayLike) -> str:
    values = np.ravel(value)
    if not len(values):
        return {"b": "logical(0)", "i": "integer(0)", "U": "string(0)"}.get(
            values.dtype.kind, "float(0)"
        )
    if values.dtype.kind == "b":
        words = ["T" if item else "F" for item in values]
    elif values.dtype.kind == "f":
        # Eidos reads 1e+20 as an integer, so a float always carries its point.
        words = [np.format_float_scientific(item, trim="0").upper() for item in values]
    else:
        words = [json.dumps(item, ensure_ascii=False) for item in values.tolist()]
    return f"c({','.join(words)})"
