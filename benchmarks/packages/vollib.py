"""Calls of vollib: the prices of options, their Greeks and their implied volatilities."""

from importlib import import_module

OPTION = 95.0, 0.5, 0.03
CASES = {}
for model, dividend in [("black", ()), ("black_scholes", ()), ("black_scholes_merton", (0.01,))]:
    price = getattr(import_module(f"vollib.{model}"), model)
    implied = import_module(f"vollib.{model}.implied_volatility").implied_volatility
    greeks = import_module(f"vollib.{model}.greeks.analytical")
    for name in ["price", "delta", "gamma", "vega", "theta"]:
        function = price if name == "price" else getattr(greeks, name)
        CASES[f"{model}_{name}"] = (
            lambda spot, f, *rest: f("c", spot, *rest),
            *(100.0, function, *OPTION, 0.2, *dividend),
        )
    CASES[f"{model}_implied"] = (implied, 9.0, 100.0, *OPTION, *dividend, "c")
numerical = import_module("vollib.black_scholes.greeks.numerical")
CASES["numerical_delta"] = (lambda spot: numerical.delta("p", spot, *OPTION, 0.2), 100.0)
CASES["numerical_rho"] = (lambda spot: numerical.rho("p", spot, *OPTION, 0.2), 100.0)
