"""Frames for the tests, and a comparison with what pandas gives."""

import copy
import re
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from oracle import assert_same, define, wave
from scipy import special, stats

import loopgrad as lg


def data(n=19):
    return copy.deepcopy(_data(n))


@cache
def _data(n):
    x, y = wave(2, n)
    df = pd.DataFrame(
        {
            "x": x,
            "y": y,
            "z": np.where(np.arange(n) % 4 == 1, np.nan, x * y),
            "k": np.arange(n) ** 2 % 5,
            "ok": np.arange(n) % 3 > 0,
            "g": np.resize(list("bacab"), n),
            "c": pd.Categorical(np.resize(list("uvv"), n)),
            "day": pd.Timestamp("2021-02-25") + pd.to_timedelta(np.arange(n) ** 2, "D"),
        },
        index=(np.arange(n) * 7 % n) * 10,
    )
    return {
        "df": df,
        "p": pd.Series([0.5, -1.25, 2.0], ["y", "x", "z"], name="p"),
        "u": pd.Series([0.3, 0.7, -0.2], list("cab")),
        "s": pd.Series([1.5, np.nan, -2.0, 4.0], [30, 0, 5, 10], name="s"),
        "twice": pd.Series([1.0, 2.0, 3.0], [0, 0, 10]),
        "m": pd.DataFrame(wave(3, 3), list("abc"), list("xyz")),
        "v": wave(n) + 0.1,
        "a": 0.75,
        "i": 2,
    }


def same(got, want):
    if isinstance(want, pd.DataFrame):
        pd.testing.assert_frame_equal(got, want, rtol=1e-6)
    elif isinstance(want, pd.Series):
        pd.testing.assert_series_equal(got, want, rtol=1e-6)
    elif isinstance(want, pd.Index):
        pd.testing.assert_index_equal(got, want)
    elif isinstance(want, tuple | list | dict):
        assert len(got) == len(want) and isinstance(got, type(want))
        for key in want if isinstance(want, dict) else range(len(want)):
            same(got[key], want[key])
    else:
        assert_same(got, want, strict=False)


def function_of(source, names):
    used = [name for name in names if re.search(rf"(?<![\w.'])({name})(?![\w'])", source)]
    body = (
        source.replace(" ; ", "\n ").replace(">>", " ")
        if "return" in source
        else f"return {source}"
    )
    return define(f"def f({', '.join(used)}):\n {body}", pd=pd, stats=stats, special=special), used


def agrees(source, backend="reference"):
    """` ; ` starts a line, and `>>` indents it. The arguments must end up the same too."""
    ours, theirs = data(), data()
    f, used = function_of(source, ours)
    ours, theirs = ([x[name] for name in used] for x in (ours, theirs))
    try:
        want = f(*theirs)
    except (KeyError, IndexError, ValueError, AttributeError, TypeError) as error:
        assert source.endswith("# raises"), error
        with pytest.raises(type(error)) as raised:
            lg.jit(f, backend=backend)(*ours)
        assert not isinstance(raised.value, lg.CompileError)
        return
    same((lg.jit(f, backend=backend)(*ours), ours), (want, theirs))


def differences(f, x, step=1e-6):
    """The gradient by a float, an array, a series or a frame."""
    found = np.zeros(np.shape(x))
    for place in np.ndindex(found.shape):
        nudge = np.zeros(found.shape)
        nudge[place] = step
        found[place] = (f(x + nudge) - f(x - nudge)) / (2 * step)
    return found


def total(x):
    if isinstance(x, tuple):
        return sum([total(item) for item in x])
    values = np.ravel(np.asarray(x))
    return np.nansum(values * np.cos(np.arange(len(values))))


def _moved(scored, args, i, along, distance):
    return scored(*args[:i], args[i] + distance * along, *args[i + 1 :])[0]


def slope_agrees(source, backend="reference"):
    """The value under a derivative, where less is known early, and the gradients."""
    given = data()
    f, used = function_of(source, given)
    args = [given[name] for name in used]
    chosen = tuple(i for i, name in enumerate(used) if name in ("p", "u", "m", "v", "a"))

    def scored(*args):
        result = f(*args)
        return total(result), result

    (_, result), slopes = lg.jit(lg.value_and_grad(scored, chosen, has_aux=True), backend=backend)(
        *args
    )
    same(result, f(*args))
    for i, slope in zip(chosen, slopes, strict=True):
        along = wave(*np.shape(args[i])) if np.ndim(args[i]) else 1.0
        moved = partial(_moved, scored, args, i, along)
        assert np.isclose(np.sum(np.asarray(slope) * along), differences(moved, 0.0), 1e-5, 1e-6)
        for ours, theirs in zip(
            getattr(slope, "axes", ()), getattr(args[i], "axes", ()), strict=True
        ):
            same(ours, theirs)
