"""Integrals against plain SciPy: values, gradients and batches.

    python race_integrals.py [CASE ...]

Each ratio is SciPy's time over ours. SciPy's gradient is by central differences, and its batch is
a loop. Set LOOPGRAD_CACHE_MB=0 to count compilation in the first calls.
"""

import argparse
import math

import numpy as np
from race_jacobians import least, seconds
from scipy import integrate

import loopgrad as lg

REDSHIFTS = np.linspace(0.05, 2, 40)


def one_gaussian(p):
    rate, end = p
    return integrate.quad(lambda x: math.exp(-rate * x * x), 0, end)[0]


def distances(p):
    def slowness(z):
        return 1 / np.sqrt(p[0] * (1 + z) ** 3 + 0.3 * (1 + z) ** (3 - p[1]))

    return sum([integrate.quad(slowness, 0, z)[0] for z in REDSHIFTS])


def cheap_tail(p):
    rate, start = float(p[0]), float(p[1])
    return integrate.quad(lambda x: math.exp(-rate * x), start, np.inf)[0]


def fermi_dirac(p):
    return integrate.quad(lambda e, mu, t: e**0.5 / (1 + np.exp((e - mu) / t)), 0, 60, tuple(p))[0]


def call_price(p):
    def payoff(z):
        return max(np.exp(p[0] * z) - p[1], 0.0) * np.exp(-z * z / 2)

    return integrate.quad(payoff, -10, 10)[0]


def fourier(p):
    return integrate.quad(lambda x: 1 / (p[0] + x * x), 0, np.inf, weight="cos", wvar=p[1])[0]


def cheap_wave(p):
    rate = float(p[0])
    return integrate.quad(lambda x: math.exp(-rate * x), 0, p[1], weight="cos", wvar=3)[0]


def cusp(p):
    return integrate.quad(lambda x: np.exp(-abs(x - p[0])), 0, p[1], points=[p[0]])[0]


def triangle(p):
    return integrate.dblquad(lambda y, x: np.exp(-p[0] * x * y), 0, p[1], 0, lambda x: x)[0]


def quadrant(p):
    return integrate.dblquad(lambda y, x: np.exp(-p[0] * x * x - p[1] * y), 0, np.inf, 0, np.inf)[0]


def spectrum(p):
    return integrate.quad_vec(lambda t: np.exp(-p[0] * t) * np.cos(REDSHIFTS * t), 0, 5 * p[1])[
        0
    ].sum()


def gauss_legendre(p):
    return integrate.fixed_quad(lambda x: np.sin(p[0] * x) / x, 0, p[1], n=20)[0]


CASES = (
    one_gaussian,
    distances,
    cheap_tail,
    fermi_dirac,
    call_price,
    fourier,
    cheap_wave,
    cusp,
    triangle,
    quadrant,
    spectrum,
    gauss_legendre,
)


def differences(f, p, step=1e-4):
    return np.array([f(p + h) - f(p - h) for h in step * np.eye(len(p))]) / (2 * step)


def race(f):
    p = np.array([0.7, 1.9])
    batch = p + np.linspace(0, 0.1, 32)[:, None]
    pairs = (
        (lg.jit(f), f, p, 1e-12),
        (lg.grad(f), lambda p: differences(f, p), p, 1e-3),
        (lg.vmap(f), lambda batch: [f(p) for p in batch], batch, 1e-12),
    )
    first = [seconds(ours, x) for ours, _, x, _ in pairs]
    print(f"{f.__name__:16}{1e6 * least(f, p, budget=0.2):10.0f}", end="")
    for ours, theirs, x, tolerance in pairs:
        np.testing.assert_allclose(ours(x), theirs(x), tolerance, tolerance / 10)
        print(f"{least(theirs, x, budget=0.2) / least(ours, x, budget=0.2):9.1f}x", end="")
    print(f"{first[0]:16.2f}{first[1]:19.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE")
    names = parser.parse_args().names
    print(f"{'':16} SciPy, us     value  gradient     batch  first value, s  first gradient, s")
    for f in CASES:
        if f.__name__ in names or not names:
            race(f)


if __name__ == "__main__":
    main()
