"""Draws the Mandelbrot set's edge, from the gradient of a loop whose length differs for each pixel.

python examples/escape_times.py [PICTURE]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import loopgrad as lg


def potential(x, y):
    """Zero in the set. Outside, it is about its own slope times the distance to the set."""
    z, weight = 0j, 1.0
    for _ in range(100):
        z, weight = z * z + complex(x, y), weight / 2
        if abs(z) > 1e3:
            return weight * np.log(abs(z))
    return 0.0


def distance(x, y):
    value, slopes = lg.value_and_grad(potential, (0, 1))(x, y)
    return value / np.hypot(*slopes) if value else 0.0


def main(picture="escape_times.png"):
    xs, ys = np.linspace(-2.1, 0.7, 700), np.linspace(-1.2, 1.2, 600)
    distances = lg.vmap(lg.vmap(distance, (0, None)), (None, 0))(xs, ys)
    figure, axes = plt.subplots()
    axes.imshow(distances**0.25, "bone", extent=(xs[0], xs[-1], ys[0], ys[-1]), origin="lower")
    axes.set_title("distance to the Mandelbrot set")
    figure.savefig(picture)
    return np.mean(distances == 0) * np.ptp(xs) * np.ptp(ys)


if __name__ == "__main__":
    main(*sys.argv[1:])
