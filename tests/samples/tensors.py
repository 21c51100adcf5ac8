"""Products of tensors, and padding and splitting arrays."""

import numpy as np

from samples import complex_values, failing, smooth, values


@smooth
def einsum(A, v, S, ints, k):
    return (
        np.einsum("i,ij,j,ij->", A[:, 0], A, v, A),
        np.einsum("th,vh->tv", A, A[:k]),
        np.einsum("...ij,jk", S, A, optimize=True),
        np.einsum("bii->b", S),
        np.einsum("ij->", A),
        np.einsum("ba", A),
        np.einsum("bii->ib", S),
        np.einsum(A, [0, 1], v, [1], [1, 0]),
        np.einsum("ij,ij,->j", A[:1], A, 2),
    )


@smooth
def tensor_products(A, v, S, ints, k):
    return (
        np.tensordot(S, A, 1),
        np.tensordot(S, S, ([1, 0], [2, 0])),
        np.tensordot(A, A),
        np.tensordot(v, A[0], 0),
        np.kron(A[:k], v),
        np.kron(A[0, 0], 2),
        np.vecdot(A, v),
        np.vecdot(A, A, axis=0, keepdims=True),
        np.matvec(S, A[:, 0]),
        np.vecmat(A[:3, :4], S),
    )


@smooth
def padding(A, v, S, ints, k):
    return (
        np.pad(A, ((1, k), (0, 1)), constant_values=((1, 2), (3, v[0]))),
        np.pad(A, k, "edge"),
        np.pad(A[0], (11, k), "reflect"),
        np.pad(A, (1, 6), "wrap"),
        np.pad(A[0], 7, "symmetric"),
        np.pad(A[0], 3, "reflect", reflect_type="odd"),
    )


@smooth
def splitting(A, v, S, ints, k):
    return (
        *np.split(A, k),
        *np.split(A, [1, k], 1),
        *np.array_split(A, 3, -1),
        *np.hsplit(A[0], [-2]),
        *np.vsplit(A, 2),
        *np.dsplit(S, 2),
        *np.unstack(A, axis=1),
    )


@values
def einsum_dtypes_and_outputs(A, v, S, ints, k):
    return (
        np.einsum("ii->i", S[0]).fill(k),
        np.einsum("i,i", ints > 0, ints < 0),
        np.einsum("i->", ints.astype(np.int8) * 9),
        np.einsum("i,j", ints, ints, dtype=float),
        np.einsum("ij->j", A, out=v),
        np.dot(A, A.T, out=S[1]),
        np.matmul(A, v, S[2, :, 0]),
        np.outer(v[:4], v, A),
    )


@values
def other_options(A, v, S, ints, k):
    return (
        np.cross(A[:3], A[1:], axis=0),
        np.cross(A[:3], v[:3], 0, axisc=0),
        np.pad(ints, (1, k), "mean", stat_length=3),
        np.pad(A, 1, "maximum"),
        np.pad(v, (k, 3), "linear_ramp", end_values=(1, 2)),
        np.pad(v[:1], 3, "reflect"),
        np.pad([1, 2], [1]),
        np.split(ints, np.array([k, 1])),
    )


@complex_values
def complex_tensors(A, v, S, ints, k):
    return (
        np.einsum("ij,j,ik->k", A, v, A),
        np.tensordot(S, A, 1),
        np.vecdot(A, v),
        np.vecmat(A[0, :4], A),
        np.kron(v, A),
        np.pad(A, 1, "wrap"),
    )


failing(
    'np.einsum("ij,j->k", A, v)',
    'np.einsum("ij,i", A, v)',
    'np.einsum("ii", A)',
    "np.tensordot(A, A, 1)",
    "np.vecdot(A, v[:1])",
    "np.split(v, k)",
    "np.pad(v, -k)",
    'np.pad(v[:0], 1, "edge")',
)
