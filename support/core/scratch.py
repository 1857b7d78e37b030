"""Files that last only as long as this process, such as a parsed copy of an input."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

_PREFIX = ".archaic-scratch-"
_chosen = ContextVar("scratch", default="")


@cache
def _usual() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix=_PREFIX)


def scratch_folder() -> Path:
    """A new private folder that workers can read, removed when this process ends."""
    return Path(tempfile.mkdtemp(dir=_chosen.get() or _usual().name))


@contextmanager
def scratch_in(parent: Path) -> Iterator[None]:
    """Make this block's scratch folders under `parent`, and remove them when it ends."""
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as root:
        token = _chosen.set(root)
        try:
            yield
        finally:
            _chosen.reset(token)


def is_scratch(path: Path) -> bool:
    """Whether `path` lies in a scratch folder."""
    return any(part.startswith(_PREFIX) for part in path.parts)
