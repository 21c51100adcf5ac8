"""Calls of pymap3d: conversions of coordinates on and around the Earth."""

from datetime import datetime

import numpy as np
import pymap3d as pm
from pymap3d import lox, vincenty

rng = np.random.default_rng(0)
lat, lon, height = rng.uniform(35, 50, 500), rng.uniform(-90, -70, 500), rng.uniform(0, 9e3, 500)
az, el, distance = rng.uniform(5, 355, 500), rng.uniform(5, 80, 500), rng.uniform(1e3, 1e5, 500)
xyz, site, when = pm.geodetic2ecef(lat, lon, height), (42.0, -82.0, 200.0), datetime(2020, 3, 1, 8)

CASES = {
    "geodetic2ecef": (pm.geodetic2ecef, lat, lon, height),
    "ecef2geodetic": (pm.ecef2geodetic, *xyz),
    "geodetic2enu": (pm.geodetic2enu, lat, lon, height, *site),
    "geodetic2aer": (pm.geodetic2aer, lat, lon, height, *site),
    "aer2geodetic": (pm.aer2geodetic, az, el, distance, *site),
    "ned2geodetic": (pm.ned2geodetic, distance, -distance, -height, *site),
    "ecef2aer": (pm.ecef2aer, *xyz, *site),
    "ecef2eci": (pm.ecef2eci, -5762640.0, -1682738.0, 3156028.0, when),
    "azel2radec": (pm.azel2radec, 180.1, 70.0, 65.0, -148.0, when),
    "geodetic2spherical": (pm.geodetic2spherical, lat, lon, height),
    "geodetic2isometric": (pm.geodetic2isometric, lat),
    "geodetic2conformal": (pm.geodetic2conformal, lat),
    "geodetic2authalic": (pm.geodetic2authalic, lat),
    "geocentric_radius": (pm.geocentric_radius, lat),
    "vdist": (vincenty.vdist, 10.0, 20.0, 45.0, -70.0),
    "vreckon": (vincenty.vreckon, 10.0, 20.0, 3e6, 38.0),
    "track2": (lambda *ends: vincenty.track2(*ends, npts=20), 40.0, 80.0, 65.0, -148.0),
    "loxodrome_inverse": (lox.loxodrome_inverse, lat, lon, lat[::-1] + 1, lon[::-1]),
    "loxodrome_direct": (lox.loxodrome_direct, lat, lon, distance, az),
    "meanm": (lox.meanm, lat, lon),
}
