"""The Fourier transform as a host routine, on complex numbers that cross as pairs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from .. import ops
from ..library.compile_time import is_released


@dataclass(frozen=True, eq=False)
class Filling(ops.HostFunction):
    """A function of which a back end may keep a call ready, for operands at fixed places."""

    # From the operands and then arrays for the results, to a call that fills those.
    prepare: Callable[..., Callable[[], Any]] = field(kw_only=True)


def routine(function: ops.HostFunction, axis: int, kind: str) -> Filling:
    return Filling(function.name, function.run, prepare=partial(_prepare, axis, kind))


def _prepare(axis: int, kind: str, x: Any, length: Any, out: Any) -> Callable[[], Any]:
    def as_complex(pairs: np.ndarray) -> np.ndarray:
        return pairs.view(np.result_type(pairs, 1j))[..., 0]

    x = x if kind == "rfft" else as_complex(x)
    out = out if kind == "irfft" else as_complex(out)
    is_forward, n = kind[0] != "i", int(length) if kind == "irfft" else None
    # Private, but it keeps its plans and has no wrapper: short transforms are 5x faster.
    home = "_duccfft.pyduccfft" if is_released("scipy", "1.18.0") else "_pocketfft.pypocketfft"
    try:
        fft = import_module(f"scipy.fft.{home}")
    except ImportError:
        return partial(getattr(np.fft, kind), x, n, axis, None if is_forward else "forward", out)
    if kind == "irfft":
        return partial(fft.c2r, x, (axis,), n, False, 0, out, 1)
    return partial(fft.r2c if kind == "rfft" else fft.c2c, x, (axis,), is_forward, 0, out, 1)
