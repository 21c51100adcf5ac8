"""Runs one-line programs on sparse matrices, and holds them to SciPy."""

import re
import warnings

import numpy as np
import pytest
from oracle import assert_same, define, wave
from scipy import sparse
from scipy.sparse import linalg

import loopgrad as lg

ROWS, COLUMNS = np.array([3, 0, 1, 2, 0, 3, 1, 0, 2]), np.array([3, 0, 1, 2, 2, 1, 0, 2, 3])
DENSE = np.where(wave(4, 4) > 0, wave(4, 4), 0)
NAMES = {"sp": sparse, "sla": linalg, "I": ROWS, "J": COLUMNS, "D": DENSE, "v": wave(4) + 2}
NAMES["E"] = sparse.csr_array(DENSE)
# A case may use these. `C` has a duplicate, and `S` is symmetric and positive definite.
PRELUDE = {
    "C": "sp.coo_array((x, (I, J)), shape=(4, 4))",
    "A": "sp.csr_array((x, (I, J)))",
    "M": "sp.csc_matrix((x, (I, J)))",
    "G": "sp.diags([x[:3], x[3:7]], [1, 0])",
    "S": "sp.diags_array([x[:8], x + 4, x[:8]], offsets=[-1, 0, 1], format='csc')",
    "b": "np.cos(x)",
}
X = wave(9)


def rows(table):
    """A case for each line. Only those with a star run by default."""
    lines = [line.strip() for line in table.strip().splitlines()]
    return [x[2:] if x[0] == "*" else pytest.param(x, marks=pytest.mark.slow) for x in lines]


def program(source):
    """The function of `x` for an expression, or statements that return. ` | ` starts a line."""
    used = [name for name in PRELUDE if re.search(rf"(?<![\w.']){name}\b(?![=(])", source)]
    lines = [f"{name} = {PRELUDE[name]}" for name in used]
    lines += source.split(" | ") if "return " in source else [f"return {source}"]
    return define("def f(x):\n " + "\n ".join(lines), **NAMES)


def in_scipy(f, *args):
    with warnings.catch_warnings(action="ignore"):
        return f(*args)


def opened(value):
    """All that tells one sparse matrix from another."""
    if isinstance(value, tuple | list):
        return tuple(map(opened, value))
    if isinstance(value, np.matrix):
        return "np.matrix", np.asarray(value)
    if not sparse.issparse(value):
        return value
    own = [getattr(value, name, None) for name in ("indices", "indptr", "coords", "offsets")]
    return type(value), value.shape, value.nnz, value.toarray(), own, value.tocoo().data


def value_agrees(source, x=X, backend="reference", rtol=None):
    f = program(source)
    got = lg.jit(f, backend=backend)(x.copy())
    assert_same(opened(got), opened(in_scipy(f, x.copy())), rtol)


def scalar_of(f):
    def total(x):
        found, result = 0.0, f(x)
        for y in result if isinstance(result, tuple) else (result,):
            y = np.ravel(y.toarray() if sparse.issparse(y) else np.asarray(y))
            found += np.sum(np.sin(y.real + 0.5 * y.imag + np.arange(len(y))))
        return found

    return total


def differences(f, x, h=1e-5):
    return np.array([in_scipy(f, x + d) - in_scipy(f, x - d) for d in h * np.eye(len(x))]) / (2 * h)


def slopes_agree(source, x=X, backend="reference", modes="r"):
    """`modes`: reverse, forward, the Hessian, reverse over forward, and `vmap` of the gradient."""
    f, direction = scalar_of(program(source)), np.cos(np.arange(len(x)))

    def run(function, *args):
        return lg.jit(function, backend=backend)(*args)

    def check(got, want, tolerance=1e-6):
        np.testing.assert_allclose(got, want, tolerance, tolerance * max(1, np.abs(want).max()))

    slope = differences(f, x)
    if "r" in modes:
        value, found = run(lg.value_and_grad(f), x)
        check(value, in_scipy(f, x))
        check(found, slope)
    if "f" in modes:
        check(run(lambda x: lg.jvp(f, (x,), (direction,))[1], x), slope @ direction)
    if {"h", "o"} & set(modes):
        curvature = differences(lambda y: differences(f, y, 1e-4), x, 1e-4)
    if "h" in modes:
        check(run(lg.hessian(f), x), curvature, 1e-4)
    if "o" in modes:
        found = run(lg.grad(lambda x: lg.jvp(f, (x,), (direction,))[1]), x)
        check(found, curvature @ direction, 1e-4)
    if "v" in modes:
        lanes = np.stack([x, 0.9 * x + 0.01])
        check(run(lg.vmap(f), lanes), [in_scipy(f, y) for y in lanes])
        check(run(lg.vmap(lg.grad(f)), lanes), [slope, differences(f, lanes[1])])
