"""Smooth functions that are written through a step that is not smooth.

The expected values are closed forms, or differences of the plain function under NumPy.
"""

import math

import numpy as np
import pytest
import scipy.linalg
from oracle import wave
from scipy.spatial.distance import cdist

import loopgrad as lg

DESIGN = np.array([[1.0, 0.0], [1.0, 2.0], [1.0, 3.0], [1.0, 7.0]])
FIT = np.array([2.0, 0.5])
DATA = DESIGN @ FIT
GRAM = DESIGN.T @ DESIGN
CENTRED = DESIGN - DESIGN.mean(0)


def differences(f, x, h=1e-2):
    """The Jacobian, by central differences of the sixth order."""
    x, weights = np.asarray(x, float), {1: 3 / 4, 2: -3 / 20, 3: 1 / 60}
    columns = [
        sum(w * (f(x + k * h * unit) - f(x - k * h * unit)) for k, w in weights.items()) / h
        for unit in np.eye(x.size).reshape(x.size, *x.shape)
    ]
    return np.moveaxis(columns, 0, -1).reshape(np.shape(columns[0]) + x.shape)


def second_differences(f, x, h=1e-2):
    return differences(lambda y: differences(f, y, h), x, h)


def assert_close(got, want, tolerance=1e-6):
    np.testing.assert_allclose(got, want, 0, tolerance * (np.abs(want).max() or 1))


def by_a_loop(p):
    total = 0.0
    for i in range(len(DATA)):
        total += math.fabs(DESIGN[i] @ p - DATA[i]) ** 2
    return total


def by_two_scales(p):
    r = DESIGN @ p - DATA
    return np.linalg.norm(r) * np.sqrt(np.mean(r * r)) + np.abs(r) @ np.abs(-3 * r)


def by_norms_of_norms(p):
    return np.linalg.norm(np.linalg.norm((DESIGN @ p - DATA).reshape(2, 2), axis=1)) ** 2


def by_two_sides(p):
    r = DESIGN @ p - DATA
    return np.sum(np.maximum(r, 0) ** 2 + np.minimum(r, 0) ** 2)


def by_a_tiny_huber(p):
    size = np.abs(DESIGN @ p - DATA)
    return np.sum(np.where(size < 1e-4, size**2, 1e-4 * (2 * size - 1e-4)))


PERFECT_FITS = {
    "norm": (lambda p: np.linalg.norm(DESIGN @ p - DATA) ** 2, 2 * GRAM),
    "abs": (lambda p: np.sum(np.abs(DESIGN @ p - DATA) ** 2), 2 * GRAM),
    "power": (lambda p: (np.sum((DESIGN @ p - DATA) ** 2) ** 0.5) ** 2, 2 * GRAM),
    "complex": (lambda p: np.sum(abs((DESIGN @ p - DATA) * (1 + 2j)) ** 2), 10 * GRAM),
    "hypot": (lambda p: np.hypot(p[0] - 2, p[1] - 0.5) ** 2, 2 * np.eye(2)),
    "std": (lambda p: np.std(DESIGN @ p - DATA) ** 2, CENTRED.T @ CENTRED / 2),
    "cdist": (lambda p: cdist([DESIGN @ p], [DATA])[0, 0] ** 2, 2 * GRAM),
    "cosine": (lambda p: np.cos(np.linalg.norm(DESIGN @ p - DATA)), -GRAM),
    "loop": (by_a_loop, 2 * GRAM),
    "two scales": (by_two_scales, 7 * GRAM),
    "norms of norms": (by_norms_of_norms, 2 * GRAM),
    "two sides": (by_two_sides, 2 * GRAM),
    "huber": (by_a_tiny_huber, 2 * GRAM),
}


@pytest.mark.parametrize("name", PERFECT_FITS)
@pytest.mark.long_table
def test_the_hessian_at_a_perfect_fit(name):
    f, want = PERFECT_FITS[name]
    assert_close(lg.jit(lg.hessian(f), backend="reference")(FIT), want, 1e-9)


SECOND_ORDERS = {
    "forward over reverse": lg.hessian,
    "reverse over reverse": lambda f: lg.jacrev(lg.grad(f)),
    "forward over forward": lambda f: lg.jacfwd(lg.jacfwd(f)),
    "reverse over forward": lambda f: lg.jacrev(lg.jacfwd(f)),
}


@pytest.mark.parametrize("name", SECOND_ORDERS)
@pytest.mark.long_table
def test_every_pair_of_modes(name, backend):
    f, want = PERFECT_FITS["norm"]
    assert_close(lg.jit(SECOND_ORDERS[name](f), backend=backend)(FIT), want, 1e-9)


def test_an_input_check_is_no_degenerate_point():
    def entropy(p):
        if abs(np.sum(p) - 1) > 1e-8:
            raise ValueError("not a distribution")
        return -np.sum(p * np.log(p))

    assert "Restart" not in str(lg.jit(lg.grad(entropy)).lower(np.full(4, 0.25)))


def test_only_a_call_that_meets_such_a_point_compiles_its_limit():
    def f(p):
        return np.linalg.norm(DESIGN @ p - DATA) ** 2

    hessian = lg.hessian(f)
    for _ in range(5):
        assert_close(hessian(FIT + 1), 2 * GRAM, 1e-12)
    assert hessian.compilations == 1
    for p in (FIT, FIT + 1) * 3:
        assert_close(hessian(p), 2 * GRAM, 1e-9)
    assert hessian.compilations == 2
    assert "check" not in str(lg.grad(f).lower(FIT))


def test_lanes_at_and_off_a_perfect_fit():
    f, want = PERFECT_FITS["norm"]
    assert_close(lg.vmap(lg.hessian(f))(np.array([FIT, FIT + 1, FIT])), [want] * 3, 1e-9)

    def total(p):
        return np.sum(lg.vmap(lambda row, y: abs(row @ p - y))(DESIGN, DATA) ** 2)

    assert_close(lg.jit(lg.hessian(lg.checkpoint(total)), backend="reference")(FIT), want, 1e-9)


def stable_sigmoid(x):
    e = np.exp(-np.abs(x))
    return np.where(x >= 0, 1 / (1 + e), e / (1 + e))[()]


def box_cox(power):
    return math.log(3.0) if power == 0 else (3.0**power - 1) / power


def guarded_ratio(x):
    return 0.0 if abs(x) < 1e-12 else (1 - np.cos(x)) / x


@pytest.mark.parametrize(
    ("f", "first", "second"),
    [
        (lambda s: np.sqrt(s) ** 2, 1, 0),
        (lambda s: np.cos(np.sqrt(s)), -1 / 2, 1 / 12),
        (lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))), 1 / 2, 1 / 4),
        (lambda x: np.sign(x) * np.tanh(np.abs(x / 4)), 1 / 4, 0),
        (lambda c: np.arccos(np.cos(c)) ** 2, 0, 2),
        (stable_sigmoid, 1 / 4, 0),
        (box_cox, math.log(3) ** 2 / 2, math.log(3) ** 3 / 3),
        (guarded_ratio, 1 / 2, 0),
    ],
)
@pytest.mark.long_table
def test_slopes_at_zero(f, first, second):
    def slopes(x):
        return lg.grad(f)(x), lg.jvp(f, (x,), (1.0,))[1], lg.hessian(f)(x)

    assert_close(lg.jit(slopes, backend="reference")(0.0), [first, first, second])


def test_a_rotation_by_zero():
    def rotated(v):
        angle, point = np.linalg.norm(v), np.array([1.0, 2.0, 3.0])
        if angle < 1e-12:
            return point
        turned = np.cross(v / angle, point)
        return point + np.sin(angle) * turned + (1 - np.cos(angle)) * np.cross(v / angle, turned)

    want = [[0, 3, -2], [-3, 0, 1], [2, -1, 0]]
    assert_close(lg.jit(lg.jacrev(rotated), backend="reference")(np.zeros(3)), want)


def test_true_kinks_keep_their_conventions():
    def slopes(x):
        guarded = lg.grad(lambda x: np.sum(np.where(x > 0, np.sqrt(x), 0)))
        lasso = lg.hessian(lambda x: np.sum(np.abs(x)) + np.linalg.norm(x[:2]) ** 2)
        return (
            guarded(x),
            lg.grad(lambda x: np.sum(x * np.sqrt(x)))(x),
            lasso(x),
            lg.jacfwd(np.sqrt)(x),
        )

    found = lg.jit(slopes, backend="reference")(np.array([0.0, 0.0, 4.0]))
    np.testing.assert_array_equal(found[0], [0, 0, 0.25])
    np.testing.assert_array_equal(found[1], [0, 0, 3])
    assert_close(found[2], np.diag([2, 2, 0]), 1e-9)
    np.testing.assert_array_equal(found[3], np.diag([np.inf, np.inf, 0.25]))


# Kernels on coincident points.

POINTS = wave(5, 2)[[0, 1, 2, 2, 3]]
WEIGHTS = wave(5, 5)


def direct(X):
    return np.sqrt(((X[:, None] - X[None]) ** 2).sum(-1))


def expanded(X):
    squares = np.sum(X * X, 1)
    return np.sqrt(np.maximum(squares[:, None] + squares - 2 * X @ X.T, 0))


def looped(X):
    r = np.empty((len(X), len(X)))
    for i in range(len(X)):
        for j in range(len(X)):
            r[i, j] = math.sqrt(sum((X[i, k] - X[j, k]) ** 2 for k in range(2)))
    return r


DISTANCES = [direct, expanded, looped, lambda X: cdist(X, X)]


def matern_slope(X, length):
    """Of `sum(WEIGHTS * k)` for the Matérn kernel of order 5/2."""
    a, apart = 5**0.5 * direct(X) / length, X[:, None] - X[None]
    slopes = -5 / (3 * length**2) * (1 + a) * np.exp(-a) * (WEIGHTS + WEIGHTS.T)
    return np.sum(slopes[..., None] * apart, 1)


@pytest.mark.parametrize("distances", DISTANCES)
def test_a_matern_kernel_on_coincident_points(distances, backend):
    def f(X, length):
        r = distances(X) / length
        return np.sum(WEIGHTS * (1 + 5**0.5 * r + 5 / 3 * r**2) * np.exp(-(5**0.5) * r))

    assert_close(lg.jit(lg.grad(f), backend=backend)(POINTS, 0.7), matern_slope(POINTS, 0.7))


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e6])
def test_its_hessian_in_any_unit(unit):
    def f(X):
        a = 5**0.5 * direct(X) / unit
        return np.sum(WEIGHTS * (1 + a + a * a / 3) * np.exp(-a))

    want = differences(lambda X: matern_slope(X, unit), POINTS * unit, 1e-4 * unit)
    assert_close(lg.hessian(f)(POINTS * unit), want)


# Spectra.

ROTATION = np.linalg.qr(wave(3, 3))[0]
LOADS = wave(3, 3)


def spectrum(*values):
    return (ROTATION * values) @ ROTATION.T


def of_matrix(f):
    def total(A):
        w, V = np.linalg.eigh((A + A.T) / 2)
        return np.sum(LOADS * ((V * f(w)) @ V.T))

    return total


def exponential_slope(A):
    slope = scipy.linalg.expm_frechet((A + A.T) / 2, LOADS, compute_expm=False)
    return (slope + slope.T) / 2


SPECTRA = [
    np.eye(3),
    np.zeros((3, 3)),
    spectrum(0, 0, 2),
    spectrum(1, 1, -1),
    1e-13 * wave(3, 3),
    *(spectrum(1, 1 + gap, 3) for gap in (1e-14, 1e-11, 1e-8, 1e-6, 1e-4, 1e-3)),
    np.eye(3) + 1e-9 * wave(3, 3),
]


@pytest.mark.parametrize("mode", [lg.grad, lg.jacfwd])
@pytest.mark.long_table
def test_a_function_of_a_matrix(mode, backend):
    slope = lg.jit(mode(of_matrix(np.exp)), backend=backend)
    for A in SPECTRA:
        assert_close(slope(A), exponential_slope(A))


@pytest.mark.parametrize("name", ["forward over reverse", "reverse over reverse"])
@pytest.mark.long_table
def test_its_second_derivative(name):
    hessian = SECOND_ORDERS[name](of_matrix(np.exp))
    for A in SPECTRA:
        assert_close(hessian(A), differences(exponential_slope, A))


def polar_factor(A):
    U, _, Vh = np.linalg.svd(A, full_matrices=False)
    return np.sum(LOADS[:, : A.shape[1]] * (U @ Vh))


def put_together(A):
    U, S, Vh = np.linalg.svd(A, full_matrices=False)
    return np.sum(np.sin(np.arange(A.size)).reshape(A.shape) * ((U * S) @ Vh))


def projection(A):
    V = np.linalg.eigh(A + A.T)[1][:, :2]
    return np.sum(LOADS * (V @ V.T))


def root_of_low_rank(B):
    w, V = np.linalg.eigh(B @ B.T)
    return np.sum(LOADS * ((V * np.sqrt(np.where(w > 1e-12, w, 0))) @ V.T))


def general_problem(B):
    """The first basis cancels only after the second."""
    w, V = np.linalg.eigh(B + B.T)
    whitening = V / np.sqrt(w)
    w, V = np.linalg.eigh(whitening.T @ spectrum(1, 1, 2) @ whitening)
    return np.sum(LOADS * ((whitening @ V * np.exp(w)) @ (whitening @ V).T))


def by_eig(A):
    w, V = np.linalg.eig(A)
    return np.sum(LOADS * ((V * np.exp(w)) @ np.linalg.inv(V)).real)


@pytest.mark.parametrize(
    ("f", "A"),
    [
        (of_matrix(np.log), np.eye(3)),
        (of_matrix(lambda w: w), spectrum(0, 0, 1)),
        (polar_factor, np.eye(3)),
        (polar_factor, np.eye(3, 2)),
        (put_together, np.zeros((3, 2))),
        (put_together, np.ones((2, 3))),
        (projection, spectrum(1, 1, 3)),
        (root_of_low_rank, wave(3, 1)),
        (general_problem, np.eye(3)),
        (by_eig, spectrum(1, 1, 2)),
    ],
)
@pytest.mark.long_table
def test_other_results_that_need_no_basis(f, A):
    assert_close(lg.jit(lg.grad(f), backend="reference")(A), differences(f, A))


@pytest.mark.parametrize("size", [1e-9, 1e9])
def test_a_matrix_of_any_size(size):
    slope = lg.grad(of_matrix(np.log))(size * np.eye(3))
    assert_close(slope, (LOADS + LOADS.T) / 2 / size)


def test_single_precision():
    slope = lg.jit(lg.grad(of_matrix(np.exp)), backend="reference")
    for A in (np.eye(3), spectrum(1, 1 + 1e-6, 2)):
        assert_close(slope(A.astype(np.float32)), exponential_slope(A), 2e-3)


def test_a_result_that_depends_on_the_basis_is_nan():
    def f(A):
        return np.linalg.eigh(A)[1][0, 0] ** 2

    slope = lg.jit(lg.grad(f), backend="reference")
    assert np.isnan(slope(spectrum(1, 1, 2))).any()
    near = np.diag([1, 1 + 1e-9, 2])
    near[1, 0] = 1e-9
    assert_close(slope(near), differences(f, near, 2.0**-37), 1e-4)


def test_linear_maps_outlive_their_call():
    f, A = of_matrix(np.exp), np.eye(3)
    (value, pullback), push = lg.vjp(f, A), lg.linearize(f, A)[1]
    A += 5
    assert value == pytest.approx(f(np.eye(3)), 1e-14)
    assert_close(pullback(2.0)[0], 2 * exponential_slope(np.eye(3)))
    assert_close(push(LOADS), np.sum(LOADS * exponential_slope(np.eye(3))))


def test_effects_happen_once_and_checks_only_unmoved(backend, capsys):
    if backend == "xla":
        pytest.skip("it has no host")

    def f(A, rng, calls):
        assert A[0, 0] <= 1
        print("called")
        calls.append(1)
        total = 0.0
        for _ in range(len(calls) + 19):
            total += rng.random() * of_matrix(np.exp)(A)
        return total

    ours, theirs, calls = np.random.default_rng(0), np.random.default_rng(0), []
    slope = lg.jit(lg.grad(f), backend=backend)(np.eye(3), ours, calls)
    assert_close(slope, theirs.random(20).sum() * exponential_slope(np.eye(3)))
    assert (capsys.readouterr().out, calls, ours.random()) == ("called\n", [1], theirs.random())


def test_a_write_before_the_derivative_happens_once():
    @lg.jit
    def step(counts, s):
        counts[0] += 1
        return lg.grad(lambda s: np.sqrt(s) ** 2)(s)

    counts = np.zeros(1)
    assert step(counts, 0.0) == pytest.approx(1)
    assert counts[0] == 1


def test_a_matrix_that_hardly_depends_on_the_arguments():
    for start in (np.eye(3), np.zeros((3, 3))):
        slope = lg.grad(lambda X, A: of_matrix(np.exp)(A + X / 1e11))(np.zeros((3, 3)), start)
        assert_close(slope * 1e11, exponential_slope(start))


def test_a_kernel_matrix_of_low_numerical_rank():
    x = np.linspace(0, 3, 40)
    y, apart = np.sin(x) + 0.01 * wave(40), (x[:, None] - x) ** 2

    def evidence(p):
        w, V = np.linalg.eigh(p[0] * np.exp(-apart))
        return np.sum(np.log(w + p[1]) + (V.T @ y) ** 2 / (w + p[1]))

    inverse = np.linalg.inv(np.exp(-apart) + 1e-4 * np.eye(40))
    by_matrix = inverse - np.outer(inverse @ y, inverse @ y)
    want = [np.sum(by_matrix * np.exp(-apart)), np.trace(by_matrix)]
    np.testing.assert_allclose(lg.grad(evidence)(np.array([1, 1e-4])), want, 1e-6)


def beside_a_solve(p):
    """The solution is not isolated where `p[1]` is 0, though it has one slope everywhere else."""
    y = p[0] ** 2
    x = lg.implicit(lambda x: np.array([x[0] - y, p[1] * (x[1] - y)]), np.full(2, y))
    return np.sum(x) + np.cos(np.sqrt(p[2]))


@pytest.mark.parametrize("mode", [lg.grad, pytest.param(lg.jacfwd, marks=pytest.mark.slow)])
def test_a_failed_solve_gets_no_slope_from_those_nearby(mode):
    derivative = mode(beside_a_solve)
    np.testing.assert_allclose(derivative(np.array([1.0, 0, 0]))[[0, 2]], [np.nan, -0.5], 1e-6)
    assert_close(derivative(np.array([1.0, 1, 0])), [4, 0, -0.5])


@pytest.mark.slow
def test_a_failed_solve_gets_no_second_derivative_either():
    found = lg.hessian(beside_a_solve)(np.array([1.0, 0, 0]))
    assert np.isnan(found[0, 0]) and np.isclose(found[2, 2], 1 / 12)


@pytest.mark.slow
def test_a_solve_that_succeeds_leaves_other_limits_alone():
    def f(A):
        w, V = np.linalg.eigh((A + A.T) / 2)
        return ((V * np.exp(w)) @ V.T)[0, 1] + lg.implicit(lambda x: x - A[0, 0], A[0, 0])

    assert_close(lg.grad(f)(np.eye(2)), [[1, np.e / 2], [np.e / 2, 0]])


def test_on_a_mesh_and_on_xla():
    f, want = PERFECT_FITS["norm"]
    mesh, fits = lg.Mesh({"i": 2}), np.array([FIT, FIT + 1])
    on_members = lg.shard_map(
        lg.vmap(lg.hessian(f)), mesh=mesh, in_specs=lg.P("i"), out_specs=lg.P("i")
    )
    assert_close(np.asarray(on_members(fits)), [want, want], 1e-9)
    assert_close(lg.jit(lg.hessian(f), backend="xla")(FIT), want, 1e-9)


def test_a_limit_that_would_need_the_other_members_is_nan():
    def own(x):
        return lg.psum(np.sum(np.sqrt(x) ** 2), "i")

    total = lg.shard_map(own, mesh=lg.Mesh({"i": 2}), in_specs=lg.P("i"), out_specs=lg.P())
    np.testing.assert_allclose(lg.grad(total)(np.array([0.0, 1.0])), [np.nan, 1])
