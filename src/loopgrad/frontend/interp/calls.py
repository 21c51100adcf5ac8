"""A call: to our version of the function if there is one, and on the host if all else fails."""

from __future__ import annotations

import linecache
import logging
import sys
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from ...ir import CompileError, Fault, Location
from .. import registry
from ..arrays.conversion import handed_over, refuse_if_taken_over, renewed
from ..control.branches import each_case
from ..host import fallback
from ..inputs.signatures import NO_VALUE, essence
from ..state import Retrace, Trace, behaviour
from ..state.retrying import retrying
from ..state.trace import TextIsRead
from ..syntax.packages import is_installed
from ..values import (
    Array,
    Conflict,
    External,
    NumberOrArray,
    Opaque,
    Partial,
    Value,
    is_static,
    sample_of,
)
from .inlining import inline, own_source

_log = logging.getLogger("loopgrad")
# These take any object for the array that it offers.
_CONVERTERS = (np.asarray, np.array, np.ascontiguousarray)
_MOST_LESSONS = 2


def call(cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
    if cx.strategy.defers_conflicts and _is_ours(function):
        values = (*args, *kwargs.values())
        if any(isinstance(x, NumberOrArray) for x in values):

            def given(*cases: Value) -> Value:
                named = dict(zip(kwargs, cases[len(args) :], strict=True))
                return call(cx, function, cases[: len(args)], named)

            return each_case(cx, given, *values)
    if cx.is_in_users_code:
        cx.write_backs.renew()
        if isinstance(function.function if isinstance(function, Partial) else function, External):
            return _compiled_or_left(cx, function, args, kwargs)
        if fallback.is_foreign(function):
            site = (cx.b.location, id(function))
            attempt = partial(_compiled_or_hosted, cx, site, function, args, kwargs)
            # Ours seldom fail, so a whole new trace then is cheaper than a mark for each call.
            return attempt() if _is_ours(function) else retrying(cx, site, attempt)
    return _compiled(cx, function, args, kwargs)


def _compiled_or_hosted(
    cx: Trace, site: Any, function: Value, args: tuple, kwargs: dict[str, Value]
) -> Value:
    """The user's own call of a function of NumPy's or SciPy's."""
    args = tuple(renewed(cx, x) for x in args)
    if args and not kwargs.get("subok") and any(function is x for x in _CONVERTERS):
        args = (handed_over(cx, args[0], is_asked_for=True), *args[1:])
    if site in cx.strategy.hosted:
        try:
            return _hosted(cx, function, args, kwargs, cx.strategy.hosted[site])
        except CompileError as error:
            raise cx.strategy.hosted[site] or error from None
    location = cx.b.location
    try:
        refuse_if_taken_over(cx, function, args[0] if args else kwargs.get("a"))
        return _compiled(cx, function, args, kwargs)
    except CompileError as error:
        is_ours = _is_ours(function)
        if error.location != location and is_ours:  # it is in a function of the user's
            raise
        if is_ours and not fallback.only_computes(function):
            raise  # compiled code would not obey what it sets
        if any(isinstance(x, Array) and isinstance(cx.load(x.cell), Conflict) for x in args):
            raise  # the host could not read it either
        _log.debug("Calling %s on the host", fallback.name_of(function), exc_info=error)
        cx.strategy.hosted[site] = error if is_ours else None
        raise Retrace(site) from None


def _compiled_or_left(cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
    """As a last resort, Python runs the innermost function of a package's that is refused."""
    strategy, target = cx.strategy, function.function if isinstance(function, Partial) else function
    site = cx.b.location, id(essence(sample_of(target)))

    def attempt() -> Value:
        if why := strategy.hosted.get(site):
            try:
                return _hosted(cx, function, args, kwargs, why)
            except CompileError as error:
                raise error if isinstance(error, Fault) else why from None
        try:
            _require_worth_compiling(cx, function, (*args, *kwargs.values()))
            return _compiled(cx, function, args, kwargs)
        except CompileError as error:
            if isinstance(error, Fault) or not _is_in_package(error, sample_of(target), site[0]):
                raise
            strategy.has_failed_in_package = True
            if not strategy.hosts_packages:
                raise
            strategy.hosted[site] = error
            raise Retrace(site) from None

    return retrying(cx, site, attempt) if strategy.hosts_packages else attempt()


def _require_worth_compiling(cx: Trace, function: Value, values: tuple) -> None:
    """Each host call whose result must be learned costs a compilation."""
    given = (*values, *(function.arguments if isinstance(function, Partial) else ()))
    if fallback.lessons_within(cx) > _MOST_LESSONS and all(
        is_static(x) or isinstance(x, External | Opaque) for x in given
    ):
        target = function.function if isinstance(function, Partial) else function
        error = CompileError("It mostly calls what Python must run.", "", cx.b.location)
        if _is_in_package(error, sample_of(target), cx.b.location):
            raise error


def _hosted(cx: Trace, function: Value, args: tuple, kwargs: dict, why: Any) -> Value:
    if why and cx.inputs.texts:  # It may compile once the key has the string.
        raise TextIsRead
    return each_case(cx, lambda *x: fallback.call_on_host(cx, function, x, kwargs, why), *args)


def _is_in_package(error: CompileError, function: Any, call: Location | None) -> bool:
    """And not in a function of the user's that the package calls, unless Numba compiles that."""
    if type(function).__module__.startswith("numba."):
        return True
    home = getattr(sys.modules.get(fallback.module_of(function)), "__file__", None)
    file = error.location.file if error.location and error.location != call else str(home)
    is_generated = not linecache.getlines(file)
    return bool(home) and is_installed(str(home)) and (is_installed(file) or is_generated)


def _is_ours(function: Value) -> bool:
    return isinstance(function, np.ufunc) or registry.lookup(function) is not None


def _compiled(cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
    version = registry.lookup(function)
    if type(version) is FunctionType and version in registry.SOURCES:
        return inline(cx, own_source(version), args, kwargs)
    is_ours = version or isinstance(function, np.ufunc)
    if is_ours and id(NO_VALUE) in map(id, (*args, *kwargs.values())):
        kwargs = _without_no_value(cx, function, args, kwargs)
    for override in registry.OVERRIDES:
        result = override(cx, function, version or function, args, kwargs)
        if result is not NotImplemented:
            return result
    return behaviour(cx, version or function).call(args, kwargs)


def _without_no_value(cx: Trace, function: Any, args: tuple, kwargs: dict[str, Value]) -> dict:
    """To NumPy's functions, `np._NoValue` means that the argument is not given."""
    if not fallback.is_foreign(function):
        return kwargs
    if any(x is NO_VALUE for x in args):
        cx.refuse("`np._NoValue` is not supported by position.", "Pass it by name.")
    return {name: x for name, x in kwargs.items() if x is not NO_VALUE}
