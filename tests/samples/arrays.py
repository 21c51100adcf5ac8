"""Making, viewing, joining, multiplying and sorting arrays."""

import numpy as np

import loopgrad as lg
from samples import failing, smooth, values


@smooth
def matrix_products(A, v, S, ints, k):
    return (
        A @ v,
        v @ A.T,
        A @ A.T,
        S @ A,
        A.T @ S,
        S @ S[:1],
        np.matmul(v, v),
        A.dot(v),
        np.dot(S, S),
        np.dot(2, A),
    )


@smooth
def outer_inner_and_cross(A, v, S, ints, k):
    return (
        np.outer(A, v),
        np.inner(A, A),
        np.vdot(A, A),
        np.cross(A[:, :3], v[:3]),
        np.add.outer(A, v),
    )


@smooth
def diagonals_and_triangles(A, v, S, ints, k):
    return (
        np.trace(A),
        A.trace(1),
        np.diag(A),
        np.diag(A[0], -k),
        np.diagonal(S, 1, 1, 2),
        A.diagonal(-1),
        np.triu(A, 1),
        np.tril(A),
    )


@smooth
def transposes(A, v, S, ints, k):
    return (
        A.T,
        A.transpose(1, 0),
        np.transpose(S, (1, 0, 2)),
        np.permute_dims(A),
        np.swapaxes(S, 0, -1),
        A.swapaxes(0, 1),
        np.moveaxis(S, 0, -1),
    )


@smooth
def reshapes(A, v, S, ints, k):
    return (
        A.reshape(k, -1),
        np.reshape(A.T, 20),
        A[:, ::2].reshape(2, 2, 3),
        A.ravel(),
        np.ravel(A.T),
        A.flatten(),
    )


@smooth
def added_dropped_and_flipped_axes(A, v, S, ints, k):
    return (
        np.expand_dims(A, (0, 2)),
        np.squeeze(A[:1]),
        A[None].squeeze(0),
        np.atleast_1d(A[0, 0]),
        np.atleast_2d(v),
        np.flip(A),
        np.flip(A, 1),
        np.real(A),
        A.real,
    )


@smooth
def repetition(A, v, S, ints, k):
    return (
        np.broadcast_to(A[:, :1], (k, 4, 3)),
        np.tile(A, k),
        np.tile(v, (2, 3)),
        np.repeat(A, k, 1),
        A[0].repeat([1, 0, 2, 0, 1]),
    )


@smooth
def padding_and_triangle_indices(A, v, S, ints, k):
    return (
        np.pad(A, 1),
        np.pad(A[0], (k, 0), constant_values=3),
        np.pad(A, ((0, 1), (k, 1))),
        A[np.triu_indices(4, 1)],
        A[np.tril_indices(k)],
    )


@smooth
def rolls_differences_and_takes(A, v, S, ints, k):
    return (
        np.roll(A, k),
        np.roll(A, -7, 1),
        np.roll(A, (1, k), (0, 1)),
        np.diff(A),
        np.diff(A, 2, 0),
        np.take(A, [7, 0]),
        A.take([1], 1),
    )


@smooth
def sorts(A, v, S, ints, k):
    return np.sort(A), np.sort(A, 0), np.sort(A, None), np.take_along_axis(A, np.argsort(-A), 1)


@smooth
def arrays_of_values(A, v, S, ints, k):
    return (
        np.array([[A[0, 0], 1], [k, A[1, 1]]]),
        np.asarray(A),
        np.asanyarray([v, A[0]]),
        np.copy(A),
        A.copy(),
        np.ascontiguousarray(A.T),
        np.float64(A[0, 0]),
        np.full((2, 5), A[1]),
    )


@smooth
def ramps_and_fills(A, v, S, ints, k):
    return (
        np.linspace(A[0, 0], A[1, 1], 5),
        np.linspace(A[0], v, k, endpoint=False),
        np.full_like(A, A[0, 0]),
    )


@values
def blank_arrays(A, v, S, ints, k):
    return (
        np.zeros(k),
        np.ones((k, 3), int),
        np.zeros_like(ints),
        np.ones_like(A, bool),
        np.empty((k, 0)),
        np.empty_like(A[:0]),
        np.zeros(()),
    )


@values
def identities_and_ranges(A, v, S, ints, k):
    return (
        np.eye(3),
        np.eye(k, 4, 1, int),
        np.identity(k),
        np.tri(3, k),
        np.arange(k),
        np.arange(9, k, -3),
        np.arange(0.5, k, 0.3),
        np.arange(k, dtype=np.float32),
    )


@values
def inspection(A, v, S, ints, k):
    return (
        np.shape(A),
        np.ndim(v),
        np.size(S),
        A.shape,
        A.ndim,
        A.size,
        A.dtype,
        np.isscalar(k),
        np.isscalar(A),
        np.result_type(ints, 1.0),
        np.finfo(A.dtype).eps,
    )


@values
def casts(A, v, S, ints, k):
    return (
        A.astype(np.float32),
        np.astype(v, int),
        np.int8(k),
        np.bool_(ints),
        np.uint16(ints),
        np.int32(v[0]),
        np.float32(0.1) * k,
        np.float16(k) / 3,
        np.datetime64("2020-02-27") + np.timedelta64(k, "D"),
        np.int16(1),
        np.int64(v),
        np.uint8(k),
        np.uint32(k),
        np.uint64(k),
        np.longlong(k) + 0.5,
        np.ulonglong(k) + 0.5,
    )


@values
def indices_of_extrema_and_order(A, v, S, ints, k):
    return (
        A.argmax(),
        np.argmax(A, 0),
        np.argmin(A, 1, keepdims=True),
        ints.argmin(),
        np.argmax(A > 0.5),
        A.argsort(0),
        np.argsort(ints // 5, kind="stable"),
    )


@values
def searches(A, v, S, ints, k):
    return (
        np.nonzero(A > 0),
        ints.nonzero(),
        np.flatnonzero(ints > 0),
        np.where(v > 0),
        np.searchsorted(np.sort(v), A),
        np.sort(ints).searchsorted(ints[0], "right"),
    )


@values
def writes_in_place(A, v, S, ints, k):
    return (
        A.fill(k),
        np.fill_diagonal(S[0], v),
        v.sort(),
        np.add.at(ints, [0, 0, k], 5),
        np.subtract.at(S, (1, [2, 2]), v[:4]),
    )


@smooth
def layouts(A, v, S, ints, k):
    grown, frozen = A[0].copy(), A * 2
    grown.resize(k + 5, refcheck=False)
    frozen.setflags(write=False)
    windows = np.lib.stride_tricks.as_strided(A[1:], (k, 3, 2), (A.strides[0], 8, -8))
    return grown, windows, np.require(frozen, float, "FW"), np.require(A, None, ["C"]).__array__()


@values
def polynomial_objects(A, v, S, ints, k):
    return lg.grad(lambda c: np.poly1d(c).deriv()(0.3))(v)


@values
def iterators_and_flags(A, v, S, ints, k):
    both, flags = np.broadcast(A, k), A.T.flags
    return (
        (both.shape, both.size, sum(x * y for x, y in both), v.__len__(), np.isfortran(A.T)),
        (flags.c_contiguous, flags["F_CONTIGUOUS"], flags.writeable, np.diag(A).flags["W"]),
        (S[1, ::-2].T.strides, ints.strides, [x * y for x, y in np.nditer([A, v])]),
    )


failing(
    "np.take(v, v)",
    "A.reshape(3, -1)",
    "A.reshape(k, k)",
    "A @ A",
    "np.array([v, v[:k]])",
    "np.zeros(-k)",
    "np.zeros(v[0])",
    "np.broadcast_to(v, (k,))",
    "np.diag(A).fill(0)",
)
