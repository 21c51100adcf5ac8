"""Calls of thermofeel: indices of heat stress, from weather fields."""

import numpy as np
import thermofeel as tf

rng = np.random.default_rng(0)
air, humidity, wind = (rng.uniform(*ends, 5000) for ends in ((285, 312), (20, 90), (0.6, 9)))
dew, radiant = air - rng.uniform(2, 12, 5000), air + rng.uniform(0, 25, 5000)
sun, direct = rng.uniform(0.2, 0.95, 5000), rng.uniform(50, 500, 5000)
fluxes = direct + 150, 0.8 * direct + 100, direct / sun, 330 + 0 * sun, direct, -60 + 0 * sun, sun

CASES = {
    "relative_humidity": (tf.calculate_relative_humidity_percent, air, dew),
    "saturation_pressure": (tf.calculate_saturation_vapour_pressure, air),
    "multiphase": (tf.calculate_saturation_vapour_pressure_multiphase, air, air < 290),
    "scale_windspeed": (tf.scale_windspeed, wind, 2.0),
    "approximate_dsrp": (tf.approximate_dsrp, direct, sun),
    "dew_point": (tf.calculate_dew_point_from_relative_humidity, humidity, air),
    "mean_radiant_temperature": (tf.calculate_mean_radiant_temperature, *fluxes),
    "utci": (tf.calculate_utci, air, wind, radiant, dew),
    "wbgt_simple": (tf.calculate_wbgt_simple, air, humidity),
    "wbt": (tf.calculate_wbt, air, humidity),
    "bgt": (tf.calculate_bgt, air, radiant, wind),
    "wbgt": (tf.calculate_wbgt, air, radiant, wind, dew),
    "wbgt_liljegren": (
        tf.calculate_wbgt_liljegren,
        *(x[:300] for x in (air, humidity, 1000 + wind, wind, direct + 150, sun * 0.8, sun)),
    ),
    "mrt_from_bgt": (tf.calculate_mrt_from_bgt, air, air + 4, wind),
    "humidex": (tf.calculate_humidex, air, dew),
    "effective_temperature": (tf.calculate_normal_effective_temperature, air, wind, humidity),
    "apparent_temperature": (tf.calculate_apparent_temperature, air, wind, humidity),
    "wind_chill": (tf.calculate_wind_chill, air - 35, wind),
    "heat_index": (tf.calculate_heat_index_adjusted, air, dew),
    "pmv": (tf.calculate_pmv, air[:300], radiant[:300], wind[:300] / 9, humidity[:300]),
}
