"""The methods of `scipy.stats`'s distributions, frozen or not, and of the user's subclasses.

A public method is one of laws.py, and a private one is compiled from its source. If that fails,
Python runs the public one.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from ....frontend import containers, registry
from ....frontend.host import fallback
from ....frontend.interp.expressions import Evaluator
from ....frontend.interp.inlining import inline, own_source
from ....frontend.objects.classes import host_method
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Raised, Retrace, Trace
from ....frontend.state.retrying import retrying
from ....frontend.values import Container, External, Opaque, Value, kind_of, sample_of
from ....ir import Atom, CompileError, Fault
from ...posing import is_stand_in
from ...stand_ins import is_opaque, leave_to_scipy, on_host, with_methods
from ..special.logistic import entr, rel_entr
from . import laws, variates

_HOME = "scipy.stats._distn_infrastructure"
# By method: our version, and the name of its own argument in a continuous distribution.
_PUBLIC: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("pdf", "logpdf", "pmf", "logpmf"), (laws.density, "x")),
    **dict.fromkeys(("cdf", "logcdf", "sf", "logsf"), (laws.tail, "x")),
    **dict.fromkeys(("ppf", "isf"), (laws.quantile, "q")),
    **dict.fromkeys(("mean", "var", "std", "median"), (laws.summary, "")),
    "interval": (laws.interval, "confidence"),
}
_INHERITED = {
    ("rv_continuous", "_logcdf"): laws.logcdf,
    ("rv_continuous", "_logsf"): laws.logsf,
    ("rv_continuous", "_cdf"): laws.integrated,
    ("rv_continuous", "_ppf"): laws.inverted,
    ("rv_discrete", "_cdf"): laws.summed,
    ("rv_discrete", "_ppf"): laws.bisected,
}
# They parse their arguments, or wrap their methods, in ways of their own.
_IRREGULAR = {"levy_stable_gen", "poisson_binom_gen", "rv_sample"}


class _WithSpecialCases(Evaluator):
    """A test such as `c == 0` may hide a slope, as one of the user's may."""

    def _decided(self, truth: Atom) -> Atom:
        if self.cx.enclosing.derivative_depth:
            self.cx.enclosing.decisions.add(truth)
        return truth


def _is_regular(law: Value) -> bool:
    classes = kind_of(law).__mro__
    return not isinstance(law, Opaque | Container) and _IRREGULAR.isdisjoint(
        x.__name__ for x in classes
    )


def _or_on_host(
    compiled: Any, name: str, cx: Trace, law: Value, /, *args: Value, **kwargs: Value
) -> Value:
    site, hosted = (cx.b.location, kind_of(law), name), cx.strategy.hosted

    def attempt() -> Value:
        if site in hosted or not _is_regular(law):
            given = (law, name, *args)
            return fallback.call_on_host(cx, fallback.call_method, given, kwargs, hosted.get(site))
        try:
            return compiled(cx, _external(cx, law), *args, **kwargs)
        except Fault:
            raise
        except CompileError as error:
            hosted[site] = error
            raise Retrace(site) from None

    return retrying(cx, site, attempt)


def _external(cx: Trace, law: Value) -> Value:
    """One that SciPy's own source names is a constant, whose methods would be the real ones."""
    return law if isinstance(law, External | Opaque | Container) else cx.inputs.constant(law)


def _bound(cx: Trace, law: Value, own: str, args: tuple, kwargs: dict) -> tuple[Value, ...]:
    """The shapes, the location and the scale as arrays, and then the method's own argument."""
    parameter = partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    is_discrete = hasattr(kind_of(law), "pmf")
    first = ["k" if own == "x" and is_discrete else own] if own else []
    shapes = (cx.constant(cx.attribute(law, "shapes"), "`shapes`") or "").replace(",", " ").split()
    parameters = [*map(parameter, first + shapes), parameter("loc", default=0)]
    parameters += [] if is_discrete else [parameter("scale", default=1)]
    bound = cx.run_now(inspect.Signature(parameters).bind, *args, **kwargs)
    bound.apply_defaults()
    arrays = [cx.call(np.asarray, x) for x in (*bound.args, *[1] * is_discrete)]
    if any(cx.call(np.iscomplexobj, x) for x in arrays):
        cx.refuse("Distributions take real numbers in compiled code.", "Use `.real`.")
    return tuple(arrays[len(first) : -2]), *arrays[-2:], *arrays[: len(first)]


def _public(name: str, cx: Trace, law: Value, /, *args: Value, **kwargs: Value) -> Value:
    version, own = _PUBLIC[name]
    private = getattr(kind_of(law), f"_{name}", None)
    if any(sample_of(frame.function) is private for frame in cx.frames):
        cx.refuse(f"`{kind_of(law).__name__}.{name}` calls itself.")
    return cx.call(version, law, name, *_bound(cx, law, own, args, kwargs))


def _rvs(cx: Trace, law: Value, /, *args: Value, **kwargs: Value) -> Value:
    kind = kind_of(law)
    if not (kind.__module__.startswith("scipy.") and kind.__name__ in variates.CLASSES):
        cx.refuse(f"`{kind.__name__}.rvs` is not supported.", "Use a method of NumPy's generator.")
    count = cx.constant(cx.attribute(law, "numargs"), "`numargs`") + 2
    size = args[count] if len(args) == count + 1 else kwargs.pop("size", None)
    state, given = kwargs.pop("random_state", None), args[:-1] if len(args) == count + 1 else args
    return cx.call(variates.drawn, law, *_bound(cx, law, "", given, kwargs), size, state)


def _private(
    method: Any, name: str, cx: Trace, law: Value, /, *args: Value, **kwargs: Value
) -> Value:
    def from_source(cx: Trace, law: Value, /, *args: Value, **kwargs: Value) -> Value:
        given = args if isinstance(method, staticmethod) else (law, *args)
        source = own_source(function := getattr(method, "__func__", method))
        if function.__module__.startswith("scipy."):
            source = source._replace(frame=replace(source.frame, dialect=_WithSpecialCases))
        # The source may raise only because we model its arguments imperfectly.
        with suppress(Raised):
            return inline(cx, source, given, kwargs)
        cx.refuse(f"`{kind_of(law).__name__}.{name}` cannot be inlined.")

    run = partial(_or_on_host, from_source, name) if cx.is_in_users_code else from_source
    return run(cx, _external(cx, law), *args, **kwargs)


def _classes_under(kind: Any) -> Iterator[type]:
    yield kind
    for subclass in kind.__subclasses__():
        if subclass.__module__.startswith("scipy.stats."):
            yield from _classes_under(subclass)


def _register(continuous: Any) -> None:
    for kind in _classes_under(continuous.__base__):
        for name, method in vars(kind).items():
            if name in _PUBLIC:
                intrinsic((kind, name))(partial(_or_on_host, partial(_public, name), name))
            elif name == "rvs":
                intrinsic((kind, name))(partial(_or_on_host, _rvs, name))
            elif name[0] == "_" != name[1] and isinstance(method, FunctionType | staticmethod):
                intrinsic((kind, name))(partial(_private, method, name))
        for (owner, name), method in _INHERITED.items():
            if kind.__name__ == owner:
                intrinsic((kind, name))(partial(_private, method, name))


registry._await("scipy.stats.rv_continuous", _register)


# Frozen distributions.


@with_methods
class _Frozen:
    STANDS_FOR = "frozen distribution"

    @staticmethod
    def LEAVES_AS(dist: Any, args: Any, kwds: Any) -> Any:
        return dist.freeze(*args, **kwds)

    @property
    def a(self: Any) -> Any:
        return _real(self).a

    @property
    def b(self: Any) -> Any:
        return _real(self).b


@intrinsic((f"{_HOME}.rv_generic", "__call__"), (f"{_HOME}.rv_generic", "freeze"))
def freeze(cx: Trace, law: Value, /, *args: Value, **kwargs: Value) -> Value:
    if not _is_regular(law):
        return cx.call(host_method(law, "freeze"), *args, **kwargs)
    _bound(cx, law, "", args, kwargs)
    fields = {"dist": law, "args": args, "kwds": containers.new(cx, dict, kwargs)}
    return containers.new(cx, _Frozen, fields)


def _real(frozen: Any) -> Any:
    return on_host(frozen.dist, "freeze", *frozen.args, **frozen.kwds)


leave_to_scipy(_Frozen, "entropy expect moment stats support", _real)


@written_in_numpy((_Frozen, "rvs"), (f"{_HOME}.rv_frozen", "rvs"))
def frozen_rvs(frozen: Any, size: Any = None, random_state: Any = None) -> Any:
    if is_opaque(frozen):
        return on_host(frozen, "rvs", size, random_state)
    if random_state is None and is_stand_in(frozen):  # Freezing forgets the law's own generator.
        random_state = np.random.mtrand._rand
    return frozen.dist.rvs(*frozen.args, **frozen.kwds, size=size, random_state=random_state)


def _thawed(frozen: Any, name: Any, *args: Any, **kwargs: Any) -> Any:
    return getattr(frozen.dist, name)(*args, *kwargs.values(), *frozen.args, **frozen.kwds)


def _frozen_method(name: str, cx: Trace, frozen: Value, /, *args: Value, **kwargs: Value) -> Value:
    if len(args) + len(kwargs) != bool(_PUBLIC[name][1]):
        cx.fail(TypeError, f"{name}() of a frozen distribution got the wrong number of arguments")
    is_ours = kind_of(frozen) is _Frozen
    if is_ours or (isinstance(frozen, External) and _is_regular(cx.attribute(frozen, "dist"))):
        return cx.call(_thawed, frozen, name, *args, **kwargs)
    return cx.call(host_method(frozen, name), *args, **kwargs)


for _name in _PUBLIC:
    intrinsic((_Frozen, _name), (f"{_HOME}.rv_frozen", _name))(partial(_frozen_method, _name))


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
