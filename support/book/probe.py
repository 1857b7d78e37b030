"""Runs inside a chapter's kernel, to learn what it reads, what fails and what it costs."""

import ast
import json
import re
import resource
import sys
from pathlib import Path
from typing import Any

_data: set[str] = set()
failed: list[str] = []
"""The assertions that did not hold."""


class _GoOnAfterAssert(ast.NodeTransformer):
    """A wrong formula breaks an assertion first. Going on shows which stored values it moves."""

    def visit_Expr(self, node: ast.Expr) -> ast.stmt:
        is_check = ast.unparse(node).startswith("np.testing.assert_")
        return self.visit_Assert(node) if is_check else node

    def visit_Assert(self, node: ast.stmt) -> ast.stmt:
        text = ast.unparse(node)
        note = f"__import__('sys').modules[{__name__!r}].failed.append({text!r})"
        return ast.parse(f"try: {text}\nexcept AssertionError: {note}").body[0]


def start(shell: Any) -> None:
    """Begin to note the data files that the chapter asks for, and its failed assertions."""
    shell.ast_transformers.append(_GoOnAfterAssert())

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "support.datasets.read":
            _data.add(str(arguments[0]))

    sys.addaudithook(note)


def report() -> None:
    """Print the modules and data used, the failed assertions and the peak memory, as JSON."""
    modules = [name for name in sys.modules if name.partition(".")[0] == "support"]
    facts = {"modules": modules, "data": sorted(_data), "failed": list(dict.fromkeys(failed))}
    print(json.dumps(facts | {"peak_bytes": _peak_bytes()}))


def _peak_bytes() -> int:
    """That of the kernel, or of the largest command that it ran."""
    commands = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    if sys.platform == "darwin":
        return max(commands, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    # On Linux, getrusage would count the memory of the build that started this kernel.
    (own,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * max(commands, int(own))
