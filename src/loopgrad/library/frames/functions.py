"""Calls of a data package's own functions, and of NumPy's and SciPy's on its objects."""

from __future__ import annotations

import copy
import inspect
from contextlib import suppress
from typing import Any, cast

import numpy as np

from ...frontend import containers, registry
from ...frontend.host import fallback
from ...frontend.inputs.array_likes import DELEGATED
from ...frontend.state import Trace
from ...frontend.values import Array, List, Value, is_static, kind_of
from ..numpy.encoded.overriding import is_numerical
from .data.leaving import by_package
from .data.opening import is_labelled, opened
from .data.records import Unsupported, is_before_3, pandas
from .data.table import FUNCTIONS, METHODS, attempt
from .labels.selecting import is_callable
from .methods.arithmetic import apply_ufunc
from .other_packages import Computed, applied, is_other_array
from .routing import array_in, call_of, left_to_package, noting_origin, set_attribute

# Unlike the rest, these do not begin by converting their argument to an array.
_UNCONVERTING = (
    *(np.fix, np.flip, np.isneginf, np.isposinf, np.moveaxis, np.rollaxis, np.trim_zeros),
    *(np.real, np.imag, np.shape, np.ndim, np.size),
)
_MEASURES = {np.shape: "shape", np.ndim: "ndim", np.size: "size"}
# What NumPy passes to a method where the call has no such argument.
_NUMPY_DEFAULTS = {"ddof": 0, "axis": None}
_PARAMETERS = {"a_min": "lower", "a_max": "upper", "min": "lower", "max": "upper"}
# Without an axis, these work on each column of a frame before pandas 3.
_BY_COLUMNS_BEFORE_3 = ("sum", "prod", "std", "var")


def _is_data(x: Any) -> bool:
    return not is_static(x) and registry.package_of(kind_of(x)) in registry.DATA_PACKAGES


def _is_array_like(x: Any) -> bool:
    return _is_data(x) and hasattr(kind_of(x), "__array__")


def _holds_data(cx: Trace, x: Any) -> bool:
    held = cx.load(x) if isinstance(x, List) else x
    return any(map(_is_array_like, held)) if type(held) is tuple else _is_array_like(x)


def _override(cx: Trace, function: Any, version: Any, args: tuple, kwargs: dict) -> Any:
    if not is_static(function) or not callable(function):
        return NotImplemented
    if fallback.module_of(function).partition(".")[0] in registry.DATA_PACKAGES:
        return _of_package(cx, function, args, kwargs)
    if not any(_holds_data(cx, x) for x in (*args, *kwargs.values())):
        return NotImplemented
    if args and is_labelled(args[0]):
        if function is setattr:
            return set_attribute(cx, *args)
        if function in (copy.copy, copy.deepcopy, round):
            return call_of(cx, args[0], "__round__" if function is round else "copy", *args[1:])
        if function is dict and opened(cx, args[0]).axes:
            return cx.call(dict, call_of(cx, args[0], "items"), **kwargs)
    if not (fallback.is_foreign(function) or is_numerical(function, version)):
        return NotImplemented
    return _of_numpy(cx, function, args, kwargs)


def _of_package(cx: Trace, function: Any, args: tuple, kwargs: dict) -> Value:
    name = function.__name__ if inspect.isroutine(function) or inspect.isclass(function) else ""
    if isinstance(function, type) and issubclass(function, BaseException):
        return NotImplemented
    if inspect.isfunction(function) and args and getattr(kind_of(args[0]), name, None) is function:
        return call_of(cx, args[0], name, *args[1:], **kwargs)
    with suppress(Unsupported):
        if (
            fallback.module_of(function).startswith("pandas")
            and getattr(pandas(), name, None) is function
        ):
            found = attempt(FUNCTIONS.get(name), cx, *args, **kwargs)
            return noting_origin(cx, found, cast(Any, function), *args, **kwargs)
    return left_to_package(
        cx, fallback.name_of(function if name else type(function), ":"), function, args, kwargs
    )


def _of_numpy(cx: Trace, function: Any, args: tuple, kwargs: dict) -> Value:
    values = (*args, *kwargs.values())
    if isinstance(function, np.ufunc) and any(map(_is_array_like, values)):
        return _of_ufunc(cx, function, args, kwargs)
    first = args[0] if args else kwargs.get("a")
    if _is_array_like(first):
        if function in _MEASURES and len(values) == 1:
            return cx.attribute(first, _MEASURES[function])
        name = DELEGATED.get(function)
        if name and hasattr(kind_of(first), name):
            return _delegated(cx, function, name, args, kwargs)
        is_frame = is_labelled(first) and opened(cx, first).is_frame
        if function in _UNCONVERTING or (is_frame and function is np.ptp):
            return by_package(cx, function, *args, **kwargs)
    if any(hasattr(kind_of(x), "__array_function__") and _is_data(x) for x in values):
        return by_package(cx, function, *args, **kwargs)
    takes_functions = any(map(is_callable, values))

    def converted(x: Any) -> Any:
        if _is_array_like(x):
            return array_in(cx, x)
        if takes_functions or not _holds_data(cx, x):
            return x
        return containers.new_sequence(cx, kind_of(x), tuple(map(converted, cx.unpack(x))))

    if not any(map(_is_array_like, values)) and takes_functions:
        return NotImplemented
    return cx.call(
        function, *map(converted, args), **{name: converted(x) for name, x in kwargs.items()}
    )


def _of_ufunc(cx: Trace, ufunc: np.ufunc, args: tuple, kwargs: dict) -> Value:
    out = kwargs.get("out")
    with suppress(Unsupported):
        if (
            any(map(is_other_array, args))
            and not kwargs
            and len(args) == ufunc.nin
            and not ufunc.signature
        ):
            return applied(cx, ufunc, args)
    with suppress(Unsupported):
        if (
            kwargs.keys() - {"out"}
            or not isinstance(out, Array | None)
            or not all(map(is_labelled, filter(_is_data, args)))
        ):
            raise Unsupported
        found = noting_origin(cx, apply_ufunc(cx, ufunc, args), ufunc, *args)
        if out is not None:
            cx.call(np.copyto, out, array_in(cx, found))
        return found
    if out is not None or len(args) > ufunc.nin:
        cx.refuse(
            f"`{ufunc.__name__}` cannot write this result to an array.",
            "Use `.to_numpy()` of its operands.",
        )
    return by_package(cx, ufunc, *args, **kwargs)


def _delegated(cx: Trace, function: Any, name: str, args: tuple, kwargs: dict) -> Value:
    """NumPy calls the object's method, but with its own defaults."""
    signature = inspect.signature(function)
    given = dict(cx.run_now(signature.bind, *args, **kwargs).arguments)
    owner = given.pop("a")
    given |= given.pop("kwargs", {})
    if (
        isinstance(owner, Computed)
        and name in ("sum", "mean")
        and not given
        and owner.dims != (None,)
    ):
        return call_of(cx, owner, name)
    if name in METHODS and is_labelled(owner) and name not in ("take", "repeat", "transpose"):
        defaults = {key: x for key, x in _NUMPY_DEFAULTS.items() if key in signature.parameters}
        if not opened(cx, owner).is_frame:
            defaults.pop("axis", None)
        renamed = {_PARAMETERS.get(key, key): x for key, x in (defaults | given).items()}
        if renamed.get("axis", 0) is None and name in _BY_COLUMNS_BEFORE_3 and is_before_3():
            renamed["axis"] = 0
        with suppress(Unsupported):
            found = attempt(METHODS[name], cx, opened(cx, owner), **renamed)
            return noting_origin(cx, found, function, *args, **kwargs)
    return by_package(cx, function, *args, **kwargs)


registry.add_override(_override, rank=2)
