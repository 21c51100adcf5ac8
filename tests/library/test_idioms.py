"""What published packages do with arrays and iterables, besides computing with them."""

import collections
import inspect
import itertools
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from oracle import agrees, agrees_on, cases, define, wave

import loopgrad as lg

NAMES = {"as_strided": as_strided, "it": itertools, "sys": sys}

CALLS = """
as_strided(x, (len(x) - k + 1, k), x.strides * 2), as_strided(A, (k,), (sum(A.strides),))
as_strided(x[::-2], (2, 2), (-16, 0), writeable=False).flags.writeable, as_strided(A.T)
as_strided(column, (2, 2), column.strides * 2), column.strides, as_strided(x, (0, k), (800, 8))
w = as_strided(x, (2, 2), (8, 8)) | x[1] = 7 | return w.sum()
y = x * 2 | y.setflags(write=False) | y[0] = 1 | return y
y = x * 2 | z = y[1:] | y.flags['W'] = False | z[0] = 1 | return y, y.flags.writeable
np.require(x, None, 'W') is x, np.require(column, None, 'C'), np.require(A, 'f4', 'F').flags.fortran
np.require(x, None, 'CF')
y = np.zeros(0) | for v in x: y.resize(y.size + 1, refcheck=False); y[-1] = v | return y
y = A.copy() | y.resize(k, 2) | x.resize((2, 3)) | return y
with np.nditer([A, x[:4], None]) as i: |  for a, b, out in i: out[...] = a * b
    | \x20return i.operands[2]
for a in np.nditer(A, op_flags=['readwrite']): a *= 2 | return A
i, s = np.nditer(A, ['multi_index']), 0 | while not i.finished: s += i[0] * i.multi_index[0];
    i.iternext() | return s
for a in np.nditer(x): a[...] = 0 | return x
y = [x[0], *x[:k]] | y /= np.sum(x) | return y
y = [x[0]] | y -= 1 | return y
list(it.zip_longest(x[:k], x[:4], fillvalue=x[0])), list(it.islice(it.cycle(x[:2]), 5))
list(it.compress(x, x > 0)), list(it.dropwhile(lambda v: v > 0, x))
a, b = it.tee(x) | next(b) | return list(zip(a, b)), list(it.filterfalse(lambda v: v > 0, x))
x[x > 0][:, None].squeeze()
'numpy' in sys.modules, sys.modules.get('none such'), sys.modules['math'].pi
y = x[:3] if x[0] > 0 else np.array([1, 0, 0]) | return np.cross(y, x[3:]), y // 2, y.dtype.kind
y = x[:3] if x[0] < 0 else np.array([1, 0, 0]) | y[1] = 2.5 | return np.cross(y, x[3:]), y // 2
y = x[:4] if x[0] > 0 else A | return np.atleast_2d(y).sum(0), y.ndim
y = np.zeros(2, int) | for v in x: y = y + v if v < 0 else y | return y * 1.5
n = float('inf') | for v in x: n = min(n, int(9 * v * v) + 1) | return x[n], x[:n], np.ones(n)
n = np.inf | for v in x: |  for u in x: n = min(n, int(9 * u * v) + 12) | return np.ones(n)
n = float('inf') | for v in x: n = 2 if v > 9 else n | return np.ones(n)
x.flags.writeable = True | y = x * 2 | y.flags.writeable = False | return y.flags.writeable
inputs == 'name', 'name' != inputs
eval('np.sin' if x[0] > 0 else 'np.cos')(x), eval(' 2.5')
"""


def inputs():
    return {"x": wave(6), "A": wave(3, 4), "column": wave(4, 3)[:, 1], "k": 3}


@pytest.mark.parametrize("source", cases(CALLS), ids=lambda line: line[:30])
def test_agrees(source):
    agrees_on(source, inputs, "reference", inputs=inputs, **NAMES)


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("as_strided(x, (2, 2), (8, 8))[0] = 1", "Writing through"),
        ("return as_strided(x, (7,), (8,)).sum()", "not the array's"),
        ("return as_strided(x, (2,), (4,)).sum()", "not the array's"),
        ("x.setflags(write=False)", "that compiled code made"),
        ("x.resize(9, refcheck=False)", "that compiled code made"),
        ("y = x * 2; z = y[1:]; y.resize(9, refcheck=False); return z", "after `resize`"),
        ("return x[x == x[0]].squeeze()", "drops an axis"),
        ("return eval('x')", "local variable"),
    ],
)
def test_refusals(source, problem):
    with pytest.raises(lg.CompileError, match=problem):
        lg.jit(define(f"def f(x):\n {source}", **NAMES), backend="reference")(wave(6))


def test_a_read_only_argument_is_copied_if_it_must_be_written():
    def centred(x):
        x = np.require(x, requirements="W")
        x -= x.mean()
        return x

    frozen, compiled = np.broadcast_to(wave(6), 6), lg.jit(centred, backend="reference")
    np.testing.assert_allclose(compiled(frozen), centred(frozen))
    agrees(centred, wave(6), compiled=compiled)


class Poses(collections.UserList):
    def __init__(self, first, scale=2.0):
        super().__init__([first])
        self.scale = scale

    def __getitem__(self, i):
        return self.data[i] * self.scale


def test_a_user_list_that_lists_its_options():
    def f(x):
        poses = Poses(x)
        poses.append(x + 1)
        spec = inspect.getfullargspec(poses.__init__)
        return sum(poses), len(poses), spec.args, spec.defaults

    agrees(f, wave(3), backend="reference")


def test_a_count_is_not_changed_by_fusing_a_multiply_add():
    def lengths(dt):
        return np.array([len(np.arange(dt, n * dt + dt, dt)) for n in range(1, 200)])

    agrees(lengths, 0.1)
