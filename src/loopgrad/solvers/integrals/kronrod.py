"""QUADPACK's rules of 21 and 15 points, and the Gauss rules of 10 and 7 among those."""

from __future__ import annotations

from typing import Any

import numpy as np

# From the left end to the middle: each node, and its weights in the two rules.
_HALF_OF_21 = (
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
_HALF_OF_15 = (
    (-0.9914553711208126, 0.022935322010529224, 0.0),
    (-0.9491079123427585, 0.06309209262997856, 0.1294849661688697),
    (-0.8648644233597691, 0.10479001032225019, 0.0),
    (-0.7415311855993945, 0.14065325971552592, 0.27970539148927664),
    (-0.5860872354676911, 0.1690047266392679, 0.0),
    (-0.4058451513773972, 0.19035057806478542, 0.3818300505051189),
    (-0.20778495500789848, 0.20443294007529889, 0.0),
)


def _whole(half: Any, *middle: float) -> Any:
    """The nodes and both sets of weights, each padded to 21."""
    rows = (*half, (0.0, *middle), *((-x, *weights) for x, *weights in half[::-1]))
    return tuple(zip(*rows, *[(0.0,) * 3] * (21 - len(rows)), strict=True))


# For ranges of each kind.
FINITE = _NODES, _KRONROD, _GAUSS = _whole(_HALF_OF_21, 0.1494455540029169, 0.0)
INFINITE = _whole(_HALF_OF_15, 0.20948214108472782, 0.4179591836734694)
EPS = 2.0**-52


def nodes(a: Any, b: Any) -> Any:
    return (a + b) / 2 + (b - a) / 2 * np.array(_NODES)


def mean(heights: Any) -> Any:
    """Over the first axis, which has the nodes."""
    return np.array(_KRONROD) / 2 @ heights


def mean_error(heights: Any) -> Any:
    return np.abs((np.array(_KRONROD) - np.array(_GAUSS)) / 2 @ heights)
