"""Grids, blocks, selections, edits, sorts and sets."""

import numpy as np

from samples import complex_values, failing, smooth, values


@smooth
def grids(A, v, S, ints, k):
    return (
        np.logspace(A[0, 0], 1, 4),
        np.logspace(A[0], 1, k, base=v * v, axis=1),
        np.geomspace(A[0, 0], 5, 4),
        np.geomspace(-(A[0] ** 2), -3, 3, False),
        *np.linspace(A[0], 2, 3, retstep=True, axis=-1),
        *np.meshgrid(A[0], A[:, 1]),
        *np.meshgrid(A[0], v, [1, 2], indexing="ij", sparse=True),
        np.vander(A[0]),
        np.vander(A[1], k, True),
        np.diagflat(A[:k, :2], -1),
        np.fromfunction(lambda i, j, s: i * s + j, (k, 3), s=A[0, 0]),
    )


@smooth
def blocks_and_index_tricks(A, v, S, ints, k):
    return (
        np.r_[A[0], k, 0:1:3j, [1, 2]],
        np.c_[A, A[:, 0]],
        np.r_["0,2", A[0], v],
        np.r_["1,2,0", A[0], :5],
        np.block([[A, A[:, :1]], [v, 1]]),
        np.block([A[0, 0], v]),
        A[np.ix_([0, k], v > 0)],
        A[np.s_[1:, ::k]],
        A[np.index_exp[k]],
        A[np.triu_indices_from(A, k)],
        A[np.tril_indices_from(A, -1)],
        A[np.diag_indices(k)],
    )


@smooth
def orders_rotations_and_windows(A, v, S, ints, k):
    return (
        A.reshape(5, 4, order="F"),
        A.ravel("F"),
        A.T.ravel("K"),
        A.flatten("F"),
        np.reshape(A, -1, copy=True),
        A.mT,
        np.matrix_transpose(S),
        np.flipud(A),
        np.fliplr(A),
        np.rot90(A),
        np.rot90(S, -1, (2, 0)),
        np.rot90(A, k),
        np.atleast_3d(A),
        *np.atleast_2d(v, 1),
        *np.broadcast_arrays(A, v),
        np.lib.stride_tricks.sliding_window_view(A, (k, 3)),
        np.lib.stride_tricks.sliding_window_view(A, 3, 1),
    )


@smooth
def selections(A, v, S, ints, k):
    return (
        np.take(A, [30, -1], mode="wrap"),
        A.take([9, -k], 1, mode="clip"),
        np.take_along_axis(A, ints, None),
        np.choose(v > 0, [A, 1.5]),
        (ints[:5] % 4).choose(A),
        np.compress([0, 1, 1], A, 0),
        A.compress(v > 0, 1),
        np.extract(A > 0, A),
        A.T.flat[k],
        A.flat[1::6],
        A.flat[[3, 3]],
        sum(x * x for x in A.T.flat),
    )


@smooth
def edits(A, v, S, ints, k):
    return (
        np.delete(A, k, 1),
        np.delete(A, [0, -1]),
        np.delete(A, np.s_[::k], 0),
        np.insert(A, k, v, 0),
        np.insert(A[0], [3, 0, 3], v[:3]),
        np.insert(A, [1], 0, 1),
        np.resize(A, (k, 13)),
        np.diff(A, prepend=0, append=A[:, :k]),
        np.ediff1d(A, 1, v),
        np.apply_along_axis(lambda x, s: x[:2] * x.sum() * s, 0, A, k),
        np.apply_along_axis(np.max, 1, S),
        np.vectorize(lambda x, y: x * y if x > 0 else -x)(A, k),
        np.frompyfunc(lambda x: x * x, 1, 1)(v).astype(float),
    )


@smooth
def partitions_and_long_sorts(A, v, S, ints, k):
    return (
        np.partition(A, k)[:, k],
        np.partition(A, (1, -1), None)[-1],
        np.unique(A),
        np.union1d(A, v),
        np.sort(np.sin(A[0, 0] * np.arange(600)))[::50],
    )


@values
def options_of_creation(A, v, S, ints, k):
    return (
        np.array(v, ndmin=3),
        np.array(A, order="F").ravel("A"),
        np.asarray(A, copy=True),
        np.asfortranarray(A.T),
        np.zeros((k, 3), order="F", like=A),
        np.ones_like(A, None, "C", True, 3),
        A.astype(int, casting="unsafe"),
        A.view(),
        np.from_dlpack(v),
        np.fromiter(range(9), float, k),
        np.fromiter(ints, np.int8),
        np.complex64(k),
        np.complex128(v),
    )


@values
def items_and_attributes(A, v, S, ints, k):
    return (
        A.tolist(),
        np.arange(20 + k).tolist(),
        A.item(7),
        A.item(1, k),
        A[:1, :1].item(),
        A.itemsize,
        A.nbytes,
        np.size(A, 1),
        A.to_device(A.device),
        A.__array_namespace__().pi,
        np.isdtype(A.dtype, "real floating"),
        np.can_cast(ints, float),
        np.finfo(v[0]).eps,
        np.iinfo(ints.dtype).max,
        np.common_type(ints),
        np.broadcast_shapes((k, 1), 3),
        len(A.flat),
        A.flat.copy(),
    )


@values
def index_grids(A, v, S, ints, k):
    return (
        np.indices((k, 3)),
        np.indices((2, k), float, True),
        np.mgrid[:k, 1:7:2],
        np.mgrid[0:1:3j, :k],
        np.mgrid[-1:1:5j],
        np.ogrid[0:1:0.3, :k],
        np.ogrid[k:5],
        np.r_[1, 2.5, ints],
        np.r_[ints.astype(np.int8), 1],
        np.diag_indices_from(S[0]),
        np.mask_indices(3, np.triu, 1),
        np.triu_indices(3, -k, 5),
        np.tril_indices(5, k, 3),
        np.triu_indices(k, 9),
    )


@values
def puts_and_flat_indices(A, v, S, ints, k):
    return (
        np.put(A.T, [0, 7, -1], [1, 2]),
        v.put(9, k, "clip"),
        np.put_along_axis(S, S.argmax(1, keepdims=True), 0, 1),
        np.place(S[0], S[0] > 0, [5, 6]),
        np.putmask(S[1], S[1] < 0, v),
        np.fill_diagonal(A.T[:, :2], 3, True),
        np.take(v, [0, 1], out=A[0, :2]),
        np.unravel_index(A.argmax(), A.shape),
        np.unravel_index(abs(ints), (3, k, 2), "F"),
        np.ravel_multi_index((ints, k), (4, 3), "wrap"),
        np.ravel_multi_index([[1, 0], [2, 1]], (k, 3), order="F"),
    )


@values
def searches_and_indirect_sorts(A, v, S, ints, k):
    return (
        np.argwhere(A > 0),
        np.argwhere(k),
        np.searchsorted(v, A, "right", np.argsort(v)),
        np.lexsort((ints, ints > 0)),
        np.lexsort(S > 0, 0),
        np.argpartition(v, k)[k],
        A.argpartition(1, 0)[1],
        np.trim_zeros(np.r_[0, ints, 0, 0]),
        np.trim_zeros(np.pad(A, 1), "b"),
        np.delete(v, v > 0),
        np.insert(ints, ints > 0, 0),
        v[:2].partition(1),
    )


@values
def unique(A, v, S, ints, k):
    return (
        np.unique(ints, True, True, True),
        np.unique(S > 0, True, True, True, 1),
        np.unique(np.sqrt(A), return_counts=True),
        np.unique(ints[:0]),
        np.sort(np.unique_values(ints)),
    )


@values
def membership(A, v, S, ints, k):
    return (
        np.unique_all(A > 0),
        np.unique_counts(ints).counts,
        np.unique_inverse(ints),
        np.isin(ints, [7, k]),
        np.isin(ints, range(-9, 30, 2), invert=True),
        np.setdiff1d(ints, [3]),
        np.setxor1d(ints, [3, 4], False),
    )


@values
def intersections_and_stable_sorts(A, v, S, ints, k):
    return (
        np.intersect1d(ints, [8, 7, k]),
        np.intersect1d(ints, [8, 7, k], return_indices=True),
        np.sort(np.sqrt(S), None),
        np.argsort(S > 0, None, stable=True),
        np.sort(np.resize(S, (40, 20)), 0),
        np.argsort(np.resize(ints, 300 * k), kind="stable"),
    )


@complex_values
def sorts_sets_and_grids(A, v, S, ints, k):
    return (
        np.sort(A - A.real),
        np.argsort(v),
        np.unique(np.r_[v, v.conj(), v]),
        np.searchsorted(np.sort(v), A),
        np.isin(A, A[0]),
        np.linspace(v, 1, 3),
        np.geomspace(v[0], v[1], 4),
        np.vander(v),
        np.r_[v, 1],
        v.tolist(),
        A.item(3),
        np.nonzero(A),
        np.sort(np.where(A.real > 0, A, np.sqrt(A.imag) + 1j), None),
        np.delete(v, 1),
        np.cross(v[:3], v[2:]),
    )


failing(
    "np.asarray([1.0], copy=False)",
    'A.astype(int, casting="safe")',
    "A.item()",
    "np.block([[v], v])",
    "np.choose(ints, [1, 2])",
    "np.unravel_index(20, A.shape)",
    "np.ravel_multi_index((k, 0), (2, 2))",
    "np.delete(v, 5)",
    "np.insert(v, 6, 0)",
    "np.partition(v, 5)",
    "np.broadcast_shapes(k, 3)",
    "np.lib.stride_tricks.sliding_window_view(v, 6)",
)
