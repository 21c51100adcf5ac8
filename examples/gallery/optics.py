"""
Optics: shape a lens
====================

Rays spread from a point and enter glass. What shape must its face have, for them all to meet again
4 cm inside?
"""

# %%
# The model
# ---------
# The face is an even polynomial. Each ray finds it by Newton's method, and bends by Snell's law.
import timeit
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import approx_fprime, minimize

import loopgrad as lg

GLASS, FOCUS, HEIGHTS = 1.5, 4.0, np.linspace(-0.45, 0.45, 16)
SOURCE = np.array([-3.0, 0.0])


def surface(shape, y):
    """How far along the axis the face is at this height, and its slope there."""
    return shape[0] * y**2 + shape[1] * y**4, 2 * shape[0] * y + 4 * shape[1] * y**3


def ray(shape, height):
    """For one that is aimed at this height: where it enters the glass, and its last height."""
    aim = np.array([0.0, height]) - SOURCE
    aim /= np.linalg.norm(aim)
    distance = -SOURCE[0]
    for _ in range(30):
        x, y = SOURCE + distance * aim
        depth, slope = surface(shape, y)
        gap = x - depth
        distance -= gap / (aim[0] - slope * aim[1])
        if abs(gap) < 1e-12:
            break
    point = SOURCE + distance * aim
    tilt = -np.arctan(surface(shape, point[1])[1])
    angle = tilt + np.arcsin(np.sin(np.arctan2(aim[1], aim[0]) - tilt) / GLASS)
    return point, point[1] + (FOCUS - point[0]) * np.tan(angle)


def blur(shape):
    total = 0.0
    for height in HEIGHTS:
        total += ray(shape, height)[1] ** 2
    return total / len(HEIGHTS)


# %%
# The design
# ----------
# ``lg.value_and_grad`` follows every ray back to the two coefficients. Near the axis, the answer
# must agree with the formula for one refracting surface.
objective, start = lg.value_and_grad(blur), np.array([0.2, 0.0])
best = minimize(objective, start, jac=True, bounds=[(0, 0.75), (-0.2, 0.05)], tol=1e-12).x
curvature = (1 / -SOURCE[0] + GLASS / FOCUS) / (GLASS - 1)
assert np.isclose(2 * best[0], curvature, rtol=0.01) and blur(best) < 1e-6
print(f"curvature {2 * best[0]:.3f} per cm, where the formula gives {curvature:.3f}")

figure, panels = plt.subplots(2, figsize=(7, 4.4), sharex=True, layout="constrained")
for axes, shape, name in zip(panels, (start, best), ("first guess", "designed"), strict=True):
    for height in HEIGHTS:
        (x, y), end = ray(shape, height)
        axes.plot([SOURCE[0], x, FOCUS], [SOURCE[1], y, end], color="C1", linewidth=0.7)
    y = np.linspace(-0.8, 0.8, 50)
    axes.fill_betweenx(y, surface(shape, y)[0], FOCUS, alpha=0.2)
    axes.set(title=f"{name}: spot radius {1e4 * blur(shape) ** 0.5:.1f} µm", ylabel="height (cm)")
axes.set_xlabel("distance along the axis (cm)")
plt.show()

# %%
# The time
# --------
# This is one gradient. NumPy takes it by differences, in three calls.
calls = partial(approx_fprime, best, blur), partial(objective, best)
slow, fast = (min(timeit.repeat(f, number=1, repeat=5)) for f in calls)
print(f"NumPy {1e3 * slow:.3g} ms, loopgrad {1e3 * fast:.3g} ms: {slow / fast:.0f}x as fast")
