"""The pages of the API and command reference, written from whatever the package holds."""

import pkgutil
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

import support


def setup(app: Sphinx) -> dict[str, bool]:
    """Register this module as a Sphinx extension, ahead of napoleon."""
    app.connect("autodoc-process-docstring", _prepare_docstring, priority=100)
    return {"parallel_read_safe": True}


def write_api(folder: Path, examples: Path) -> None:
    """One page for each public subpackage, with the names in its ``__all__``.

    One that has no ``__all__`` is shown module by module. Each opens with its file in
    `examples`, a doctest, if it has one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name in _public_modules(support):
        if name == "support.cli":
            continue
        package = import_module(name)
        page = _heading(name, "=")
        if (example := examples / f"{name}.txt").exists():
            page += f"{example.read_text(encoding='utf-8')}\n"
        page += f".. automodule:: {name}\n   :members:\n\n"
        if not hasattr(package, "__all__"):
            for module in _public_modules(package):
                page += f"{_heading(module, '-')}.. automodule:: {module}\n   :members:\n\n"
        (folder / f"{name}.rst").write_text(page, encoding="utf-8")


def write_commands(folder: Path, command: Any) -> None:
    """One page for each group of the click `command`, with the help of all its commands."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, group in command.commands.items():
        page = f"{_heading(f'archaic {name}', '=')}{group.help}\n\n"
        for verb, leaf in group.commands.items():
            call = f"archaic {name} {verb}"
            text = leaf.get_help(leaf.context_class(leaf, info_name=call, terminal_width=80))
            page += (
                f"{_heading(call, '-')}.. code-block:: text\n\n{textwrap.indent(text, '   ')}\n\n"
            )
        (folder / f"{name}.rst").write_text(page, encoding="utf-8")


def _prepare_docstring(*event: Any) -> None:
    """Keep a closing "See ..." out of the parameters: napoleon needs two blank lines for that."""
    kind, lines = event[1], event[-1]
    if lines and kind in ("attribute", "data", "property"):
        lines[0] = f": {lines[0]}"  # Or napoleon takes all before a colon for a type.
    lines[:] = "\n".join(lines).replace("\n\nSee ", "\n\n\nSee ").split("\n")


def _public_modules(package: Any) -> Iterator[str]:
    for module in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not module.name.startswith("_"):
            yield f"{package.__name__}.{module.name}"


def _heading(text: str, rule: str) -> str:
    return f"{text}\n{rule * len(text)}\n\n"
