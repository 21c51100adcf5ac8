"""Scalar operations at their edges, in every dtype."""

import cmath
import itertools
import math
import operator

import numpy as np
import pytest
from oracle import agrees, assert_same, define
from scalar_inputs import edges

import loopgrad as lg

DTYPES = [
    np.dtype(code) for code in ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
]
UFUNCS = sorted(
    {u for u in vars(np).values() if isinstance(u, np.ufunc) and not u.signature}, key=str
)


def has_answer(ufunc, x, y):
    try:
        result = ufunc(*(x, y)[: ufunc.nin])
    except (TypeError, ValueError):
        return False
    return np.asarray(result if ufunc.nout == 1 else result[0]).dtype != np.float16


def outputs(ufunc, result):
    return result if ufunc.nout > 1 else (result,)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc(dtype, backend):
    x, y = (grid.flatten() for grid in np.meshgrid(edges(dtype), edges(dtype)))
    if backend == "xla" and dtype.kind == "f":  # where subnormals may flush to zero
        x, y = (np.where(abs(z) < np.finfo(dtype).tiny, z * 0, z) for z in (x, y))
    ufuncs = [ufunc for ufunc in UFUNCS if has_answer(ufunc, x, y)]

    def everything(x, y, arities):
        return [ufunc(*(x, y)[:count]) for ufunc, count in zip(ufuncs, arities, strict=True)]

    arities = tuple(ufunc.nin for ufunc in ufuncs)
    found = lg.jit(everything, static_argnums=2, backend=backend)(x, y, arities)
    pairs = [
        (ufunc, *pair)
        for ufunc, ours, theirs in zip(ufuncs, found, everything(x, y, arities), strict=True)
        for pair in zip(outputs(ufunc, ours), outputs(ufunc, theirs), strict=True)
    ]
    for ufunc, got, want in pairs:
        if ufunc is np.reciprocal and dtype.kind != "f":  # that of 0 depends on the processor
            got, want = got[x != 0], want[x != 0]
        assert got.dtype == want.dtype, ufunc
        if got.dtype.kind == "f":
            limits = np.finfo(got.dtype)
            # These add a logarithm below 1 to a number that may cancel it.
            floor = limits.eps if ufunc in (np.logaddexp, np.logaddexp2) else limits.tiny
            np.testing.assert_allclose(got, want, 4 * limits.eps, floor, err_msg=str(ufunc))
        else:
            np.testing.assert_array_equal(got, want, err_msg=str(ufunc))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_promotion_and_casts(dtype):
    def mixed(x, others, k, rate):
        with_arrays = [(x * y, x[0] + y, x < y, x.astype(y.dtype)) for y in others]
        return with_arrays, x + k, x * rate, x[1] * 2, x[1] / 2, x > -1, x == 1000

    values = np.array([0, 1, 100])
    agrees(mixed, values.astype(dtype), [values[::-1].astype(other) for other in DTYPES], 3, 0.1)


def test_a_difference_of_equal_products_has_a_root():
    def chord(h, d):
        return math.sqrt(2.0 * (0.5 * d) * h - h * h)

    compiled = lg.jit(chord)
    assert [compiled(d, d) for d in (1.1, 1.2, 1.3, 1.7)] == [0.0] * 4


def test_mixed_signs_compare_exactly(backend):
    x, y = np.array([2**63, 2**63 - 1, 5], np.uint64), np.array([2**63 - 1, -1, 5])
    agrees(lambda x, y: (x > y, y >= x, x == y, x < 2**63), x, y, backend=backend)


@pytest.mark.parametrize("source", ["x + 300", "x * k", "x ** -x"])
def test_integers_that_numpy_rejects(source):
    with pytest.raises((OverflowError, ValueError)):
        define(f"def f(x, k): return {source}")(np.ones(2, np.int8), 200)
    agrees(
        define(f"def f(x, k): return {source}"),
        np.ones(2, np.int8),
        200,
        raises=(OverflowError, ValueError),
    )


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, bool, np.float32])
@pytest.mark.parametrize(
    "value", [-2.7, 300, math.nan, np.float64(np.inf), np.int64(300), np.float32(2.5)]
)
def test_storing_a_number(dtype, value):
    def store(x, value):
        x[0] = value
        x[1:] = value

    agrees(store, np.zeros(3, dtype), value, raises=(OverflowError, ValueError))


def test_in_place_operators_keep_the_dtype():
    def scale(x, y):
        x *= y

    agrees(scale, np.ones(3, np.float32), np.full(3, 0.1))
    agrees(scale, np.ones(3, int), 0.5, raises=TypeError)


INTS = [0, 1, -1, 3, -7, 62, 2**53 + 1, 2**62, -(2**63)]
FLOATS = [0.0, -2.5, 3.0, 2.0**53, 1e200, math.inf, math.nan]


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "//", "%", "&", "^", ">>", "<", "<=", "=="])
def test_python_operators(symbol):
    f = define(f"def f(x, y): return x {symbol} y")
    compiled = lg.jit(f)
    for x, y in itertools.product([*INTS, *FLOATS, True], repeat=2):
        is_integer = y and symbol in ("+", "-", "*", "//") and type(f(x, y)) is int
        if is_integer and not -(2**63) <= f(x, y) < 2**63:
            with pytest.raises(OverflowError, match="64 bits"):
                compiled(x, y)
        else:
            agrees(
                f,
                x,
                y,
                compiled=compiled,
                rtol=1e-15,
                raises=(TypeError, ValueError, ZeroDivisionError),
            )


@pytest.mark.parametrize("symbol", ["**", "<<"])
def test_python_ints_never_wrap(symbol):
    f = define(f"def f(x, y): return x {symbol} y")
    compiled = lg.jit(f)
    for x, y in itertools.product([0, 1, 2, -2, 3, -7], [0, 1, 5, 39, 40, 62, 63, 64, 200, -1]):
        if y < 0 or -(2**63) <= f(x, y) < 2**63:
            agrees(f, x, y, compiled=compiled, raises=(ValueError, ZeroDivisionError))
        else:
            with pytest.raises(OverflowError):
                compiled(x, y)


@pytest.mark.parametrize(
    "call",
    [
        "math.sqrt(x)",
        "math.log(x)",
        "math.exp(x)",
        "math.asin(x)",
        "math.atanh(x)",
        "math.sin(x)",
        "math.floor(x)",
        "math.pow(x,-1.5)",
        "math.log(x,2)",
        "math.atan2(x,1)",
        "math.hypot(x,2)",
        "math.isfinite(x)",
        "int(x)",
        "round(x)",
        "abs(x)",
        "bool(x)",
        "x**2",
        "x**-1",
        "divmod(x,0.75)",
        "min(x,1.0)",
        "max(0.5,x,-x)",
        "math.gamma(x)",
        "math.lgamma(x)",
        "math.gamma(x-3),math.lgamma(x-3)",
        "math.ldexp(x,1020)",
        "math.remainder(x,2),math.remainder(1.5,x)",
        "math.erf(x),math.erfc(x),math.modf(x),math.frexp(x),math.ulp(x),math.nextafter(x,0)",
        "math.hypot(x),math.hypot(x,1e200,x),math.dist((x,1),(0,3)),math.isclose(x,1),x.is_integer()",
    ],
)
def test_python_functions(call):
    f = define(f"def f(x): return {call}", math=math)
    compiled = lg.jit(f)
    for x in (0.0, 0.5, 1.0, -2.5, 800.0, math.inf, -math.inf, math.nan):
        agrees(f, x, compiled=compiled, raises=(OverflowError, ValueError, ZeroDivisionError))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [np.exp, np.log, np.tanh])
def test_vector_functions_are_within_4_ulp(function, dtype):
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    bits = random.integers(0, 2**limits.bits, 50_000, f"u{limits.bits // 8}").view(dtype)
    spread = [
        random.normal(centre, scale, 50_000)
        for centre, scale in ((0, 1), (1, 0.01), (0, 40), (0, 500))
    ]
    x = np.concatenate([bits, *spread, edges(np.dtype(dtype))]).astype(dtype)
    exact = function(x.astype(np.longdouble))
    got, want = lg.jit(lambda x: function(x))(x), exact.astype(dtype)
    is_finite = np.isfinite(want)
    np.testing.assert_array_equal(got[~is_finite], want[~is_finite])
    assert np.max(np.abs(got - exact)[is_finite] / np.spacing(np.abs(want[is_finite]))) <= 4
    assert_same(lg.jit(lambda x: function(x[7]))(x[60_000:60_009]), got[60_007], rtol=1e-300)


@pytest.mark.parametrize("source", ["x.sum()", "x.mean()", "x @ x", "x.reshape(2, -1).sum(1)"])
def test_long_float32_sums_stay_accurate(source):
    f, x = define(f"def f(x): return {source}"), np.full(2_000_000, 0.3, np.float32)
    np.testing.assert_allclose(lg.jit(f)(x), f(x.astype(float)), rtol=3e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_powers_are_within_4_ulp(dtype):
    exponents = (-32, -13, -3, -2, 5, 6, 31)
    x = np.concatenate([np.random.default_rng(0).normal(0, 3, 20_000), edges(np.dtype(dtype))])
    x = x.astype(dtype)
    powers = define(f"def f(x): return {', '.join(f'x ** {k}' for k in exponents)}")
    for got, exact in zip(lg.jit(powers)(x), powers(x.astype(np.longdouble)), strict=True):
        want = exact.astype(dtype)
        is_ordinary = np.isfinite(want) & (want != 0)
        assert repr(got[~is_ordinary].tolist()) == repr(want[~is_ordinary].tolist())
        assert np.max((np.abs(got - exact) / np.spacing(np.abs(want)))[is_ordinary]) <= 4


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exponents_are_exact(dtype):
    random, bits = np.random.default_rng(0), np.finfo(dtype).bits
    x = random.integers(0, 2**bits, 5000, f"u{bits // 8}").view(dtype)
    powers = np.ldexp(dtype(1), np.arange(-1080, 1030))
    x = np.concatenate([x, powers, np.nextafter(powers, dtype(0)), edges(np.dtype(dtype))])
    shifts = random.integers(-2200, 2200, len(x)) >> random.integers(0, 5, len(x))

    def f(x, shifts):
        return *np.frexp(x), np.ldexp(x, shifts), np.spacing(x), *np.modf(x)

    for got, want in zip(lg.jit(f)(x, shifts), f(x, shifts), strict=True):
        assert repr(got.tolist()) == repr(want.tolist())


def same_on_all(source, cases):
    """Exactly the same results, or exceptions of the same type."""

    def outcome(f, args):
        try:
            return repr(f(*args))
        except (ArithmeticError, ValueError, TypeError) as error:
            return type(error)

    f = define(source, math=math, cmath=cmath, operator=operator)
    compiled = lg.jit(f)
    for args in cases:
        assert outcome(compiled, args) == outcome(f, args), args


def test_round_is_pythons():
    random = np.random.default_rng(0)
    ties = (random.integers(-(10**6), 10**6, 300) + 0.5) / 10.0 ** random.integers(0, 6, 300)
    floats = [*ties.tolist(), 2.675, -0.005, 1e-23, 0.1 + 2.0**49, *FLOATS]
    source = "def f(x, n): return round(x, n)"
    same_on_all(source, itertools.product(floats, (0, 1, 2, 3, 5, 15, 22, 23, -1, -400)))
    same_on_all(source, itertools.product((0, 15, 25, -25, 1249, -1251), (1, 0, -1, -2, -9)))


def test_fsum_is_exact():
    random = np.random.default_rng(0)
    scattered = random.normal(size=(50, 4)) * 2.0 ** random.integers(-80, 80, (50, 4))
    odd = [[1e16, 1, 1e-16], [1, 2.0**-53, -1e-40], [1e308, 1e308, 0], [math.inf, -math.inf, 1]]
    odd += [[math.inf, 1, 2], [math.nan, math.inf, -math.inf], [1, -1, 0]]
    rows = [*np.hstack([scattered, -scattered[:, :2]]), *np.array(odd)]
    same_on_all("def f(x): return math.fsum(x)", [(row,) for row in rows])


def test_integer_functions():
    small = list(itertools.product((0, 1, 6, 15, -4), repeat=2))
    same_on_all("def f(n, k): return math.comb(n, k), math.perm(n, k), math.factorial(k)", small)
    same_on_all("def f(n, k): return math.comb(n, k)", [(66, 33), (10**9, 2), (5, 1.0)])
    same_on_all("def f(n, k): return math.gcd(n, k, 30), math.lcm(n, k), math.gcd(n)", small)
    large = [(n,) for n in (*INTS, 2**63 - 1, (2**31 + 1) ** 2 - 1)]
    same_on_all("def f(n): return n.bit_length(), n.bit_count()", large)
    same_on_all("def f(n): return math.isqrt(n)", large)
    moduli = (0, 1, 12, -7, 2**61 - 1, 2**63 - 1)
    cases = itertools.product((0, 3, -10, 2**62), (0, 5, -1, 10**18), moduli)
    same_on_all("def f(x, k, m): return pow(x, k, m)", cases)


def test_operator_module():
    def f(x, k):
        folded = operator.sub(operator.neg(k), operator.index(k)), operator.not_(k)
        folded += operator.getitem((k, 1), 0), operator.contains((1, 2), k)
        return operator.imul(x, k), operator.lt(x, 1), operator.abs(x), operator.truth(k), folded

    agrees(f, np.arange(-2.0, 2), 3)


@pytest.mark.parametrize(
    "names", ["exp sin cosh", "tan tanh sqrt asin acosh asinh", "log log10 atan atanh polar isinf"]
)
def test_cmath(names):
    for name in names.split():
        f = define(f"def f(z): return cmath.{name}(z)", cmath=cmath)
        compiled = lg.jit(f)
        for z in (0j, 1 + 0j, 1j, -2 + 0j, 0.3 - 4j, 800 + 1j, 1 + 800j, complex(math.nan, 1)):
            agrees(f, z, compiled=compiled, raises=(OverflowError, ValueError))


def test_complex_functions_far_out():
    parts = [0.0, 1.0, -0.3, 711.0, 1e-200, math.inf, -math.inf]
    z = np.array([complex(x, y) for x in parts for y in parts])
    finite = z[np.isfinite(z)]

    def f(z, finite):
        inverses = (
            np.arcsin(z),
            np.arccos(z),
            np.arccosh(z),
            np.arctanh(z),
            np.sign(z),
            z ** (0 * finite[0]),
        )
        return *inverses, np.exp(finite), np.sinh(finite), np.cos(finite), np.reciprocal(finite)

    for got, want in zip(lg.jit(f)(z, finite), f(z, finite), strict=True):
        np.testing.assert_allclose(got.view(float), want.view(float), 1e-13, 1e-100)


@pytest.mark.parametrize("made", ["int(x)", "math.floor(x)", "round(x)", "np.uint64(x).item()"])
def test_no_handler_sees_that_an_int_needs_more_than_64_bits(made):
    source = f"import math\ndef f(x):\n try: return {made}\n except OverflowError: return -1"
    f = define(source)
    with pytest.raises(OverflowError, match="64 bits"):
        lg.jit(f, backend="reference")(1e19)
    agrees(f, np.inf, backend="reference")


def test_the_built_in_sum_is_compensated_as_from_python_3_12(backend, monkeypatch):
    def f(x):
        return sum([0.1] * 10), sum(float(v) for v in x), sum([1e100, float(x[0]), -1e100, x[0]])

    x = np.array([1.0, 1e100, 1.0, -1e100])
    assert lg.jit(lambda x: f(x), backend=backend)(x) == f(x)
    monkeypatch.setattr(lg.library.python.builtins.numbers, "COMPENSATES", True)
    monkeypatch.setattr(lg.dispatch.functions, "_shared", {})
    assert lg.jit(f, backend=backend)(x) == (math.fsum([0.1] * 10), math.fsum(x), 2.0)
    assert lg.jit(f, backend=backend)(np.array([np.inf, 1]))[1] == np.inf
    assert lg.jit(lg.grad(lambda x: f(x)[1]), backend=backend)(x).tolist() == [1, 1, 1, 1]
