"""Calls of empyrical: the risk and performance of a series of returns."""

import empyrical as ep
import numpy as np

rng = np.random.default_rng(0)
market = rng.normal(4e-4, 0.01, 2500)
returns = 0.8 * market + rng.normal(1e-4, 0.006, 2500)

OF_RETURNS = """cum_returns annual_return annual_volatility max_drawdown calmar_ratio omega_ratio
sharpe_ratio sortino_ratio downside_risk stability_of_timeseries tail_ratio value_at_risk
conditional_value_at_risk"""
CASES = {name: (getattr(ep, name), returns) for name in OF_RETURNS.split()} | {
    "simple_returns": (ep.simple_returns, 100 * np.cumprod(1 + returns)),
    "alpha_beta": (ep.alpha_beta, returns, market),
    "excess_sharpe": (ep.excess_sharpe, returns, market),
    "up_capture": (ep.up_capture, returns, market),
    "roll_sharpe_ratio": (ep.roll_sharpe_ratio, returns, 60),
    "roll_max_drawdown": (ep.roll_max_drawdown, returns, 60),
    "roll_beta": (ep.roll_beta, returns, market, 60),
}
