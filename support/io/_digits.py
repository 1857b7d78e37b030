"""Numbers as text, quickly."""

import numpy as np
from numpy.typing import NDArray

from support.core.jit import jit

Bytes = NDArray[np.uint8]

_TAB, _NEWLINE, _PLUS, _MINUS, _POINT, _ZERO, _A, _N, _E = b"\t\n+-.0ANe"
_LEAST = -307
_POWERS = 10.0 ** np.arange(_LEAST, 309)
_WIDEST = 16


@jit
def _digits(out: Bytes, at: int, value: int, count: int) -> int:
    rest = np.uint32(value)
    for place in range(count - 1, -1, -1):
        out[at + place], rest = _ZERO + rest % np.uint32(10), np.uint32(rest // np.uint32(10))
    return at + count


@jit
def _scientific(out: Bytes, at: int, value: float) -> int:
    """Six significant digits, as ``%.5e`` gives them; NA for what is not finite."""
    size = abs(value)
    if not size < 1e308:
        out[at], out[at + 1] = _N, _A
        return at + 2
    if size < _POWERS[0]:
        return _digits(out, at, 0, 1)
    exponent = max(_LEAST, int(np.floor(np.log10(size))))
    mantissa = int(size / _POWERS[exponent - _LEAST] * 1e5 + 0.5)
    if mantissa >= 1_000_000:
        mantissa, exponent = mantissa // 10, exponent + 1
    out[at] = _MINUS
    at += value < 0
    _digits(out, at + 1, mantissa, 6)
    out[at], out[at + 1], out[at + 7] = out[at + 1], _POINT, _E
    out[at + 8] = _MINUS if exponent < 0 else _PLUS
    return _digits(out, at + 9, abs(exponent), 2 if abs(exponent) < 100 else 3)


@jit
def format_rows(
    labels: Bytes,
    label_starts: NDArray[np.intp],
    names: Bytes,
    name_starts: NDArray[np.intp],
    values: NDArray[np.float64],
) -> Bytes:
    """A line for each line of `labels` and of `names`, then `values`: a count, and any numbers."""
    rows, columns, width = values.shape
    text = (label_starts[rows] - label_starts[0]) * columns + len(names) * rows
    out, at = np.empty(text + _WIDEST * values.size, dtype=np.uint8), 0
    for row in range(rows):
        for column in range(columns):
            for source in range(label_starts[row], label_starts[row + 1]):
                out[at], at = labels[source], at + 1
            out[at - 1] = _TAB
            for source in range(name_starts[column], name_starts[column + 1]):
                out[at], at = names[source], at + 1
            out[at - 1] = _TAB
            count, places = int(values[row, column, 0]), 1
            while count >= _POWERS[places - _LEAST]:
                places += 1
            at = _digits(out, at, count, places)
            for k in range(1, width):
                out[at] = _TAB
                at = _scientific(out, at + 1, values[row, column, k])
            out[at], at = _NEWLINE, at + 1
    return out[:at]
