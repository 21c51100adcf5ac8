"""Calls of pybaselines: the baseline under a spectrum's peaks."""

import numpy as np
from pybaselines import Baseline

rng = np.random.default_rng(0)
x = np.linspace(1, 1000, 500)
peaks = sum(h * np.exp(-(((x - at) / 12) ** 2)) for h, at in [(6, 180), (9, 350), (7, 700)])
y = 5 + 10 * np.exp(-x / 600) + peaks + rng.normal(0, 0.1, 500)


def case(method, **options):
    return (lambda y: getattr(Baseline(x_data=x), method)(y, **options)[0]), y


CASES = {
    "poly": case("poly", poly_order=3),
    "modpoly": case("modpoly", poly_order=3),
    "imodpoly": case("imodpoly", poly_order=3),
    "penalized_poly": case("penalized_poly", poly_order=3),
    "quant_reg": case("quant_reg", poly_order=3, max_iter=2, eps=1e-2),
    "asls": case("asls", lam=1e5),
    "iasls": case("iasls", lam=1e5),
    "airpls": case("airpls", lam=1e2, max_iter=3),
    "arpls": case("arpls", lam=1e4),
    "aspls": case("aspls", lam=1e3, max_iter=3),
    "mor": case("mor", half_window=20),
    "imor": case("imor", half_window=20),
    "rolling_ball": case("rolling_ball", half_window=20),
    "tophat": case("tophat", half_window=20),
    "snip": case("snip", max_half_window=20),
    "swima": case("swima", max_half_window=20),
    "noise_median": case("noise_median", half_window=40),
    "mixture_model": case("mixture_model", lam=1e3),
    "pspline_arpls": case("pspline_arpls", lam=1e2),
    "rubberband": case("rubberband"),
}
