"""Programs on sparse matrices against plain SciPy, and what their gradients cost.

    python race_sparse.py [--rounds 5] [CASE ...]

Each runs on a small grid and on a large one. Times are the least in any round.
The last line gives the compliance's gradient in calls of `spsolve` on its assembled matrix.
"""

import argparse
import time
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

import loopgrad as lg


def element_stiffness(poisson=0.3):
    """Of a bilinear square in plane stress, by Gauss's rule."""
    law = np.array([[1, poisson, 0], [poisson, 1, 0], [0, 0, (1 - poisson) / 2]])
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    total = np.zeros((8, 8))
    for point in corners / np.sqrt(3):
        along_x, along_y = (corners * (1 + corners * point)[:, ::-1] / 2).T
        strain = np.zeros((3, 8))
        strain[0, ::2] = strain[2, 1::2] = along_x
        strain[1, 1::2] = strain[2, ::2] = along_y
        total += strain.T @ law @ strain / 4
    return total / (1 - poisson**2)


ELEMENT = element_stiffness()


def cantilever(density):
    """The stiffness matrix and the load, with the left edge clamped."""
    n = len(density)
    nodes = np.arange((n + 1) ** 2).reshape(n + 1, n + 1)
    corners = np.stack([nodes[:-1, :-1], nodes[1:, :-1], nodes[1:, 1:], nodes[:-1, 1:]], -1)
    freedoms = (2 * corners[..., None] + np.arange(2)).reshape(-1, 8)
    rows, columns = np.repeat(freedoms, 8, axis=1).ravel(), np.tile(freedoms, 8).ravel()
    entries = np.outer(1e-9 + density**3, ELEMENT).ravel()
    K = sparse.coo_matrix((entries, (rows, columns))).tocsc()
    free = np.arange(2 * (n + 1), K.shape[0])
    load = np.zeros(len(free))
    load[-1] = -1.0
    return K[free, :][:, free], load


def compliance(density):
    K, load = cantilever(density)
    return load @ linalg.spsolve(K, load)


def laplacian(n):
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(n, n))
    return sparse.kron(line, sparse.eye(n)) + sparse.kron(sparse.eye(n), line)


def heat(capacity):
    mass = sparse.diags(capacity.ravel())
    solve = linalg.factorized((mass + 0.5 * laplacian(len(capacity))).tocsc())
    u = np.ones(capacity.size)
    for _ in range(50):
        u = solve(mass @ u)
    return u.mean()


def newton(source):
    A, u = laplacian(len(source)), np.zeros(source.size)
    for _ in range(5):
        residual = A @ u + u**3 - source.ravel()
        u = u - linalg.spsolve((A + sparse.diags(3 * u**2)).tocsc(), residual)
    return u.mean()


def conjugate_gradients(absorption):
    A = laplacian(len(absorption)) + sparse.diags(0.01 * absorption.ravel())
    return linalg.cg(A, np.ones(absorption.size), rtol=1e-10)[0].mean()


def matrix_free(absorption):
    n = len(absorption)

    def apply(x):
        u = x.reshape(n, n)
        out = (4 + 0.01 * absorption) * u
        out[1:] -= u[:-1]
        out[:-1] -= u[1:]
        out[:, 1:] -= u[:, :-1]
        out[:, :-1] -= u[:, 1:]
        return out.ravel()

    A = linalg.LinearOperator((n * n, n * n), apply, dtype=float)
    return linalg.cg(A, np.ones(n * n), rtol=1e-10)[0].mean()


def advection(speed):
    upwind = sparse.diags([1.0, -1.0], [0, -1], shape=(speed.size, speed.size))
    A = laplacian(len(speed)) + sparse.diags(speed.ravel()) @ upwind + 0.1 * sparse.eye(speed.size)
    return linalg.gmres(A, np.ones(speed.size), rtol=1e-10)[0].mean()


def energy_levels(potential):
    H = laplacian(len(potential)) + sparse.diags(potential.ravel())
    return linalg.eigsh(H, 4, sigma=0.0, v0=np.ones(potential.size))[0].sum()


def decay(rate):
    A = laplacian(len(rate)) + sparse.diags(rate.ravel())
    return linalg.expm_multiply(-A, np.ones(rate.size)).mean()


def element_loop(stiffness):
    springs = stiffness.ravel()[:4000]
    K = sparse.lil_matrix((len(springs) + 1, len(springs) + 1))
    for e, k in enumerate(springs):
        for i in range(2):
            for j in range(2):
                K[e + i, e + j] += k if i == j else -k
    return linalg.spsolve(K.tocsr()[1:, 1:], np.ones(len(springs))).mean()


def random_walk(weight):
    links = abs(laplacian(len(weight))) @ sparse.diags(weight.ravel())
    step = sparse.diags(1 / np.asarray(links.sum(axis=1)).ravel()) @ links
    p = np.full(weight.size, 1 / weight.size)
    for _ in range(100):
        p = 0.9 * (step.T @ p) + 0.1 / weight.size
    return p @ p * weight.size


PROGRAMS = (compliance, heat, newton, conjugate_gradients, matrix_free, advection)
PROGRAMS += (energy_levels, decay, element_loop, random_walk)
SIDES = (10, 200)


def field(side):
    return np.random.default_rng(0).uniform(0.3, 1, (side, side))


def seconds(f, budget=0.05):
    times = []
    while sum(times) < budget:
        start = time.perf_counter()
        f()
        times.append(time.perf_counter() - start)
    return min(times)


def least(calls, rounds):
    return np.min([[seconds(f) for f in calls] for _ in range(rounds)], axis=0)


def race(f, side, rounds):
    x, compiled, gradient = field(side), lg.jit(f), lg.jit(lg.grad(f))
    calls = [partial(g, x) for g in (f, compiled, gradient)]
    firsts = [seconds(g, 1e-9) for g in calls[1:]]
    np.testing.assert_allclose(compiled(x), f(x), 1e-7)
    step = 1e-4 * np.cos(np.arange(x.size) * 1e-2).reshape(x.shape)
    np.testing.assert_allclose(np.sum(gradient(x) * step), (f(x + step) - f(x - step)) / 2, 1e-3)
    plain, value, slope = least(calls, rounds)
    print(
        f"{f.__name__:20}{x.size:7}{1e3 * plain:11.2f}{plain / value:10.2f}{slope / plain:18.2f}"
        f"{firsts[0]:15.1f}{firsts[1]:6.1f}",
        flush=True,
    )


def gradient_in_solves(rounds):
    x, gradient = field(SIDES[-1]), lg.jit(lg.value_and_grad(compliance))
    gradient(x)
    solve, slope = least([partial(linalg.spsolve, *cantilever(x)), partial(gradient, x)], rounds)
    print(f"compliance and its gradient by {x.size} densities: {slope / solve:.2f} solves")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("names", nargs="*", metavar="CASE")
    options = parser.parse_args()
    chosen = [f for f in PROGRAMS if f.__name__ in options.names or not options.names]
    print(f"{'':20} inputs  SciPy, ms  speed-up  gradient / SciPy  first calls, s")
    for f in chosen:
        for side in SIDES:
            race(f, side, options.rounds)
    if compliance in chosen:
        gradient_in_solves(options.rounds)


if __name__ == "__main__":
    main()
