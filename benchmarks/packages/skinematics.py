"""Calls of scikit-kinematics: movement in three dimensions, from markers and inertial sensors."""

import numpy as np
from skinematics import imus, markers, quat, rotmat, vector

rng = np.random.default_rng(0)
v, u = rng.normal(0, 0.15, (2, 100, 3))
q, p = quat.unit_q(v), quat.unit_q(u)
acc, mag = rng.normal((0, 0, 9.8), 0.1, (100, 3)), rng.normal((0.2, 0, 0.4), 0.01, (100, 3))
corners = np.eye(3).ravel() + np.cumsum(rng.normal(0, 0.01, (100, 9)), 0)


def madgwick(rates):
    tracker = imus.Madgwick(rate=100.0, Beta=0.5)
    for i in range(len(rates)):
        tracker.Update(rates[i], acc[i], mag[i])
    return tracker.Quaternion


CASES = {
    "q_mult": (quat.q_mult, q, p),
    "q_inv": (quat.q_inv, q),
    "unit_q": (quat.unit_q, v),
    "convert": (quat.convert, v, "rotmat"),
    "deg2quat": (quat.deg2quat, 90 * v),
    "quat2seq": (lambda v: quat.quat2seq(quat.unit_q(v)), v),
    "calc_quat": (quat.calc_quat, v, [0.0, 0.0, 0.0], 100.0, "bf"),
    "calc_angvel": (quat.calc_angvel, v, 100.0),
    "normalize": (vector.normalize, v),
    "angle": (vector.angle, v, u),
    "project": (vector.project, v, u),
    "GramSchmidt": (vector.GramSchmidt, v, u, acc),
    "rotate_vector": (vector.rotate_vector, v, q),
    "q_shortest_rotation": (vector.q_shortest_rotation, v, u),
    "R": (lambda angle: rotmat.R("x", angle), 30.0),
    "dh": (rotmat.dh, 30.0, 0.2, 0.5, 60.0),
    "seq2quat": (rotmat.seq2quat, 90 * v),
    "analytical": (lambda w: imus.analytical(np.eye(3), w, np.zeros(3), acc, 100.0), v),
    "Madgwick": (madgwick, v),
    "analyze_3Dmarkers": (markers.analyze_3Dmarkers, corners, np.eye(3).ravel()),
}
