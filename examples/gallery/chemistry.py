"""
Chemistry: the shape of a cluster
=================================

Thirteen argon atoms can settle into over a thousand shapes. Which has the lowest energy?
"""

# %%
# The model
# ---------
# Each pair of atoms has a Lennard-Jones energy, here in units of the well's depth and the atom's
# diameter. Nobody has to derive the forces.
import timeit
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import approx_fprime, basinhopping

import loopgrad as lg


def energy(coordinates):
    atoms = coordinates.reshape(-1, 3)
    total = 0.0
    for i in range(1, len(atoms)):
        attraction = 1 / np.sum((atoms[:i] - atoms[i]) ** 2, axis=1) ** 3
        total += 4 * np.sum(attraction**2 - attraction)
    return total


# %%
# The search
# ----------
# Basin hopping shakes the atoms and lets them settle, over and over, from a random start.
# ``lg.value_and_grad`` gives it the energy and the forces together.
energy_and_gradient = lg.value_and_grad(energy)
start, visited = np.random.default_rng(0).uniform(-1, 1, 39), []
best = basinhopping(
    energy_and_gradient,
    start,
    niter=80,
    stepsize=0.45,
    minimizer_kwargs={"jac": True, "method": "L-BFGS-B"},
    callback=lambda x, found, accepted: visited.append(found),
    rng=0,
)
atoms = best.x.reshape(-1, 3) - best.x.reshape(-1, 3).mean(axis=0)
bonds = np.argwhere(np.triu(np.linalg.norm(atoms[:, None] - atoms, axis=2) < 1.3, 1))
assert len(bonds) == 30 + 12  # An icosahedron's edges, and the spokes from its centre.
assert abs(best.fun + 44.3268) < 1e-3
print(f"an icosahedron of energy {best.fun:.4f}, after {best.nfev} gradients")

figure = plt.figure(figsize=(7, 4.4), layout="constrained")
axes = figure.add_subplot(121, xlabel="hop", ylabel="energy (well depths)", ylim=(-45, -32))
axes.plot(visited, ".", label="after settling")
axes.plot(np.minimum.accumulate(visited), drawstyle="steps-post", label="lowest so far")
axes.legend(loc="upper right")
shape = figure.add_subplot(122, projection="3d", title="the lowest shape")
for pair in bonds:
    shape.plot(*atoms[pair].T, color="gray", linewidth=1)
shape.scatter(*atoms.T, s=350, color="C1", edgecolor="white")
shape.set_box_aspect(np.ptp(atoms, axis=0), zoom=1.4)
shape.set_axis_off()
plt.show()

# %%
# The time
# --------
# This is one gradient. NumPy takes it by differences, in 40 calls.
calls = partial(approx_fprime, best.x, energy), partial(energy_and_gradient, best.x)
slow, fast = (min(timeit.repeat(f, number=1, repeat=5)) for f in calls)
print(f"NumPy {1e3 * slow:.3g} ms, loopgrad {1e3 * fast:.3g} ms: {slow / fast:.0f}x as fast")
