"""The CPU back end's own elementary functions, against NumPy in a wider type."""

import math
import re

import mpmath
import numpy as np
import pytest
import scipy.special
from scalar_inputs import BINARY, UNARY, arguments, assert_identical, edges, errors_in_ulp, pairs

import loopgrad as lg
from loopgrad.backends.cpu.compiling import plan_for
from loopgrad.backends.cpu.emit.emission import emit
from loopgrad.backends.llvm.machine_code import assembly
from loopgrad.backends.loop_ir import target

EXACT = (np.fmod, np.remainder, np.floor_divide, np.nextafter)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_dtype = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def apply_all(functions, *args):
    return lg.jit(lambda *args: [function(*args) for function in functions])(*args)


def assembly_of(f, x, machine):
    return assembly(emit(plan_for(lg.jit(f).lower(x).program, machine), machine)[0], machine)


@pytest.fixture(params=["this processor", "no fused multiply-add"])
def processor(request, monkeypatch):
    host = target.host()
    if request.param != "this processor":
        if "x86" not in host.triple:
            pytest.skip("every other processor has it")
        monkeypatch.setattr(
            target, "host", lambda: target.Target.of(host.triple, "x86-64", "+sse2")
        )


@each_dtype
def test_values_are_within_4_ulp(dtype, processor):
    for functions, args in ((UNARY, [arguments(dtype, 0)]), (BINARY, pairs(dtype))):
        for function, got in zip(functions, apply_all(functions, *args), strict=True):
            assert errors_in_ulp(function, got, *args).max() <= 4, function


@each_dtype
def test_remainders_are_numpys(dtype):
    x, y = pairs(dtype)
    for function, got in zip(EXACT, apply_all(EXACT, x, y), strict=True):
        assert_identical(got, function(x, y))
    # Whole vectors of moderate quotients take a shorter way.
    is_moderate = (y > 0) & (y < np.inf) & (abs(x / y) < 2.0 ** (np.finfo(dtype).nmant - 3))
    x, y = x[is_moderate], y[is_moderate]
    x, y = np.r_[x, np.rint(x / y) * y], np.r_[y, y]
    for function, got in zip(EXACT, apply_all(EXACT, x, y), strict=True):
        assert_identical(got, function(x, y))


@each_dtype
def test_a_value_is_the_same_in_a_vector_and_alone(dtype):
    def all_of(x, y):
        return [f(x) for f in UNARY] + [f(x, y) for f in BINARY + EXACT]

    x, y = (side[::499].copy() for side in pairs(dtype))
    alone = lg.jit(all_of)
    one_by_one = np.array([alone(a, b) for a, b in zip(x, y, strict=True)], dtype)
    assert_identical(np.array(lg.jit(all_of)(x, y)).T, one_by_one)


@each_dtype
def test_round_answers_are_exact(dtype):
    n = np.arange(23 if dtype is np.float64 else 11, dtype=dtype)
    roots, tens = np.arange(200, dtype=dtype) / 4, (10.0 ** n.astype(float)).astype(dtype)

    def answers(n, roots, tens, two):
        zero = n[:1]
        return [
            (np.log10(tens), n),
            (np.log2(np.exp2(-n)), 0 - n),
            (np.power(5 * two, n), tens),
            (np.power(roots, two + 1), roots * roots * roots),
            (np.power(roots * roots, 1 / two), roots),
            (np.power(roots / 7, two - 1), roots / 7),
            (np.cbrt(roots * roots * roots), roots),
            (np.arccos(zero + 1) + np.arcsin(zero + 1), zero + np.pi / 2),
            (np.hypot(3 * n, 4 * n), 5 * n),
            (np.cos(zero) + np.cosh(zero) - np.sin(zero + np.pi / 2), zero + 1),
            (np.arctan2(zero, zero - 1), zero + np.pi),
            (np.arctan(zero + 1), zero + np.pi / 4),
        ]

    for got, want in lg.jit(answers)(n, roots, tens, dtype(2)):
        assert_identical(got, want)


@each_dtype
def test_small_fixed_powers(dtype):
    powers = [lambda x, y=y: np.power(x, y) for y in (3, 12, 31, -1, -2, -7, 1.5, -0.5, -1.5, 6.5)]
    x = arguments(dtype, 0)
    errors = [
        errors_in_ulp(f, got, x).max() for f, got in zip(powers, apply_all(powers, x), strict=True)
    ]
    assert max(errors[:6]) <= 2
    assert max(errors) <= 4


def test_zero_times_anything_is_the_same_zero_in_a_vector_and_alone():
    def scaled(t, y):
        return lg.jvp(lambda x: x * y, (t,), (t,))[1]

    t, y = (side.flatten() for side in np.meshgrid(*[edges(np.dtype(float))] * 2))
    want, compiled = np.where((t == 0) | (y == 0), 0, t * y), lg.jit(scaled)
    assert_identical(compiled(t, y), want)
    assert_identical(np.array([compiled(a, b) for a, b in zip(t, y, strict=True)]), want)


def test_lgamma_keeps_its_digits_at_its_roots():
    near = np.geomspace(1e-15, 0.5, 40)
    x = np.concatenate([np.geomspace(1e-310, 1e300, 50), np.linspace(0, 12, 400)[1:], [1, 2]])
    x = np.concatenate([x, 1 - near, 1 + near, 2 - near, 2 + near, [-0.5, -7.3]])
    with mpmath.workdps(30):
        want = np.array([float(mpmath.loggamma(each).real) for each in x])
    np.testing.assert_array_max_ulp(lg.jit(scipy.special.gammaln)(x), want, 4)


@pytest.mark.parametrize(
    "dtype", ["i8", *(pytest.param(x, marks=pytest.mark.slow) for x in ("u8", "i4", "u4", "i1"))]
)
def test_integer_division_is_numpys(dtype):
    def divided(x, y):
        alone = np.empty_like(x)
        for i in range(len(x)):
            alone[i] = x[i] % y[i] + alone[i - 1 if i else 0] * 0  # in order, so in scalars
        return [alone, *(part for d in (y, y[0], 1, 7, 16) for part in (x // d, x % d))]

    rng = np.random.default_rng(0)
    # Long runs of one size, so that whole vectors take each way.
    sizes = np.repeat(2 ** np.arange(63), 64)
    y = rng.integers(1, 1 + rng.permutation(sizes))
    y = np.concatenate([[49], np.minimum(y, sizes)[1:]])
    x = rng.integers(-sizes, sizes)
    x, y = (
        np.concatenate([x, x // y * y, x // y * y - 1]).astype(dtype),
        np.tile(y, 3).astype(dtype),
    )
    corners = [side.flatten() for side in np.meshgrid(*[edges(np.dtype(dtype))] * 2)]
    x, y = map(np.concatenate, zip((x, y), corners, strict=True))
    for got, want in zip(lg.jit(divided)(x, y), divided(x, y), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_powers_of_ten_are_pythons():
    exponents = np.arange(-300.0, 300.0)
    powers = lg.jit(lambda k: 10.0**k)(exponents)
    assert powers.tolist() == [math.pow(10, k) for k in exponents]
    fixed = lg.jit(lambda ten: [ten**k for k in tuple(range(-22, 23))])(10.0)
    assert fixed == [10.0**k for k in range(-22, 23)]
    assert_identical(lg.jit(np.log10)(powers), exponents)


@pytest.mark.parametrize(
    ("triple", "cpu", "features", "register"),
    [
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f,+avx512bw,+avx512vl,+fma", "zmm"),
        ("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon", ".4s"),
    ],
)
def test_routines_use_the_vectors_of_other_processors(triple, cpu, features, register):
    machine, x = target.Target.of(triple, cpu, features), np.ones(99, np.float32)
    text = assembly_of(lambda x: scipy.special.erf(np.sin(x) ** x), x, machine)
    routine = text[text.index(f"power.{machine.vector_bytes // 4}.float32:") :]
    assert register in routine[: routine.index("ret")]


def test_a_function_and_its_slope_share_their_work():
    machine = target.Target.of("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma")

    def with_slope(f):
        return assembly_of(lambda x: lg.jvp(f, (x,), (x,)), np.ones(4), machine)

    assert with_slope(np.tanh).count("vdiv") == 1
    assert len(re.findall(r"(?:call|movabs).*sin\.cos", with_slope(np.sin))) == 1
