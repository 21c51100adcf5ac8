"""
Quantum physics: flip a qubit
=============================

A superconducting qubit has a third level, into which a short pulse leaks. What pulse takes it from
level 0 to level 1 in 6 ns, and leaves nothing behind?
"""

# %%
# The model
# ---------
# The pulse has two quadratures, each constant over 30 slices. In each slice, a Taylor series solves
# Schrödinger's equation.
import timeit
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import approx_fprime, minimize

import loopgrad as lg

SLICES, DT = 30, 0.2  # ns
LOWER = np.diag([1, np.sqrt(2)], 1)
DRIFT = np.diag([0, 0, -2 * np.pi * 0.2])  # The second gap is 200 MHz less than the first.


def populations(pulse):
    state = np.array([1, 0, 0], complex)
    history = np.zeros((SLICES + 1, 3))
    history[0, 0] = 1
    for k in range(SLICES):
        drive = (pulse[k] + 1j * pulse[SLICES + k]) / 2
        hamiltonian = DRIFT + drive * LOWER.T + np.conj(drive) * LOWER
        term = state
        for order in range(1, 11):
            term = -1j * DT / order * (hamiltonian @ term)
            state = state + term
        history[k + 1] = state.real**2 + state.imag**2
    return history


def error(pulse):
    return 1 - populations(pulse)[-1, 1]


# %%
# The design
# ----------
# Start from the smooth pulse that would flip a qubit of two levels. ``lg.value_and_grad`` goes
# through the complex arithmetic to all 60 amplitudes.
middles = DT * (np.arange(SLICES) + 0.5)
start = np.concatenate([np.pi / 3 * np.sin(np.pi * middles / 6) ** 2, np.zeros(SLICES)])
objective = lg.value_and_grad(error)
best = minimize(objective, start, jac=True, method="L-BFGS-B").x
assert error(start) > 0.05 and abs(error(best)) < 1e-6
print(f"the flip fails with probability {error(start):.2f} at first, and {error(best):.0e} at last")

figure, (top, bottom) = plt.subplots(2, figsize=(7, 4.4), sharex=True, layout="constrained")
edges, megahertz = DT * np.arange(SLICES + 1), 1000 / (2 * np.pi)
top.stairs(megahertz * start[:SLICES], edges, color="gray", linestyle=":", label="first guess")
top.stairs(megahertz * best[:SLICES], edges, color="C3", linewidth=1.5, label="in phase")
top.stairs(megahertz * best[SLICES:], edges, color="C4", linewidth=1.5, label="in quadrature")
top.set_ylabel("drive (MHz)")
top.legend(loc="upper left", bbox_to_anchor=(1, 1))
bottom.plot(edges, populations(best), label=["level 0", "level 1", "level 2"])
bottom.plot(edges, populations(start)[:, 1], ":", color="gray", label="level 1,\nfirst guess")
bottom.set(xlabel="time (ns)", ylabel="population")
bottom.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %%
# The time
# --------
# This is one gradient. NumPy takes it by differences, in 61 calls.
calls = partial(approx_fprime, best, error), partial(objective, best)
slow, fast = (min(timeit.repeat(f, number=1, repeat=3)) for f in calls)
print(f"NumPy {1e3 * slow:.3g} ms, loopgrad {1e3 * fast:.3g} ms: {slow / fast:.0f}x as fast")
