"""Shapes a lens so that rays from a point meet again. Each finds the glass by Newton's method.

python examples/lens.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy.optimize import minimize

import loopgrad as lg

GLASS, FOCUS, HEIGHTS = 1.5, 4.0, np.linspace(-0.45, 0.45, 12)
SOURCE = np.array([-3.0, 0.0])


def surface(shape, y):
    """How far along the axis the front face is at this height, and its slope there."""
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
    return np.mean(lg.vmap(ray, (None, 0))(shape, HEIGHTS)[1] ** 2)


def main(picture="lens.png"):
    start = np.array([0.2, 0.0])
    best = minimize(lg.value_and_grad(blur), start, jac=True, bounds=[(0, 0.75), (-0.2, 0.05)]).x
    figure, panels = plt.subplots(2, sharex=True)
    for axes, shape in zip(panels, (start, best), strict=True):
        points, ends = lg.vmap(ray, (None, 0))(shape, HEIGHTS)
        for (x, y), end in zip(points, ends, strict=True):
            axes.plot([SOURCE[0], x, FOCUS], [SOURCE[1], y, end], color="tab:orange", linewidth=0.7)
        y = np.linspace(-0.7, 0.7, 50)
        axes.fill_betweenx(y, surface(shape, y)[0], FOCUS, alpha=0.2)
        axes.set_title(f"spot radius {np.sqrt(np.mean(ends**2)):.3f}")
    figure.savefig(picture)
    return np.sqrt(np.mean(ends**2))


if __name__ == "__main__":
    main(*sys.argv[1:])
