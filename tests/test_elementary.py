"""The CPU back end's own elementary functions, against NumPy in a wider type."""

import itertools
import math

import numpy as np
import pytest
import scipy.special

import loopgrad as lg
from loopgrad.backends.cpu import plan_for
from loopgrad.backends.llvm.emission import emit
from loopgrad.backends.llvm.machine_code import assembly
from loopgrad.backends.loop_ir import target

UNARY = (np.sin, np.cos, np.tan, np.arctan, np.sinh, np.cosh, np.tanh, np.exp, np.exp2, np.expm1)
UNARY += (np.log, np.log2, np.log10, np.log1p, scipy.special.erf)
BINARY = (np.power, np.arctan2, np.hypot)
EXACT = (np.fmod, np.remainder, np.floor_divide)
COUNT = 10_000

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_dtype = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def edges(dtype):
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
    return np.concatenate([part.astype(dtype) for part in (*parts, edges(dtype))])


def pairs(dtype):
    x, y = arguments(dtype, 0), arguments(dtype, 1)
    rng = np.random.default_rng(2)
    # Exponents that take a power to anywhere in the range of the type.
    far = (rng.uniform(-1.1, 1.1, len(x)) * np.log(np.finfo(dtype).max) / np.log(abs(x))).astype(
        dtype
    )
    sets = [(x, y), (x, rng.permutation(y)), (abs(x), far), (x, np.rint(far)), (x * np.rint(y), x)]
    sets.append(np.array(list(itertools.product(edges(dtype), repeat=2))).T)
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


def apply_all(functions, *args):
    return lg.jit(lambda *args: [function(*args) for function in functions])(*args)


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
            (np.hypot(3 * n, 4 * n), 5 * n),
            (np.cos(zero) + np.cosh(zero) - np.sin(zero + np.pi / 2), zero + 1),
            (np.arctan2(zero, zero - 1), zero + np.pi),
            (np.arctan(zero + 1), zero + np.pi / 4),
        ]

    for got, want in lg.jit(answers)(n, roots, tens, dtype(2)):
        assert_identical(got, want)


def test_powers_of_ten_are_pythons():
    exponents = np.arange(-300.0, 300.0)
    powers = lg.jit(lambda k: 10.0**k)(exponents)
    assert powers.tolist() == [math.pow(10, k) for k in exponents]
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
    program = lg.jit(lambda x: scipy.special.erf(np.sin(x) ** x)).lower(x).program
    text = assembly(emit(plan_for(program, machine), machine), machine)
    routine = text[text.index(f"power.{machine.vector_bytes // 4}.float32:") :]
    assert register in routine[: routine.index("ret")]
