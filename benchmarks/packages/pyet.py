"""Calls of pyet: potential evapotranspiration from daily weather, in pandas."""

import numpy as np
import pandas as pd
import pyet

rng = np.random.default_rng(0)
days = pd.date_range("2020-01-01", periods=366)
season = np.sin((np.arange(366) - 105) / 366 * 2 * np.pi)
mean = 13 + 8 * season + rng.normal(size=366)
high, low = pd.Series(mean + 5, days), pd.Series(mean - 5, days)
sun = pd.Series(14 + 8 * season + rng.uniform(-2, 2, 366), days)
wind, humidity = (pd.Series(rng.uniform(*ends, 366), days) for ends in ((1, 4), (55, 90)))
SITE = {"lat": 0.8, "elevation": 200.0}
FULL = {"rs": sun, "tmax": high, "tmin": low, "rh": humidity, **SITE}


def case(function, *args, **kwargs):
    return lambda t: np.asarray(function(pd.Series(t, days), *args, **kwargs)), mean


CASES = {
    **{
        name: case(getattr(pyet, name), wind, **FULL)
        for name in ("penman", "pm", "pm_fao56", "pm_asce", "kimberly_penman", "thom_oliver")
    },
    "priestley_taylor": case(pyet.priestley_taylor, **FULL),
    "blaney_criddle": case(pyet.blaney_criddle, 0.8),
    "hamon": case(pyet.hamon, 0.8),
    "romanenko": case(pyet.romanenko, humidity),
    "linacre": case(pyet.linacre, tmax=high, tmin=low, **SITE),
    "turc": case(pyet.turc, sun, humidity),
    "jensen_haise": case(pyet.jensen_haise, sun),
    "hargreaves": case(pyet.hargreaves, high, low, 0.8),
    "fao_24": case(pyet.fao_24, wind, sun, humidity, elevation=200.0),
    "makkink": case(pyet.makkink, sun, elevation=200.0),
    "oudin": case(pyet.oudin, 0.8),
    "calc_vpc": case(pyet.calc_vpc),
    "calc_rad_net": case(pyet.calc_rad_net, **FULL),
    "extraterrestrial_r": (lambda lat: np.asarray(pyet.extraterrestrial_r(days, lat)), 0.8),
}
