"""The CPU back end's own elementary functions, against NumPy in a wider type."""

import math

import numpy as np
import pytest
import scipy.special
from scalar_inputs import BINARY, UNARY, arguments, assert_identical, errors_in_ulp, pairs

import loopgrad as lg
from loopgrad.backends.cpu import plan_for
from loopgrad.backends.cpu.emit.emission import emit
from loopgrad.backends.llvm.machine_code import assembly
from loopgrad.backends.loop_ir import target

EXACT = (np.fmod, np.remainder, np.floor_divide)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
each_dtype = pytest.mark.parametrize("dtype", [np.float64, np.float32])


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
    text = assembly(emit(plan_for(program, machine), machine)[0], machine)
    routine = text[text.index(f"power.{machine.vector_bytes // 4}.float32:") :]
    assert register in routine[: routine.index("ret")]
