"""Calls of HydroErr: measures of fit between simulated and observed streamflow."""

import HydroErr
import numpy as np

rng = np.random.default_rng(0)
observed = rng.lognormal(3, 0.6, 730)
simulated = observed * rng.lognormal(0, 0.2, 730)
observed[rng.choice(730, 15)] = np.nan

NAMES = """mae rmse rmsle mdae nrmse_iqr irmse mase r_squared pearson_r spearman_r mape smape1 d dr
watt_m mb_r nse kge_2012 sga g_mean_diff"""
CASES = {name: (getattr(HydroErr, name), simulated, observed) for name in NAMES.split()}
