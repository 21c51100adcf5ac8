"""
Neuroscience: when a neuron fires
=================================

How much steady current makes a squid's axon fire over and over, and how fast does it then fire?
"""

# %%
# The model
# ---------
# Hodgkin and Huxley's equations have a voltage, and three gates that open and close with it. They
# are stepped for 150 ms.
import timeit
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

import loopgrad as lg

DT, STEPS = 0.025, 6000  # ms


def voltage(current):
    v, m, h, n = -65.0, 0.053, 0.596, 0.318
    trace = np.empty((STEPS, *np.shape(current)))
    for step in range(STEPS):
        sodium, potassium = 120 * m**3 * h * (v - 50), 36 * n**4 * (v + 77)
        v = v + DT * (current - sodium - potassium - 0.3 * (v + 54.4))
        opens, closes = 0.1 * (v + 40) / -np.expm1(-(v + 40) / 10), 4 * np.exp(-(v + 65) / 18)
        m = m + DT * (opens * (1 - m) - closes * m)
        opens, closes = 0.07 * np.exp(-(v + 65) / 20), 1 / (1 + np.exp(-(v + 35) / 10))
        h = h + DT * (opens * (1 - h) - closes * h)
        opens, closes = 0.01 * (v + 55) / -np.expm1(-(v + 55) / 10), np.exp(-(v + 65) / 80) / 8
        n = n + DT * (opens * (1 - n) - closes * n)
        trace[step] = v
    return trace


def firing_rate(trace):
    spikes = DT * np.flatnonzero((trace[:-1] < 0) & (trace[1:] >= 0))
    if len(spikes) < 2 or spikes[-1] < 120:  # It never started, or it has stopped.
        return 0.0
    return 1000 / (spikes[-1] - spikes[-2])


# %%
# The sweep
# ---------
# ``lg.vmap`` runs the neuron for each of 64 currents. The rate does not rise from zero: it jumps to
# about 50 Hz.
currents, sweep = np.linspace(0, 15.75, 64), lg.vmap(voltage)
traces = sweep(currents)
rates = np.array([firing_rate(trace) for trace in traces])
first = np.argmax(rates > 0)
assert 6 <= currents[first] <= 6.5 and 45 < rates[first] < 60
assert np.allclose(traces[40], voltage(currents[40]), atol=1e-6)
print(f"firing starts at {currents[first]:.2f} µA/cm², at {rates[first]:.0f} Hz")

figure, (top, bottom) = plt.subplots(2, figsize=(7, 4.4), layout="constrained")
bottom.plot(currents, rates, ".", color="gray")
for i in (16, 40):
    top.plot(DT * np.arange(STEPS), traces[i], linewidth=1.2)
    bottom.plot(currents[i], rates[i], "o", markersize=8, label=f"{currents[i]:.0f} µA/cm², above")
top.set(xlabel="time (ms)", ylabel="voltage (mV)")
bottom.set(xlabel="current (µA/cm²)", ylabel="firing rate (Hz)")
bottom.legend(loc="upper left")
plt.show()

# %%
# The time
# --------
# This is the whole sweep. NumPy steps all 64 neurons at once too, as one array.
calls = partial(voltage, currents), partial(sweep, currents)
slow, fast = (min(timeit.repeat(f, number=1, repeat=2)) for f in calls)
print(f"NumPy {1e3 * slow:.3g} ms, loopgrad {1e3 * fast:.3g} ms: {slow / fast:.0f}x as fast")
