"""Calls of Bruges: seismic reflection and rock physics."""

import bruges as bg
import numpy as np

rng = np.random.default_rng(0)
vp, vs, rho = (rng.uniform(0.9, 1.1, 600) * scale for scale in (3000, 1500, 2400))
angles, depth = np.arange(0.0, 31), np.arange(600) * 0.5 + 1000
layers = vp[:-1], vs[:-1], rho[:-1], vp[1:], vs[1:], rho[1:], angles
traces, image = rng.normal(size=(12, 128)), rng.normal(size=(24, 24))
porosity = rng.uniform(0.15, 0.3, 600)

CASES = {
    "zoeppritz_rpp": (bg.reflection.zoeppritz_rpp, *layers),
    "akirichards": (bg.reflection.akirichards, *layers),
    "shuey": (bg.reflection.shuey, *layers),
    "reflectivity": (bg.reflection.reflectivity, vp, vs, rho, angles),
    "ricker": (lambda f: tuple(bg.filters.ricker(0.128, 0.001, f)), 25.0),
    "ormsby": (lambda f: tuple(bg.filters.ormsby(0.128, 0.001, f)), np.array([5.0, 10, 40, 60])),
    "convolve": (bg.filters.convolve, traces, np.hanning(21)),
    "rotate_phase": (bg.filters.rotate_phase, traces[0], 0.6),
    "berlage": (lambda f: tuple(bg.filters.berlage(0.128, 0.001, f)), 25.0),
    "energy": (bg.attribute.energy, traces, 9),
    "envelope": (bg.attribute.envelope, traces),
    "instantaneous_frequency": (bg.attribute.instantaneous_frequency, traces, 0.004),
    "v_rms": (bg.transform.v_rms, vp, depth),
    "gardner": (bg.petrophysics.gardner, vp),
    "backus": (lambda *logs: tuple(bg.rockphysics.backus(*logs, 10, 0.5)), vp, vs, rho),
    "thomsen": (lambda *x: tuple(bg.rockphysics.thomsen_parameters(*x, 10, 0.5)), vp, vs, rho),
    "elastic_impedance": (bg.rockphysics.elastic_impedance, vp, vs, rho, 20),
    "youngs": (lambda vp, vs, rho: bg.rockphysics.youngs(vp=vp, vs=vs, rho=rho), vp, vs, rho),
    "avseth_fluidsub": (
        lambda *x: tuple(bg.rockphysics.avseth_fluidsub(*x, 1000, 250, 37e9, 2.2e9, 0.2e9)),
        *(vp, vs, rho, porosity),
    ),
    "hashin_shtrikman": (
        lambda f, k, mu: tuple(bg.rockphysics.hashin_shtrikman(f, k, mu)),
        *(np.array([0.7, 0.3]), np.array([36.0, 75.0]), np.array([45.0, 31.0])),
    ),
}
