"""Calls of colour-science: colour spaces, differences, appearance and temperature."""

import colour
import numpy as np

rng = np.random.default_rng(0)
RGB = rng.uniform(0.05, 0.95, (32, 32, 3))
XYZ = colour.sRGB_to_XYZ(RGB)
Lab, WHITE, A = colour.XYZ_to_Lab(XYZ), np.array([0.9505, 1, 1.089]), np.array([1.0985, 1, 0.3558])
swatches = rng.uniform(0.05, 0.95, (24, 3))

CASES = {
    "sRGB_to_XYZ": (colour.sRGB_to_XYZ, RGB),
    "XYZ_to_sRGB": (colour.XYZ_to_sRGB, XYZ),
    "XYZ_to_Lab": (colour.XYZ_to_Lab, XYZ),
    "Lab_to_XYZ": (colour.Lab_to_XYZ, Lab),
    "XYZ_to_xy": (colour.XYZ_to_xy, XYZ),
    "XYZ_to_Luv": (colour.XYZ_to_Luv, XYZ),
    "XYZ_to_Oklab": (colour.XYZ_to_Oklab, XYZ),
    "XYZ_to_Jzazbz": (colour.XYZ_to_Jzazbz, XYZ),
    "RGB_to_HSV": (colour.RGB_to_HSV, RGB),
    "RGB_to_YCbCr": (colour.RGB_to_YCbCr, RGB),
    "RGB_to_RGB": (colour.RGB_to_RGB, RGB, "sRGB", "ACEScg"),
    "delta_E": (colour.delta_E, Lab, Lab[::-1] + 0.5),
    "cctf_encoding": (colour.cctf_encoding, RGB),
    "lightness": (colour.lightness, 100 * XYZ[..., 1]),
    "chromatic_adaptation": (colour.chromatic_adaptation, XYZ, WHITE, A),
    "CIECAM02": (lambda x: colour.XYZ_to_CIECAM02(100 * x, 100 * WHITE, 318.31, 20.0).J, XYZ),
    "CCT_to_xy": (colour.CCT_to_xy, np.linspace(4150, 9050, 50)),
    "xy_to_CCT": (colour.xy_to_CCT, rng.uniform(0.3, 0.35, (50, 2)), "McCamy 1992"),
    "planck_law": (colour.colorimetry.planck_law, np.linspace(380e-9, 780e-9, 81), 5500.0),
    "colour_correction": (colour.colour_correction, RGB, swatches, swatches**1.1),
}
