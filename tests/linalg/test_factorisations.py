"""The factorisations' values, by every method. Their derivatives are tested with `lg.linalg`."""

import numpy as np
import pytest
import scipy.linalg
from linalg import PROBLEMS, RECTANGULAR, error, hard_matrices
from oracle import agrees, assert_same, wave

import loopgrad as lg
from loopgrad import ops
from loopgrad.backends.cpu.prepare import lanes
from loopgrad.backends.loop_ir import target
from loopgrad.linalg.kernels import jacobi, qdwh, routines, spectra
from loopgrad.linalg.kernels.basics import hermitian
from loopgrad.linalg.kernels.choice import METHODS
from loopgrad.ops import foreign

EVERY_METHOD = [(name, method) for name, methods in METHODS.items() for method in methods]
QUICK_METHODS = [pair for pair in EVERY_METHOD if pair[1] not in ("qdwh", "svd")]


def hard_problems(name, m, n, dtype=float):
    return PROBLEMS[name][0](np.stack([*hard_matrices(m, n, dtype).values()]))


def assert_accurate(name, a, results):
    """LAPACK's own errors pass half of this bound."""
    np.testing.assert_array_less(error(name, a, results), 2 * max(a.shape[-2:]) + 50)


def spoiled(a):
    """A copy of the stack in which matrices 1, 2 and 3 are not finite."""
    a = a.copy()
    a[1, -1, 0], a[2, 0, 0], a[3, -1, 1] = np.nan, np.inf, -np.inf
    return a


def check_hard_matrices(name, run, m, n):
    a = hard_problems(name, m, n)
    results = run(a)
    assert_accurate(name, a, results)
    if name in ("qr", "eigh", "svd", "polar"):
        bad = [1, 2, 3]
        for x, clean in zip(run(spoiled(a)), results, strict=True):
            assert np.isnan(x[bad]).all()
            np.testing.assert_array_equal(np.delete(x, bad, 0), np.delete(clean, bad, 0))
    if name in ("eigh", "svd"):
        assert (np.diff(results[0] if name == "eigh" else -results[1]) >= 0).all()


@pytest.mark.parametrize(("name", "method"), QUICK_METHODS)
def test_hard_matrices_of_run_time_shape(name, method):
    solve, is_square = PROBLEMS[name][1], name not in RECTANGULAR
    compiled = lg.jit(lambda a, m, n: solve(a[:, :m, : m if is_square else n], method))

    def run(a):
        padded = np.zeros((len(a), 30, 30))
        padded[:, : a.shape[1], : a.shape[2]] = a
        return compiled(padded, *a.shape[1:])

    for m, n in [(2, 2), (7, 7), (26, 26)] + [(17, 5), (5, 17)] * (not is_square):
        check_hard_matrices(name, run, m, n)
    assert compiled.compilations == 1


@pytest.mark.parametrize(
    ("name", "method", "m", "n"),
    [("svd", "qdwh", 26, 12), ("polar", "qdwh", 12, 26), ("polar", "svd", 30, 26)],
)
@pytest.mark.long_table
def test_hard_matrices_by_compound_methods(name, method, m, n):
    compiled = lg.jit(PROBLEMS[name][1])
    check_hard_matrices(name, lambda a: compiled(a, method), m, n)


@pytest.mark.parametrize(("name", "method"), QUICK_METHODS)
@pytest.mark.parametrize(("dtype", "order"), [(np.float32, 3), (np.complex128, 6)])
def test_hard_matrices_on_simd_lanes(name, method, dtype, order):
    a = hard_problems(name, order, order, dtype).reshape(2, -1, order, order)
    given = a.copy()
    results = lg.jit(PROBLEMS[name][1])(given, method)
    assert_accurate(name, a, results)
    assert all(x.dtype in (dtype, a.real.dtype, bool, np.int64) for x in results)
    np.testing.assert_array_equal(given, a)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
def test_divide_and_conquer_as_plain_numpy(dtype):
    with np.errstate(all="ignore"):
        for a in hard_problems("eigh", 8, 8, dtype):
            assert_accurate("eigh", a, spectra.eigh(hermitian(a), True, qdwh.eigh))
        for a in hard_problems("svd", 9, 6, dtype):
            s, u, vh = spectra.svd(a, 9, True, qdwh.orthogonalise)
            assert_accurate("svd", a, (u, s, vh))
            assert u.dtype == vh.dtype == dtype


def test_a_shift_that_hits_an_eigenvalue_is_moved():
    # The first shift is half the Frobenius norm over the order above the mean, which is 0 here.
    basis = np.linalg.qr(wave(6, 6))[0]
    values = np.array([-1.0, 1, 0, 0, 0, 0])
    for _ in range(40):
        values[2:] = np.array([1, 1, 1, -3]) * np.linalg.norm(values) / 12
    a = basis * values @ basis.T
    sign = qdwh._sign(a, 0.5)
    assert np.abs(sign - sign.T).max() > 1e-3
    with np.errstate(all="ignore"):
        assert_accurate("eigh", a, spectra.eigh(a, True, qdwh.eigh))


def test_jacobi_keeps_small_eigenvalues_accurate():
    scale, core = np.logspace(0, -40, 5), np.eye(5) + 0.1
    a = scale[:, None] * core * scale
    w = spectra.eigh(a, False, jacobi.eigh)[0]
    np.testing.assert_allclose(np.log(w).sum(), np.log(np.linalg.det(core) * scale.prod() ** 2))


def everything(a, square, way):
    """`way` is 0 for our own routines, and 1 for LAPACK's."""
    return (
        routines.qr(a, True, ("householder", "lapack")[way]),
        routines.lu(a, ("elimination", "lapack")[way]),
        routines.svd(a, True, True, ("jacobi", "lapack")[way]),
        routines.svd(a, False, False, ("jacobi", "lapack")[way])[1],
        routines.solve(square, square + 1, ("elimination", "lapack")[way]),
        routines.cholesky(square, ("elimination", "lapack")[way]),
        routines.eigh(square, False, ("jacobi", "lapack")[way])[0],
    )


@pytest.mark.parametrize("way", [0, 1])
@pytest.mark.parametrize("shape", [(0, 0), (2, 0), (2, 0, 2), (0, 1, 1), (1, 1)])
def test_empty_and_single_entries(shape, way):
    a, square = np.full(shape, -3.0), np.full((*shape[:-2], *[min(shape[-2:])] * 2), 4.0)
    compiled = lg.jit(everything, static_argnums=2)
    qr, (packed, pivots), (u, s, vh), values, solved, factored, w = compiled(a, square, way)
    pairs = [
        *zip(qr, np.linalg.qr(a, "complete"), strict=True),
        *zip((abs(u), s, abs(vh)), map(abs, np.linalg.svd(a)), strict=True),
        (packed, a),
        (pivots, np.zeros(square.shape[:-1], int)),
        (values, np.linalg.svdvals(a)),
        (solved[0], np.linalg.solve(square, square + 1)),
        (factored[0], np.linalg.cholesky(square)),
        (w, np.linalg.eigvalsh(square)),
    ]
    for ours, theirs in pairs:
        np.testing.assert_array_equal(ours, theirs, strict=True)
    assert not (solved[1].any() or factored[1].any())


@pytest.mark.parametrize("dtype", [float, complex])
def test_signs_and_pivots_are_lapacks(dtype):
    rng = np.random.default_rng(0)
    a = (rng.standard_normal((3, 5, 7, 2)) @ [1, 1j if dtype is complex else 0]).astype(dtype)
    a[1], a[2, :, 1] = np.triu(a[1]), 0
    qr, lu = lg.jit(lambda a: (routines.qr(a, False), routines.lu(a)))(a)
    for i, matrix in enumerate(a):
        expected = *np.linalg.qr(matrix), *scipy.linalg.get_lapack_funcs("getrf", [a])(matrix)[:2]
        for ours, theirs in zip((*qr, *lu), expected, strict=True):
            np.testing.assert_allclose(ours[i], theirs, atol=1e-13)


@pytest.mark.parametrize("method", ["elimination", "lapack"])
def test_failures_stay_in_their_own_matrix(method):
    a = np.stack([np.eye(2) + 1] * 5)
    a[1], a[2, 1, 1], a[3, 0, 0], a[4, 0, 1] = 1, np.inf, np.nan, np.inf
    b = wave(5, 2, 1)
    compiled = lg.jit(lambda a, b: (routines.solve(a, b, method), routines.cholesky(a, method)))
    (x, is_singular), (factor, has_failed) = compiled(a, b)
    assert is_singular.tolist() == has_failed.tolist() == [False, True, False, False, False]
    assert np.isnan(x[1]).all() and np.isnan(factor[1]).all()
    np.testing.assert_allclose(x[::2], np.linalg.solve(a[::2], b[::2]))
    assert np.isnan(x[3]).all()
    others = [0, 2, 3, 4]
    np.testing.assert_allclose(factor[others], np.linalg.cholesky(a[others]))


def test_rounding_does_not_hide_a_singular_matrix():
    columns = np.random.default_rng(0).integers(-9, 10, (2, 200, 2, 1)).astype(float)
    a = columns[0] * columns[1].mT
    is_singular = lg.jit(lambda a: routines.solve(a, a)[1])(a)
    assert is_singular[np.linalg.det(a) == 0].all()


@pytest.mark.parametrize("way", [0, 1])
def test_only_the_triangle_is_read(way):
    def triangles(a, b):
        return (
            routines.eigh(a, False, ("jacobi", "lapack")[way])[0],
            routines.solve_triangular(a.T, b, False, True, ("substitution", "lapack")[way]),
        )

    a, b = np.where(np.tri(5, dtype=bool), wave(5, 5), np.nan), wave(5, 2)
    w, x = lg.jit(triangles)(a, b)
    np.testing.assert_allclose(w, np.linalg.eigvalsh(a))
    np.testing.assert_allclose((np.tril(a, -1) + np.eye(5)).T @ x, b)


def test_lapack_sees_only_finite_matrices(monkeypatch):
    seen, run = [], foreign._run

    def watched(native, form, changed, values):
        matrices = [x for x in values if x.ndim == 2]
        seen.extend(matrices[: 2 if native[1].endswith("gesv") else 1])
        return run(native, form, changed, values)

    monkeypatch.setattr(foreign, "_run", watched)
    a = spoiled(wave(5, 3, 3))
    lg.jit(everything, static_argnums=2, backend="reference")(a, a, 1)
    assert len(seen) >= 14
    assert all(np.isfinite(x).all() for x in seen)


def test_eig():
    a = spoiled(wave(5, 4, 4, dtype=np.float32))
    (w, v), (alone, none) = lg.jit(lambda a: (routines.eig(a, True), routines.eig(a, False)))(a)
    assert w.dtype == v.dtype == np.complex64 and none is None
    assert np.isnan(w[1:4]).all() and np.isnan(v[1:4]).all()
    np.testing.assert_allclose(a[::4] @ v[::4], v[::4] * w[::4, None], atol=1e-5)
    np.testing.assert_allclose(alone, w, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "shape", "calls_lapack"),
    [
        ("eigh", (100, 6, 6), False),
        ("eigh", (100, 100), True),
        ("solve", (20, 20), False),
        ("solve", (2, 200, 200), True),
    ],
)
def test_the_choice_follows_the_size(name, shape, calls_lapack):
    program = str(lg.jit(PROBLEMS[name][1]).lower(np.zeros(shape), None))
    assert ("routine" in program) == calls_lapack
    assert ("loop" in program) != calls_lapack


def test_a_stack_of_run_time_shape_chooses_at_run_time():
    compiled = lg.jit(lambda a, n: routines.solve(a[:, :n, :n], a[:, :n, :1] + 1)[0])
    a = np.random.default_rng(0).standard_normal((2, 120, 120))
    for n in (3, 120):
        expected = np.linalg.solve(a[:, :n, :n], a[:, :n, :1] + 1)
        np.testing.assert_allclose(compiled(a, n), expected, 1e-9)
    assert compiled.compilations == 1


def test_an_unknown_method_lists_the_choices():
    with pytest.raises(ValueError, match="'jacobi', 'qdwh', 'lapack'"):
        lg.jit(lambda a: routines.svd(a, False, False, "fast"))(np.eye(2))


def takes_simd_lanes(lane, *args):
    body = lanes.arrange_lanes(lg.jit(lg.vmap(lane)).lower(*args).program.body, target.host())
    (groups,) = (op.operands[0] for op in body.ops if op.primitive is ops.MAP)
    return groups != len(args[0])


def marks(a):
    a = a.copy()
    for i in range(8):
        for j in range(8):
            if a[i, j] > a[j, i]:
                a[i, j] = np.sqrt(a[j, j])
    return a


def powers(a):
    x = a
    for _ in range(10):
        x = x @ a
    return x


@pytest.mark.parametrize(
    ("lane", "is_grouped"),
    [
        (lambda a: routines.solve(a, a[:, :1]), True),
        (lambda a: routines.eigh(a, True), True),
        (lambda a: routines.svd(a, True, True), True),
        (marks, False),
        (powers, False),
        (lambda a: a + 1, False),
    ],
)
def test_which_small_matrices_take_simd_lanes(lane, is_grouped):
    assert takes_simd_lanes(lane, np.zeros((64, 8, 8))) == is_grouped


def test_rows_made_from_each_other():
    def exchange(a, p, q):
        a[p], a[q] = a[p] + 2 * a[q], a[p] - a[q]
        a[p, 1:], a[q, :-1] = a[q, :-1] * 3, a[p, 1:] + 1
        a[:, p], a[q] = a[q] + 1, a[:, p] * 2
        a[:, :, q], a[:, :, p] = a[:, :, p] - 1, a[:, :, q] * a[:, :, p]

    compiled = lg.jit(exchange)
    for p, q in [(0, 3), (2, 2), (4, 1)]:
        agrees(exchange, wave(5, 5, 6), p, q, compiled=compiled)


def test_lanes_keep_the_large_arrays_that_they_stop_with():
    def settle(a, trips):
        a, row = a.copy(), 0
        if trips != 2:
            while row < trips:  # a lane that ran on would be out of range
                for _ in range(10):
                    a *= 1.01
                a[row] += row
                row += 1
        return a

    a, trips = wave(11, 5, 5), np.arange(11) % 6
    assert takes_simd_lanes(settle, a, trips)
    assert_same(lg.vmap(settle)(a, trips), np.stack([*map(settle, a, trips)]))
