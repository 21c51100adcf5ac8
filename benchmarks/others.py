"""Five programs from five fields, outside the race. NumPy and Numba both run them unchanged."""

from collections.abc import Callable

import numpy as np


def american_put(spot, strike, rate, volatility, expiry, steps):
    """Finance: an option's price on a binomial tree."""
    dt = expiry / steps
    up = np.exp(volatility * np.sqrt(dt))
    p = (np.exp(rate * dt) - 1 / up) / (up - 1 / up)
    discount = np.exp(-rate * dt)
    prices = spot * up ** (2.0 * np.arange(steps + 1) - steps)
    values = np.maximum(strike - prices, 0.0)
    for _ in range(steps):
        prices = prices[:-1] * up
        held = discount * (p * values[1:] + (1 - p) * values[:-1])
        values = np.maximum(held, strike - prices)
    return values[0]


def lomb_scargle(t, y, frequencies):
    """Astronomy: the periodogram of an unevenly sampled light curve."""
    y = y - y.mean()
    power = np.empty(len(frequencies))
    for k in range(len(frequencies)):
        w = 2 * np.pi * frequencies[k]
        tau = np.arctan2(np.sum(np.sin(2 * w * t)), np.sum(np.cos(2 * w * t))) / (2 * w)
        c = np.cos(w * (t - tau))
        s = np.sin(w * (t - tau))
        power[k] = 0.5 * (np.sum(y * c) ** 2 / np.sum(c * c) + np.sum(y * s) ** 2 / np.sum(s * s))
    return power


def hodgkin_huxley(current, dt, steps):
    """Neuroscience: the spikes of a population of neurons, each with its own input."""
    v = np.full(len(current), -65.0)
    m = np.full(len(current), 0.05)
    h = np.full(len(current), 0.6)
    n = np.full(len(current), 0.32)
    spikes = np.zeros(len(current))
    for _ in range(steps):
        alpha_m = 0.1 * (v + 40) / (1 - np.exp(-(v + 40) / 10))
        beta_m = 4 * np.exp(-(v + 65) / 18)
        alpha_h = 0.07 * np.exp(-(v + 65) / 20)
        beta_h = 1 / (1 + np.exp(-(v + 35) / 10))
        alpha_n = 0.01 * (v + 55) / (1 - np.exp(-(v + 55) / 10))
        beta_n = 0.125 * np.exp(-(v + 65) / 80)
        m += dt * (alpha_m * (1 - m) - beta_m * m)
        h += dt * (alpha_h * (1 - h) - beta_h * h)
        n += dt * (alpha_n * (1 - n) - beta_n * n)
        ionic = 120 * m**3 * h * (v - 50) + 36 * n**4 * (v + 77) + 0.3 * (v + 54.4)
        new = v + dt * (current - ionic)
        spikes += (v < 0) & (new >= 0)
        v = new
    return spikes, v


def floyd_warshall(lengths):
    """Transport: the shortest route between every two places."""
    distance = lengths.copy()
    for k in range(len(distance)):
        for i in range(len(distance)):
            distance[i] = np.minimum(distance[i], distance[i, k] + distance[k])
    return distance


def k_means(points, centres, rounds):
    """Data analysis: Lloyd's clustering."""
    centres = centres.copy()
    for _ in range(rounds):
        sums = np.zeros_like(centres)
        counts = np.zeros(len(centres))
        for point in points:
            nearest = np.argmin(np.sum((centres - point) ** 2, axis=1))
            sums[nearest] += point
            counts[nearest] += 1
        for j in range(len(centres)):
            if counts[j] > 0:
                centres[j] = sums[j] / counts[j]
    return centres


def cases() -> dict[str, tuple[Callable, tuple]]:
    rng = np.random.default_rng(0)
    t = np.sort(rng.uniform(0, 100, 1000))
    flux = np.sin(2 * np.pi * 0.7 * t) + rng.standard_normal(len(t))
    points = rng.standard_normal((5000, 16))
    arguments = {
        american_put: (100.0, 105.0, 0.05, 0.2, 1.0, 2000),
        lomb_scargle: (t, flux, np.linspace(0.01, 5, 500)),
        hodgkin_huxley: (rng.uniform(0, 20, 500), 0.02, 1000),
        floyd_warshall: (rng.uniform(1, 100, (200, 200)),),
        k_means: (points, points[:20], 5),
    }
    return {function.__name__: (function, args) for function, args in arguments.items()}
