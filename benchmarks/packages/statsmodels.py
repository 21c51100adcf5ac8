"""Calls of statsmodels: time series and their statistics."""

import numpy as np
from statsmodels.regression import linear_model
from statsmodels.robust import scale
from statsmodels.stats import stattools as residuals
from statsmodels.tsa import arima_process, stattools, tsatools
from statsmodels.tsa.filters import api as filters

rng = np.random.default_rng(0)
noise = rng.normal(size=1000)
x = np.convolve(noise, 0.7 ** np.arange(20), "same")
ar, ma = np.array([1.0, -0.6, 0.2]), np.array([1.0, 0.4])
regressors = np.column_stack([np.ones(1000), rng.normal(size=(1000, 3))])

CASES = {
    "acf": (lambda x: stattools.acf(x, nlags=40), x),
    "acovf": (stattools.acovf, x),
    "pacf": (lambda x: stattools.pacf(x, nlags=20), x),
    "ccf": (stattools.ccf, x, noise),
    "levinson_durbin": (lambda x: tuple(stattools.levinson_durbin(x, 20)), x),
    "adfuller": (lambda x: stattools.adfuller(x, 4)[0], x),
    "kpss": (lambda x: stattools.kpss(x, nlags=10)[:2], x),
    "yule_walker": (lambda x: tuple(linear_model.yule_walker(x, 4))[:2], x),
    "burg": (lambda x: tuple(linear_model.burg(x, 4)), x),
    "OLS": (lambda y: linear_model.OLS(y, regressors).fit().params, x),
    "lagmat": (tsatools.lagmat, x, 5),
    "detrend": (tsatools.detrend, x, 2),
    "arma_acovf": (lambda a: arima_process.arma_acovf(np.r_[1, a], ma, 20), ar[1:]),
    "arma_impulse_response": (arima_process.arma_impulse_response, ar, ma, 50),
    "hpfilter": (lambda x: tuple(filters.hpfilter(x, 1600)), x),
    "bkfilter": (filters.bkfilter, x),
    "cffilter": (lambda x: tuple(filters.cffilter(x)), x[:300]),
    "durbin_watson": (residuals.durbin_watson, x),
    "jarque_bera": (lambda x: tuple(residuals.jarque_bera(x)), x),
    "mad": (scale.mad, x),
}
