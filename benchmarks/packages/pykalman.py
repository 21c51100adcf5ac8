"""Calls of pykalman: linear, unscented and square-root filters, their smoothers and EM."""

import numpy as np
from pykalman import AdditiveUnscentedKalmanFilter, KalmanFilter, UnscentedKalmanFilter, sqrt

rng = np.random.default_rng(0)
track = np.cumsum(rng.normal(0.3, 0.3, (30, 2)), 0) + rng.normal(size=(30, 2))
F, H, noise = np.array([[1, 0.1], [0, 1]]), np.array([[1, 0], [0.3, 1]]), np.array([0.2, 0.9])


def linear(kind, noise):
    return kind(F, H, noise[0] * np.eye(2), noise[1] * np.eye(2), initial_state_mean=np.zeros(2))


def additive(kind, noise):
    covariances = noise[0] * np.eye(2), noise[1] * np.eye(2)
    return kind(lambda x: x + 0.1 * np.sin(x[::-1]), lambda x: H @ x, *covariances)


def augmented(kind, noise):
    covariances = noise[0] * np.eye(2), noise[1] * np.eye(2)
    return kind(lambda x, w: x + np.sin(w), lambda x, v: H @ x + v, *covariances)


def case(make, kind, method, *args):
    return (lambda noise, *args: getattr(make(kind, noise), method)(*args)), noise, *args


STEP = np.ones(2), np.eye(2), track[0]
CASES = {
    "loglikelihood": case(linear, KalmanFilter, "loglikelihood", track),
    "em": (lambda x: linear(KalmanFilter, x).em(track, n_iter=2).transition_covariance, noise),
    "sample": case(linear, KalmanFilter, "sample", 30, np.zeros(2), 0),
    "cholesky_loglikelihood": case(linear, sqrt.CholeskyKalmanFilter, "loglikelihood", track),
}
for name, make, kind in [
    ("linear", linear, KalmanFilter),
    ("unscented", augmented, UnscentedKalmanFilter),
    ("additive", additive, AdditiveUnscentedKalmanFilter),
    ("cholesky", linear, sqrt.CholeskyKalmanFilter),
    ("bierman", linear, sqrt.BiermanKalmanFilter),
]:
    CASES[f"{name}_filter"] = case(make, kind, "filter", track)
    CASES[f"{name}_smooth"] = case(make, kind, "smooth", track)
    CASES[f"{name}_update"] = case(make, kind, "filter_update", *STEP)
CASES["root_update"] = case(additive, sqrt.AdditiveUnscentedKalmanFilter, "filter_update", *STEP)
