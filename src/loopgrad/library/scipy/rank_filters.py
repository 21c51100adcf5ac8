"""`scipy.ndimage`: minima, maxima and ranks over windows. Grey morphology builds on them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import from_source, written_in_numpy
from ..arguments import integer, one_axis, some_axes
from ..compile_time import derivative_order, held, refuse, vendor
from ..results import stored
from ..signatures import with_signature_of
from .ndimage import as_image, for_each, padded_for, shifted


def _extrema_along(image: Any, size: Any, axis: Any, better: Any, *edges: Any) -> Any:
    """Each pass doubles the windows, and the last lets two of them overlap."""
    mode, cval, origin = edges
    if size < 1:
        raise RuntimeError("incorrect filter size")
    line = np.moveaxis(image, axis, 0)
    rest = line.ndim - 1
    best = padded_for(line, (size, *[1] * rest), mode, cval, (origin, *[0] * rest))
    width = 1
    while width < size:
        step = min(width, size - width)
        best, width = better(best[:-step], best[step:]), width + step
    return np.moveaxis(best, 0, axis).astype(image.dtype, "C")


def _register_1d(name: str, better: Any) -> None:
    @with_signature_of(f"scipy.ndimage.{name}_filter1d")
    def along(input: Any, size: Any, axis: Any, mode: Any, cval: Any, origin: Any) -> Any:
        image = as_image(input)
        axis = one_axis(axis, image.ndim)
        return _extrema_along(image, integer(size), axis, better, mode, cval, origin)


_register_1d("minimum", np.minimum)
_register_1d("maximum", np.maximum)


def _footprint(image: Any, size: Any, footprint: Any, axes: Any) -> Any:
    if axes is not None:
        refuse("`axes` is supported only with `size`.", "Give the footprint all the axes.")
    if footprint is None and size is None:
        raise RuntimeError("no footprint or filter size provided")
    if footprint is None:
        return np.ones(tuple(for_each(size, image.shape)), bool)
    return np.asarray(footprint, bool)


@written_in_numpy("scipy.ndimage._filters._min_or_max_filter")
def extrema(
    input: Any,
    size: Any,
    footprint: Any,
    structure: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    minimum: Any,
    axes: Any = None,
) -> Any:
    image, better = as_image(input), np.minimum if minimum else np.maximum
    chosen = some_axes(axes, image.ndim)
    if footprint is None and structure is None and size is not None:
        best, options = image.copy(), [for_each(x, chosen) for x in (size, mode, origin)]
        for axis, n, way, shift in zip(chosen, *options, strict=True):
            if n > 1:
                best = _extrema_along(best, int(n), axis, better, way, cval, shift)
        return stored(best, output)
    size = size if structure is None else np.shape(structure)
    is_whole = chosen == tuple(range(image.ndim))
    footprint = _footprint(image, size, footprint, None if is_whole else axes)
    if not footprint.any():
        raise ValueError("All-zero footprint is not supported.")
    padded = padded_for(image, footprint.shape, mode, cval, for_each(origin, chosen))
    sign = -1.0 if minimum else 1.0
    best = np.full(image.shape, -sign * np.inf)
    for place in np.ndindex(footprint.shape):
        if footprint[place]:
            offset = 0.0 if structure is None else sign * np.asarray(structure)[place]
            best[...] = better(best, shifted(padded, place, image.shape) + offset)
    return stored(best.astype(image.dtype), output)


def _ranked_by_scipy(image: Any, rank: Any, footprint: Any, *options: Any) -> Any:
    from scipy.ndimage._filters import _rank_filter

    return _rank_filter(image, rank, None, footprint, None, *options)


@written_in_numpy("scipy.ndimage._filters._rank_filter")
def ranks(
    input: Any,
    rank: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    operation: Any = "rank",
    axes: Any = None,
) -> Any:
    """SciPy finds the values. For a derivative, each is then looked for in its window."""
    image = as_image(input)
    footprint = _footprint(image, size, footprint, axes)
    options = mode, held(cval), origin, operation
    found = vendor(_ranked_by_scipy, image, held(image), held(rank), footprint, *options)
    if derivative_order():
        padded = padded_for(image, footprint.shape, mode, cval, for_each(origin, image.shape))
        for place in np.ndindex(footprint.shape):
            part = shifted(padded, place, image.shape)
            found[...] = np.where(footprint[place] & (part == found), part, found)
    return stored(found, output)


_FILTERS = "minimum_filter maximum_filter median_filter percentile_filter rank_filter"
_MORPHOLOGY = "grey_erosion grey_dilation grey_opening grey_closing"
from_source(*(f"scipy.ndimage.{name}" for name in f"{_FILTERS} {_MORPHOLOGY}".split()))
