"""The rule of 21 points that QUADPACK tries first, and the Gauss rule of 10 among them."""

from __future__ import annotations

from typing import Any

import numpy as np

# From the left end to the middle: each node, and its weights in the two rules.
_HALF = (
    (-0.9956571630258081, 0.011694638867371874, 0.0),
    (-0.9739065285171717, 0.032558162307964725, 0.06667134430868814),
    (-0.9301574913557082, 0.054755896574351995, 0.0),
    (-0.8650633666889845, 0.07503967481091996, 0.1494513491505806),
    (-0.7808177265864169, 0.0931254545836976, 0.0),
    (-0.6794095682990244, 0.10938715880229764, 0.21908636251598204),
    (-0.5627571346686047, 0.12349197626206584, 0.0),
    (-0.4333953941292472, 0.13470921731147334, 0.26926671930999635),
    (-0.2943928627014602, 0.14277593857706009, 0.0),
    (-0.14887433898163122, 0.14773910490133849, 0.29552422471475287),
)
_ROWS = (*_HALF, (0.0, 0.1494455540029169, 0.0), *((-x, k, g) for x, k, g in _HALF[::-1]))
_NODES, _KRONROD, _GAUSS = zip(*_ROWS, strict=True)
EPS = 2.0**-52


def nodes(a: Any, b: Any) -> Any:
    return (a + b) / 2 + (b - a) / 2 * np.array(_NODES)


def mean(heights: Any) -> Any:
    """Over the first axis, which has the nodes."""
    return np.array(_KRONROD) / 2 @ heights


def mean_error(heights: Any) -> Any:
    return np.abs((np.array(_KRONROD) - np.array(_GAUSS)) / 2 @ heights)


def first_step(f: Any, a: Any, b: Any, epsabs: Any, epsrel: Any) -> Any:
    """The integral and its error as QUADPACK estimates them, and whether it would stop there."""
    heights = nodes(a, b)
    for k in range(len(heights)):
        heights[k] = f(float(heights[k]))
    middle, width = mean(heights), abs(b - a)
    spread, size = mean(np.abs(heights - middle)) * width, mean(np.abs(heights)) * width
    error = mean_error(heights) * width
    if spread != 0 and error != 0:
        ratio = min(1.0, 200 * error / spread)
        error = spread * ratio * np.sqrt(ratio)
    error, value = max(error, 50 * EPS * size), middle * (b - a)
    is_done = error <= max(epsabs, epsrel * abs(value)) and (error != spread or error == 0)
    return float(value), float(error), is_done and size < np.inf
