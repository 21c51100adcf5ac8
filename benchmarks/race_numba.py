"""Race loopgrad against Numba on functions written for Numba, as its users write them.

python race_numba.py [CASE ...]
"""

import math
import sys
import time
from statistics import geometric_mean

import numpy as np
from numba import float64, guvectorize, int64, njit, prange, stencil, typed, uint64, vectorize
from numba.experimental import jitclass

import loopgrad as lg


@njit(parallel=True)
def pairwise(points):
    n, d = points.shape
    out = np.empty((n, n))
    for i in prange(n):
        for j in range(n):
            total = 0.0
            for k in range(d):
                total += (points[i, k] - points[j, k]) ** 2
            out[i, j] = math.sqrt(total)
    return out


@njit(parallel=True, fastmath=True)
def potential(points):
    energy = 0.0
    for i in prange(len(points)):
        for j in range(i):
            r2 = 0.0
            for k in range(3):
                r2 += (points[i, k] - points[j, k]) ** 2
            energy += 4 * (r2**-6 - r2**-3)
    return energy


@njit(parallel=True)
def log_likelihood(x, mean, scale):
    total = 0.0
    for i in prange(len(x)):
        z = (x[i] - mean) / scale
        total += -math.log(scale) - 2.5 * math.log1p(z * z / 4)
    return total


@njit(parallel=True)
def sparse_product(x, values, columns, starts):
    out = np.zeros(len(starts) - 1)
    for i in prange(len(out)):
        for k in range(starts[i], starts[i + 1]):
            out[i] += values[k] * x[columns[k]]
    return out


@njit(fastmath=True)
def nearest(points, query):
    best = np.inf
    for point in points:
        total = 0.0
        for k in range(len(point)):
            total += (point[k] - query[k]) ** 2
        best = min(best, total)
    return best


@njit
def escape_time(c, limit):
    z = 0j
    for i in range(limit):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag > 4:
            return i
    return limit


@njit(parallel=True)
def mandelbrot(n, limit):
    image = np.zeros((n, n), np.uint8)
    for y in prange(n):
        for x in range(n):
            image[y, x] = escape_time(complex(3 * x / n - 2, 2 * y / n - 1), limit)
    return image


@njit
def warping(a, b):
    cost = np.full((len(a) + 1, len(b) + 1), np.inf)
    cost[0, 0] = 0.0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            best = min(cost[i - 1, j], cost[i, j - 1], cost[i - 1, j - 1])
            cost[i, j] = (a[i - 1] - b[j - 1]) ** 2 + best
    return cost[-1, -1]


@njit
def garch(returns, omega, alpha, beta):
    variance, total = np.empty_like(returns), 0.0
    variance[0] = returns.var()
    for t in range(1, len(returns)):
        variance[t] = omega + alpha * returns[t - 1] ** 2 + beta * variance[t - 1]
        total += np.log(variance[t]) + returns[t] ** 2 / variance[t]
    return total


@njit
def xorshift_pi(count, state):
    inside = 0
    for _ in range(count):
        state ^= state << uint64(13)
        state ^= state >> uint64(7)
        state ^= state << uint64(17)
        x, y = (state >> uint64(32)) / 2.0**32, (state & uint64(0xFFFFFFFF)) / 2.0**32
        inside += x * x + y * y < 1
    return 4 * inside / count


@njit
def asian_option(volatility, paths, steps):
    np.random.seed(1)
    total = 0.0
    for _ in range(paths):
        price, mean = 1.0, 0.0
        for _ in range(steps):
            price *= 1 + volatility * np.random.normal() / math.sqrt(steps)
            mean += price / steps
        total += max(mean - 1, 0.0)
    return total / paths


@njit
def group_sums(keys, x):
    sums = typed.Dict.empty(int64, float64)
    for i in range(len(keys)):
        sums[keys[i]] = sums.get(keys[i], 0.0) + x[i]
    return max(sums.values())


@vectorize([float64(float64, float64)])
def call_price(strike, volatility):
    d = -math.log(strike) / volatility + volatility / 2
    return (math.erfc(-d / 2**0.5) - strike * math.erfc((volatility - d) / 2**0.5)) / 2


@guvectorize([(float64[:], int64, float64[:])], "(n),()->(n)")
def moving_mean(x, window, out):
    total = 0.0
    for i in range(len(x)):
        total += x[i] - (x[i - window] if i >= window else 0.0)
        out[i] = total / min(i + 1, window)


@stencil
def neighbours(u):
    return 0.25 * (u[-1, 0] + u[1, 0] + u[0, -1] + u[0, 1])


@njit(parallel=True)
def relax(u, sweeps):
    for _ in range(sweeps):
        u = neighbours(u)
    return u


@jitclass
class Filter:
    level: float
    variance: float

    def __init__(self):
        self.level, self.variance = 0.0, 1.0

    def update(self, x, noise):
        gain = (self.variance + 0.01) / (self.variance + 0.01 + noise)
        self.level += gain * (x - self.level)
        self.variance = gain * noise


@njit
def filtered(x, noise):
    state, out = Filter(), np.empty_like(x)
    for i in range(len(x)):
        state.update(x[i], noise)
        out[i] = state.level
    return out


def cases():
    rng = np.random.default_rng(0)
    x, starts = rng.normal(size=500_000), np.arange(0, 500_001, 10)
    return {
        "pairwise": (pairwise, rng.normal(size=(600, 10))),
        "potential": (potential, rng.uniform(0, 30, (1500, 3))),
        "log_likelihood": (log_likelihood, x, 0.1, 1.2),
        "sparse_product": (sparse_product, x[:50_000], x, rng.integers(0, 50_000, len(x)), starts),
        "nearest": (nearest, x[:64_000].reshape(-1, 64), x[-64:]),
        "mandelbrot": (mandelbrot, 300, 100),
        "warping": (warping, x[:800], x[800:1600]),
        "garch": (garch, x, 0.1, 0.1, 0.8),
        "xorshift_pi": (xorshift_pi, 10**6, np.uint64(88172645463325252)),
        "asian_option": (asian_option, 0.2, 2000, 100),
        "group_sums": (group_sums, rng.integers(0, 1000, len(x)), x),
        "call_price": (call_price, rng.uniform(0.5, 2, 200_000), 0.3),
        "moving_mean": (moving_mean, x.reshape(100, -1), 20),
        "relax": (relax, x.reshape(500, -1), 10),
        "filtered": (filtered, x, 0.5),
        "one_call": (garch, x[:4], 0.1, 0.1, 0.8),
    }


def timed(function, args):
    """The result, and the seconds of the first call and of the fastest."""
    times, total = [], 0.0
    while len(times) < 20 or total - times[0] < 0.2:
        start = time.perf_counter()
        result = function(*args)
        times.append(time.perf_counter() - start)
        total += times[-1]
    return result, times[0], min(times)


def main() -> None:
    leads = []
    print("| Case | Numba, first | loopgrad, first | Numba | loopgrad | Lead |")
    print("|---" + "|--:" * 5 + "|")
    for name in sys.argv[1:] or cases():
        function, *args = cases()[name]
        got, our_first, ours = timed(lg.jit(function), args)
        want, their_first, theirs = timed(function, args)
        np.testing.assert_allclose(got, want, 1e-8, 1e-8)
        leads.append(theirs / ours)
        cells = " | ".join(f"{x * 1e3:.4g}" for x in (their_first, our_first, theirs, ours))
        print(f"| `{name}` | {cells} | {leads[-1]:.2f}x |", flush=True)
    print(f"\nIn ms. Lead: geometric mean {geometric_mean(leads):.2f}x, worst {min(leads):.2f}x.")


if __name__ == "__main__":
    main()
