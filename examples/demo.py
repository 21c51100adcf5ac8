"""Fit a local-level model to the Nile's annual flow, then time a QR and its gradient.

The data are the flow at Aswan from 1871 to 1970, in the public domain, as statsmodels ships them.
"""

import time
import timeit

import numpy as np
from scipy.optimize import minimize
from statsmodels.datasets import nile

import loopgrad as lg


def negative_loglik(log_variances, flow):
    """A Kalman filter for a level that wanders and is seen through noise. It starts diffuse."""
    noise, drift = np.exp(log_variances)
    level, uncertainty = flow[0], noise + drift
    total = 0.0
    for observed in flow[1:]:
        surprise, spread = observed - level, uncertainty + noise
        total += 0.5 * (np.log(2 * np.pi * spread) + surprise**2 / spread)
        gain = uncertainty / spread
        level += gain * surprise
        uncertainty = uncertainty * (1 - gain) + drift
    return total


def householder_qr(A):
    R = A.copy()
    for j in range(len(R) - 1):
        v = R[j:, j].copy()
        v[0] += np.copysign(np.linalg.norm(v), v[0])
        R[j:, j:] -= np.outer(v, (2 / (v @ v)) * (v @ R[j:, j:]))
    return R


def log_determinant(A):
    return np.sum(np.log(np.abs(np.diag(householder_qr(A)))))


def fit_the_nile():
    flow = nile.load().data["volume"].to_numpy(float)
    start = np.log([flow.var() / 2] * 2)
    fit = minimize(lg.value_and_grad(negative_loglik), start, args=(flow,), jac=True)
    noise, drift = np.exp(fit.x)
    print(f"The Nile's flow, {len(flow)} years, fitted in {fit.nfev} evaluations")
    print(f"  variance of the noise {noise:8.0f}")
    print(f"  variance of the level {drift:8.0f}")


def time_the_qr(n=128):
    A = np.random.default_rng(0).standard_normal((n, n))
    rows = [
        ("NumPy", householder_qr, householder_qr(A)),
        ("lg.jit", lg.jit(householder_qr), householder_qr(A)),
        ("lg.grad of log|det|", lg.grad(log_determinant), np.linalg.inv(A).T),
    ]
    print(f"\nHouseholder QR, {n} x {n}      ms a call   first call   largest error")
    for name, function, expected in rows:
        start = time.perf_counter()
        error = np.max(np.abs(function(A) - expected))
        first = time.perf_counter() - start
        best = min(timeit.repeat(lambda f=function: f(A), number=1, repeat=20))
        print(f"  {name:26}{1e3 * best:10.2f}{1e3 * first:13.0f}{error:16.0e}")


if __name__ == "__main__":
    fit_the_nile()
    time_the_qr()
