"""What the rest of NumPy and SciPy do when they are given a masked array.

Our versions know only plain arrays. So a function is compiled from its own source, which leads to a
masked array's methods, to ufuncs, and to the few built-in functions that are here.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.ma import MaskedArray

from ....frontend import registry
from ....frontend.arrays.conversion import unmasked
from ....frontend.control.branches import each_case
from ....frontend.host import fallback
from ....frontend.inputs.masked import NumberOrMasked
from ....frontend.state import Trace, behaviour
from ....frontend.values import ListOrTuple, Maybe, Value
from ...compile_time import refuse
from ..encoded.overriding import called, is_numerical
from .arithmetic import wrapped
from .methods import copied_mask
from .parts import as_fill, data_of, fill_of, is_masked_array, moved_mask, new


def holds_masked(cx: Trace, value: Value) -> bool:
    """Whether it is a masked array, or a list or tuple with one in it."""
    if isinstance(value, ListOrTuple):
        held = value if isinstance(value, tuple) else cx.load(value)
        if isinstance(held, tuple):
            return any(holds_masked(cx, x) for x in held)
        parts = held.within() if hasattr(held, "within") else ()
        return any(getattr(getattr(x, "pool", None), "kind", None) is MaskedArray for x in parts)
    return is_masked_array(value.value if isinstance(value, Maybe) else value)


def _bare(x: Any) -> Any:
    return data_of(x) if isinstance(x, MaskedArray) else x


def _on_data(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return function(*[_bare(x) for x in args], **{name: _bare(x) for name, x in kwargs.items()})


def _array(function: Any, a: Any, /, *args: Any, subok: Any = False, **kwargs: Any) -> Any:
    data = function(data_of(a), *args, **kwargs)
    if not subok and function is not np.asanyarray:
        return data.view()
    dtype = args[0] if args else kwargs.get("dtype")
    if "order" in kwargs and not kwargs.get("copy"):
        refuse("`order` is not supported for a masked array.", "Leave it out.")
    is_copied = function is np.array and kwargs.get("copy", True)
    if data.ndim == a.ndim and not is_copied and (dtype is None or a.dtype == dtype):
        return a
    return np.ma.array(a, data.dtype, bool(is_copied), ndmin=data.ndim)


def _empty_like(
    function: Any,
    a: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: Any = True,
    shape: Any = None,
    device: Any = None,
) -> Any:
    data = function(data_of(a), dtype, order, shape=shape)
    if subok and shape is not None:
        refuse("`shape` is not supported for a masked array.", "Use `np.ma.empty`.")
    return new(data, copied_mask(a), as_fill(fill_of(a), data.dtype)) if subok else data


def _concatenate(function: Any, arrays: Any, axis: Any = 0, out: Any = None, **kwargs: Any) -> Any:
    """NumPy's own drops the masks."""
    data = function([np.asarray(x) for x in arrays], axis, _bare(out), **kwargs)
    return new(data) if out is None else out


def _dot(function: Any, a: Any, b: Any) -> Any:
    """NumPy's own ignores the masks. It copies the first, if that has the result's size."""
    data, first = function(_bare(a), _bare(b)), a if isinstance(a, MaskedArray) else b
    if not np.ndim(data):
        return data
    mask = None
    if first.size == data.size:
        mask = moved_mask(first, lambda own: own.reshape(data.shape).copy())
    return new(data, mask, as_fill(fill_of(first), data.dtype))


def _ufunc(ufunc: Any, /, *args: Any, out: Any = None, **kwargs: Any) -> Any:
    operands, out = args[: ufunc.nin], args[ufunc.nin] if len(args) > ufunc.nin else out
    if ufunc.nout > 1 or ufunc.signature is not None or isinstance(out, tuple):
        refuse("This ufunc is not supported for a masked array.", "Use `np.ma`'s, or `.filled`.")
    if out is not None:
        kwargs["out"] = out
    values = _on_data(ufunc, *operands, **kwargs)
    is_wrapped = any([isinstance(x, MaskedArray) for x in (operands if out is None else (out,))])
    return wrapped(ufunc, values, out, *operands) if is_wrapped else values


# These never look at a mask.
_BLIND = (np.where, np.copyto, np.interp, np.result_type, np.shape, np.ndim, np.size, np.isscalar)
_HANDLERS = {
    **dict.fromkeys(
        map(id, (*_BLIND, np.iscomplexobj, np.correlate, np.place, np.putmask)), _on_data
    ),
    **dict.fromkeys(map(id, (np.array, np.asarray, np.asanyarray, np.ascontiguousarray)), _array),
    id(np.empty_like): _empty_like,
    id(np.concatenate): _concatenate,
    id(np.dot): _dot,
}


def _takes_masked(function: Value, version: Any) -> bool:
    homes = (
        getattr(x, "__module__", None) or "" for x in (function, getattr(version, "run", version))
    )
    is_method = any(
        x is version and kind is MaskedArray for (kind, _), x in registry.METHODS.items()
    )
    return is_method or any(x.startswith(("numpy.ma", __package__)) for x in homes)


def _override(cx: Trace, function: Any, version: Any, args: tuple, kwargs: dict) -> Any:
    values = (*args, *kwargs.values())
    has_elements = any(isinstance(x, NumberOrMasked) for x in values)
    if not (callable(version) and (has_elements or any(holds_masked(cx, x) for x in values))):
        return NotImplemented
    again = partial(called, cx, function, list(kwargs))
    if _takes_masked(function, version):
        return each_case(cx, again, *values) if has_elements else NotImplemented
    if not (fallback.is_foreign(function) or is_numerical(function, version)):
        return NotImplemented
    if has_elements and not isinstance(function, np.ufunc):
        return again(*(unmasked(cx, x) for x in values))

    def run(*cases: Value) -> Value:
        given, named = cases[: len(args)], dict(zip(kwargs, cases[len(args) :], strict=True))
        if not any(holds_masked(cx, x) for x in cases):
            return again(*cases)
        handler = _ufunc if isinstance(function, np.ufunc) else _HANDLERS.get(id(function))
        if handler is _array and not (given and is_masked_array(given[0])):  # but a list of them
            return behaviour(cx, version).call(given, named)
        if handler:
            return cx.call(handler, function, *given, **named)
        if fallback.is_foreign(function) and fallback.source_of(function):
            return behaviour(cx, function).call(given, named)
        cx.refuse(
            "This function is not supported for a masked array.",
            "Use that of `np.ma`, or give it the array's `.filled(...)` or `.compressed()`.",
        )

    return each_case(cx, run, *values)


registry.add_override(_override, rank=1)
