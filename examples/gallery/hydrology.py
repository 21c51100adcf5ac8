"""
Hydrology: what caused the flood?
=================================

A mountain river floods in spring. How much does its peak depend on each day's rain or snow, over
the months before it?
"""

# %%
# The model
# ---------
# Water passes through snow, soil and two reservoirs, with a threshold at each. A year of weather is
# simulated, from the first of October.
import timeit
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import approx_fprime

import loopgrad as lg

rng, days = np.random.default_rng(3), np.arange(365)
temperature = 4 - 11 * np.sin(2 * np.pi * (days - 15) / 365) + rng.normal(0, 2.5, 365)
precipitation = rng.exponential(8, 365) * (rng.random(365) < 0.4)


def discharge(precipitation):
    snow, soil, quick, slow = 0.0, 80.0, 0.0, 30.0  # mm
    flow = np.empty(len(precipitation))
    for day, water in enumerate(precipitation):
        if temperature[day] < 0:
            snow, water = snow + water, 0.0
        else:
            melt = min(snow, 4 * temperature[day])
            snow, water = snow - melt, water + melt
        runoff = water * min(soil / 250, 1.0) ** 2
        soil += water - runoff - 0.25 * max(temperature[day], 0.0) * soil / 250
        seepage = min(quick + runoff, 1.5)
        quick, slow = quick + runoff - seepage, slow + seepage
        flow[day] = 0.25 * quick + 0.02 * slow
        quick, slow = 0.75 * quick, 0.98 * slow
    return flow


def flood(precipitation):
    return discharge(precipitation).max()


# %%
# The sensitivity
# ---------------
# One call of ``lg.grad`` says what a millimetre more, on each of the 365 days, would add to the
# peak. Rain in the last week counts most, and autumn's still counts, through the soil. More snow in
# midwinter would add nothing: some is left at the peak, so only warmth limits the melt.
gradient = lg.grad(flood)
sensitivity, flow = gradient(precipitation), discharge(precipitation)
assert np.allclose(sensitivity, approx_fprime(precipitation, flood), atol=1e-5)
assert not sensitivity[60:135].any()
print(f"the river peaks on day {flow.argmax()}, at {flow.max():.1f} mm a day")
print(f"a millimetre more adds up to {sensitivity.max():.2f} to that")

figure, (top, bottom) = plt.subplots(2, figsize=(7, 4.4), sharex=True, layout="constrained")
top.vlines(days, 0, precipitation * (temperature >= 0), "silver", label="rain")
top.vlines(days, 0, precipitation * (temperature < 0), "skyblue", label="snow")
top.plot(days, flow, label="river")
top.set(ylabel="mm a day", ylim=(0, 60))
top.legend(ncols=3, loc="upper left")
bottom.fill_between(days, sensitivity, step="mid", color="C1")
bottom.set(xlabel="days since 1 October", ylabel="rise of the peak\nfor 1 mm more", ylim=0)
plt.show()

# %%
# The time
# --------
# This is the whole sensitivity. NumPy takes it by differences, in 366 calls.
calls = partial(approx_fprime, precipitation, flood), partial(gradient, precipitation)
slow, fast = (min(timeit.repeat(f, number=1, repeat=3)) for f in calls)
print(f"NumPy {1e3 * slow:.3g} ms, loopgrad {1e3 * fast:.3g} ms: {slow / fast:.0f}x as fast")
