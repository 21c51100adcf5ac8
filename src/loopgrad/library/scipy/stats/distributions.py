"""The methods of `scipy.stats`'s distributions, over the formulas in densities.py.

A method that has no formula there is called on the host.
"""

from __future__ import annotations

import inspect
import math
from functools import partial
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.objects.classes import host_method
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import External, Value, kind_of, sample_of
from ...stand_ins import leave_to_scipy, on_host
from ..special.logistic import entr, rel_entr
from .densities import LAWS

_METHODS = ("pdf", "logpdf", "pmf", "logpmf", "cdf", "logcdf", "sf", "logsf", "ppf")


def _class_name(law: Any) -> str:
    family = "discrete" if law.is_discrete else "continuous"
    return f"scipy.stats._{family}_distns.{law.name}_gen"


_BY_CLASS = {_class_name(law): law for law in LAWS}


def methods_of(law: Any) -> list[str]:
    densities = ["pmf", "logpmf"] if law.is_discrete else ["pdf", "logpdf"]
    tails = ["cdf", "logcdf", "sf", "logsf"] if law.cdf else []
    return densities + tails + (["ppf"] if law.ppf else [])


def _log_tail(own: Any, near: Any, far: Any, z: Any, shapes: Any) -> Any:
    if own is not None:
        return own(z, *shapes)
    mass = near(z, *shapes)
    return np.where(mass < 0.5, np.log(mass), np.log1p(-far(z, *shapes)))


def _standard(law: Any, name: Any, z: Any, shapes: Any, scale: Any) -> Any:
    if name in ("pdf", "logpdf", "pmf", "logpmf"):
        is_outside = (z < law.low) | (z > law.high)
        if law.is_discrete:
            is_outside = is_outside | (z != np.floor(z))
        found = np.where(is_outside, -np.inf, law.log_density(z, *shapes))
        return found - np.log(scale) if name in ("logpdf", "logpmf") else np.exp(found) / scale
    z = np.floor(z) if law.is_discrete else z
    if name == "cdf":
        found, below, above = law.cdf(z, *shapes), 0.0, 1.0
    elif name == "sf":
        found, below, above = law.sf(z, *shapes), 1.0, 0.0
    elif name == "logcdf":
        found, below, above = _log_tail(law.logcdf, law.cdf, law.sf, z, shapes), -np.inf, 0.0
    else:
        found, below, above = _log_tail(law.logsf, law.sf, law.cdf, z, shapes), 0.0, -np.inf
    is_below = z < law.low if law.is_discrete else z <= law.low
    return np.where(is_below, below, np.where(z >= law.high, above, found))


def _evaluate(law: Any, name: Any, x: Any, *parameters: Any) -> Any:
    x = np.asarray(x, float)
    *shapes, loc, scale = [np.asarray(p, float) for p in parameters]
    if name == "ppf":
        found, is_valid = law.ppf(x, *shapes) * scale + loc, (x >= 0) & (x <= 1)
    else:
        z = (x - loc) / scale
        found, is_valid = _standard(law, name, z, shapes, scale), z == z
    if law.is_valid is not None:
        is_valid = is_valid & law.is_valid(*shapes)
    else:
        for shape in shapes:
            is_valid = is_valid & (shape > 0)
    return np.where(is_valid & (scale > 0), found, np.nan)[()]


def _law_of(distribution: Value) -> Any:
    """None for a subclass, which may have formulas of its own, and for one of another support."""
    kind, made = kind_of(distribution), sample_of(distribution)
    law = _BY_CLASS.get(f"{kind.__module__}.{kind.__name__}")
    return law if law and (made.a, made.b) == (law.low, law.high) else None


def _signature(law: Any, name: str) -> inspect.Signature:
    parameter = partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    point, *shapes = inspect.signature(law.log_density).parameters
    required = [parameter(x) for x in ("q" if name == "ppf" else point, *shapes)]
    scale = [] if law.is_discrete else [parameter("scale", default=1.0)]
    return inspect.Signature([*required, parameter("loc", default=0.0), *scale])


def _method(name: str, cx: Trace, distribution: Value, /, *args: Value, **kwargs: Value) -> Value:
    law = _law_of(distribution)
    are_complex = (cx.call(np.iscomplexobj, x) for x in (*args, *kwargs.values()))
    if law is None or name not in methods_of(law) or any(are_complex):
        return cx.call(host_method(distribution, name), *args, **kwargs)
    bound = cx.run_now(_signature(law, name).bind, *args, **kwargs)
    bound.apply_defaults()
    return cx.call(_evaluate, law, name, *bound.args, *[1.0] * law.is_discrete)


# Frozen distributions.


class _Frozen:
    STANDS_FOR = "frozen distribution"


@intrinsic(*[(name, "__call__") for name in _BY_CLASS])
def freeze(cx: Trace, distribution: Value, /, *args: Value, **kwargs: Value) -> Value:
    if _law_of(distribution) is None:
        return cx.call(host_method(distribution, "freeze"), *args, **kwargs)
    fields = {"dist": distribution, "args": args, "kwds": containers.new(cx, dict, kwargs)}
    return containers.new(cx, _Frozen, fields)


def _real(frozen: Any) -> Any:
    return on_host(frozen.dist, "freeze", *frozen.args, **frozen.kwds)


leave_to_scipy(_Frozen, "entropy interval isf mean median moment rvs stats std support var", _real)


def _thawed(frozen: Any, name: Any, *args: Any, **kwargs: Any) -> Any:
    (x,) = (*args, *kwargs.values())
    return getattr(frozen.dist, name)(x, *frozen.args, **frozen.kwds)


def _frozen_method(name: str, cx: Trace, frozen: Value, /, *args: Value, **kwargs: Value) -> Value:
    is_ours = kind_of(frozen) is _Frozen
    if is_ours or (isinstance(frozen, External) and _law_of(frozen.sample.dist)):
        return cx.call(_thawed, frozen, name, *args, **kwargs)
    return cx.call(host_method(frozen, name), *args, **kwargs)


for _name in _METHODS:
    _homes = [home for home, law in _BY_CLASS.items() if _name in methods_of(law)]
    intrinsic(*[(home, _name) for home in _homes])(partial(_method, _name))
    intrinsic((_Frozen, _name), ("scipy.stats._distn_infrastructure.rv_frozen", _name))(
        partial(_frozen_method, _name)
    )


# Of any distribution over a few outcomes.


@written_in_numpy("scipy.stats.entropy")
def entropy(pk: Any, qk: Any = None, base: Any = None, axis: Any = 0) -> Any:
    if base is not None and base <= 0:
        raise ValueError("`base` must be a positive number or `None`.")
    if qk is None:
        pk = np.asarray(pk)
        terms = entr(pk / np.sum(pk, axis, keepdims=True))
    else:
        pk, qk = np.broadcast_arrays(pk, qk)
        terms = rel_entr(pk / pk.sum(axis, keepdims=True), qk / qk.sum(axis, keepdims=True))
    return terms.sum(axis) / (1 if base is None else math.log(base))
