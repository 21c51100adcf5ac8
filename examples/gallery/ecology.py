"""
Ecology: predators and prey
===========================

Hares and lynxes are counted four times a year, with an error of a tenth. How fast do they breed,
hunt and die?
"""

# %%
# The model
# ---------
# The Lotka-Volterra equations are solved by Heun's method, which halves its step until its two
# slopes agree. So the number of steps depends on the rates. The counts are simulated.
import timeit
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import approx_fprime, minimize

import loopgrad as lg

YEARS = np.linspace(0, 12, 49)


def change(state, rates):
    prey, predators = state
    return state * np.array([rates[0] - rates[1] * predators, rates[2] * prey - rates[3]])


def populations(rates):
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


truth = np.array([1.1, 0.5, 0.3, 0.8])
counts = populations(truth) * np.random.default_rng(0).lognormal(0, 0.1, (len(YEARS), 2))


def misfit(rates):
    return np.mean(np.log(populations(rates) / counts) ** 2)


# %%
# The fit
# -------
# ``lg.value_and_grad`` differentiates the steps that were taken, whichever they are.
objective = lg.value_and_grad(misfit)
rates = minimize(objective, [1.0, 0.6, 0.25, 0.9], jac=True, bounds=[(0.1, 2)] * 4).x
assert np.allclose(rates, truth, rtol=0.05)
print(f"fitted rates {rates.round(2)}, true rates {truth}")

figure, axes = plt.subplots(figsize=(7, 4.4), layout="constrained")
for name, seen, fitted in zip(("hares", "lynxes"), counts.T, populations(rates).T, strict=True):
    (dots,) = axes.plot(YEARS, seen, "o", markersize=4, label=f"{name}, counted")
    axes.plot(YEARS, fitted, color=dots.get_color(), label=f"{name}, fitted")
axes.set(xlabel="year", ylabel="population (thousands)", ylim=(0, 8))
axes.legend(ncols=2)
plt.show()

# %%
# The time
# --------
# This is one gradient. NumPy takes it by differences, in five calls.
calls = partial(approx_fprime, rates, misfit), partial(objective, rates)
slow, fast = (min(timeit.repeat(f, number=1, repeat=3)) for f in calls)
print(f"NumPy {1e3 * slow:.3g} ms, loopgrad {1e3 * fast:.3g} ms: {slow / fast:.0f}x as fast")
