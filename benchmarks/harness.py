"""Timing that every benchmark shares."""

import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd

Result = TypeVar("Result")

ARCHAIC = Path(sys.executable).with_name("archaic")

# A child's peak memory starts at its parent's, so a small process in between takes the measure.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
megabyte = 2**20 if sys.platform == "darwin" else 2**10
print(used.ru_utime + used.ru_stime, used.ru_maxrss / megabyte)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    """What a job took. Peak memory is known for whole processes only."""

    cpu_seconds: float
    wall_seconds: float
    peak_mb: float = float("nan")


def fresh_seed() -> int:
    """A seed that nothing was tuned to, printed so that the run can be repeated."""
    seed = 1 + secrets.randbelow(2**30)
    print(f"seed {seed}")
    return seed


def time_call(job: Callable[[], Result]) -> tuple[Result, Cost]:
    """Run `job` in this process. Time it twice to see compilation apart."""
    cpu, wall = time.process_time(), time.perf_counter()
    result = job()
    return result, Cost(time.process_time() - cpu, time.perf_counter() - wall)


def time_command(command: Sequence[object], *, folder: Path | None = None) -> Cost:
    """Run `command` in `folder` as a whole process, the children that it waits for included."""
    wall = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, command)],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr[-2000:]}")
    cpu, peak = map(float, done.stdout.split())
    return Cost(cpu, time.perf_counter() - wall, peak)


def report(title: str, rows: Sequence[dict[str, object]]) -> None:
    """Print one table of results."""
    table = pd.DataFrame(rows).to_string(index=False, na_rep="", float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)
