"""Race fits of differential equations against diffrax and plain SciPy, at equal accuracy.

python race_odes.py [CASE ...]

Each tool gets the loosest tolerance at which its loss and gradient are within ACCURACY of a tight
solve's, and diffrax its best solver for that. Each first call is in a process of its own.
"""

import multiprocessing
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from scipy.integrate import solve_ivp

ACCURACY, TOLERANCES, TIGHT = 1e-6, 10 ** -np.arange(3, 10.1, 0.5), 1e-11


def robertson(xp, k, y):
    slow, fast, back = k[0] * y[0], k[1] * y[1] ** 2, k[2] * y[1] * y[2]
    return xp.array([back - slow, slow - fast - back, fast])


def polymerisation(xp, k, y):
    """Chains that grow and shrink by one monomer, which is the first species."""
    flux = k[:19] * y[:-1] * y[0] - k[19:] * y[1:]
    return xp.concatenate([-flux[:1] - xp.sum(flux), flux[:-1] - flux[1:], flux[-1:]])


def competition(xp, k, y):
    """Lotka and Volterra's, for ten species."""
    return y * (1 - k.reshape(10, 10) @ y)


class Fit(NamedTuple):
    rate: Any
    log_rates: np.ndarray
    start: np.ndarray
    times: np.ndarray
    # SciPy's method, and diffrax's solvers.
    method: str
    solvers: tuple[str, ...]


_rng = np.random.default_rng(0)
_chain = np.r_[_rng.uniform(0, 12, 19), _rng.uniform(-3, 8, 19)]
_web = np.log(np.eye(10) + _rng.uniform(0.01, 1, (10, 10))).ravel()
_STIFF, _SMOOTH = ("Radau", ("Kvaerno5",)), ("RK45", ("Tsit5", "Dopri8"))
FITS = {
    "robertson": Fit(
        robertson, np.log([0.04, 3e7, 1e4]), np.eye(3)[0], np.logspace(-2, 4, 20), *_STIFF
    ),
    "20 species": Fit(polymerisation, _chain, np.eye(20)[0], np.logspace(-2, 2, 20), *_STIFF),
    "100 parameters": Fit(competition, _web, np.full(10, 0.3), np.linspace(1, 40, 20), *_SMOOTH),
}


def with_scipy(fit):
    rate, _, start, times, method, _ = fit

    def loss(log_rates, rtol):
        k = np.exp(log_rates)
        run = solve_ivp(
            lambda t, y: rate(np, k, y),
            (0, times[-1]),
            start,
            method,
            times,
            rtol=rtol,
            atol=1e-3 * rtol,
        )
        return np.sum((run.y - 0.1) ** 2)

    return loss


def with_loopgrad(fit, has_gradient):
    import loopgrad as lg

    lg.jit(lambda x: x + 1)(np.ones(2))
    return (lg.value_and_grad if has_gradient else lg.jit)(with_scipy(fit))


def with_diffrax(fit, has_gradient, solver):
    import diffrax
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    jax.jit(lambda x: x + 1)(np.ones(2))

    def loss(log_rates, rtol):
        run = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda t, y, k: fit.rate(jnp, k, y)),
            getattr(diffrax, solver)(),
            0.0,
            fit.times[-1],
            None,
            fit.start,
            jnp.exp(log_rates),
            saveat=diffrax.SaveAt(ts=fit.times),
            stepsize_controller=diffrax.PIDController(rtol=rtol, atol=1e-3 * rtol),
        )
        return jnp.sum((run.ys - 0.1) ** 2)

    compiled = jax.jit(jax.value_and_grad(loss) if has_gradient else loss)
    return lambda *args: jax.block_until_ready(compiled(*args))


def reference(name):
    """The loss by SciPy, and our gradient, which its central differences confirm."""
    fit = FITS[name]
    loss, direction = (
        with_scipy(fit._replace(method="LSODA")),
        np.cos(np.arange(len(fit.log_rates))),
    )
    gradient = with_loopgrad(fit, True)(fit.log_rates, TIGHT)[1]
    above, below = (loss(fit.log_rates + h * direction, 1e-13) for h in (1e-4, -1e-4))
    np.testing.assert_allclose(gradient @ direction, (above - below) / 2e-4, ACCURACY)
    return loss(fit.log_rates, 1e-13), gradient


def best_time(run):
    times, deadline = [], time.perf_counter() + 1
    while time.perf_counter() < deadline or len(times) < 3:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(name, tool, has_gradient, exact):
    """The first call's time, a later one's, and the tolerance that it needed."""
    fit = FITS[name]
    if tool == "scipy":
        run = with_scipy(fit)
    elif tool == "loopgrad":
        run = with_loopgrad(fit, has_gradient)
    else:
        run = with_diffrax(fit, has_gradient, tool)
    start = time.perf_counter()
    run(fit.log_rates, 1e-3)
    first = time.perf_counter() - start
    for rtol in map(float, TOLERANCES):
        found = run(fit.log_rates, rtol)
        pairs = zip(found if has_gradient else [found], exact, strict=False)
        if all(np.linalg.norm(x - y) <= ACCURACY * np.linalg.norm(y) for x, y in pairs):
            return first, best_time(lambda: run(fit.log_rates, rtol)), rtol  # noqa: B023
    raise AssertionError(f"{tool} is not accurate enough on {name}")


def apart(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def main():
    os.environ["LOOPGRAD_CACHE_MB"] = "0"
    print(f"{'':34}{'rtol':>8}{'first call':>12}{'later':>14}{'our lead':>10}")
    for name in sys.argv[1:] or FITS:
        exact = apart(reference, name)
        for has_gradient in (False, True):
            print(f"{name}, {'value and gradient' if has_gradient else 'value'}")
            for tool in ("loopgrad", *FITS[name].solvers, *["scipy"] * (not has_gradient)):
                first, later, rtol = apart(measure, name, tool, has_gradient, exact)
                ours = later if tool == "loopgrad" else ours  # noqa: F821
                label = tool if tool.islower() else f"diffrax {tool}"
                times = f"{first:10.2f} s{later * 1e6:11,.0f} us{later / ours:9.1f}x"
                print(f"  {label:32}{rtol:8.0e}{times}", flush=True)


if __name__ == "__main__":
    main()
