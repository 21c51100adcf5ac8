"""Each of SciPy's ufuncs that the other files here leave is a call of its own machine code."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ....frontend import registry
from ....frontend.operators.ufuncs import call_ufunc
from ....frontend.state import Trace
from ....frontend.values import Value
from ....ops.special.loops import ufunc_named
from ...elementwise import scipy_kernel


@registry.helper
def ufunc(cx: Trace, name: str) -> np.ufunc:
    """For our own code, which is imported before SciPy is."""
    return ufunc_named(name)


def _call(ufunc: np.ufunc, cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
    return call_ufunc(cx, ufunc, args, kwargs, partial(scipy_kernel, ufunc))


def _register(module: Any) -> None:
    for ufunc in vars(module).values():
        is_plain = (
            isinstance(ufunc, np.ufunc) and not ufunc.signature and ufunc.types[-1][-1] != "l"
        )
        if is_plain and registry.lookup(ufunc) is None:
            registry.intrinsic(ufunc)(partial(_call, ufunc))


registry._await("scipy.special._ufuncs", _register)
