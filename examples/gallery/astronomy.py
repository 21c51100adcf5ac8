"""
Astronomy: weigh an exoplanet
=============================

A planet pulls its star to and fro, which shows in the star's speed along our line of sight. Given
that speed on 80 nights, what are the planet's orbit and mass?
"""

# %%
# The model
# ---------
# Kepler's equation has no closed solution, so each night takes as many steps of Newton's method as
# it needs. The data are simulated, with noise of 3 m/s.
import timeit
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import least_squares

import loopgrad as lg


def velocity(orbit, days):
    period, amplitude, e, periastron, passage = orbit
    speeds = np.empty(len(days))
    for i, day in enumerate(days):
        mean = 2 * np.pi * ((day - passage) / period % 1)
        eccentric, step = np.pi, 1.0
        while abs(step) > 1e-12:
            step = (eccentric - e * np.sin(eccentric) - mean) / (1 - e * np.cos(eccentric))
            eccentric -= step
        true = np.arctan2(np.sqrt(1 - e**2) * np.sin(eccentric), np.cos(eccentric) - e)
        speeds[i] = amplitude * (np.cos(true + periastron) + e * np.cos(periastron))
    return speeds


rng = np.random.default_rng(0)
truth = np.array([111.4, 45.0, 0.6, 1.0, 30.0])
nights = np.sort(rng.uniform(0, 700, 80))
measured = velocity(truth, nights) + rng.normal(0, 3, len(nights))


def residuals(orbit):
    return (velocity(orbit, nights) - measured) / 3


# %%
# The fit
# -------
# ``lg.jacfwd`` differentiates through the ``while`` loop. SciPy gets that exact Jacobian, which
# also gives the error bars.
guess = [110.0, 30.0, 0.3, 0.5, 25.0]
bounds = [50, 0, 0, -np.pi, 0], [200, 200, 0.95, np.pi, 100]
compiled = partial(least_squares, lg.jit(residuals), guess, lg.jacfwd(residuals), bounds)
fit = compiled()
errors = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
assert np.all(np.abs(fit.x - truth) < 3 * errors)

period, amplitude, e, _, passage = fit.x
mass = amplitude / 28.43 * np.sqrt(1 - e**2) * (period / 365.25) ** (1 / 3)
print(f"period {period:.2f} ± {errors[0]:.2f} days, eccentricity {e:.2f} ± {errors[2]:.2f}")
print(f"at least {mass:.2f} Jupiter masses, if the star is like the Sun")

figure, axes = plt.subplots(figsize=(7, 4.4), layout="constrained")
phases = np.linspace(-0.5, 0.5, 400)
folded = ((nights - passage) / period + 0.5) % 1 - 0.5
axes.errorbar(folded, measured, 3, fmt="o", markersize=4, linewidth=1, label="measured")
axes.plot(phases, velocity(fit.x, passage + period * phases), label="fitted orbit")
axes.set(xlabel="orbits since the closest approach", ylabel="the star's radial velocity (m/s)")
axes.legend()
plt.show()

# %%
# The time
# --------
# This is the whole fit. Without loopgrad, SciPy takes the Jacobian by differences. With it, most of
# the time that is left is SciPy's own.
plain = partial(least_squares, residuals, guess, bounds=bounds)
slow, fast = (min(timeit.repeat(f, number=1, repeat=3)) for f in (plain, compiled))
print(f"NumPy {1e3 * slow:.3g} ms, loopgrad {1e3 * fast:.3g} ms: {slow / fast:.0f}x as fast")
