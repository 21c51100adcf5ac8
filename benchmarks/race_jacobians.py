"""What a sparse Jacobian costs in evaluations of its function.

    python race_jacobians.py [--points 100000] [CASE ...]

An evaluation is one of the compiled function, and a plain one is under Python. "New pattern" is a
call that must find and colour its pattern, once all code is compiled.
"""

import argparse
import math
import time

import numpy as np

import loopgrad as lg


def bratu_1d(u):
    out = np.empty_like(u)
    out[0], out[-1] = u[0], u[-1]
    for i in range(1, len(u) - 1):
        out[i] = u[i - 1] - 2 * u[i] + u[i + 1] + 1e-3 * np.exp(u[i])
    return out


def burgers_1d(u):
    out = np.zeros_like(u)
    out[1:-1] = 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2]) - u[1:-1] * (u[2:] - u[:-2]) / 2
    return out


def upwind_1d(u):
    out = np.zeros_like(u)
    for i in range(1, len(u) - 1):
        if u[i] > 0:
            out[i] = u[i] * (u[i] - u[i - 1])
        else:
            out[i] = u[i] * (u[i + 1] - u[i])
    return out


def bratu_2d(u):
    out = u.copy()
    inner = u[1:-1, 1:-1]
    around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
    out[1:-1, 1:-1] = around - 4 * inner + 1e-3 * np.exp(inner)
    return out


def allen_cahn_2d(u):
    out = u.copy()
    for i in range(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
            out[i, j] = around - 3 * u[i, j] - u[i, j] ** 3
    return out


def springs(x, a, b):
    pull = np.tanh(x[a] - x[b])
    force = np.zeros_like(x)
    np.add.at(force, a, pull)
    np.subtract.at(force, b, pull)
    return force


def line(points):
    return (np.sin(np.arange(points) * 0.01),)


def square(points):
    side = math.isqrt(points - 1) + 1
    return (line(side * side)[0].reshape(side, side),)


def network(points):
    (x,) = square(points)
    nodes = np.arange(x.size).reshape(x.shape)
    ends = ((nodes[1:], nodes[:, 1:]), (nodes[:-1], nodes[:, :-1]))
    return x.ravel(), *(np.concatenate([part.ravel() for part in end]) for end in ends)


STENCILS = {
    bratu_1d: line,
    burgers_1d: line,
    upwind_1d: line,
    bratu_2d: square,
    allen_cahn_2d: square,
    springs: network,
}


def seconds(f, *args):
    start = time.perf_counter()
    f(*args)
    return time.perf_counter() - start


def least(f, *args, budget=0.5):
    times, end = [], time.perf_counter() + budget
    while len(times) < 6 or time.perf_counter() < end:
        times.append(seconds(f, *args))
    return min(times)


def race_stencil(f, points):
    make, jacobian = STENCILS[f], lg.jacfwd(f, sparse=True)
    x, *rest = args = make(points)
    first, matrix = seconds(jacobian, *args), jacobian(*args)
    direction = np.random.default_rng(0).standard_normal(x.shape)
    want = lg.jvp(lambda x: f(x, *rest), (x,), (direction,))[1]
    np.testing.assert_allclose(matrix @ direction.ravel(), want.ravel(), 1e-9, 1e-12)
    value, whole = least(lg.jit(f), *args), least(jacobian, *args)
    anew = min(seconds(jacobian, *make(points + 1000 * k)) for k in range(1, 5))
    print(
        f"{f.__name__:16}{matrix.nnz:9}{1e6 * value:11.0f}{1e6 * whole:14.0f}"
        f"{whole / value:13.1f}{whole / least(f, *args):12.2f}{1e3 * anew:17.0f}{first:15.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=100_000)
    parser.add_argument("names", nargs="*", metavar="CASE")
    options = parser.parse_args()

    def chosen(table):
        return [f for f in table if f.__name__ in options.names or not options.names]

    columns = "value, us  Jacobian, us  evaluations  plain ones  new pattern, ms  first call, s"
    print(f"{'':16}  entries  {columns}")
    for f in chosen(STENCILS):
        race_stencil(f, options.points)


if __name__ == "__main__":
    main()
