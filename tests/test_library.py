"""Every library function against NumPy, from sample calls."""

import inspect
import re

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave

from loopgrad.frontend import registry

ARGS = (wave(4, 5), wave(5) * 2, wave(3, 4, 4) + np.eye(4), wave(6, dtype=int), 2)

# Each line is compiled as one function, of `A, v, S, ints, k`. Those of SMOOTH are differentiated.
SMOOTH = """
np.sum(A), A.sum(0), A.sum((0, -1), keepdims=True), np.sum([v, v], 1), A[:0].sum(0), np.sum(A[0, 0])
A.max(), np.min(A, 1), np.amax(A, 0, keepdims=True), np.amin(A), np.ptp(A, 0), np.max(A), A.min()
A.mean(), np.mean(A, 1), A.var(0, ddof=1), np.var(A), np.std(A, keepdims=True), A.std(1)
A.prod(), np.prod(A, 0), np.prod(A[:, :0], 1), A.prod(1, keepdims=True)
A.cumsum(), np.cumsum(A, 1), np.cumprod(A, 0), A.cumprod()
A @ v, v @ A.T, A @ A.T, S @ A, A.T @ S, S @ S[:1], np.matmul(v, v), A.dot(v), np.dot(S, S), np.dot(2, A)
np.outer(A, v), np.inner(A, A), np.vdot(A, A), np.cross(A[:, :3], v[:3]), np.add.outer(A, v)
np.trace(A), A.trace(1), np.diag(A), np.diag(A[0], -k), np.diagonal(S, 1, 1, 2), A.diagonal(-1), np.triu(A, 1), np.tril(A)
A.T, A.transpose(1, 0), np.transpose(S, (1, 0, 2)), np.permute_dims(A), np.swapaxes(S, 0, -1), A.swapaxes(0, 1), np.moveaxis(S, 0, -1)
A.reshape(k, -1), np.reshape(A.T, 20), A[:, ::2].reshape(2, 2, 3), A.ravel(), np.ravel(A.T), A.flatten()
np.expand_dims(A, (0, 2)), np.squeeze(A[:1]), A[None].squeeze(0), np.atleast_1d(A[0, 0]), np.atleast_2d(v), np.flip(A), np.flip(A, 1), np.real(A), A.real
np.broadcast_to(A[:, :1], (k, 4, 3)), np.tile(A, k), np.tile(v, (2, 3)), np.repeat(A, k, 1), A[0].repeat([1, 0, 2, 0, 1])
np.concatenate((A, A[:k])), np.concatenate([A, v], None), np.stack((v, A[0]), 1), np.vstack((A, v)), np.hstack((A, A)), np.column_stack((A.T, v)), np.append(A, 3)
np.pad(A, 1), np.pad(A[0], (k, 0), constant_values=3), np.pad(A, ((0, 1), (k, 1))), A[np.triu_indices(4, 1)], A[np.tril_indices(k)]
np.roll(A, k), np.roll(A, -7, 1), np.roll(A, (1, k), (0, 1)), np.diff(A), np.diff(A, 2, 0), np.take(A, [7, 0]), A.take([1], 1)
np.sort(A), np.sort(A, 0), np.sort(A, None), np.take_along_axis(A, np.argsort(-A), 1)
np.where(A > 0, A, v), np.where(A > 0, 1, A), np.clip(A, -0.5, v * v), A.clip(max=0.1), np.logaddexp(A, v)
np.array([[A[0, 0], 1], [k, A[1, 1]]]), np.asarray(A), np.asanyarray([v, A[0]]), np.copy(A), A.copy(), np.ascontiguousarray(A.T), np.float64(A[0, 0]), np.full((2, 5), A[1])
np.linspace(A[0, 0], A[1, 1], 5), np.linspace(A[0], v, k, endpoint=False), np.full_like(A, A[0, 0])
sum(A), sum(x * x for x in A[0]), max(A[0]), min(A[0, 0], A[1, 1], 0.3), abs(A), pow(A, 2), float(A[0, 0]), A[0].tolist(), A[:1, :1].item()
"""
OTHERS = """
np.zeros(k), np.ones((k, 3), int), np.zeros_like(ints), np.ones_like(A, bool), np.empty((k, 0)), np.empty_like(A[:0]), np.zeros(())
np.eye(3), np.eye(k, 4, 1, int), np.identity(k), np.tri(3, k), np.arange(k), np.arange(9, k, -3), np.arange(0.5, k, 0.3), np.arange(k, dtype=np.float32)
np.shape(A), np.ndim(v), np.size(S), A.shape, A.ndim, A.size, A.dtype, np.isscalar(k), np.isscalar(A), np.result_type(ints, 1.0), np.finfo(A.dtype).eps
A.astype(np.float32), np.astype(v, int), np.int8(k), np.bool_(ints), np.uint16(ints), np.int32(v[0]), np.float32(0.1) * k, np.int16(1), np.int64(v), np.uint8(k), np.uint32(k), np.uint64(k), np.longlong(k) + 0.5, np.ulonglong(k) + 0.5
ints.sum(), ints.astype(np.uint8).sum(), (A > 0).sum(0), ints.mean(), ints.prod(), ints.cumsum(), ints @ ints, (A > 0) @ (v > 0), ints.max()
np.any(A > 0.9), (A > 0).any(0), np.all(A, 1), A[:0].all(), np.count_nonzero(ints), any(ints > 7), all([k, ints[0]])
A.argmax(), np.argmax(A, 0), np.argmin(A, 1, keepdims=True), ints.argmin(), np.argmax(A > 0.5), A.argsort(0), np.argsort(ints // 5, kind="stable")
np.nonzero(A > 0), ints.nonzero(), np.flatnonzero(ints > 0), np.where(v > 0), np.searchsorted(np.sort(v), A), np.sort(ints).searchsorted(ints[0], "right")
np.round(v * 10), A.round(2), np.around(ints, -1), np.clip(ints, -k, 3), np.isclose(A, A + 1e-7), np.allclose(A, 0), np.array_equal(A, A), np.array_equal(v, A[0, :k])
A.fill(k), np.fill_diagonal(S[0], v), v.sort(), np.add.at(ints, [0, 0, k], 5), np.subtract.at(S, (1, [2, 2]), v[:4])
len(A), len(range(k, 9, 2)), list(range(k)), tuple(v), dict(a=k).get("a"), {"a": k}.get("b", 0), [k] * 2 + [v], (k, 1) == (2, 1), k in (1, 2), divmod(k, 3), round(v[0]), int(v[1]), bool(k)
isinstance(A, np.ndarray), isinstance(k, int | float), type(k) is int, callable(abs), getattr(A, "T"), A[slice(k)], list(zip(v, ints)), list(enumerate(reversed(v)))
"""
FAILING = """
np.take(v, v)
A[:0].max()
A.sum(2)
A.reshape(3, -1)
A.reshape(k, k)
A @ A
np.concatenate((A, A.T))
np.array([v, v[:k]])
np.zeros(-k)
np.zeros(v[0])
np.broadcast_to(v, (k,))
np.diag(A).fill(0)
bool(A)
float(v)
len(k)
(1, 2)[k]
{"a": 1}["b"]
"""


def function_of(line):
    return define(f"def f(A, v, S, ints, k):\n    return {line}")


@pytest.mark.parametrize("line", (SMOOTH + OTHERS).replace("\n\n", "\n").strip().splitlines())
def test_values(line, backend):
    function_of(line)(*(np.copy(x) if isinstance(x, np.ndarray) else x for x in ARGS))
    agrees(function_of(line), *ARGS, backend=backend, strict="min(A[0, 0]" not in line)


@pytest.mark.parametrize("line", SMOOTH.strip().splitlines())
def test_gradients(line):
    parts = function_of(line)

    def loss(*args):
        return sum([np.sum(np.sin(np.ravel(x) + np.arange(np.size(x)))) for x in parts(*args)])

    slope_agrees(loss, *ARGS)


@pytest.mark.parametrize("line", FAILING.strip().splitlines())
def test_exceptions(line):
    with pytest.raises((ValueError, TypeError, LookupError)):
        function_of(line)(*ARGS)
    agrees(function_of(line), *ARGS)


def test_every_numpy_function_has_a_sample():
    sampled = set(re.findall(r"\.(\w+)", SMOOTH + OTHERS))
    targets = [target for target, _ in registry.functions()]
    names = {t.__name__ for t in targets if inspect.getmodule(t) is np and t is not np.bool}
    names |= {name for kind, name in registry.METHODS if kind is np.ndarray}
    assert len(names) > 100
    assert names <= sampled
