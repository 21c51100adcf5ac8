"""Calls of pyquaternion: rotations as objects."""

import numpy as np
from pyquaternion import Quaternion

rng = np.random.default_rng(0)
p, q = rng.normal(size=(2, 4))
axis, points, rates = rng.normal(size=3), rng.normal(size=(100, 3)), rng.normal(size=(200, 3))


def integrated(rates):
    attitude = Quaternion()
    for rate in rates:
        attitude.integrate(rate, 0.01)
    return attitude.elements


def from_matrix(angle):
    return Quaternion(matrix=Quaternion(axis=axis, angle=angle).rotation_matrix).elements


def of_two(function):
    return lambda p, q: function(Quaternion(p).unit, Quaternion(q).unit), p, q


CASES = {
    "from_axis": (lambda axis: Quaternion(axis=axis, degrees=40).elements, axis),
    "from_matrix": (from_matrix, 0.7),
    "product": (lambda p, q: (Quaternion(p) * Quaternion(q)).elements, p, q),
    "quotient": (lambda p, q: (Quaternion(p) / Quaternion(q)).elements, p, q),
    "power": (lambda p: (Quaternion(p) ** 1.7).elements, p),
    "inverse": (lambda p: Quaternion(p).inverse.elements, p),
    "rotate": (lambda p, points: np.array([Quaternion(p).rotate(x) for x in points]), p, points),
    "rotation_matrix": (lambda p: Quaternion(p).rotation_matrix, p),
    "transformation_matrix": (lambda p: Quaternion(p).transformation_matrix, p),
    "yaw_pitch_roll": (lambda p: Quaternion(p).yaw_pitch_roll, p),
    "axis_and_angle": (lambda p: (Quaternion(p).axis, Quaternion(p).angle), p),
    "exp": (lambda p: Quaternion.exp(Quaternion(p)).elements, p),
    "log": (lambda p: Quaternion.log(Quaternion(p)).elements, p),
    "log_map": of_two(lambda a, b: Quaternion.log_map(a, b).elements),
    "distance": of_two(Quaternion.distance),
    "sym_distance": of_two(Quaternion.sym_distance),
    "slerp": of_two(lambda a, b: Quaternion.slerp(a, b, 0.3).elements),
    "intermediates": of_two(lambda a, b: [x.elements for x in Quaternion.intermediates(a, b, 30)]),
    "derivative": (lambda p, rate: Quaternion(p).derivative(rate).elements, p, rates[0]),
    "integrate": (integrated, rates),
}
