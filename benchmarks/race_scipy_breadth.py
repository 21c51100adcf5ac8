"""Matrix equations, random draws, interpolators and rotations, against plain SciPy and NumPy.

    python race_scipy_breadth.py [CASE ...]

Each case runs at a small size and a large one. "Gradient" is the time of the value and gradient,
in units of the plain function's time. The exit status is 1 if a case is slower than the plain one.
"""

import argparse
import sys

import numpy as np
from race_jacobians import least, seconds
from scipy import interpolate, linalg
from scipy.spatial.transform import Rotation, Slerp

import loopgrad as lg

# Where both sides spend their time in the same routine, the ratio is 1 to within this.
NOISE = 0.1
CASES = {}
rng = np.random.default_rng(0)


def case(make, small, large):
    def register(f):
        CASES[f.__name__] = f, make, (small, large)
        return f

    return register


def matrices(n):
    """The first has its eigenvalues within about a half of zero."""
    return rng.standard_normal((n, n)) / (2 * np.sqrt(n)), rng.standard_normal((n, (n + 1) // 2))


@case(matrices, 4, 100)
def square_root(A, B):
    return np.sum(linalg.sqrtm(np.eye(len(A)) + A) @ B)


@case(matrices, 4, 100)
def logarithm(A, B):
    return np.sum(linalg.logm(np.eye(len(A)) + A) @ B)


@case(matrices, 4, 100)
def gramian(A, B):
    return np.trace(linalg.solve_continuous_lyapunov(A - np.eye(len(A)), -B @ B.T))


@case(matrices, 4, 100)
def stationary_variance(A, B):
    return np.trace(linalg.solve_discrete_lyapunov(A, B @ B.T))


@case(matrices, 4, 100)
def sylvester(A, B):
    return np.sum(linalg.solve_sylvester(A + np.eye(len(A)), B.T @ B, B))


@case(matrices, 4, 100)
def regulator(A, B):
    return np.trace(linalg.solve_continuous_are(A, B, np.eye(len(A)), np.eye(B.shape[1])))


@case(matrices, 4, 100)
def sampled_regulator(A, B):
    return np.trace(linalg.solve_discrete_are(3 * A, B, np.eye(len(A)), np.eye(B.shape[1])))


def shapes(n):
    return np.array([0.7, 2.5, 4.0]), n, np.random.default_rng(1)


@case(shapes, 100, 100_000)
def gamma_draws(p, n, rng):
    return np.mean(np.log(rng.gamma(p[1], p[0], n)))


@case(shapes, 100, 100_000)
def beta_draws(p, n, rng):
    return np.mean(rng.beta(p[0], p[1], n) ** 2)


@case(shapes, 100, 100_000)
def dirichlet_draws(p, n, rng):
    return np.mean(rng.dirichlet(p, n) ** 2)


@case(shapes, 100, 100_000)
def normal_vectors(p, n, rng):
    return np.mean(rng.multivariate_normal(p, np.diag(p) + 0.3, n) ** 2)


@case(shapes, 10, 1000)
def random_walk(p, n, rng):
    x, cov = np.zeros(3), np.diag(p) + 0.3
    for _ in range(n):
        x = rng.multivariate_normal(0.9 * np.tanh(x), cov) * rng.dirichlet(p)
    return x @ x


def curve(n):
    x = np.cumsum(rng.uniform(0.5, 1.5, max(n // 100, 10)))
    return np.sin(x), x, rng.uniform(x[0], x[-1], n)


@case(curve, 20, 100_000)
def pchip(y, x, points):
    return np.sum(interpolate.PchipInterpolator(x, y)(points))


@case(curve, 20, 100_000)
def akima(y, x, points):
    return np.sum(interpolate.Akima1DInterpolator(x, y)(points))


@case(curve, 20, 100_000)
def b_spline(y, x, points):
    return np.sum(interpolate.make_interp_spline(x, y)(points))


def table(n):
    side = 8 if n < 1000 else 40
    return rng.random((side,) * 3), (np.linspace(0, 1, side),) * 3, rng.random((n, 3))


@case(table, 20, 100_000)
def linear_table(values, axes, points):
    return np.sum(interpolate.RegularGridInterpolator(axes, values)(points))


@case(table, 20, 100_000)
def cubic_table(values, axes, points):
    return np.sum(interpolate.RegularGridInterpolator(axes, values, "cubic")(points))


def turns(n):
    return rng.standard_normal((n, 3)), rng.standard_normal((n, 3))


@case(turns, 5, 100_000)
def rotated_points(v, points):
    return np.sum(Rotation.from_rotvec(v[0]).apply(points) * v)


@case(turns, 5, 100_000)
def euler_angles(v, w):
    return np.sum((Rotation.from_rotvec(v) * Rotation.from_euler("zyx", w)).as_euler("xyz"))


@case(turns, 5, 100_000)
def alignment(v, w):
    return Rotation.align_vectors(v, w)[0].magnitude()


@case(turns, 5, 10_000)
def key_frames(v, w):
    path = Slerp(np.arange(len(v)), Rotation.from_rotvec(v))
    return np.sum(path(np.linspace(0, len(v) - 1, 3 * len(v))).as_matrix())


@case(turns, 5, 1000)
def gyroscope(rates, forces):
    attitude, velocity = Rotation.identity(), np.zeros(3)
    for rate, force in zip(rates, forces, strict=True):
        attitude = attitude * Rotation.from_rotvec(0.01 * rate)
        velocity += 0.01 * attitude.apply(force)
    return velocity @ velocity


def race(name, f, make, size):
    def again():
        return [np.random.default_rng(1) if hasattr(x, "spawn") else x for x in args]

    args, compiled, gradient = make(size), lg.jit(f), lg.jit(lg.value_and_grad(f))
    firsts = seconds(compiled, *args), seconds(gradient, *args)
    np.testing.assert_allclose([compiled(*again()), gradient(*again())[0]], f(*again()), 1e-8)
    plain, value, both = (least(g, *args, budget=0.3) for g in (f, compiled, gradient))
    print(
        f"{name:20}{size:7}{1e6 * plain:11.0f}{plain / value:10.2f}{both / plain:10.2f}"
        f"{firsts[0]:15.2f}{firsts[1]:19.2f}",
        flush=True,
    )
    return plain / value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE")
    names = parser.parse_args().names or CASES
    print(f"{'':20}   size  plain, us  speed-up  gradient  first call, s  first gradient, s")
    ratios = [race(name, *CASES[name][:2], size) for name in names for size in CASES[name][2]]
    sys.exit(int(min(ratios) < 1 - NOISE))


if __name__ == "__main__":
    main()
