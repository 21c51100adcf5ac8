"""The result of `solve_ivp`, and its dense output."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from ...library.stand_ins import stand_in, with_methods
from ..results import result
from .marching import FAILED, FINISHED
from .pieces import Curve, along
from .slopes import lent


@with_methods
class _DenseOutput:
    STANDS_FOR = "dense output"
    curve: Any
    slopes: Any

    @staticmethod
    def LEAVES_AS(curve: Any, ts: Any, **_: Any) -> Any:
        from scipy.integrate import OdeSolution

        parts = [partial(_on_host, *piece) for piece in zip(*curve.pieces, strict=True)]
        return OdeSolution(ts, parts[: len(ts) - 1], curve.side == "right")

    def __call__(self, t: Any) -> Any:
        t = np.asarray(t)
        if t.ndim > 1:
            raise ValueError("`t` must be a float or a 1-D array.")
        return lent(self.slopes, t, along(self.curve, t))


def _on_host(origin: float, width: float, coefficients: np.ndarray, t: Any) -> np.ndarray:
    return np.polynomial.polynomial.polyval((t - origin) / width, coefficients)


def dense_output_of(run: Any, way: Any, method: Any, slopes: Any) -> Any:
    side, ts = "right" if method in ("BDF", "LSODA") else "left", run.times
    curve = Curve(way, way * ts[1:], run.pieces, side)
    return stand_in(_DenseOutput, curve=curve, slopes=slopes, ts=ts, t_min=ts.min(), t_max=ts.max())


def _message(status: Any, method: Any) -> Any:
    if status == FINISHED:
        return "The solver successfully reached the end of the integration interval."
    if status != FAILED:
        return "A termination event occurred."
    if method == "LSODA":
        return "Unexpected istate in LSODA."
    return "Required step size is less than spacing between numbers."


def result_of(run: Any, method: Any, t: Any, y: Any, sol: Any, found: Any, count: Any) -> Any:
    def by_event(part: Any) -> Any:
        return None if found is None else [found[part][found[0] == i] for i in tuple(range(count))]

    return result(
        kind="scipy.integrate._ivp.ivp:OdeResult",
        t=t,
        y=y,
        sol=sol,
        t_events=by_event(1),
        y_events=by_event(2),
        nfev=int(run.counts[0]),
        njev=int(run.counts[1]),
        nlu=int(run.counts[2]),
        status=run.status,
        message=_message(run.status, method),
        success=run.status != FAILED,
    )
