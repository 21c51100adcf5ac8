"""`warnings`, and NumPy's settings for floating-point errors. See containers/settings.py."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...frontend import containers, host
from ...frontend.containers import settings
from ...frontend.containers.settings import ERRORS, FILTERS, KINDS, Changes
from ...frontend.control.branches import each_case
from ...frontend.host import fallback
from ...frontend.inputs import reads
from ...frontend.inputs.reads import ByIdentity
from ...frontend.objects.fields import own_attribute
from ...frontend.objects.iteration import new_iterator
from ...frontend.operators import traps, ufuncs
from ...frontend.registry import (
    add_override,
    for_wrappers_like,
    helper,
    intrinsic,
    written_in_numpy,
)
from ...frontend.state import Trace
from ...frontend.values import Array, Conflict, External, Value, is_static, sample_of, scalar
from ...ir import Atom, CompileError
from ..numpy.encoded.overriding import is_numerical

_TEST_INSTEAD = "Leave the setting out, and test the results with `np.isfinite`."
_UNRECORDED = Conflict(
    CompileError(
        "Compiled code gives none of NumPy's warnings, so it has no record.", _TEST_INSTEAD
    )
)


@intrinsic(warnings.warn)
def warn(
    cx: Trace, message: Value, category: Value = None, stacklevel: Value = 1, source: Value = None
) -> None:
    if category is RuntimeWarning and cx.is_in_listed_source:
        return  # Of a mean of nothing, say. Like floating-point warnings, these are not given.
    where = cx.b.location
    place = (where.file, where.line) if where else ("", 0)
    home = sample_of(cx.frames[-1].function).__module__ if cx.frames else None
    arguments = (message, category or UserWarning, *place, home or "<unknown>")
    function, arguments = settings.around(cx, warnings.warn_explicit, arguments)
    host.call(cx, function, arguments, {}, host.NOTHING, name="warnings.warn")


def _block(cx: Trace, name: str, begin: Callable[[], Value]) -> Value:
    """The generator for a `with` that puts the setting back."""

    def generate(body: Callable[[Value], Atom]) -> Value:
        with settings.scope(cx, name):
            return scalar(body(begin()))

    return new_iterator(cx, generate)


def _edit(cx: Trace, name: str, edit: Callable[[tuple], Changes | None]) -> None:
    """`edit` is given the calls so far."""

    def edited(old: Any) -> Value:
        new = edit(old.calls if old else ())
        return old if new == old else new

    settings.change(cx, name, each_case(cx, edited, settings.changes_to(cx, name)))


# Filters.


def _add_filter(function: Callable[..., None], cx: Trace, /, *args: Value, **kwargs: Value) -> None:
    bound = cx.run_now(inspect.signature(function).bind, *args, **kwargs).arguments
    given = {name: cx.constant(sample_of(x), "A filter") for name, x in bound.items()}
    if not is_static(tuple(given.values())):
        cx.refuse("A filter must be known at compile time.", "Give it constant strings.")
    cx.run_now(function, **given)  # for its errors: `run_now` puts the filters back
    kind = given.get("category", Warning)
    if given["action"] == "error" and kind.__module__.startswith(("numpy", "scipy")):
        cx.refuse(
            f"Compiled code gives no `{kind.__name__}`, so that cannot be made an error.",
            "Give the filter another `category`, and test the results with `np.isfinite`.",
        )
    if given["action"] == "error" and issubclass(RuntimeWarning, kind):
        traps.begin(cx)
    _add(cx, given)


def _filter(is_recording: bool = False, **given: Any) -> None:
    if is_recording:  # `catch_warnings` puts it back.
        warnings.showwarning = lambda *_, **__: None
    else:
        warnings.filterwarnings(**given)


def _add(cx: Trace, given: dict[str, Any]) -> None:
    own = tuple(given.items())

    def edit(calls: tuple) -> Changes:
        others = calls if given.get("append") else [x for x in calls if x != own]
        return Changes(_filter, tuple(dict.fromkeys((*others, own))))

    _edit(cx, FILTERS, edit)


for _function in (warnings.simplefilter, warnings.filterwarnings):
    intrinsic(_function)(functools.partial(_add_filter, _function))


@intrinsic(warnings.catch_warnings)
def catch_warnings(
    cx: Trace, *, record: Value = False, action: Value = None, **given: Value
) -> Value:
    record = cx.constant(record, "`record`")
    return containers.new(cx, _Catching, {"record": record, "action": action, **given})


class _Catching:
    STANDS_FOR = "catch_warnings"


@intrinsic((_Catching, "__with__"))
def with_filters(cx: Trace, manager: Any) -> Value:
    given = dict(containers.fields(cx, manager))
    is_recording = given.pop("record")

    def begin() -> Value:
        if is_recording:
            _add(cx, {"is_recording": True})
        if given["action"]:
            cx.call(warnings.simplefilter, **given)
        return containers.new(cx, list, _UNRECORDED) if is_recording else None

    return _block(cx, FILTERS, begin)


# Floating-point errors.


def _set_errors(cx: Trace, usual: dict[str, str], every: Value, *each: Value) -> None:
    """What is set as in `usual` is no change."""
    given = {kind: x or every for kind, x in zip(KINDS, each, strict=True) if x or every}
    if not is_static(tuple(given.values())):
        cx.refuse("This setting must be known at compile time.", "Give it a constant string.")
    cx.run_now(np.seterr, **given)  # for its errors: `run_now` puts the settings back
    if not set(given.values()) <= {"ignore", "warn", "raise"}:
        cx.refuse("Floating-point errors can only be ignored, warn or raise.", _TEST_INSTEAD)
    if "raise" in given.values():
        traps.begin(cx)

    def edit(calls: tuple) -> Changes | None:
        own = sorted((dict(*calls) | given).items() - usual.items())
        return Changes(np.seterr, (tuple(own),)) if own else None

    _edit(cx, ERRORS, edit)


def _where_errors_raise(cx: Trace, function: Any, version: Any, args: tuple, kwargs: dict) -> Any:
    """For the functions that are not plain ufuncs. See operators/traps.py."""
    if not traps.are_set(cx):
        return NotImplemented
    is_method = bool(args) and isinstance(args[0], Array) and is_numerical(function, version)
    is_plain = isinstance(function, np.ufunc) and ufuncs.is_known(function)
    if is_plain or not (is_method or fallback.is_foreign(function)) or function in _HARMLESS:
        return NotImplemented
    with settings.scope(cx, ERRORS):
        _set_errors(cx, {}, "ignore", None, None, None, None)
        result = cx.call(function, *args, **kwargs)
    name = getattr(function, "__name__", None) or getattr(version, "name", "")
    traps.check_call(cx, name, (*args, *kwargs.values()), result)
    return result


_HARMLESS = (np.seterr, np.geterr, np.errstate, np.where, np.shape, np.ndim, np.size, np.nan_to_num)
add_override(_where_errors_raise, rank=0)


@intrinsic(np.geterr)
def geterr(cx: Trace) -> Value:
    def actions(changes: Any) -> Value:
        return tuple((settings.usual_errors(cx) | dict(*changes.calls if changes else ())).values())

    found = cx.unpack(each_case(cx, actions, settings.changes_to(cx, ERRORS)))
    return containers.new(cx, dict, dict(zip(KINDS, found, strict=True)))


@intrinsic(np.seterr)
def seterr(
    cx: Trace,
    all: Value = None,
    divide: Value = None,
    over: Value = None,
    under: Value = None,
    invalid: Value = None,
) -> Value:
    old = geterr(cx)
    _set_errors(cx, settings.usual_errors(cx), all, divide, over, under, invalid)
    return old


class _ErrorState(np.errstate):
    """Python may not enter it, since compiled code would not heed that."""

    STANDS_FOR = "np.errstate"


@intrinsic(np.errstate)
def errstate(cx: Trace, **given: Value) -> Value:
    """It has the attributes of a real one."""
    cx.run_now(np.errstate, **given)
    options = {f"_{name}": given.get(name) for name in ("all", *KINDS)}
    return containers.new(cx, _ErrorState, options)


@intrinsic((np.errstate, "__with__"))
def with_errors(cx: Trace, manager: Value) -> Value:
    options = [own_attribute(cx, manager, f"_{name}") for name in ("all", *KINDS)]
    return _block(
        cx, ERRORS, lambda: each_case(cx, functools.partial(_set_errors, cx, {}), *options)
    )


@written_in_numpy((np.errstate, "__call__"))
def decorate(manager: Any, function: Any) -> Any:
    return functools.wraps(function)(lambda *args, **named: _in(manager, function, args, named))


@for_wrappers_like(np.errstate()(print))
def decorated(wrapper: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _in(_enclosed(wrapper, "self"), _enclosed(wrapper, "func"), args, kwargs)


def _in(manager: Any, function: Any, args: tuple, kwargs: dict) -> Any:
    with manager:
        return function(*args, **kwargs)


@helper
def _enclosed(cx: Trace, wrapper: Any, name: str) -> External:
    return cx.inputs.read(None, _enclosed_by, (ByIdentity(wrapper), name))


def _enclosed_by(_: None, place: tuple[ByIdentity, str]) -> Any:
    return reads.closure_name(place[0].target, place[1])
