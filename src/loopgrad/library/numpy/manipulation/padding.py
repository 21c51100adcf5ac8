"""Padding."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ...arguments import integer

# Each mode's one keyword, and its default.
_OPTIONS = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(("maximum", "minimum", "mean", "median"), ("stat_length", None)),
    **dict.fromkeys(("reflect", "symmetric"), ("reflect_type", "even")),
    **dict.fromkeys(("edge", "empty", "wrap"), ("", None)),
}


@helper
def _option(cx: Trace, mode: Value, **options: Value) -> Value:
    if not isinstance(mode, str):
        cx.refuse("`np.pad` needs the name of a mode.", "Fill in the margins after it.")
    if mode not in _OPTIONS:
        cx.fail(ValueError, f"mode '{mode}' is not supported")
    name, default = _OPTIONS[mode]
    if others := set(options) - {name}:
        cx.fail(ValueError, f"unsupported keyword arguments for mode '{mode}': {others}")
    return options.get(name, default)


@written_in_numpy(np.pad)
def pad(array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    array, option = np.asarray(array), _option(mode, **options)
    if isinstance(pad_width, dict):
        pad_width = _by_axis(pad_width, array.ndim)
    widths = [(integer(w[0]), integer(w[-1])) for w in _for_each_axis(pad_width, array.ndim)]
    for before, after in widths:
        if before < 0 or after < 0:
            raise ValueError("index can't contain negative values")
    sides = list(zip(widths, array.shape, strict=True))
    padded = np.empty_like(array, shape=[w[0] + n + w[1] for w, n in sides])
    inside = tuple([slice(w[0], w[0] + n) for w, n in sides])
    padded[inside] = array
    # Axis by axis, so that each corner comes from the margins of the axes before it.
    for axis, ((before, after), n) in enumerate(sides):
        line = np.moveaxis(padded[(slice(None),) * (axis + 1) + inside[axis + 1 :]], axis, 0)
        if mode == "constant":
            values = _for_each_axis(option, array.ndim)[axis]
            line[:before], line[before + n :] = values[0], values[-1]
        elif mode == "empty":
            pass
        elif n == 0:
            if before or after:
                raise ValueError("can't extend an empty axis, except with a constant")
        elif mode == "edge":
            line[:before], line[before + n :] = line[before], line[before + n - 1]
        elif mode in ("wrap", "reflect", "symmetric"):
            _repeat(line, before, n, mode, option == "odd")
            _repeat(line[::-1], after, n, mode, option == "odd")
        elif mode == "linear_ramp":
            ends = _for_each_axis(option, array.ndim)[axis]
            line[:before] = _ramp(ends[0], line[before], before)
            line[before + n :] = _ramp(ends[-1], line[before + n - 1], after)[::-1]
        else:
            counts = _for_each_axis(n if option is None else option, array.ndim)[axis]
            first, last, middle = round(counts[0]), round(counts[-1]), line[before : before + n]
            line[:before] = _statistic(middle[:first], mode)
            line[before + n :] = _statistic(middle[max(n - last, 0) :], mode)
    return padded


def with_margins(array: Any, widths: Any, mode: Any, fill: Any) -> Any:
    """As `np.pad`, but the modes that have no use for `fill` ignore it."""
    return (
        pad(array, widths, constant_values=fill) if mode == "constant" else pad(array, widths, mode)
    )


def _by_axis(given: Any, rank: Any) -> Any:
    pairs = [(0, 0)] * rank
    for axis, width in given.items():
        pairs[axis] = width if isinstance(width, tuple) else (width, width)
    return pairs


def _for_each_axis(given: Any, rank: Any) -> Any:
    """Sequences whose first item is for before the array, and whose last is for after it."""
    if np.ndim(given) == 0:
        return ((given,),) * rank
    pairs = given if np.ndim(given) == 2 else (given,)
    if len(pairs) not in (1, rank) or len(pairs[0]) not in (1, 2):
        raise ValueError("padding needs a number, a pair, or a pair for each axis")
    return [pairs[axis if len(pairs) > 1 else 0] for axis in tuple(range(rank))]


def _repeat(line: Any, width: Any, n: Any, mode: Any, is_odd: Any) -> None:
    """Fill the first margin from the inside out. A wide one repeats itself."""
    skips_edge = mode == "reflect" and n > 1
    period = n - skips_edge
    for done in range(width):
        place = width - 1 - done
        if mode == "wrap":
            line[place] = line[place + n]
        else:
            edge = width - done // period * period
            seen = line[2 * edge - place - 1 + skips_edge]
            line[place] = 2 * line[edge] - seen if is_odd and n > 1 else seen


def _ramp(end: Any, edge: Any, count: Any) -> Any:
    return np.linspace(end, edge, count, endpoint=False, dtype=edge.dtype)


def _statistic(values: Any, mode: Any) -> Any:
    if mode in ("maximum", "minimum"):
        return values.max(0) if mode == "maximum" else values.min(0)
    average = values.mean(0) if mode == "mean" else np.median(values, 0)
    return np.rint(average) if values.dtype.kind in "iu" else average
