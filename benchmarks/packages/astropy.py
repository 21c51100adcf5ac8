"""Calls of astropy.stats: robust and circular statistics, and clipping."""

import numpy as np
from astropy import stats

rng = np.random.default_rng(0)
x = np.concatenate([rng.normal(10, 2, 990), rng.normal(40, 5, 10)])
y, angles, image = x + rng.normal(size=1000), rng.vonmises(0.5, 2, 500), x.reshape(25, 40)

CASES = {
    "sigma_clip": (lambda x: stats.sigma_clip(x, sigma=3).filled(0.0), x),
    "sigma_clipped_stats": (stats.sigma_clipped_stats, x),
    "mad_std": (stats.mad_std, x),
    "median_absolute_deviation": (stats.median_absolute_deviation, image, 0),
    "biweight_location": (stats.biweight_location, x),
    "biweight_scale": (stats.biweight_scale, x),
    "biweight_midcovariance": (stats.biweight_midcovariance, image[:4]),
    "biweight_midcorrelation": (stats.biweight_midcorrelation, x, y),
    "circmean": (stats.circmean, angles),
    "circstd": (stats.circstd, angles),
    "circcorrcoef": (stats.circcorrcoef, angles, angles[::-1]),
    "rayleightest": (stats.rayleightest, angles[:12]),
    "vonmisesmle": (stats.vonmisesmle, angles),
    "jackknife_stats": (stats.jackknife_stats, x[:100], np.std),
    "poisson_conf_interval": (stats.poisson_conf_interval, x),
    "binom_conf_interval": (lambda level: stats.binom_conf_interval(4, 15, level), 0.68),
    "signal_to_noise_oir_ccd": (stats.signal_to_noise_oir_ccd, x, 20.0, 3.0, 0.1, 5.0, 9),
    "bayesian_info_criterion_lsq": (stats.bayesian_info_criterion_lsq, 48.0, 3, 100),
    "freedman_bin_width": (stats.freedman_bin_width, x),
    "bayesian_blocks": (stats.bayesian_blocks, np.sort(x[:200])),
}
