"""Runs inside a chapter's kernel, to learn what the chapter reads and what it costs."""

import json
import resource
import sys
from typing import Any

_data: set[str] = set()


def start() -> None:
    """Begin to note the data files that the chapter asks for."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "support.datasets.read":
            _data.add(str(arguments[0]))

    sys.addaudithook(note)


def report() -> None:
    """Print the modules and data used, and the peak memory of the largest process, as JSON."""
    usage = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = max(used.ru_maxrss for used in usage) * (1 if sys.platform == "darwin" else 1024)
    modules = [name for name in sys.modules if name.partition(".")[0] == "support"]
    print(json.dumps({"modules": modules, "data": sorted(_data), "peak_bytes": peak}))
