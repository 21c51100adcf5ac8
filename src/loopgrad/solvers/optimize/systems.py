"""Roots of systems of equations, and fixed points."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ...library.compile_time import derivative_order, held, refuse, with_slope_of
from ...library.quiet_calls import unseen
from ..calling import some
from ..implicit import at_root, reach_of
from .running import as_args, called, on_vectors

_MINPACK = ("hybr", "lm")


def real_start(x0: Any) -> Any:
    x0 = held(np.asarray(x0))
    if x0.dtype != np.float64 and x0.dtype.kind not in "iub":
        refuse("This solver is compiled only for float64.", "Convert `x0` with `.astype(float)`.")
    return x0.astype(float)


@written_in_numpy("scipy.optimize.fsolve")
def fsolve(
    func: Any, x0: Any, args: Any = (), fprime: Any = None, full_output: Any = 0, **options: Any
) -> Any:
    args, x0 = as_args(args), real_start(x0).ravel()
    given = {"func": on_vectors(func, args, x0), "x0": x0, "fprime": on_vectors(fprime, args, x0)}
    if not (full_output or derivative_order()):
        return called("fsolve", x0, **given, **options)
    info = {"nfev": 0, "njev": 0, "fjac": some(np.ndarray, 2), "r": some(np.ndarray, 1)}
    info |= {"qtf": x0, "fvec": x0}
    if fprime is None:
        del info["njev"]
    x, info, status, message = called(
        "fsolve", (x0, info, 0, some(str)), **given, full_output=True, **options
    )
    if not full_output and status != 1:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    x = at_root(lambda x: np.ravel(func(x, *args)), x, reach_of(x, status == 1))
    if not full_output:
        return x
    info["fvec"] = _residual(lambda x: func(x, *args), x, info["fvec"])
    return x, info, status, message


def _residual(f: Any, x: Any, value: Any) -> Any:
    if not derivative_order():
        return value
    return with_slope_of(np.reshape(unseen(f, x.copy()), value.shape), value)
