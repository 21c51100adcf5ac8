"""Fits four rates to noisy counts, through an integrator that chooses its own steps.

python examples/predator_prey.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize

import loopgrad as lg

TRUTH, YEARS = np.array([1.1, 0.5, 0.3, 0.8]), np.linspace(0, 12, 49)


def change(state, rates):
    prey, predators = state
    return state * np.array([rates[0] - rates[1] * predators, rates[2] * prey - rates[3]])


def populations(rates):
    """Heun's method, which halves its step until the two slopes agree."""
    state, now, step = np.array([4.0, 1.0]), 0.0, 0.05
    history = np.empty((len(YEARS), 2))
    for row, year in enumerate(YEARS):
        while now < year:
            h = min(step, year - now)
            first = change(state, rates)
            second = change(state + h * first, rates)
            if h * np.max(np.abs(second - first)) > 1e-3:
                step = h / 2
                continue
            state, now, step = state + h * (first + second) / 2, now + h, step * 1.1
        history[row] = state
    return history


def misfit(rates, counts):
    return np.mean(np.log(populations(rates) / counts) ** 2)


def main(picture="predator_prey.png"):
    counts = populations(TRUTH) * np.random.default_rng(0).lognormal(0, 0.1, (len(YEARS), 2))
    start, bounds = np.array([1.0, 0.6, 0.25, 0.9]), [(0.1, 2)] * 4
    rates = minimize(lg.value_and_grad(misfit), start, (counts,), jac=True, bounds=bounds).x
    figure, axes = plt.subplots()
    for name, seen, fitted in zip(
        ("prey", "predators"), counts.T, populations(rates).T, strict=True
    ):
        (line,) = axes.plot(YEARS, fitted, label=name)
        axes.plot(YEARS, seen, ".", color=line.get_color())
    axes.set(xlabel="year", ylabel="population", title=f"fitted {rates.round(2)}, true {TRUTH}")
    axes.legend()
    figure.savefig(picture)
    return np.abs(rates / TRUTH - 1).max()


if __name__ == "__main__":
    main(*sys.argv[1:])
