"""Masked arrays against NumPy's: the data beneath the mask, `nomask` and the fill value too."""

import copy
import re
from functools import partial

import numpy as np
import pytest
from numpy.ma import nomask
from oracle import assert_same, cases, define, slope_agrees, wave

import loopgrad as lg
from loopgrad.ir import Fault

pytestmark = pytest.mark.filterwarnings("ignore")


def arguments():
    x = wave(3, 4)
    return {
        "x": x,
        "gaps": np.where(x > 0.5, np.nan, x),
        "a": np.ma.array(wave(3, 4) * 2, mask=[[0, 1, 0, 1], [0, 0, 0, 1], [1, 0, 0, 1]]),
        "b": np.ma.array([0.0, -1.5, 2.0, 0.5], mask=[0, 0, 1, 0], fill_value=-9.0),
        "bare": np.ma.array(wave(4)),
        "gone": np.ma.array(wave(4), mask=True),
        "ints": np.ma.array([3, 0, -2, 7], mask=[1, 0, 0, 0]),
        "single": np.ma.array(wave(3, 4, dtype=np.float32), mask=x > 0.5),
        "k": 2,
    }


def opened(value):
    if value is np.ma.masked:
        return "masked"
    if isinstance(value, np.ma.MaskedArray):
        return "masked array", value.data, value.mask, copy.copy(value).fill_value
    return [opened(x) for x in value] if isinstance(value, tuple | list) else value


def compiled_and_plain(source, backend):
    """Each gives the result and the arguments. ` | ` starts a line."""
    names = [name for name in arguments() if re.search(rf"(?<![\w.]){name}\b", source)]
    body = source.replace(" | ", "\n ") if "return" in source else f"return {source}"
    f = define(f"def f({', '.join(names)}):\n {body}", ma=np.ma, copy=copy)

    def run(function):
        given = [arguments()[name] for name in names]
        return opened((function(*given), given))

    return partial(run, lg.jit(f, backend=backend)), partial(run, f)


ASKING = """
ma.isMaskedArray(x), ma.is_masked(x), isinstance(x, ma.MaskedArray), hasattr(x, 'mask')
ma.filled(x, np.nan), ma.getdata(x), ma.getmaskarray(x), ma.getmask(x) is ma.nomask, x is ma.masked
ma.isMA(a), ma.is_masked(a), ma.is_masked(bare), isinstance(a, np.ndarray), type(a) is np.ndarray
hasattr(a, 'mask'), hasattr(a, 'units'), getattr(bare, 'mask', None), len(a), a.shape, np.ndim(a)
ma.filled(2.0), ma.is_masked(2.0), ma.getmask(a), ma.getmask(bare), ma.getdata(a), a.fill_value
"""
MAKING = """
ma.array(x), ma.array(x, mask=x > 0), ma.masked_array(x, True), ma.array([1, 2], mask=[0, 1])
ma.array(a, mask=x > 0), ma.array(b, np.float32), ma.array(b, copy=True, ndmin=2), ma.array([b, b])
ma.array(x, mask=False, fill_value=k), ma.array(a, keep_mask=False), ma.asarray(x), ma.asanyarray(a)
ma.masked_invalid(gaps), ma.masked_invalid(x), ma.masked_invalid(b), ma.fix_invalid(gaps)
ma.masked_where(x > 0, x), ma.masked_where(x > 9, x), ma.masked_where(a > 1, a)
ma.masked_less(x, 0), ma.masked_greater(b, 9), ma.masked_equal(ints, 0), ma.masked_not_equal(b, 0)
ma.masked_inside(x, 0.5, -0.5), ma.masked_outside(a, -1, 1), ma.masked_values(b, 0.5)
ma.masked_where(x > 0, a, copy=False), ma.masked_less(bare, 0, copy=False)
ma.zeros(3), ma.ones_like(b), ma.masked_all(2).mask, ma.arange(k), x.view(ma.MaskedArray)
ma.masked_less(x, 0).mask, ma.masked_less(x, -9).mask
ma.getmask(ma.masked_less(x, -9)) is ma.nomask
m = ma.masked_less(x, 0) | return x[~m.mask]
m = ma.masked_less(x, -9) | return x[~m.mask]
ma.mask_or(b.mask, ints.mask), ma.make_mask(x > 0), ma.mask_or(ma.nomask, b.mask)
ma.where(a > 0, a, 0.0), ma.where(x > 0, ma.masked, x), ma.maximum(a, b), ma.minimum(x, 0)
ma.concatenate([b, bare]), ma.concatenate([bare, bare]), ma.vstack([a, b]), ma.stack((b, b), 1)
"""
ARITHMETIC = """
a + b, x - b, 2 * a, bare + 1, bare * x, x[0, 0] * b, single * 2.0, ints + b, b + [1, 2, 3, 4]
a / b, 1 / b, bare / 2, ints / ints, ints // ints, x // b, a % b, 5 % ints
a**2, b**0.5, 2**b, bare**2, bare**0.5, ints**2, ma.power(x, 0.5)
-a, +b, abs(a), ~(a > 0), (a > 0) & (b < 1), (x > 0) ^ (a > 0), -bare
a > b, a == b, b != 0, 0 <= bare, x < a, gone == gone
np.sqrt(a), np.log(b), np.sin(a), np.arcsin(b), np.exp(bare), np.isnan(a), np.log(ints)
np.add(a, b), np.divide(a, b), np.maximum(a, 0), np.multiply(bare, 2)
np.hypot(x, b), np.power(b, 2)
ma.sqrt(a), ma.log(x), ma.sin(a), ma.exp(ints), ma.arctanh(b), ma.hypot(a, b), ma.around(a, 1)
a += b | bare -= b | b *= 2 | x += a | return a, bare
a /= b | bare /= 2 | b **= 0.5 | ints //= ints | return a
c = a > 0 | c &= b < 1 | np.sqrt(b, out=b) | return c
"""
REDUCING = """
a.sum(), a.sum(0), a.sum(1, keepdims=True), bare.sum(), gone.sum(), ints.prod(), np.sum(a, axis=0)
a.mean(), a.mean(0), bare.mean(), gone.mean(), ints.mean(), single.mean(1), np.mean(a, 1)
a.var(), a.std(0), a.var(1, ddof=2), bare.std(), gone.std(), np.std(ints), ma.var(x, 0)
a.min(), a.max(0), np.min(ints), gone.max(), ma.max(x, 1), a.argmax(1), np.argmin(a), a.ptp(0)
a.count(), a.count(0), bare.count(), ma.count(x, 1), ma.count_masked(a), a.compressed()
(a > 0).any(), (a > 0).all(0), np.any(gone > 0), a.cumsum(), np.cumprod(a, 1), a.anom(0)
ma.median(a), ma.median(a, 0), ma.median(ints), ma.median(gone), ma.median(x, 1)
ma.average(a, 0), ma.average(a, weights=x), ma.average(a, 1, b), ma.dot(a, b), np.average(b)
m = ma.masked_less(x, -9) | return m.mean(), m.std(0), m.sum(1), m.count(), m.compressed()
m = ma.masked_less(single.data, 0) | return m.mean(0), m.max(), m.filled(0)
"""
ELEMENTS = """
b[0], b[k], bare[k], b[k] is ma.masked, b[k] + 1, 2 * b[1], np.sqrt(b[1]), float(b[k]), b[k] > 0
a - a.mean(), gone - gone.mean(), x - a.mean(), np.clip(x, a.min(), a.max()), ma.filled(b[k], 5.0)
[v for v in b], sum(b), ma.is_masked(b[k]), 1 if b[k] else 2, isinstance(b[k], float)
t = 0.0 | for v in a.ravel(): |  if v is not ma.masked: t += v | return t
t = 0.0 | for v in a.ravel(): t += v | return t
np.array([a.mean(), b.sum()]), np.array([row.sum() for row in a])
"""
INDEXING = """
a[1], a[:, k:], a[[0, 2]], a[x > 0], a[a > 0], x[a > 0], bare[None], b[::-1], a.take([0, 1], 1)
a.T, a.reshape(2, 6), a.ravel(), a.copy(), np.transpose(a), b.repeat(2), b.astype(int), a.round(1)
a[0] = 1.0 | a[1, k] = ma.masked | a[2] = b | b[b < 0] = 0 | x[0] = b | return a
bare[1] = ma.masked | return bare
for i in range(k): bare[i] = b[i + 1] | return None
m = ma.masked_less(x, -9) | for i in range(k): m[i, i] = ma.masked | return m
v = a[1] | v[0] = ma.masked | c = copy.copy(b) | c[0] = ma.masked | return v, c
d = copy.deepcopy(b) | d[k] = 1 | return d
a.mask[0] = True | a.data[1] = 0 | b.mask = False | return a
bare.mask = [1, 0, 0, 0] | bare.fill_value = 3 | return bare
a.filled(), b.filled(), a.filled(np.nan), ints.filled(), bare.filled(0), a.filled(x), b.real
m = a if x[0, 0] > 0 else ma.array(x) | return m * 2
"""
PLAIN_NUMPY = """
np.asarray(a), np.array(b), np.asanyarray(a), np.array(b, subok=True), np.array([b, b])
np.where(a > 0, a, 0), np.concatenate([b, bare]), np.zeros_like(a), np.interp(b, x[0], x[1])
np.diff(a), np.clip(a, -1, 1), np.nonzero(b), np.atleast_2d(b), np.squeeze(b[None]), np.flip(b)
np.sort(b), ma.sort(a, 1), np.argsort(b), np.isclose(a, b), np.polyval([1, 2], b), np.copy(b)
c = b * 2 | np.place(c, x[0] > 0, 1.0) | np.putmask(b, x[0] < 0, 5.0) | return c
np.dot(x, b), np.dot(np.eye(4), b), np.dot(b, b), np.dot(a, x.T), np.dot(a, np.eye(4))
np.nanmean(a), np.nansum(a, 0), np.stack([b, b]), np.percentile(b.compressed(), 50), np.median(b)
"""


GROUPS = (ASKING, MAKING, ARITHMETIC, REDUCING, ELEMENTS, INDEXING, PLAIN_NUMPY)


@pytest.mark.parametrize("source", [case for group in GROUPS for case in cases(group)])
def test_values(source):
    ours, theirs = compiled_and_plain(source, "reference")
    assert_same(ours(), theirs(), strict="count" not in source)


ON_CPU = """
m = ma.masked_less(x, 0) | return m / b, np.log(m).mean(0), m.std(), m[m > 0.5], m[0, k]
o = ma.zeros(4) | for i in range(4): o[i] = b[i] * 2 | return o
t = b | for i in range(k): t = t * 2 + np.sqrt(t) | return t
r = [b * i for i in range(k + 20)] | return r[k], ma.stack(r).sum()
m = ma.masked_less(x, -9) | x[m.mask] = 0 | return m.mask.any(), np.sum(m.mask)
if ma.is_masked(a): a = a.filled(0) | return a
"""


@pytest.mark.parametrize("source", cases(ON_CPU))
def test_machine_code(source):
    ours, theirs = compiled_and_plain(source, "cpu")
    assert_same(ours(), theirs())


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
@pytest.mark.parametrize("call", ["np.put(c, [2], 1.0)", "ma.put(d, [0], ma.masked)"])
def test_what_python_does_to_a_mask_is_taken_back(call):
    ours, theirs = compiled_and_plain(f"c, d = b * 2, bare * 2 | {call} | return c, d", "reference")
    assert_same(ours(), theirs())


REFUSED = """
x - gone.mean()
x[0, 0] = b[k] | return x
np.array([b[1], b[k]])
b.flat[k]
ma.harden_mask(b)
b.fill_value = 0.0 | return b
np.isnan(b).filled()
x.dot(b)
"""


@pytest.mark.parametrize("source", cases(REFUSED))
def test_refusals(source):
    with pytest.raises(lg.CompileError) as error:
        compiled_and_plain(source, "reference")[0]()
    assert not isinstance(error.value, Fault)


def test_asking_about_a_plain_array_leaves_no_code():
    def careful(x):
        if np.ma.isMaskedArray(x) or np.ma.is_masked(x) or np.ma.getmask(x) is not nomask:
            return x.compressed()
        return np.ma.filled(np.asanyarray(np.ma.getdata(x)), np.nan) * 2

    _, only, _ = str(lg.jit(careful).lower(wave(5))).splitlines()
    assert "multiply" in only


class Station:
    def __init__(self):
        self.levels = np.ma.masked_invalid([1.0, np.nan, 3.0, -2.0])


def test_changes_between_calls_are_seen():
    station = Station()

    def f(scale):
        return (station.levels * scale).filled(), np.ma.is_masked(station.levels)

    compiled = lg.jit(f)
    for change in (
        lambda a: a,
        lambda a: a.__setitem__(0, np.ma.masked),
        lambda a: setattr(a, "mask", False),
        lambda a: a.shrink_mask(),
        lambda a: a.__setitem__(2, np.ma.masked),
        lambda a: setattr(a, "fill_value", np.nan),
    ):
        change(station.levels)
        for _ in range(5):  # The later calls take the native entry.
            assert_same(compiled(2.0), f(2.0))


def test_gradients_pass_over_what_is_masked():
    def loss(p, observed):
        model = np.ma.masked_less(p, -0.9)
        logs = np.ma.log(p) * observed
        return ((observed - model) ** 2).mean() + logs.sum() + np.sum((model / observed).std(0))

    observed = np.ma.masked_invalid(np.where(wave(3, 4) > 0.98, np.nan, wave(4, 3).T + 2))
    slope_agrees(lambda p: loss(p, observed), wave(3, 4))


def test_a_gradient_by_a_masked_array_and_a_map_over_one():
    a = np.ma.array(wave(3, 4), mask=wave(4, 3).T > 0.5, fill_value=7.0)
    slope = lg.grad(lambda a: (a**2).sum())(a)
    assert_same(opened(slope), ("masked array", 2 * a.filled(0), nomask, a.fill_value))
    assert_same(lg.jvp(lambda a: a**2, (a,), (a,))[1].data[~a.mask], 2 * a.compressed() ** 2)
    assert_same(opened(lg.vmap(lambda row: row - row.mean())(a)), opened(a - a.mean(1)[:, None]))
    assert_same(
        lg.vmap(lambda x: np.ma.masked_less(x, 0).mean())(a.data),
        np.ma.masked_less(a.data, 0).mean(1).data,
    )
