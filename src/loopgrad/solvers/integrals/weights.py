"""`quad`'s weights, as factors of the integrand, for the rule that gives the derivatives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...library.compile_time import held

# A wave that goes on for ever is faded out. These are the middle and the width of that, in radians.
_FADE, _FADE_WIDTH = 400.0, 14.0


def weighted(f: Any, a: Any, b: Any, points: Any, weight: Any, wvar: Any) -> Any:
    """The whole integrand, and its knots."""
    if weight is None:
        return f, knots_of(a, b, points)
    if weight in ("cos", "sin"):
        return _with_wave(f, a, b, np.cos if weight == "cos" else np.sin, wvar)
    if weight == "cauchy":
        return _with_pole(f, a, b, float(wvar))
    low, high = min(a, b), max(a, b)

    def integrand(x: Any) -> Any:
        y = f(x) * (x - low) ** wvar[0] * (high - x) ** wvar[1]
        y = y * np.log(x - low) if weight in ("alg-loga", "alg-log") else y
        return y * np.log(high - x) if weight in ("alg-logb", "alg-log") else y

    return integrand, knots_of(a, b, None)


def knots_of(a: Any, b: Any, points: Any) -> Any:
    if points is None:
        return np.array([a, b], float)
    inner = np.sort(np.asarray(points, float).ravel())
    inner = inner[(min(a, b) < inner) & (inner < max(a, b))]
    inner = inner[inner > np.append(-np.inf, inner)[:-1]]
    return np.concatenate(([a], inner if a < b else inner[::-1], [b]))


def _with_wave(f: Any, a: Any, b: Any, wave: Any, frequency: Any) -> Any:
    """The fading is so smooth that it changes nothing, if `f` is smooth where it happens."""
    speed = abs(held(frequency))
    fades = math.isinf(b - a) and speed > 0
    origin = held(a if math.isinf(b) else b)

    def integrand(x: Any) -> Any:
        share = math.erfc((abs(x - origin) * speed - _FADE) / _FADE_WIDTH) / 2 if fades else 1.0
        return f(x) * wave(frequency * x) * share

    knots = np.array([a, b], float)
    if fades:
        far = origin + np.sign(knots) * (_FADE + 6 * _FADE_WIDTH) / speed
        knots = np.where(np.isinf(knots), far, knots)
    return integrand, knots


def _with_pole(f: Any, a: Any, b: Any, pole: Any) -> Any:
    """The pole's own part has a closed form, which is spread evenly over the range."""
    height, spread = f(a + (b - a) / 2) * 0, 0.0
    if min(a, b) < pole < max(a, b):
        height, spread = f(pole), math.log((b - pole) / (pole - a)) / (b - a)
    return lambda x: (f(x) - height) / (x - pole) + height * spread, knots_of(a, b, [pole])
