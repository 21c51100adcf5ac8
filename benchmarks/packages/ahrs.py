"""Calls of AHRS: attitude from a gyroscope, an accelerometer and a magnetometer."""

import ahrs
import numpy as np
from ahrs import filters
from ahrs.common import frames, orientation

rng = np.random.default_rng(0)
gyr = rng.normal(0, 0.3, (100, 3))
acc = rng.normal((1.0, -2.0, 9.5), 0.2, (100, 3))
mag = rng.normal((18.0, 5.0, 43.0), 0.5, (100, 3))
q = np.array([0.8, 0.2, -0.4, 0.4])


def madgwick_by_steps(gyr, acc):
    madgwick, Q = filters.Madgwick(), np.tile([1.0, 0.0, 0.0, 0.0], (len(gyr), 1))
    for t in range(1, len(gyr)):
        Q[t] = madgwick.updateIMU(Q[t - 1], gyr=gyr[t], acc=acc[t])
    return Q


CASES = {
    "Madgwick": (lambda g: filters.Madgwick(gyr=g, acc=acc, mag=mag).Q, gyr),
    "updateIMU": (madgwick_by_steps, gyr, acc),
    "Mahony": (lambda g: filters.Mahony(gyr=g, acc=acc).Q, gyr),
    "EKF": (lambda g: filters.EKF(gyr=g, acc=acc, mag=mag, magnetic_ref=60.0).Q, gyr),
    "Complementary": (lambda g: filters.Complementary(gyr=g, acc=acc, mag=mag).Q, gyr),
    "AngularRate": (lambda g: filters.AngularRate(gyr=g).Q, gyr),
    "AQUA": (lambda a: filters.AQUA(acc=a, mag=mag, gyr=gyr).Q, acc),
    "Fourati": (lambda g: filters.Fourati(gyr=g, acc=acc, mag=mag).Q, gyr),
    "Tilt": (lambda a: filters.Tilt(acc=a, mag=mag).Q, acc),
    "QUEST": (lambda a: filters.QUEST(acc=a, mag=mag).Q, acc),
    "SAAM": (lambda a: filters.SAAM(acc=a, mag=mag).Q, acc),
    "FAMC": (lambda a: filters.FAMC(acc=a, mag=mag).Q, acc),
    "Quaternion": (lambda q: ahrs.Quaternion(q).to_angles(), q),
    "DCM": (lambda x: ahrs.DCM(rpy=x).to_quaternion(), q[1:]),
    "q2R": (orientation.q2R, q),
    "ecompass": (orientation.ecompass, acc[0], mag[0]),
    "slerp": (orientation.slerp, q, q[::-1].copy(), np.linspace(0, 1, 50)),
    "geodetic2ecef": (frames.geodetic2ecef, 48.1, 11.6, 520.0),
    "ecef2geodetic": (frames.ecef2geodetic, 4.18e6, 8.6e5, 4.72e6),
    "qad": (ahrs.utils.metrics.qad, rng.normal(size=(100, 4)), rng.normal(size=(100, 4))),
}
