"""`scipy.interpolate`, by the points, the values and the knots."""

import numpy as np
import pytest
from expressions import all_orders_agree, function_of, lanes_agree, some_slow, values_agree
from oracle import agrees, assert_same, cases, wave
from scipy import interpolate
from scipy.sparse.linalg import spsolve

import loopgrad as lg

A, X = wave(5, 7), np.array([-1.0, -0.7, -0.2, 0.1, 0.3, 0.8, 1.2])
T, Y = np.r_[[-1.1] * 4, -0.3, 0.2, 0.5, [1.3] * 4], np.linspace(-1.1, 1.1, 5)
NAMES = {name: getattr(interpolate, name) for name in interpolate.__all__[::-1] if name[0] != "_"}
NAMES |= {"X": X, "Y": Y, "T": T, "spsolve": spsolve, "Grid": interpolate.RegularGridInterpolator}
NAMES["OUTSIDE"] = (
    interpolate.PchipInterpolator(X, A[0]),
    interpolate.make_interp_spline(X, A[0]),
    interpolate.UnivariateSpline(X, A[0], s=0.5),
    interpolate.interp1d(X, A, "quadratic"),
)
NAMES["TABLES"] = (
    interpolate.RegularGridInterpolator((Y, X), A),
    interpolate.RegularGridInterpolator((Y[::-1], X), A, "cubic"),
    interpolate.RectBivariateSpline(Y, X, A, kx=2).ev,
    interpolate.NdBSpline((NAMES["T"], NAMES["T"]), A.T @ A, 3),
)

# `x` and `y` are knots that have derivatives, and `q` has points inside them and outside.
SMOOTH = cases("""
s = PchipInterpolator(x, A[1]) | s(q), s(q[0], 1), s.integrate(q[0], q[2]), s.antiderivative(2)(q)
b = make_interp_spline(x, A[1]) | b(q), b(q[0], 2), b.derivative()(q), b.integrate(q[1], q[0])
Grid((y, x), A, bounds_error=False, fill_value=None)(A[2:4].T * 1.3), interpn((y, x), A, A[1, :2])
PchipInterpolator(x, A, 1)(A[:2]), pchip_interpolate(x[:2], A[1, :2], q),
    *pchip_interpolate(x, A[2], q, [0, 2])
Akima1DInterpolator(x, A.T)(A[2] * 0.9),
    Akima1DInterpolator(x, A[1], method="makima", extrapolate=True)(q)
Akima1DInterpolator(x[:3], A[1, :3], extrapolate=True)(q),
    Akima1DInterpolator(x[::6], A[1, :2])(A[2] * 0.9)
s = CubicHermiteSpline(x, A[1:3], A[3:], -1) | s(q), s.derivative(4)(q), s.integrate(-2, q[3]),
    s.c, s.x
s = CubicSpline(x, np.append(A[1, 1:], A[1, 1]), bc_type="periodic") | s(3 * q),
    s.integrate(q[0], -7 * q[0])
CubicSpline(x[:3], A[[0, 1, 0]], 0, "periodic")(q), CubicSpline(x[:2], A[[0, 0]], 0, "periodic")(q)
s = CubicSpline(x, A[1] + 1j * A[2], bc_type=((1, A[3, 0]), "natural")) | s(q),
    s.antiderivative()(q)
p = PPoly(A[1:, :6], x[::-1]) | p(q), p(q, 3), p(q, 5), p.antiderivative()(q)
PPoly(A[:, :6].reshape(5, 2, 3), x[::2], "periodic", 1)(q),
b = BSpline(T + A[0, 0] / 9, A, 3, axis=1) | b(q), b(q, 4), b.antiderivative(2)(q),
    b.integrate(-3, q[0], False)
b = BSpline(np.sort(A[1]), A[2], 2, "periodic") | b(q), b.integrate(q[0], 4),
    BSpline.basis_element(x[:4])(q / 3 - 0.5)
make_interp_spline(x, A[1], 0)(q), make_interp_spline(x, A, 1, axis=1)(q),
    make_interp_spline(x, A[1], 2)(q)
make_interp_spline(x, A.T, bc_type="natural")(q), make_interp_spline(x, A[1], 5)(A[2])
make_interp_spline(x, A[1], 3, bc_type=([(1, A[2, 0]),
    (2, 0.0)], None))(A[2]) / 99, make_interp_spline(x, A[1], 3, T)(q)
v = np.append(A[1, 1:], A[1, 1]) |
    tuple([make_interp_spline(x, v, k, bc_type="periodic")(2 * q) for k in (2, 3, 4)])
make_lsq_spline(x, A.T, T[[0, 1, 2, 5, 8, 9, 10]] + A[0, 0] / 99, 2, A[1] + 2)(q),
tck = splrep(x, A[1]) | tck[0], tck[1], splev(q, tck), splev(q, tck, 1, 1), splev(q, tck, ext=3),
    splev(q, tck, 2, 3)
tck = splrep(x, A[1], k=2, t=[0.2]) | splev(q, splder(tck)), splint(-3, q[0], tck),
    splev(q[0], splantider(tck))
splev(q, splrep(x, A[1], per=1)), splev(q, splrep(x, A[1], k=2, per=True, s=0)),
    splev(q, splrep(x, A[1], k=1))
tck, u = splprep([A[0], A[1]], s=0) | u, tck[1][0], *splev(A[2] / 2 + 0.5, tck)
s = InterpolatedUnivariateSpline(x, A[1], ext="const") | s(q), s.derivative()(q),
    s.integral(0, q[0]), s.get_coeffs()
UnivariateSpline(x, A[1], k=4, s=0).antiderivative()(q),
    LSQUnivariateSpline(x, A[1], [0.0], A[2] + 2)(q, 1)
s = RectBivariateSpline(y, x, A) | s(y[1:] - 0.1, X + 0.05), s.ev(q, A[1], 1, 2), s(q[0], q[1]),
    s.integral(0, 2, q[0], 0.5)
Grid([y[::-1], x], A, "nearest", False, 0.5)((q[:, None], A[1])), Grid((y,), A)(A[1]), Grid((x,),
    A[0])([0.5])
Grid((y, x[::-1]), A, "pchip", False, None)((q, A[1])), Grid((y,), A, "pchip")(A[1])
g = Grid((y, x), A, "cubic", solver=spsolve) | p = A[:2].T * 0.9 | g(p), g(p, nu=(1, 2)),
    g(p, "slinear")
Grid((y, x, x[:4]), A[..., None] * A[0, :4], "cubic_legacy", False, None)((q, A[1], -0.5)),
Grid((y[:1], x), A[:1], bounds_error=False, fill_value=None)((q, A[1])),
tuple([interp1d(x, A, kind, fill_value="extrapolate")(q) for kind in ("zero", "slinear", 2,
    "cubic")])
tuple([interp1d(x, A[1], kind)(A[2] * 0.9) for kind in ("nearest", "nearest-up", "previous",
    "next")])
tuple([s(A[0] * 0.9) for s in OUTSIDE] + [s.derivative()(q) for s in OUTSIDE[:3]])
make_smoothing_spline(x, A[1], lam=0.1 + A[2, 0] ** 2)(q),
    make_smoothing_spline(x, A, A[1] + 2, 0.3, axis=1)(q)
p = PPoly.from_spline(make_interp_spline(x, A[1])) | p(q), p.c,
    PPoly.from_spline(splrep(x, A[1], k=2), False)(A[2] * 0.9)
s = NdBSpline((T, T[2:-1] + A[0, 0] / 9), A.T, (3, 2)) | s(A[:2].T), s(q[:2], nu=(1, 0)),
    TABLES[3](A[:2].T)
TABLES[0](A[:2].T), TABLES[1]((A[0], A[1])), TABLES[2](q, A[1])
""")
OTHERS = cases("""
PchipInterpolator(X, [0, 0, 1, 1, 3, 2, 2], extrapolate=False)(np.append(q, np.nan)),
    Akima1DInterpolator(X, X)(X)
CubicSpline(x, A[1]).integrate(-2, 0, False), make_interp_spline(x, A[1], 0)(np.append(x, np.nan))
BSpline([0, 0, 0, 1, 1, 2, 2, 2, 2], A[0], 2, False)([0, 1, 2, 3])
Grid((y, x), A.astype(np.float32), bounds_error=False)([[0, 0], [np.nan, 0], [5, 0]])
Grid((range(5), X), (A * 9).astype(int), "nearest")([[0.5, 0], [1.5, 1.2]]), Grid((y, x),
    A * 1j)((0, 0))
Grid((y, x), A, "cubic")(A[:2].T * 0.9),
    interpn((x, x), A[[0, 1, 2, 3, 4, 1, 0]], A[:2].T * 0.9, "quintic")
s = PchipInterpolator(x, A[1]) | isinstance(s, PPoly), isinstance(s, CubicSpline),
    type(s.derivative()) is type(s)
interp1d(X, A[1], "previous", fill_value="extrapolate")(q),
    interp1d(X, A[1], "next", bounds_error=False)(q)
""")
FAILING = cases("""
PchipInterpolator(A[0], A[1])
PchipInterpolator(x, A[1] * 1j)
Akima1DInterpolator(x, A[1], method="other")
CubicSpline(x, A[1], bc_type="periodic")
CubicHermiteSpline(x, A[1], A[2, 1:])
PPoly(A, x)
BSpline(A[0], A[1], 2)
make_interp_spline(x[:3], A[1, :3])
make_interp_spline(x, A[1], 2, bc_type="natural")
make_interp_spline(x, A[1]).derivative(4)
make_lsq_spline(x, A[1], T / 2)
splrep(x[:3], A[1, :3])
splev(q, splrep(x, A[1]), ext=2)
InterpolatedUnivariateSpline(A[0], A[1])
RectBivariateSpline(y, x, A)(q, q)
Grid((y, x), A)((q, q))
Grid((x, y), A)
Grid((y, A[0]), A)
Grid((y, x), A)(A)
Grid((y, x), A, "quintic")
""")


def compiled_from(source):
    return function_of(
        f"x, y, q = X + A[0] / 50, Y + A[4, :5] / 50, 1.4 * A[3] | {source}", **NAMES
    )


@pytest.mark.parametrize("source", some_slow(SMOOTH + OTHERS, 7))
def test_values(source):
    values_agree(compiled_from(source), A, rtol=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("source", FAILING)
def test_failures(source):
    f = compiled_from(source)
    with pytest.raises((ValueError, TypeError, NotImplementedError)) as raised:
        f(A)
    agrees(f, A, backend="reference", raises=raised.type)


@pytest.mark.slow
@pytest.mark.parametrize("source", SMOOTH)
def test_derivatives_and_lanes(source):
    all_orders_agree(compiled_from(source), A)
    lanes_agree(compiled_from(source), A, rtol=1e-9)


@pytest.mark.slow
def test_a_cubic_grid_has_the_slopes_of_the_exact_spline():
    def slopes(**options):
        total = compiled_from("Grid((y, x), A, 'cubic', **options)(A[:2].T * 0.9).sum()")
        total.__globals__["options"] = options
        return lg.jit(lg.grad(total), backend="reference")(A)

    np.testing.assert_allclose(slopes(), slopes(solver=spsolve), atol=1e-3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_roots_have_derivatives():
    f = compiled_from("s = CubicSpline(x, A[1]) | s.derivative().roots(), s.solve(A[2, 0] / 9)")
    values_agree(f, A)
    all_orders_agree(f, A)


@pytest.mark.slow
def test_interpolators_leave_as_real_objects():
    f = compiled_from(
        "PchipInterpolator(x, A, 1), make_interp_spline(x, A[1]).derivative(), interp1d(x, A, 3),"
        " UnivariateSpline(x, A[1], s=0), LSQUnivariateSpline(x, A[1], [0]).derivative(),"
        " Grid((x,), A[1], 'pchip'), RectBivariateSpline(y, x, A)"
    )
    for ours, theirs in zip(lg.jit(f, backend="reference")(A), f(A), strict=True):
        points = [[0.1, 0.4]] * (1 + isinstance(theirs, interpolate.RectBivariateSpline))
        assert type(ours) is type(theirs)
        assert_same(ours(*points), theirs(*points))


@pytest.mark.slow
def test_data_can_be_replaced():
    def f(A):
        table = interpolate.RegularGridInterpolator((Y, X), np.zeros((5, 7)))
        curve, total = interpolate.make_interp_spline(X, A[0]), 0.0
        for row in A:
            table.values[...], curve.c = A * row, row**2
            total += table([0.1, 0.2])[0] + curve(0.3)
        return (total,)

    values_agree(f, A)
    all_orders_agree(f, A)


@pytest.mark.slow
def test_a_table_sees_writes_to_its_values():
    def f(A, y):
        table = interpolate.RegularGridInterpolator((y, X), values := A.copy())
        values *= 2
        return table([0.1, 0.2])

    for y in (Y, Y[::-1]):
        agrees(f, A, y)
