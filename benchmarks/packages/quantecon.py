"""Calls of quantecon: those of its tools for economics that run under Numba."""

import numpy as np
import quantecon as qe
from numba import njit
from quantecon import optimize, quad
from quantecon._lss import simulate_linear_model

rng = np.random.default_rng(0)
incomes, weights = rng.lognormal(size=1000), rng.uniform(0.1, 1, (40, 40))
A, cost = rng.uniform(0.5, 2, (8, 12)), rng.uniform(1, 2, 12)
payoffs = rng.normal(size=(6, 6))


@njit
def excess(x, a):
    return x**3 - a * x - 1


@njit
def excess_slope(x, a):
    return 3 * x**2 - a


@njit
def utility(c, wealth):
    return np.log(c) + 0.9 * np.sqrt(wealth - c)


@njit
def valley(x, a):
    return -((a - x[0]) ** 2) - 10 * (x[1] - x[0] ** 2) ** 2 + a * x[0]


def stochastic(w):
    return w / w.sum(1, keepdims=True)


def simulated(A):
    return simulate_linear_model(A, np.ones(4), weights[:4], 41)


CASES = {
    "gini": (qe.gini_coefficient, incomes),
    "lorenz": (qe.lorenz_curve, incomes),
    "gth_solve": (lambda w: qe.gth_solve(stochastic(w)), weights),
    "tauchen": (lambda rho: qe.tauchen(25, rho, 0.1).P, 0.9),
    "cartesian": (lambda x: qe.cartesian((x, incomes[:30], incomes[:20])), incomes[:40]),
    "mlinspace": (lambda b: qe.mlinspace(np.zeros(3), b, [20, 20, 20]), cost[:3]),
    "linear_model": (simulated, payoffs[:4, :4] / 4),
    "newton": (lambda a: optimize.newton(excess, 2.0, excess_slope, (a,)).root, 2.0),
    "secant": (lambda a: optimize.newton_secant(excess, 2.0, (a,)).root, 2.0),
    "brentq": (lambda a: optimize.brentq(excess, 1.0, 3.0, (a,)).root, 2.0),
    "brent_max": (lambda w: optimize.brent_max(utility, 0.1, 3.9, (w,))[1], 4.0),
    "nelder_mead": (lambda a: optimize.nelder_mead(valley, np.zeros(2), args=(a,)).fun, 1.0),
    "simplex": (lambda c: optimize.linprog_simplex(c, A, np.ones(8)).fun, cost),
    "minmax": (optimize.minmax, payoffs),
    "qnwlege": (lambda b: quad.qnwlege(30, 0.0, b), 2.0),
    "qnwcheb": (lambda b: quad.qnwcheb(30, 0.0, b), 2.0),
    "qnwsimp": (lambda b: quad.qnwsimp(31, 0.0, b), 2.0),
    "qnwnorm": (lambda mu: quad.qnwnorm(15, mu, 0.5), 0.3),
    "qnwbeta": (lambda a: quad.qnwbeta(12, a, 3.0), 2.0),
    "qnwgamma": (lambda a: quad.qnwgamma(12, a), 2.5),
}
WITH_NUMBA = CASES
