"""
Geophysics: see between two wells
=================================

Four shots are fired in one borehole, and geophones listen in another. What does the rock between
them look like? Full-waveform inversion fits the speed of sound in every cell to the recordings.
"""

# %%
# The model
# ---------
# The wave equation is stepped on a grid of 10 m cells, with a sponge at its edges. The recordings
# are simulated, from rock that hides one fast body and one slow one.
import timeit
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize

import loopgrad as lg

N, DX, DT, SHOTS = 48, 0.01, 0.0025, np.array([8, 18, 29, 39])  # km and s
depth, across = np.mgrid[:N, :N]
SPONGE = np.exp(-0.01 * np.maximum(np.maximum(abs(depth - 23.5), abs(across - 23.5)) - 18, 0) ** 2)
phase = (np.pi * 25 * (DT * np.arange(140) - 0.04)) ** 2
WAVELET = (1 - 2 * phase) * np.exp(-phase)


def record(speed, shot):
    courant = (speed[1:-1, 1:-1] * DT / DX) ** 2
    u, before = np.zeros((N, N)), np.zeros((N, N))
    traces = np.empty((len(WAVELET), N - 12))
    for step, push in enumerate(WAVELET):
        after = 2 * u - before
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        after[1:-1, 1:-1] += courant * (around - 4 * u[1:-1, 1:-1])
        after[shot, 7] += push
        u, before = after * SPONGE, u * SPONGE
        traces[step] = u[6:-6, -8]
    return traces


def body(down, right):
    return np.exp(-((depth - down) ** 2 + (across - right) ** 2) / 30)


truth = 2 + 0.25 * body(17, 21) - 0.25 * body(31, 27)
recorded = np.array([record(truth, shot) for shot in SHOTS])
recorded += np.random.default_rng(0).normal(0, 0.002, recorded.shape)


def misfit(speeds):
    total = 0.0
    for i, shot in enumerate(SHOTS):
        total += np.sum((record(speeds.reshape(N, N), shot) - recorded[i]) ** 2)
    return total


# %%
# The inversion
# -------------
# There are 2,304 unknowns. ``lg.value_and_grad`` stands in for the adjoint solver that one would
# otherwise write. The bodies come out smeared sideways, since all the waves cross that way.
objective, start = lg.value_and_grad(misfit), np.full(N * N, 2.0)
fit = minimize(objective, start, jac=True, bounds=[(1.5, 2.6)] * N**2, options={"maxiter": 30})
likeness = np.corrcoef(fit.x, truth.ravel())[0, 1]
assert likeness > 0.75 and fit.fun < 1.1 * recorded.size * 0.002**2  # Only the noise is left.
print(f"the image's correlation with the true rock is {likeness:.2f}")

figure, panels = plt.subplots(1, 2, figsize=(7, 4.4), sharey=True, layout="compressed")
for axes, speed, title in zip(panels, (truth, fit.x), ("true", "recovered"), strict=True):
    image = axes.imshow(speed.reshape(N, N), "RdBu", vmin=1.75, vmax=2.25, extent=(0, 480, 480, 0))
    axes.plot(np.full(4, 75), 10 * SHOTS + 5, "k*", markersize=9, label="shots")
    axes.plot(np.full(N - 12, 405), np.arange(65, 425, 10), "k.", markersize=3, label="geophones")
    axes.set(title=title, xlabel="distance (m)")
panels[0].set_ylabel("depth (m)")
panels[0].legend(loc="lower center", ncols=2, frameon=False, borderpad=0)
figure.colorbar(image, ax=panels, label="speed of sound (km/s)", location="bottom", shrink=0.5)
plt.show()

# %%
# The time
# --------
# NumPy's time is for the misfit alone: a gradient by differences would take 2,305 times as long.
# loopgrad's is for the misfit and its whole gradient.
calls = partial(misfit, start), partial(objective, start)
slow, fast = (min(timeit.repeat(f, number=1, repeat=3)) for f in calls)
print(f"NumPy {1e3 * slow:.3g} ms, loopgrad {1e3 * fast:.3g} ms: {slow / fast:.1f}x as fast")
