"""Bottleneck's functions against its own C."""

import numpy as np
import pytest
from oracle import agrees, agrees_on, cases, slope_agrees, wave

from loopgrad.frontend import registry

bn = pytest.importorskip("bottleneck")

GAPS = np.where(np.cos(np.arange(48).reshape(4, 12) ** 2) > 0.4, np.nan, wave(4, 12))
GAPS[2], GAPS[1, 3:8] = np.nan, np.nan
ARRAYS = (GAPS, np.round(GAPS * 2).astype(np.float32), wave(3, 9, dtype=np.int32), wave(3, 7) > 0)


def test_all_are_compiled():
    assert all(map(registry.lookup, bn.get_functions("all")))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("function", bn.get_functions("reduce"), ids=lambda f: f.__name__)
def test_reductions(function):
    for a in ARRAYS:
        agrees(
            lambda a: (function(a), function(a, axis=0)), a, backend="reference", raises=ValueError
        )
    agrees(lambda a: function(a, 1), GAPS, backend="reference", raises=ValueError)


@pytest.mark.parametrize("function", bn.get_functions("move"), ids=lambda f: f.__name__)
def test_windows(function):
    for a in ARRAYS[:3]:
        agrees(
            lambda a, n: (function(a, n, 2), function(a, 2, axis=0)),
            a,
            4,
            backend="reference",
            rtol=1e-5,
        )


OTHERS = """
bn.rankdata(ints), bn.rankdata(ints, 0), bn.nanrankdata(a, 1), bn.partition(ints[0], 3)[3]
bn.push(a), bn.push(a, 1), bn.push(a, n=0, axis=0), bn.push(ints)
bn.nanstd(a, 1, 1), bn.nanvar(a, ddof=99)
bn.replace(a, np.nan, 0), bn.replace(ints, 0, 5), bn.nansum([1, 2]), bn.nanmean(a[:0])
bn.move_std(a, 3, 2, ddof=1), bn.move_max(a, 12, 1), bn.move_argmin(a[0], 1)
bn.move_sum(1 / ints, 2), bn.move_var(a, 2, 1)
bn.nanargmin(np.array([np.nan, np.inf])), bn.move_min(np.array([np.inf, np.nan]), 2, 1)
bn.median(np.tile(ints, 40)), bn.nanmedian(np.tile(a, 40).astype("f"), 1)
bn.allnan(np.tile(a, 40), 1)
bn.replace(ints, 0.5, 1)
bn.move_sum(a, 13)
bn.move_sum(a, 2, 3)
bn.move_mean(a, 2.0)
bn.nanmin(a[:0])
bn.nansum(a, 2)
bn.push(a, -1)
"""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("source", cases(OTHERS))
def test_others(source):
    agrees_on(source, lambda: {"a": GAPS.copy(), "ints": ARRAYS[2].copy()}, bn=bn)


@pytest.mark.parametrize(
    "functions",
    [
        (bn.nansum, bn.nanmean, bn.nanstd, bn.nanmax, bn.nanmedian, bn.push, bn.nanrankdata),
        [
            lambda a, f=f: f(a, 4, 2)
            for f in (bn.move_mean, bn.move_std, bn.move_min, bn.move_median)
        ],
    ],
)
def test_gradients(functions):
    slope_agrees(
        lambda x: sum([bn.nansum(np.sin(f(x + GAPS))) for f in functions]), wave(4, 12) ** 2
    )
