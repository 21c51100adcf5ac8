"""Hard arguments for scalar functions, and the measure of their errors."""

import itertools

import numpy as np
import scipy.special

UNARY = (np.sin, np.cos, np.tan, np.arctan, np.sinh, np.cosh, np.tanh, np.exp, np.exp2, np.expm1)
UNARY += (np.log, np.log2, np.log10, np.log1p, scipy.special.erf)
UNARY += (np.cbrt, np.arcsin, np.arccos, np.arcsinh, np.arccosh, np.arctanh)
BINARY = (np.power, np.arctan2, np.hypot)
COUNT = 10_000


def edges(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        tiny, huge = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max
        ordinary = [0.0, -0.0, 0.3, -0.7, 1.0, -1.0, 2.5, -3.0, 41.0]
        return np.array([*ordinary, tiny, huge, -huge, np.inf, -np.inf, np.nan], dtype)
    limits = np.iinfo(dtype)
    small = [k for k in (0, 1, -1, 2, 7, -7, 9, 64) if k >= limits.min]
    return np.array([*small, limits.min, limits.max, limits.max - 1], dtype)


def elementary_edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, info.eps, 0.5, 1, 1.5, 2, 3, 1 / info.eps]
    sizes += [1 - info.epsneg, 1 + info.eps, np.log(info.max), info.max, np.inf, np.nan]
    return np.array([*sizes, *(-np.array(sizes))], dtype)


def arguments(dtype, seed):
    """Every binade, every moderate range, and the neighbours of 1 and of multiples of pi / 2."""
    rng = np.random.default_rng(seed)
    parts = [np.frombuffer(rng.bytes(COUNT * dtype().itemsize), dtype) * 1]  # No signalling NaN.
    parts += [rng.uniform(-size, size, COUNT) for size in (0.02, 1, 3, 8, 100, 1100, 2e5, 5e9)]
    near = rng.choice([-1, 1], COUNT) * 2 ** rng.uniform(-55, 0, COUNT)
    parts += [near, 1 + near, np.rint(2 ** rng.uniform(0, 33, COUNT)) * (np.pi / 2)]
    return np.concatenate([part.astype(dtype) for part in (*parts, elementary_edges(dtype))])


def pairs(dtype):
    x, y = arguments(dtype, 0), arguments(dtype, 1)
    rng = np.random.default_rng(2)
    # Exponents that take a power to anywhere in the range of the type.
    far = (rng.uniform(-1.1, 1.1, len(x)) * np.log(np.finfo(dtype).max) / np.log(abs(x))).astype(
        dtype
    )
    sets = [(x, y), (x, rng.permutation(y)), (abs(x), far), (x, np.rint(far)), (x * np.rint(y), x)]
    sets.append(np.array(list(itertools.product(elementary_edges(dtype), repeat=2))).T)
    return [np.concatenate(side) for side in zip(*sets, strict=True)]


def errors_in_ulp(function, got, *args):
    is_wide = got.dtype == np.float64 and function is not scipy.special.erf
    exact = function(*(x.astype(np.longdouble if is_wide else np.float64) for x in args))
    want = exact.astype(got.dtype)
    is_special = ~np.isfinite(want) | (exact == 0)
    assert_identical(got[is_special], want[is_special])
    gap = np.spacing(
        np.minimum(abs(want), np.nextafter(np.finfo(got.dtype).max, 0, dtype=got.dtype))
    )
    return (abs(got - exact) / gap)[~is_special]


def assert_identical(got, want):
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got) | np.isnan(got), np.signbit(want) | np.isnan(got))
