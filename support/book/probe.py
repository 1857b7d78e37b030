"""Runs inside a chapter's kernel, to learn what the chapter reads and what it costs."""

import json
import re
import resource
import sys
from pathlib import Path
from typing import Any

_data: set[str] = set()


def start() -> None:
    """Begin to note the data files that the chapter asks for."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "support.datasets.read":
            _data.add(str(arguments[0]))

    sys.addaudithook(note)


def report() -> None:
    """Print the modules and data used, and the peak memory, as JSON."""
    modules = [name for name in sys.modules if name.partition(".")[0] == "support"]
    print(json.dumps({"modules": modules, "data": sorted(_data), "peak_bytes": _peak_bytes()}))


def _peak_bytes() -> int:
    """That of the kernel, or of the largest command that it ran."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    if sys.platform == "darwin":
        return max(commands, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    # On Linux, getrusage would count the memory of the build that started this kernel.
    (own,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * max(commands, int(own))
