"""Calls of NavPy: attitude and coordinates for navigation."""

import navpy
import numpy as np

rng = np.random.default_rng(0)
yaw, pitch, roll = rng.uniform(-1.2, 1.2, (3, 500))
lat, lon, alt = rng.uniform(30, 60, 500), rng.uniform(-20, 40, 500), rng.uniform(0, 3000, 500)
north, east, down = rng.normal(0, 30, (3, 500))
q0, qvec = navpy.angle2quat(yaw, pitch, roll)
ecef, ned, origin = navpy.lla2ecef(lat, lon, alt), rng.normal(0, 900, (500, 3)), (45.0, 7.0, 250.0)
C = navpy.angle2dcm(0.3, -0.2, 0.7)

CASES = {
    "angle2dcm": (navpy.angle2dcm, yaw, pitch, roll),
    "dcm2angle": (navpy.dcm2angle, navpy.angle2dcm(yaw, pitch, roll)),
    "omega2rates": (navpy.omega2rates, 0.2, -0.4),
    "angle2quat": (navpy.angle2quat, yaw, pitch, roll),
    "quat2angle": (navpy.quat2angle, q0, qvec),
    "quat2dcm": (navpy.quat2dcm, float(q0[0]), qvec[0]),
    "dcm2quat": (navpy.dcm2quat, C),
    "qmult": (navpy.qmult, q0, qvec, q0[::-1].copy(), qvec[::-1].copy()),
    "llarate": (navpy.llarate, north, east, down, lat, alt),
    "earthrate": (navpy.earthrate, lat),
    "navrate": (navpy.navrate, north, east, down, lat, alt),
    "earthrad": (navpy.earthrad, lat),
    "lla2ecef": (navpy.lla2ecef, lat, lon, alt),
    "ecef2lla": (navpy.ecef2lla, ecef),
    "lla2ned": (navpy.lla2ned, lat, lon, alt, *origin),
    "ned2lla": (navpy.ned2lla, ned, *origin),
    "ned2ecef": (navpy.ned2ecef, ned, *origin),
    "ecef2ned": (navpy.ecef2ned, ecef, *origin),
    "skew": (navpy.skew, qvec[0]),
    "wrapToPi": (navpy.wrapToPi, 9 * yaw),
}
