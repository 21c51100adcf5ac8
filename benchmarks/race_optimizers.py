"""Roots and optima inside a model: `python benchmarks/race_optimizers.py [CASE ...]`.

The first table sets each value against plain SciPy's. The second sets the value and gradient
against the fastest of optimistix's solvers that is as accurate. There, each first call is in a
process of its own, which has compiled only a sum.
"""

import os
import sys
import time

import numpy as np
from race_odes import apart
from scipy import optimize

import loopgrad as lg

rng = np.random.default_rng(0)
COUPLING = rng.normal(size=(50, 50)) / 10
X = rng.normal(size=(300, 20))
LABELS = np.sign(X @ rng.normal(size=20) + 3 * rng.normal(size=300))
TIMES = np.linspace(0, 4, 100)
COUNTS = 2 * np.exp(-0.8 * TIMES) + 0.02 * rng.normal(size=100)


def imbalance(rates, drive, xp=np):
    return xp.tanh(COUPLING @ rates + drive) - rates


def steady_state(drive):
    return np.sum(optimize.fsolve(imbalance, np.zeros(50), (drive,)) ** 2)


def log_loss(w, rows, xp):
    return xp.mean(xp.logaddexp(0, -LABELS[rows] * (X[rows] @ w)))


def training(w, log_penalties, xp=np):
    return log_loss(w, slice(200), xp) + xp.sum(xp.exp(log_penalties) * w**2)


def training_slope(w, log_penalties):
    wrong = LABELS[:200] / (1 + np.exp(LABELS[:200] * (X[:200] @ w)))
    return 2 * np.exp(log_penalties) * w - wrong @ X[:200] / 200


def nested_optimum(log_penalties, method="BFGS", jac=training_slope):
    fit = optimize.minimize(training, np.zeros(20), (log_penalties,), method, jac, tol=1e-7)
    return log_loss(fit.x, slice(200, None), np)


def by_differences(log_penalties):
    return nested_optimum(log_penalties, jac=None)


def limited_memory(log_penalties):
    return nested_optimum(log_penalties, "L-BFGS-B", None)


def simplex(p):
    def valley(x):
        return (p[0] - x[0]) ** 2 + p[1] * (x[1] - x[0] ** 2) ** 2

    return optimize.minimize(valley, [0.0, 0.0], method="Nelder-Mead").x[1]


def portfolio(returns):
    budget = {"type": "eq", "fun": lambda w: np.sum(w) - 1}
    risk, start = X.T @ X / 300, np.full(20, 0.05)
    best = optimize.minimize(
        lambda w: w @ risk @ w - returns @ w, start, bounds=[(0, 1)] * 20, constraints=budget
    )
    return best.fun


def half_life(counts):
    best, _ = optimize.curve_fit(lambda t, a, k: a * np.exp(-k * t), TIMES, counts, (1, 1))
    return np.log(2) / best[1]


def robust_fit(counts):
    def misfit(x):
        return x[0] * np.exp(-x[1] * TIMES) - counts

    return optimize.least_squares(misfit, [1.0, 1.0], loss="soft_l1").x[1]


def small_systems(loads):
    total = 0.0
    for load in loads:
        total += optimize.fsolve(lambda x, q: [x[0] ** 3 + x[1] - q, x[1] - x[0]], [1, 1], load)[0]
    return total


def best_prices(costs):
    def loss(price, cost):
        return (cost - price) * np.exp(-price)

    return sum(optimize.minimize_scalar(loss, bounds=(0, 9), args=(c,)).x for c in costs)


def anomalies(means):
    def kepler(e, mean):
        return e - 0.3 * np.sin(e) - mean

    return sum(optimize.root_scalar(kepler, (m,), bracket=(-1, 9)).root for m in means)


def deconvolved(signal):
    return optimize.nnls(X[:100], signal)[1]


def cheapest_diet(prices):
    return optimize.linprog(prices, -np.abs(X[:10]), -np.ones(10)).fun


CASES = {
    steady_state: rng.normal(size=50),
    nested_optimum: np.full(20, -4.0),
    by_differences: np.full(20, -4.0),
    limited_memory: np.full(20, -4.0),
    simplex: np.array([1.0, 10.0]),
    portfolio: rng.uniform(0, 1, 20),
    half_life: COUNTS,
    robust_fit: COUNTS,
    small_systems: np.linspace(1, 3, 100),
    best_prices: np.linspace(1, 3, 100),
    anomalies: np.linspace(0, 6, 100),
    deconvolved: COUNTS,
    cheapest_diet: rng.uniform(1, 2, 20),
}


def rivals(case):
    """For each solver, a function of the tolerance that gives the case's twin."""
    import jax.numpy as jnp
    import optimistix as optx

    def root(solver):
        def f(drive):
            found = optx.root_find(lambda x, p: imbalance(x, p, jnp), solver, jnp.zeros(50), drive)
            return jnp.sum(found.value**2)

        return f

    def minimum(solver):
        def f(p):
            found = optx.minimise(lambda w, p: training(w, p, jnp), solver, jnp.zeros(20), p)
            return log_loss(found.value, slice(200, None), jnp)

        return f

    if case is steady_state:
        return root, (optx.Newton, optx.Dogleg)
    return minimum, (optx.BFGS, optx.LBFGS)


def timed(function, x):
    """The result, and the seconds of the first call and of the fastest."""
    times = []
    while len(times) < 10 or sum(times[1:]) < 0.3:
        start = time.perf_counter()
        result = function(x)
        times.append(time.perf_counter() - start)
    return result, times[0], min(times)


def with_optimistix(name, number, tolerance):
    """What `timed` gives for the gradient of the case's twin, by the solver with this number."""
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.jit(jax.grad(jax.numpy.sum))(np.ones(3))
    twin, solvers = rivals(case := globals()[name])
    compiled = jax.jit(jax.value_and_grad(twin(solvers[number](tolerance, tolerance))))
    return timed(lambda x: np.asarray(compiled(x)[1]), jax.numpy.asarray(CASES[case]))


def with_loopgrad(name):
    lg.grad(np.sum)(np.ones(3))
    return timed(lg.value_and_grad(case := globals()[name]), CASES[case])


def race_rivals(case):
    name = case.__name__
    (_, slope), our_first, ours = apart(with_loopgrad, name)
    exact, entries = with_optimistix(name, 0, 1e-12)[0], []
    error = max(np.abs(slope - exact).max(), 1e-12)
    for number, solver in enumerate(rivals(case)[1]):
        for tolerance in 10.0 ** -np.arange(2, 13):
            if np.abs(with_optimistix(name, number, tolerance)[0] - exact).max() <= 2 * error:
                _, first, seconds = apart(with_optimistix, name, number, tolerance)
                entries.append((seconds, first, solver.__name__))
                break
    theirs, their_first, name = min(entries)
    times = f"{their_first:.2f} s | {our_first:.2f} s | {theirs * 1e3:.3g} ms | {ours * 1e3:.3g} ms"
    relative = error / np.abs(exact).max()
    print(f"| `{case.__name__}` | {name} | {relative:.0e} | {times} | {theirs / ours:.2f}x |")


def main() -> None:
    os.environ["LOOPGRAD_CACHE_MB"] = "0"
    cases = {f: x for f, x in CASES.items() if f.__name__ in (sys.argv[1:] or [f.__name__])}
    print("| Case | First call | SciPy | loopgrad | Lead | With gradient |")
    print("|---" + "|--:" * 5 + "|")
    for case, x in cases.items():
        want, _, theirs = timed(case, x)
        got, first, ours = timed(lg.jit(case), x)
        np.testing.assert_allclose(got, want, 1e-5)
        both = timed(lg.value_and_grad(case), x)[2]
        times = f"{first:.2f} s | {theirs * 1e3:.3g} ms | {ours * 1e3:.3g} ms"
        print(f"| `{case.__name__}` | {times} | {theirs / ours:.1f}x | {both * 1e3:.3g} ms |")
    print("\n| Case | Solver | Error | Its first call | Ours | optimistix | loopgrad | Lead |")
    print("|---|---" + "|--:" * 6 + "|")
    for case in filter(cases.__contains__, (steady_state, nested_optimum, by_differences)):
        race_rivals(case)


if __name__ == "__main__":
    main()
