"""What one sample call cannot show: other lengths, large products, long sorts, the array API."""

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg
from loopgrad.frontend import registry
from loopgrad.frontend.operators import ufuncs

# The main namespace of the Python array API standard, 2024.12.
STANDARD = """
    arange asarray empty empty_like eye from_dlpack full full_like linspace meshgrid ones ones_like
    tril triu zeros zeros_like astype can_cast finfo iinfo isdtype result_type
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_invert bitwise_left_shift
    bitwise_or bitwise_right_shift bitwise_xor ceil clip conj copysign cos cosh divide equal exp
    expm1 floor floor_divide greater greater_equal hypot imag isfinite isinf isnan less less_equal
    log log1p log2 log10 logaddexp logical_and logical_not logical_or logical_xor maximum minimum
    multiply negative nextafter not_equal positive pow real reciprocal remainder round sign signbit
    sin sinh sqrt square subtract tan tanh trunc
    take take_along_axis matmul matrix_transpose tensordot vecdot
    broadcast_arrays broadcast_to concat expand_dims flip moveaxis permute_dims repeat reshape roll
    squeeze stack tile unstack argmax argmin count_nonzero nonzero searchsorted where
    unique_all unique_counts unique_inverse unique_values argsort sort
    cumulative_prod cumulative_sum max mean min prod std sum var all any diff
"""


def test_the_array_api_is_covered():
    def is_ours(function):
        is_ufunc = isinstance(function, np.ufunc)
        return registry.lookup(function) or (is_ufunc and ufuncs.is_known(function))

    assert [name for name in STANDARD.split() if not is_ours(getattr(np, name))] == []


def test_views_and_copies_are_told_apart_at_any_length():
    def f(A):
        flat = A.T.reshape(-1)
        flat += 1
        return flat, A.ravel("F"), A[:, 0].ravel(), A[:, 1:].ravel(), A[::-1].ravel(), A[1:].ravel()

    compiled = lg.jit(f, backend="reference")
    for shape in [(3, 4), (5, 6), (4, 7)]:
        agrees(f, wave(*shape), compiled=compiled)
    assert compiled.compilations == 2


@pytest.mark.parametrize("subscripts", ["abcd,dbe->eca", "abcd,adf->fabc"])
def test_large_products_are_packed_as_matrices(subscripts):
    lengths = dict(zip("abcdef", (9, 10, 11, 35, 32, 33), strict=True))
    x, y = (wave(*map(lengths.get, term)) for term in subscripts.split("->")[0].split(","))

    def f(x, y):
        return np.einsum(subscripts, x, y)

    agrees(f, x, y)
    slope_agrees(lambda x, y: np.sum(np.sin(f(x, y))), x, y)


def test_a_chain_of_products_makes_no_matrix_on_the_way_to_a_vector():
    f = define("def f(A, B, v):\n    return np.einsum('ij,jk,k', A, B, v)")
    args = wave(30, 20), wave(20, 40), wave(40)
    agrees(f, *args, backend="reference")
    assert "[30, 40]" not in str(lg.jit(f).lower(*args))


def test_sorts_of_every_length():
    def f(x, n):
        return np.sort(x[: n[0]]), np.argsort(x[: n[0]], stable=True)

    x = np.random.default_rng(0).choice([np.nan, np.inf, *range(-20, 20)], 600)
    compiled = lg.jit(f)
    for n in [*range(40), 255, 511, 512, 600]:
        agrees(f, x, np.array([n]), compiled=compiled)
    assert compiled.compilations == 1


def test_a_long_partition_puts_the_least_first():
    x = wave(700)
    agrees(define("def f(x):\n    return np.sort(np.partition(x, 9)[:10])"), x)
    slope_agrees(define("def f(x):\n    return np.sum(np.partition(x, 9)[:10] ** 2)"), x)


def test_a_second_loop_over_one_flat_iterator_is_refused():
    def f(A):
        elements = A.flat
        return sum(elements), sum(elements)

    with pytest.raises(lg.CompileError, match="more than once"):
        lg.jit(f)(wave(2, 3))


def test_a_length_from_data_that_is_at_most_one(backend):
    for x in (np.ones(2), -np.ones(2)):
        agrees(lambda x: np.arange(len(x[: int(x[0] > 0)])), x, backend=backend)


# NumPy's source may branch on a length, or warn, in ways that one shape does not show.
OWN_SOURCE = """
np.geomspace(x[0] ** 2, 5, len(x)), np.hanning(len(x)), np.ix_(x > 0), np.fft.fftshift(A)
np.tril(A), np.flip(A, 1), np.atleast_3d(x), np.hsplit(x, [1]), np.select([x > 0], [x], 2)
np.intersect1d(x, A), np.setxor1d(x, A), np.unique_counts(x > 0), np.argwhere(A > 0)
np.polyval(x, A), np.interp(A, x, x, period=1), np.average(A, 1, x * x, True), np.cov(x, x * x)
np.nanmean(B := np.where(A > 0.5, np.nan, A), 0), np.nanstd(B, 1), np.nanmax(B), np.nanargmin(B)
"""


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("line", OWN_SOURCE.strip().splitlines(), ids=lambda line: line[:16])
def test_numpys_own_source_takes_lengths_from_data(line):
    f = define(f"def f(A, n):\n    A = A[:, : n[0]].copy(); x = A[0].copy()\n    return {line}")
    compiled = lg.jit(f, backend="reference")
    for n in (5, 2, 3):
        agrees(f, wave(4, 5), np.array([n]), compiled=compiled)
    assert compiled.compilations == 1


@pytest.mark.parametrize("key", ["'A'", "'r', A"])
def test_a_matrix_is_not_built_on_the_host(key):
    with pytest.raises(lg.CompileError):
        lg.jit(define(f"def f(A):\n    return np.r_[{key}]"))(wave(2))


def test_axes_in_an_array_are_not_taken_for_bad_input():
    with pytest.warns(lg.HostCallWarning):
        agrees(lambda A, axes: np.moveaxis(A, axes, 0).sum(), wave(3, 3), np.array([1]))
