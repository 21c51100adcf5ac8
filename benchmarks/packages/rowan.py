"""Calls of rowan: arrays of quaternions."""

import numpy as np
import rowan
from rowan import calculus, geometry, interpolate, mapping, normalize

rng = np.random.default_rng(0)
raw, (v, w) = rng.normal(size=(200, 4)), rng.normal(size=(2, 200, 3))
p, q, r = normalize(rng.normal(size=(3, 200, 4)))
moved = rowan.rotate(p[0], v) + rng.normal(1, 0.05, (200, 3))

CASES = {
    "multiply": (rowan.multiply, raw, p),
    "inverse": (rowan.inverse, raw),
    "normalize": (normalize, raw),
    "rotate": (lambda v: rowan.rotate(p, v), v),
    "exp": (rowan.exp, raw),
    "log": (rowan.log, raw),
    "power": (rowan.power, raw, 0.3),
    "to_matrix": (lambda x: rowan.to_matrix(normalize(x)), raw),
    "from_matrix": (lambda x: rowan.from_matrix(rowan.to_matrix(normalize(x))) ** 2, raw),
    "from_euler": (lambda a: rowan.from_euler(a[:, 0], a[:, 1], a[:, 2]), v),
    "to_euler": (lambda x: rowan.to_euler(normalize(x)), raw),
    "from_axis_angle": (rowan.from_axis_angle, v, raw[:, 0].copy()),
    "to_axis_angle": (lambda x: rowan.to_axis_angle(normalize(x)), raw),
    "vector_vector_rotation": (rowan.vector_vector_rotation, v, w),
    "slerp": (lambda x: interpolate.slerp(normalize(x), p, 0.3), raw),
    "squad": (lambda x: interpolate.squad(normalize(x), p, q, r, 0.3), raw),
    "integrate": (lambda v: calculus.integrate(p, v, 0.01), v),
    "distance": (lambda x: geometry.sym_intrinsic_distance(normalize(x), p), raw),
    "kabsch": (mapping.kabsch, v, moved),
    "procrustes": (lambda x: mapping.procrustes(x, moved, "davenport")[1], v),
}
