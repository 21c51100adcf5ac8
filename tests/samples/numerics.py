"""Elementwise functions and reductions."""

import cmath
import math

import numpy as np

from samples import complex_values, failing, smooth, values


@smooth
def sums(A, v, S, ints, k):
    return (
        np.sum(A),
        A.sum(0),
        A.sum((0, -1), keepdims=True),
        np.sum([v, v], 1),
        A[:0].sum(0),
        np.sum(A[0, 0]),
    )


@smooth
def extrema(A, v, S, ints, k):
    return (
        A.max(),
        np.min(A, 1),
        np.amax(A, 0, keepdims=True),
        np.amin(A),
        np.ptp(A, 0),
        np.max(A),
        A.min(),
    )


@smooth
def means_and_variances(A, v, S, ints, k):
    return (
        A.mean(),
        np.mean(A, 1),
        A.var(0, ddof=1),
        np.var(A),
        np.std(A, keepdims=True),
        A.std(1),
    )


@smooth
def products(A, v, S, ints, k):
    return A.prod(), np.prod(A, 0), np.prod(A[:, :0], 1), A.prod(1, keepdims=True)


@smooth
def running_totals(A, v, S, ints, k):
    return A.cumsum(), np.cumsum(A, 1), np.cumprod(A, 0), A.cumprod()


@smooth
def choices(A, v, S, ints, k):
    return (
        np.where(A > 0, A, v),
        np.where(A > 0, 1, A),
        np.clip(A, -0.5, v * v),
        A.clip(max=0.1),
        np.logaddexp(A, v),
    )


@smooth
def masked_reductions(A, v, S, ints, k):
    return (
        A.sum(1, None, None, True, 2.0, v > 0),
        np.max(A, 0, initial=0.5, where=A < 0.9),
        A.prod((0, 1), where=A > 0, initial=k),
        A.mean(1, where=v > 0),
        np.trace(S, 0, 1, 2),
    )


@smooth
def weighted_moments(A, v, S, ints, k):
    return (
        np.var(A, 1, correction=1, where=v > -1),
        np.std(A, 0, None, None, 1, True),
        np.var(A, 0, mean=v),
        np.average(A, 1, v * v),
        np.average(A, weights=A * A),
        *np.average(A, 0, returned=True),
    )


@smooth
def cumulative_functions(A, v, S, ints, k):
    return (
        np.cumulative_sum(A, axis=1, include_initial=True),
        np.cumulative_prod(A[0], include_initial=True),
        np.cumulative_sum(A[0]),
        np.cumsum(A, 0, out=A),
    )


@smooth
def nan_reductions(A, v, S, ints, k):
    B = np.where(A > 0.5, np.nan, A)
    return (
        np.nanmean(B),
        np.nansum(B, 0),
        np.nanprod(B, axis=1),
        np.nanmax(B, 1),
        np.nanmin(B),
        np.nanvar(B, ddof=1),
        np.nanstd(B, 1),
        np.nancumsum(B),
        np.nancumprod(B, 1),
    )


@smooth
def ufunc_methods(A, v, S, ints, k):
    return (
        np.add.reduce(A),
        np.logaddexp.reduce(A, None),
        np.subtract.reduce(A, 1),
        np.hypot.reduce(A, keepdims=True),
        np.maximum.accumulate(A, 1),
        np.add.reduceat(A, [0, 3, 1], 1),
        np.multiply.outer(A, v),
    )


@smooth
def ufunc_at(A, v, S, ints, k):
    return (
        np.maximum.at(A, ([0, 0, 1], [1, 1, 2]), v[:3]) or A,
        np.multiply.at(A, [1, 1], v) or A,
        np.sin.at(A, (slice(None), [0, 0])) or A,
    )


@smooth
def binary_ufuncs(A, v, S, ints, k):
    return (
        np.divide(v, A, out=np.ones_like(A), where=A > 0),
        *np.divmod(A, 0.3),
        *np.modf(3 * A),
        np.frexp(A)[0],
        np.ldexp(A, ints[:5]),
        np.logaddexp2(A, v),
        np.nextafter(A, 9),
        (A + 2) ** -7,
    )


@smooth
def composite_functions(A, v, S, ints, k):
    return (
        np.sinc(A),
        np.i0(A),
        np.unwrap(7 * A),
        np.unwrap(A, 0.1, 0, period=1.5),
        np.select([A > 0.5, v > 0], [A, v], -1),
        np.nan_to_num(np.where(A > 0, A, np.nan), nan=k),
        np.copyto(A, v * A, where=v > 0) or A,
        np.putmask(A, A < 0, A[0, :3] * 2) or A,
    )


@smooth
def math_and_cmath(A, v, S, ints, k):
    return (
        math.hypot(*A[0]),
        math.dist(A[0], v),
        math.fsum(A[1]),
        math.prod(A[2]),
        math.remainder(A[0, 0], 0.3),
        math.lgamma(A[0, 1]),
        math.erfc(A[1, 1]),
        math.ldexp(A[0, 0], k),
        math.modf(A[0, 0] * 9)[0],
        abs(cmath.exp(A[0, 0] + 1j * A[1, 0])),
        cmath.phase(cmath.rect(2, A[2, 2])),
    )


@values
def infinities_and_equality(A, v, S, ints, k):
    B = A / (A > 0) * v
    return (
        np.fix(9 * A),
        np.isposinf(B),
        np.isneginf(B),
        np.nan_to_num(B),
        np.nan_to_num(B, False, 1, 2, 3),
        np.nan_to_num(k),
        np.array_equiv(A, v),
        np.array_equiv(v, [v, v]),
        np.array_equiv(v, ints),
        np.array_equal(v * np.nan, v * np.nan, True),
        np.unwrap(ints, period=4),
        np.sinc(ints),
        np.sinc(k),
    )


@values
def clips_and_copies(A, v, S, ints, k):
    return (
        np.select([ints > 0], [1.5]),
        np.round(A, 1, A),
        np.clip(ints, 0, None, ints),
        np.clip(v.astype(np.float32), 0.1, v + 3),
        np.clip(k, 0, 1),
        np.clip(v > 0, None, True),
        np.copyto(ints, 2.5, "unsafe"),
        np.copyto(S, k),
        np.putmask(v, v > 0, 7),
    )


@values
def ufunc_options(A, v, S, ints, k):
    return (
        np.add(A, 2.5, out=(ints[:5] + A.astype(int),), casting="unsafe"),
        np.multiply(ints, 2, dtype=np.float32),
        np.power(ints, ints, out=ints * 0, where=ints > 0),
        np.divmod(ints, 4, out=(None, ints)),
        np.frexp(v, v),
    )


@values
def reduction_options(A, v, S, ints, k):
    return (
        A.sum(0, out=v),
        A.argmax(1, ints[:4]),
        np.mean(ints, dtype=int),
        np.ptp(A, 1, S[0, 0]),
        A.std(1, out=S[1, 1]),
        np.any(A > 0, 1, where=v < 0),
        np.max(A[:0], 0, initial=k),
        A.astype(np.float32).var(where=v > 0),
        ints.var(),
    )


@values
def nan_corners(A, v, S, ints, k):
    B = np.where(A > 0, np.nan, A)
    return (
        np.nanargmax(B, 1),
        np.nanargmin(B),
        np.nanmax(B * np.nan, 0),
        np.nanmean(B, 0),
        np.nanvar(B, 0, ddof=2),
        np.nanmean(ints),
        np.nanmax(ints),
        np.nansum(ints),
    )


@values
def integer_ufunc_methods(A, v, S, ints, k):
    return (
        np.gcd.reduce(ints * 6),
        np.lcm.accumulate(ints),
        np.bitwise_and.reduce(ints.astype(np.uint8)),
        np.logical_xor.reduce(A > 0),
        np.divide.reduce(ints[:2]),
        np.add.accumulate(v > 0),
        np.gcd.outer(ints, ints),
        np.minimum.reduceat(ints, [4, 0, k]),
        np.add.at(ints, [0, 0], 1.5),
        np.bitwise_count(ints),
        np.spacing(v),
        v[0].is_integer(),
        np.complex64(v[0]),
        np.complex128(k),
    )


@values
def integer_reductions(A, v, S, ints, k):
    return (
        ints.sum(),
        ints.astype(np.uint8).sum(),
        (A > 0).sum(0),
        ints.mean(),
        ints.prod(),
        ints.cumsum(),
        ints @ ints,
        (A > 0) @ (v > 0),
        ints.max(),
    )


@values
def truth_reductions(A, v, S, ints, k):
    return (
        np.any(A > 0.9),
        (A > 0).any(0),
        np.all(A, 1),
        A[:0].all(),
        np.count_nonzero(ints),
        any(ints > 7),
        all([k, ints[0]]),
    )


@values
def rounding_and_closeness(A, v, S, ints, k):
    return (
        np.round(v * 10),
        A.round(2),
        np.around(ints, -1),
        np.clip(ints, -k, 3),
        np.isclose(A, A + 1e-7),
        np.allclose(A, 0),
        np.array_equal(A, A),
        np.array_equal(v, A[0, :k]),
    )


@complex_values
def complex_reductions(A, v, S, ints, k):
    return (
        A.max(),
        A.min(0),
        A.argmax(1),
        np.argmin(A),
        A.prod(1),
        A.var(0),
        A.mean(where=v.real > 0),
        A.cumprod(0),
        np.nanmax(A),
        np.nanstd(A),
        np.average(A, 1, v),
        np.any(A),
        A.sum(initial=1j),
    )


@complex_values
def complex_elementwise(A, v, S, ints, k):
    return (
        A.round(1),
        np.round(A[0, 0], 2),
        np.sinc(A),
        np.nan_to_num(A / (v.real > 0)),
        np.clip(A, 0, v),
        np.isclose(A, A + 1e-9j),
        np.reciprocal(A),
        np.fmax(A, v),
        np.select([A.real > 0], [A]),
    )


failing(
    "round(v[0] * 1j)",
    "np.copyto(ints, v[0])",
    "np.select([ints], [ints])",
    "np.add(ints, 0.5, out=ints)",
    "A.max(where=A > 0)",
    "np.subtract.reduce(A, None)",
    "A.sum(0, out=ints)",
    "np.nanargmax(A * np.nan)",
    "np.add.reduceat(v, [0, 5])",
    "np.average(A, weights=v)",
    "A[:0].max()",
    "A.sum(2)",
)
