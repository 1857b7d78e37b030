"""The package's one numba decorator."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

# Enough to vectorise sums, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def jit(function: Kernel) -> Kernel:
    """Compile `function` on its first call, and keep the result on disk.

    The disk cache watches only the file that holds the kernel, so a kernel may call kernels and
    read constants of its own file only.
    """
    kernel = numba.njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    with suppress(RuntimeError):  # Nowhere is writable: compile in each process.
        kernel.enable_caching()
    return cast(Kernel, kernel)
