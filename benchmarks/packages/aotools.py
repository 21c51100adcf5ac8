"""Calls of AOtools: adaptive optics."""

import aotools
import numpy as np

rng = np.random.default_rng(0)
spot = aotools.gaussian2d(32, 4.0) + rng.uniform(0, 0.05, (32, 32))
spots = spot + rng.uniform(0, 0.05, (20, 32, 32))
heights, cn2 = np.linspace(0, 2e4, 35), rng.uniform(1e-15, 1e-14, 35)
winds, slopes = rng.uniform(5, 30, 35), rng.normal(0, 1e-6, (2, 40, 200))
distances = np.linspace(0.05, 8, 400)

CASES = {
    "photons_per_band": (aotools.photons_per_band, 9.0, aotools.circle(16, 32), 0.1, 0.002),
    "phaseFromZernikes": (aotools.phaseFromZernikes, rng.normal(size=10), 32),
    "zernikeRadialFunc": (lambda r: aotools.zernikeRadialFunc(6, 2, r), distances / 8),
    "gaussian2d": (lambda width: aotools.gaussian2d(64, width), 5.0),
    "ft2": (aotools.ft2, spot, 0.1),
    "ift2": (aotools.ift2, spot, 0.1),
    "binImgs": (aotools.binImgs, spots, 4),
    "ft_phase_screen": (lambda r0: aotools.ft_phase_screen(r0, 64, 0.05, 25, 0.01, seed=1), 0.15),
    "ft_sh_phase_screen": (
        lambda r0: aotools.ft_sh_phase_screen(r0, 32, 0.05, 25, 0.01, seed=1),
        0.15,
    ),
    "calc_slope_temporalps": (aotools.calc_slope_temporalps, slopes.transpose(0, 2, 1).copy()),
    "structure_function_vk": (aotools.structure_function_vk, distances, 0.15, 25.0),
    "structure_function": (lambda x: aotools.calculate_structure_function(x)[1:], spot),
    "isoplanaticAngle": (aotools.isoplanaticAngle, cn2, heights),
    "r0_from_slopes": (aotools.r0_from_slopes, slopes, 5e-7, 0.5),
    "equivalent_layers": (lambda p, h: aotools.equivalent_layers(h, p, 5), cn2, heights),
    "centre_of_gravity": (lambda images: aotools.centre_of_gravity(images, threshold=0.1), spots),
    "brightest_pixel": (aotools.brightest_pixel, spots, 0.2),
    "correlation_centroid": (aotools.correlation_centroid, spots, spot),
    "azimuthal_average": (aotools.azimuthal_average, spot),
    "angularSpectrum": (aotools.opticalpropagation.angularSpectrum, spot, 5e-7, 0.01, 0.012, 500.0),
}
