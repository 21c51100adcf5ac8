"""Complex numbers: arithmetic, views, control flow and derivatives."""

import numpy as np
import pytest
from oracle import agrees, cases, define, wave

import loopgrad as lg

Z = wave(3, 4) * 2 + 1j * wave(4, 3).T
# Both sides of each branch cut, and the points where formulas change.
EDGES = np.array(
    [complex(x, y) for x in (-30, -2, -0.5, 0.0, 0.9, 3) for y in (-1.5, -0.0, 0.0, 1e-9)]
)
SMOOTH = "exp exp2 expm1 sin cos tan sinh cosh tanh square conjugate negative"
WITH_CUTS = (
    "sqrt log log2 log10 log1p arcsin arccos arctan arcsinh arccosh arctanh "
    "absolute sign reciprocal"
)


def ufuncs(names):
    return define(f"def f(z): return {', '.join(f'np.{name}(z)' for name in names.split())}")


def test_ufuncs(backend):
    f = ufuncs(f"{SMOOTH} {WITH_CUTS} rint isnan isinf isfinite logical_not angle")
    agrees(f, np.append(Z, EDGES[EDGES != 0]), backend=backend)
    agrees(f, Z.astype(np.complex64), backend="reference")


def test_slopes_of_ufuncs():
    on_the_axes = np.array([0.3 + 1e-3j, 0.4j, 0.2 - 0.6j])
    lg.check_grads(lg.jit(ufuncs(f"{SMOOTH} {WITH_CUTS}"), backend="reference"), (on_the_axes,), 1)


EXPRESSIONS = """
Z + w, Z * Z.real, 2 / Z, Z / w, Z / 0, Z**2, Z**-3, Z**w,
    2**Z, Z**0.5, (Z * 0) ** k, Z == w, Z < w, np.maximum(Z, w)
w * w, w / k, k - w, -w, w**k, abs(w), w == k, w.real, w.imag,
    w.conjugate(), k.imag, complex(k, w), bool(w), 1j * k
Z @ Z.T, Z.sum(0), Z.mean(), Z.var(), np.vdot(Z, Z), Z.prod(1),
    Z.cumsum(), np.outer(Z, [1, w]), np.where(Z.real > 0, Z, k)
Z.real, Z.imag[1], Z.real.imag, Z.conj(), Z.real.conj(), Z.astype(np.complex64),
    Z.astype(bool), Z[0, 0].item(), Z.T.real.reshape(-1)
np.iscomplexobj(Z), np.isrealobj(k), np.iscomplex(Z), np.isreal(Z),
    np.zeros(k, complex), np.complex64(k), np.array([w, 1]), np.imag(Z[0, 0])
w / (k - 2)
w < w
float(w)
Z.real.fill(w)
"""


@pytest.mark.parametrize("line", cases(EXPRESSIONS))
def test_expressions(line, backend):
    agrees(
        define(f"def f(Z, w, k): return {line}"),
        Z,
        0.5 - 1.5j,
        2,
        backend=backend,
        raises=(TypeError, ZeroDivisionError),
    )


def orbit(Z, c):
    total, seen = 0, []
    for row in Z:
        row.imag *= 0.5
        row[1:] += row[:-1].conj()
        z = row[0]
        while abs(z) < 3:
            z = z * z + c
        total += z
        seen.append(z)
    return total, np.array(seen)


def test_loops_and_writes(backend):
    agrees(orbit, Z, 1 + 0.5j, backend=backend)


def test_batches():
    stack = np.stack([Z * k for k in (0.1, 0.5, 1, 2, 3)])
    found = lg.vmap(orbit, (0, None))(stack.copy(), 1 + 0.5j)[1]
    np.testing.assert_allclose(found, [orbit(z, 1 + 0.5j)[1] for z in stack])


def test_derivatives_through_loops():
    lg.check_grads(orbit, (Z, 1 + 0.5j), 1)
    lg.check_grads(lambda Z: np.sum(abs(Z @ Z.T.conj()) ** 2), (Z,), 2, ["rev"], rtol=1e-4)


def test_the_gradient_is_jaxs():
    assert lg.grad(lambda z: abs(z) ** 2)(3 + 4j) == pytest.approx(6 - 8j)
    assert lg.vjp(lambda z: z * z, 3 + 4j)[1](1 + 0j)[0] == 6 + 8j
    with pytest.raises(TypeError, match="real result"):
        lg.grad(lambda x: x * 1j)(1.0)


def test_powers_by_a_counter_have_slopes_at_zero():
    def polynomial(x, coefficients):
        return sum(coefficients[k] * (x + 0j) ** k for k in range(len(coefficients))).real

    slopes = lg.jit(lg.value_and_grad(lg.grad(polynomial)), backend="reference")
    assert slopes(np.float64(0), np.arange(1.0, 20)) == (2, 6)


@pytest.mark.parametrize("order", [4, 5])
def test_a_high_derivative_of_a_run_time_power_at_zero_is_right_or_nan(order):
    def slope(x, k):
        return ((x + 0j) ** k).real

    for _ in range(order):
        slope = (lambda f: lambda x, k: lg.jvp(lambda y: f(y, k), (x,), (1.0,))[1])(slope)
    found = lg.jit(slope, backend="reference")(0.0, 5.0)
    assert found == 0 if order == 4 else not abs(found - 120) > 1e-3
