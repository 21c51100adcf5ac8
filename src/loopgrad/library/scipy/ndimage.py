"""`scipy.ndimage`: linear filters and linear interpolation, of floats."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ...frontend.registry import from_source
from ..arguments import integer, one_axis, some_axes
from ..compile_time import refuse
from ..elementwise import operation
from ..numpy.manipulation.padding import with_margins
from ..signatures import with_signature_of

# Each mode, and its name in `np.pad`.
_MODES = ("reflect", "mirror", "nearest", "wrap", "constant", "grid-wrap", "grid-constant")
_PADDINGS = ("symmetric", "reflect", "edge", "wrap", "constant", "wrap", "constant")
_EPSILON = 2.0**-52


def as_image(input: Any) -> Any:
    image = np.asarray(input)
    if image.dtype.kind != "f" or image.ndim == 0:
        refuse("Images that are not of floats are not supported.", "Use floats.")
    return image


def for_each(option: Any, axes: Any) -> Any:
    if isinstance(option, str) or option is None or np.ndim(option) == 0:
        return (option,) * len(axes)
    if len(option) != len(axes):
        raise RuntimeError("sequence argument must have length equal to input rank")
    return [option[i] for i in tuple(range(len(axes)))]


def padded_for(image: Any, window: Any, mode: Any, cval: Any, origins: Any) -> Any:
    """In float64, with the margins that a window of this shape needs."""
    if mode not in _MODES or np.iscomplexobj(cval):
        refuse("This mode, or a complex `cval`, is not supported.", "Pad the image yourself.")
    if len(window) != image.ndim or 0 in window:
        raise RuntimeError("filter weights array has incorrect shape.")
    margins = []
    for n, origin in zip(window, origins, strict=True):
        before = n // 2 + integer(origin)
        if not 0 <= before < n:
            raise ValueError("Invalid origin: it must lie within the weights")
        margins.append((before, n - 1 - before))
    if image.size == 0:
        return np.pad(np.asarray(image, float), margins)
    way = dict(zip(_MODES, _PADDINGS, strict=True))[mode]
    return with_margins(np.asarray(image, float), margins, way, cval)


def shifted(padded: Any, place: Any, shape: Any) -> Any:
    """What each element's window has at this place."""
    return padded[tuple([slice(j, j + n) for j, n in zip(place, shape, strict=True)])]


def _correlated(
    image: Any, weights: Any, mode: Any, cval: Any, origins: Any, skips_zeros: Any = False
) -> Any:
    """With `skips_zeros`, a weight within rounding of 0 counts for nothing, and hides a NaN."""
    if np.iscomplexobj(weights):
        refuse("Complex weights are not supported.", "Filter with each part.")
    padded, out = padded_for(image, weights.shape, mode, cval, origins), np.zeros(image.shape)
    for place in np.ndindex(weights.shape):
        part = shifted(padded, place, image.shape)
        weight = float(weights[place])
        if skips_zeros and abs(weight) <= _EPSILON:
            zero = weight - operation("stop_gradient", weight)  # which still has a slope
            out += zero * np.where(np.isfinite(part), part, 0)
        else:
            out += weight * part
    return np.asarray(out, image.dtype)


@with_signature_of("scipy.ndimage.correlate")
def correlate(input: Any, weights: Any, mode: Any, cval: Any, origin: Any) -> Any:
    image = as_image(input)
    return _correlated(image, np.asarray(weights), mode, cval, for_each(origin, image.shape), True)


@with_signature_of("scipy.ndimage.convolve")
def convolve(input: Any, weights: Any, mode: Any, cval: Any, origin: Any) -> Any:
    shape = np.shape(weights)
    origins = list(map(lambda x, n: n % 2 - 1 - integer(x), for_each(origin, shape), shape))
    return correlate(input, np.flip(weights), mode, cval, origins)


@with_signature_of("scipy.ndimage.correlate1d")
def correlate1d(input: Any, weights: Any, axis: Any, mode: Any, cval: Any, origin: Any) -> Any:
    image = as_image(input)
    axis, axes = one_axis(axis, image.ndim), tuple(range(image.ndim))
    weights = np.expand_dims(weights, axes[:axis] + axes[axis + 1 :])
    return _correlated(image, weights, mode, cval, [origin if i == axis else 0 for i in axes])


from_source("scipy.ndimage.convolve1d")


@with_signature_of("scipy.ndimage.gaussian_filter1d")
def gaussian_filter1d(
    input: Any, sigma: Any, axis: Any, order: Any, mode: Any, cval: Any, truncate: Any, radius: Any
) -> Any:
    radius = int(truncate * float(sigma) + 0.5) if radius is None else integer(radius)
    if radius < 0 or order < 0:
        raise ValueError("The radius and the order must not be negative.")
    x = np.arange(-radius, radius + 1) * (1 / sigma)
    weights = np.exp(-0.5 * x * x)
    weights, previous = weights / weights.sum(), np.zeros_like(weights)
    for n in range(order):  # Hermite's recurrence
        weights, previous = (x * weights - n / sigma * previous) / sigma, weights
    return correlate1d(input, weights, axis, mode, cval, 0)


@with_signature_of("scipy.ndimage.gaussian_filter")
def gaussian_filter(
    input: Any, sigma: Any, order: Any, mode: Any, cval: Any, truncate: Any, radius: Any, axes: Any
) -> Any:
    image = as_image(input).copy()
    axes = some_axes(axes, image.ndim)
    options = [for_each(option, axes) for option in (sigma, order, mode, radius)]
    for axis, width, n, way, reach in zip(axes, *options, strict=True):
        if width > 1e-15:
            image = gaussian_filter1d(image, width, axis, n, way, cval, truncate, reach)
    return image


@with_signature_of("scipy.ndimage.uniform_filter1d")
def uniform_filter1d(input: Any, size: Any, axis: Any, mode: Any, cval: Any, origin: Any) -> Any:
    if size < 1:
        raise RuntimeError("incorrect filter size")
    means = correlate1d(input, np.full(size, 1 / size), axis, mode, cval, origin)
    if not np.isfinite(means.sum()):
        # SciPy keeps a running sum, which stays NaN once a NaN or an infinity has left the window.
        line = np.moveaxis(means, axis, 0)
        for i in range(1, len(line)):
            is_spoilt = ~np.isfinite(line[i - 1]) & (line[i] != line[i - 1])
            line[i] = np.where(is_spoilt, np.nan, line[i])
    return means


@with_signature_of("scipy.ndimage.uniform_filter")
def uniform_filter(input: Any, size: Any, mode: Any, cval: Any, origin: Any, axes: Any) -> Any:
    image = as_image(input).copy()
    axes = some_axes(axes, image.ndim)
    options = [for_each(option, axes) for option in (size, mode, origin)]
    for axis, n, way, shift in zip(axes, *options, strict=True):
        if n > 1:
            image = uniform_filter1d(image, int(n), axis, way, cval, shift)
    return image


@with_signature_of("scipy.ndimage.laplace")
def laplace(input: Any, mode: Any, cval: Any, axes: Any) -> Any:
    image = as_image(input)
    axes, total = some_axes(axes, image.ndim), np.zeros_like(image)
    for axis, way in zip(axes, for_each(mode, axes), strict=True):
        total += correlate1d(image, np.array([1.0, -2.0, 1.0]), axis, way, cval, 0)
    return total


@with_signature_of("scipy.ndimage.map_coordinates")
def map_coordinates(
    input: Any, coordinates: Any, order: Any, mode: Any, cval: Any, prefilter: Any
) -> Any:
    image, points = as_image(input), np.asarray(coordinates, float)
    if order != 1 or mode not in ("constant", "nearest", "grid-wrap"):
        refuse("This `order` or `mode` is not supported.", "Use `order=1`, and the default mode.")
    if points.ndim < 2 or len(points) != image.ndim:
        raise RuntimeError("invalid shape for coordinate array")
    neighbours, is_inside = [], True
    for axis, n in enumerate(image.shape):
        x = points[axis]
        is_inside = is_inside & (x >= 0) & (x <= n - 1)
        x = x if mode == "grid-wrap" else np.where(x < 0, 0, np.where(x > n - 1, n - 1, x))
        # The last sample belongs to the cell before it, which gives it a slope.
        low = np.floor(x) if mode == "grid-wrap" else np.minimum(np.floor(x), max(n - 2, 0))
        index = low.astype(int)
        neighbours.append(((index % n, 1 - (x - low)), ((index + 1) % n, x - low)))
    total = np.zeros(points.shape[1:])
    for corner in list(itertools.product(*neighbours)):
        term = image[tuple([index for index, _ in corner])]
        for _, weight in corner:
            term = term * weight
        total += term
    total = np.where(is_inside, total, cval) if mode == "constant" else total
    return np.asarray(total, image.dtype)
