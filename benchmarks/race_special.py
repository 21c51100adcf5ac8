"""Race special functions and distributions against the same calls under plain SciPy.

    python race_special.py [--sizes 1 10 100000] [CASE ...]

A size of 1 is a Python float. The gradient is that of the sum, by the parameters and the points.
SciPy has none, so it is given as a multiple of the time of one evaluation by SciPy.
"""

import argparse
import time
import timeit
from collections.abc import Callable

import numpy as np
from scipy import special, stats

import loopgrad as lg

# Each takes two parameters, and points between 0 and 1.
CASES = {
    "erf": lambda a, b, x: special.erf(a * x),
    "gammaln": lambda a, b, x: special.gammaln(a + 9 * x),
    "expit": lambda a, b, x: special.expit(a * x - b),
    "j0": lambda a, b, x: special.j0(9 * a * x),
    "jv": lambda a, b, x: special.jv(a, 9 * x),
    "kv": lambda a, b, x: special.kv(a, 9 * x),
    "gammainc": lambda a, b, x: special.gammainc(a, 9 * x),
    "betainc": lambda a, b, x: special.betainc(a, b, x),
    "betaincinv": lambda a, b, x: special.betaincinv(a, b, x),
    "lambertw": lambda a, b, x: special.lambertw(a * x).real,
    "wofz": lambda a, b, x: special.wofz(9 * x + 1j * b).real,
    "ellipk": lambda a, b, x: special.ellipk(x / a),
    "ellipj": lambda a, b, x: special.ellipj(9 * x, 1 / a)[0],
    "hyp2f1": lambda a, b, x: special.hyp2f1(a, b, 5.1, -x),
    "norm.logpdf": lambda a, b, x: stats.norm.logpdf(x, a, b),
    "norm.cdf": lambda a, b, x: stats.norm.cdf(9 * x, a, b),
    "norm.ppf": lambda a, b, x: stats.norm.ppf(x, a, b),
    "gamma.logpdf": lambda a, b, x: stats.gamma.logpdf(x, a, scale=b),
    "gamma().sf": lambda a, b, x: stats.gamma(a, scale=b).sf(9 * x),
    "t.logpdf": lambda a, b, x: stats.t.logpdf(x, a, scale=b),
    "t.cdf": lambda a, b, x: stats.t.cdf(9 * x, a, b),
    "beta.pdf": lambda a, b, x: stats.beta.pdf(x, a, b),
    "beta.ppf": lambda a, b, x: stats.beta.ppf(x, a, b),
    "weibull_min.logsf": lambda a, b, x: stats.weibull_min.logsf(x, a, scale=b),
    "truncnorm.logpdf": lambda a, b, x: stats.truncnorm.logpdf(x, -b, a),
    "genextreme.logpdf": lambda a, b, x: stats.genextreme.logpdf(x, 1 / a, scale=b),
    "poisson.logpmf": lambda a, b, x: stats.poisson.logpmf(np.floor(9 * x), a),
    "nbinom.cdf": lambda a, b, x: stats.nbinom.cdf(np.floor(9 * x), a, 1 / b),
}


def best(function: Callable, args: tuple) -> float:
    """In microseconds. A quick function is called until its dispatch is native."""
    function(*args)
    timer = timeit.Timer(lambda: function(*args))
    calls = max(1, min(1000, int(0.01 / timer.timeit(1))))
    return 1e6 * min(timer.repeat(7, calls)) / calls


def summed(function: Callable) -> Callable:
    return lambda a, b, x: np.sum(function(a, b, x))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="CASE")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 10, 100_000])
    options = parser.parse_args()
    for size in options.sizes:
        print("| Case | Points | SciPy, µs | `jit` over SciPy | Gradient's cost | First call, s |")
        print("|---" + "|--:" * 5 + "|")
        points = np.random.default_rng(0).uniform(0.01, 0.99, size)
        args, leads = (2.6, 1.3, points if size > 1 else points.item()), []
        for name in options.names or CASES:
            function, compiled, start = CASES[name], lg.jit(CASES[name]), time.perf_counter()
            found, first = compiled(*args), time.perf_counter() - start
            np.testing.assert_allclose(found, function(*args), 1e-11, 1e-14)
            plain = best(function, args)
            leads.append(plain / best(compiled, args))
            cost = best(lg.grad(summed(function), (0, 1, 2)), args) / plain
            cells = f"{plain:,.1f} | {leads[-1]:.1f}x | {cost:.2g} | {first:.2f}"
            print(f"| `{name}` | {size:,} | {cells} |", flush=True)
        print(f"\nGeometric mean: {np.exp(np.log(leads).mean()):.1f}x. Least: {min(leads):.1f}x.\n")


if __name__ == "__main__":
    main()
