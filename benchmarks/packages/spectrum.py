"""Calls of spectrum: power spectra, by Fourier, parametric and subspace methods."""

import numpy as np
import spectrum as sp

rng = np.random.default_rng(0)
t = np.arange(256)
x = np.cos(0.9 * t) + 0.5 * np.sin(1.7 * t) + rng.normal(0, 0.5, 256)
r = sp.CORRELATION(x, maxlags=12, norm="biased")
reflections = np.array([0.3, -0.5, 0.2, 0.1])

CASES = {
    "speriodogram": (sp.speriodogram, x, 512),
    "Periodogram": (lambda x: sp.Periodogram(x, sampling=100.0).psd, x),
    "CORRELOGRAMPSD": (lambda x: sp.CORRELOGRAMPSD(x, lag=15, NFFT=512), x),
    "CORRELATION": (lambda x: sp.CORRELATION(x, maxlags=20), x),
    "xcorr": (lambda x: sp.xcorr(x, x[::-1], maxlags=20), x),
    "LEVINSON": (sp.LEVINSON, r),
    "aryule": (sp.aryule, x, 12),
    "arburg": (sp.arburg, x, 12),
    "pburg": (lambda x: sp.pburg(x, 12, NFFT=512).psd, x),
    "arcovar": (sp.arcovar, x, 8),
    "modcovar": (sp.modcovar, x, 8),
    "arma_estimate": (sp.arma_estimate, x, 6, 4, 20),
    "arma2psd": (lambda a: sp.arma2psd(a, [0.5, 0.2], NFFT=512), reflections),
    "ma": (sp.ma, x, 6, 20),
    "minvar": (lambda x: sp.minvar(x, 8, NFFT=512), x),
    "music": (lambda x: sp.music(x[:100], 10, NSIG=4, NFFT=256), x),
    "pmtm": (lambda x: sp.pmtm(x, NW=2.5, k=4), x),
    "lpc": (sp.lpc, x, 10),
    "rc2poly": (sp.rc2poly, reflections, 1.0),
    "create_window": (lambda a: sp.create_window(256, "gaussian", alpha=a), 2.5),
}
