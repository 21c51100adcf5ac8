"""Holds the factorisations to LAPACK: `python benchmarks/linalg.py accuracy speed check`.

accuracy  The worst residual or loss of orthogonality, in epsilons, by method and kind of matrix.
speed     The default route at 500x500, against NumPy.
check     What looking for non-finite entries costs, as a share of that time.
"""

import argparse
import time

import numpy as np
import scipy.linalg

import loopgrad as lg
from loopgrad.linalg.kernels import routines
from loopgrad.linalg.kernels.choice import METHODS
from loopgrad.linalg.kernels.stacks import is_finite


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def hard_matrices(m, n, dtype):
    """By kind. Square ones are Hermitian, with eigenvalues of both signs."""
    rng, rank, is_double = np.random.default_rng(0), min(m, n), np.finfo(dtype).bits == 64

    def basis(length):
        x = rng.standard_normal((length, rank, 2)) @ [1, 1j if np.dtype(dtype).kind == "c" else 0]
        return np.linalg.qr(x)[0]

    def having(values):
        u = basis(m)
        a = (u * values * (-1) ** np.arange(rank)) @ adjoint(u if m == n else basis(n))
        return (a + adjoint(a)) / 2 if m == n else a

    plain, huge = having(rng.uniform(0.1, 1, rank)), 1e160 if is_double else 1e25
    rows, columns = np.logspace(0, -7, m)[:, None], np.logspace(0, -7, n)
    kinds = {
        "plain": plain,
        "graded": having(np.logspace(0, -14 if is_double else -6, rank)),
        "scaled": rows * plain * columns,
        "clustered": having(1 + np.finfo(dtype).eps * np.arange(rank)),
        "deficient": having(np.arange(rank) < rank // 2),
        "ones": np.ones((m, n)),
        "shift": np.eye(m, n, 1),
        "zero": np.zeros((m, n)),
        "large": plain * huge,
        "small": plain / huge,
    }
    return {kind: a.astype(dtype) for kind, a in kinds.items()}


def _norm(a):
    return np.abs(a).sum(-1).max(-1, initial=0)


def _relative(residual, scale):
    return _norm(residual) / np.maximum(scale, np.finfo(float).tiny)


def _unitarity(q):
    gram = adjoint(q) @ q if q.shape[-2] >= q.shape[-1] else q @ adjoint(q)
    return _norm(gram - np.eye(gram.shape[-1]))


def _hermitian(a):
    return np.tril(a, -1) + adjoint(np.tril(a, -1)) + a.real * np.eye(a.shape[-1])


def _qr_errors(a, q, r):
    return _relative(q @ np.triu(r) - a, _norm(a)), _unitarity(q)


def _lu_errors(a, packed, pivots):
    swapped, (m, n), rank = a.copy(), a.shape[-2:], pivots.shape[-1]
    for index in np.ndindex(a.shape[:-2]):
        for i, j in enumerate(pivots[index]):
            swapped[index][[i, j]] = swapped[index][[j, i]]
    lower, upper = np.tril(packed, -1) + np.eye(m, n), np.triu(packed)
    return (_relative(lower[..., :rank] @ upper[..., :rank, :] - swapped, _norm(a)),)


def _solve_errors(a, x, is_singular=False):
    """The right-hand side is the first two columns, upside down."""
    return (np.where(is_singular, 0, _relative(a @ x - a[..., ::-1, :2], _norm(a) * _norm(x))),)


def _cholesky_errors(a, factor, has_failed):
    return (np.where(has_failed, 0, _relative(factor @ adjoint(factor) - a, _norm(a))),)


def _eigh_errors(a, w, v):
    a = _hermitian(a)
    return _relative((v * w[..., None, :]) @ adjoint(v) - a, _norm(a)), _unitarity(v)


def _svd_errors(a, u, s, vh):
    rank = s.shape[-1]
    product = (u[..., :rank] * s[..., None, :]) @ vh[..., :rank, :]
    return _relative(product - a, _norm(a)), _unitarity(u), _unitarity(vh)


def _polar_errors(a, u, h):
    below_zero = -np.linalg.eigvalsh(h)[..., :1, None].clip(max=0)
    return _relative(u @ h - a, _norm(a)), _unitarity(u), _relative(below_zero, _norm(a))


def _definite(a):
    w, v = np.linalg.eigh(a)
    return _hermitian((v * np.abs(w)[..., None, :]) @ adjoint(v)).astype(a.dtype)


def _triangular(a):
    scale = np.maximum(_norm(a), np.finfo(a.dtype).tiny ** 0.8)[..., None, None]
    return np.tril(a, -1) + scale * np.eye(a.shape[-1], dtype=a.dtype)


# How to make a problem from a matrix, solve it by a method, and measure the answer.
PROBLEMS = {
    "qr": (np.array, lambda a, method: routines.qr(a, False, method), _qr_errors),
    "lu": (np.array, routines.lu, _lu_errors),
    "solve": (
        np.array,
        lambda a, method: routines.solve(a, a[..., ::-1, :2], method),
        _solve_errors,
    ),
    "cholesky": (_definite, routines.cholesky, _cholesky_errors),
    "solve_triangular": (
        _triangular,
        lambda a, method: (routines.solve_triangular(a, a[..., ::-1, :2], True, False, method),),
        _solve_errors,
    ),
    "eigh": (np.array, lambda a, method: routines.eigh(a, True, method), _eigh_errors),
    "svd": (np.array, lambda a, method: routines.svd(a, True, True, method), _svd_errors),
    "polar": (np.array, routines.polar, _polar_errors),
}
RECTANGULAR = ("qr", "lu", "svd", "polar")


def error(name, a, results):
    """The worst for each matrix, in epsilons of its dtype."""
    wide = [
        x.astype(np.result_type(x, float)) if x.dtype.kind in "fc" else x for x in (a, *results)
    ]
    return np.max(PROBLEMS[name][2](*wide), 0) / np.finfo(a.dtype).eps


def accuracy(options):
    kinds = hard_matrices(1, 1, float)
    print(f"{options.dtype:30}", *(f"{kind:>9}" for kind in kinds))
    for name, (pose, solve, _) in PROBLEMS.items():
        shapes = [(n, n) for n in options.orders]
        if name in RECTANGULAR:
            shapes += [shape for n in options.orders for shape in ((2 * n, n), (n, 2 * n))]
        stacks = [np.stack([*hard_matrices(*shape, options.dtype).values()]) for shape in shapes]
        for method in METHODS[name]:
            run = lg.jit(solve)
            worst = np.max([error(name, a, run(a, method)) for a in map(pose, stacks)], 0)
            print(f"{name:17}{method:13}", *(f"{x:9.1f}" for x in worst), flush=True)


def _fastest(function, *args):
    function(*args)
    time.sleep(0.2)  # for the other library's threads to stop spinning
    times = []
    for _ in range(15):
        start = time.perf_counter()
        function(*args)
        times.append(time.perf_counter() - start)
    return min(times)


def _races():
    """For each routine: its name, ours, theirs, and the arguments."""
    a = np.random.default_rng(0).standard_normal((500, 500))
    p = a @ a.T + np.eye(500)
    yield "qr", lambda a: routines.qr(a, False), np.linalg.qr, (a,)
    yield "lu", routines.lu, scipy.linalg.lu_factor, (a,)
    yield "solve", routines.solve, np.linalg.solve, (a, a[:, :1].copy())
    yield "cholesky", routines.cholesky, np.linalg.cholesky, (p,)
    yield "eigh", lambda a: routines.eigh(a, True), np.linalg.eigh, (p,)
    yield "eigvalsh", lambda a: routines.eigh(a, False), np.linalg.eigvalsh, (p,)
    yield "svd", lambda a: routines.svd(a, True, True), np.linalg.svd, (a,)
    yield "svdvals", lambda a: routines.svd(a, False, False), np.linalg.svdvals, (a,)
    yield "eig", lambda a: routines.eig(a, True), np.linalg.eig, (a,)


def speed(options):
    for name, ours, theirs, args in _races():
        mine, peer = _fastest(lg.jit(ours), *args), _fastest(theirs, *args)
        print(f"{name:10}{mine * 1e3:8.2f} ms against {peer * 1e3:8.2f} ms {mine / peer:6.2f}x")


def check(options):
    for name, ours, _, args in _races():
        looking = _fastest(lg.jit(is_finite), args[0]) - _fastest(lg.jit(lambda a: 0), args[0])
        print(f"{name:10}{looking / _fastest(lg.jit(ours), *args):7.2%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("tables", nargs="+", choices=["accuracy", "speed", "check"])
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--orders", type=int, nargs="+", default=[5, 40])
    options = parser.parse_args()
    for table in options.tables:
        globals()[table](options)
