"""Refusing a large allocation before it is made."""

import os
import resource
from contextlib import suppress
from pathlib import Path

from support.core.errors import InputError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> int:
    """Bytes at hand: the least of the machine's memory, the container's and ``ulimit -v``."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    for name in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(name).read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(size: float, remedy: str) -> None:
    """Refuse a job that needs `size` bytes, if they are not at hand. `remedy` is a sentence."""
    if size > (limit := memory_limit()):
        raise InputError(
            f"This needs about {size / 1e9:,.1f} GB of memory, and {limit / 1e9:,.1f} GB is at "
            f"hand. {remedy}"
        )
