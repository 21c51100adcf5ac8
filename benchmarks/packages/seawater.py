"""Calls of seawater: the EOS-80 properties of sea water."""

import numpy as np
import seawater as sw

rng = np.random.default_rng(0)
p = np.linspace(0, 4000, 200)
t = 2 + 20 * np.exp(-p / 700) + 0.01 * rng.normal(size=200)
s = 34.5 + p / 8000 + 0.001 * rng.normal(size=200)
lat, lon = np.linspace(-30, -25, 6), np.linspace(-40, -32, 6)
T, S, P = t[:, None] + np.linspace(0, 1, 6), np.tile(s[:, None], 6), np.tile(p[:, None], 6)

CASES = {
    **{
        name: (getattr(sw, name), s, t, p)
        for name in ("adtg", "alpha", "beta", "cp", "dens", "pden", "ptmp", "svel", "svan", "cndr")
    },
    "salt": (sw.salt, rng.uniform(0.7, 1.1, 200), t, p),
    "dpth": (sw.dpth, p, 30.0),
    "pres": (sw.pres, p, 30.0),
    "fp": (sw.fp, s, p),
    "satO2": (sw.satO2, s, t),
    "dist": (sw.dist, lat, lon),
    "swvel": (sw.swvel, np.linspace(5, 200, 50), 30.0),
    "bfrq": (sw.bfrq, S, T, P, lat),
    "gpan": (sw.gpan, S, T, P),
    "gvel": (sw.gvel, sw.gpan(S, T, P), lat, lon),
}
