"""Calls of PyAstronomy: spectra, transits, orbits and positions on the sky."""

import numpy as np
from PyAstronomy import pyasl

rng = np.random.default_rng(0)
wave = np.linspace(4995, 5005, 400)
flux = 1 - 0.6 * np.exp(-((wave - 5000) ** 2) / 0.2) + 0.01 * rng.normal(size=400)
times, ra, dec = (
    np.sort(rng.uniform(0, 30, 300)),
    rng.uniform(5, 355, 300),
    rng.uniform(-80, 80, 300),
)
JD = 2456553.3

CASES = {
    "planck": (lambda T: pyasl.planck(T, lam=wave * 1e-10), 5778.0),
    "airtovac2": (pyasl.airtovac2, wave),
    "dopplerShift": (lambda f: pyasl.dopplerShift(wave, f, 20.0, "firstlast"), flux),
    "rotBroad": (lambda f: pyasl.rotBroad(wave, f, 0.6, 20.0), flux),
    "fastRotBroad": (lambda f: pyasl.fastRotBroad(wave, f, 0.6, 20.0), flux),
    "instrBroadGaussFast": (lambda f: pyasl.instrBroadGaussFast(wave, f, 3e4, maxsig=5.0), flux),
    "crosscorrRV": (
        lambda f: pyasl.crosscorrRV(wave, f, wave, flux, -30, 30, 1.0, skipedge=30),
        flux,
    ),
    "unred": (lambda f: pyasl.unred(wave, f, 0.1), flux),
    "smooth": (pyasl.smooth, flux, 11, "hamming"),
    "binningx0dt": (lambda y: pyasl.binningx0dt(wave, y, x0=4995.0, nbins=20), flux),
    "foldAt": (pyasl.foldAt, times, 3.1, 0.4),
    "getAngDist": (pyasl.getAngDist, ra, dec, 10.0, 20.0),
    "precess": (pyasl.precess, 37.9, 59.3, 2000, 1985),
    "helcorr": (pyasl.helcorr, 289.6, -24.6, 2635.0, 30.2, -12.9, JD),
    "eq2hor": (lambda ra: pyasl.eq2hor(JD, ra, 47.0, lon=10.2, lat=53.5, alt=40.0), 29.0),
    "moonpos": (lambda days: pyasl.moonpos(JD + 1000 * days), times / 1000),
    "airmassSpherical": (pyasl.airmassSpherical, 60.0, 2635.0),
    "transitDuration": (pyasl.transitDuration, 0.05, 1.2, 1.0, 88.0, 3.5),
    "get_lagrange_1": (pyasl.get_lagrange_1, 0.2),
    "KeplerEllipse": (lambda e: pyasl.KeplerEllipse(1.3, 2.0, e=e, i=10.0).xyzPos(times), 0.5),
}
