"""``--plot``. matplotlib is loaded only if a figure is asked for."""

from importlib import import_module
from pathlib import Path
from typing import Any


def checked(path: Path | None) -> Path | None:
    """Refuse a figure's name that gives no format, before any work."""
    if path:
        from support import io

        io.figure_format(path)
    return path


def draw(path: Path | None, figure: str, *arguments: Any, **options: Any) -> None:
    """Write to `path`, if given, what ``MODULE.FUNCTION`` of `support.plot` draws."""
    if path:
        from support import io, plot

        module, function = figure.split(".")
        plot.use_style()
        drawing = getattr(import_module(f"support.plot.{module}"), function)
        io.write_figure(drawing(*arguments, **options), path)
