"""Real calls whose arguments come only from the inputs. `keeping.py` makes them."""

from __future__ import annotations

import datetime
import hashlib
import re
import sys
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np

from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.containers.contents import contents_of
from ....frontend.host import fallback
from ....frontend.host.fallback.prelude import Entry
from ....frontend.inputs.signatures import measure
from ....frontend.registry import DATA_PACKAGES, package_of
from ....frontend.state import Trace
from ....frontend.values import Array, Coded, Container, Dict, External, List, Scalar, Staged
from ....ir import Atom, Size, known
from . import keeping
from .building import index_of, row_of, taken
from .keeping import Kept, Slot
from .records import Deferred, Early, Real, Row, Unsupported, copies_on_write, is_pandas, pandas

# A longer series or array of floats is taken for data.
_MOST_PARAMETERS = 1000
# Their `repr` tells all about them.
_PLAIN = (datetime.date, datetime.timedelta, datetime.time, datetime.tzinfo, Number, np.generic)
_PLAIN_IN_PANDAS = ("Period", "Interval", "DateOffset")


class NotEarly(Exception):
    """It depends on what only the running program knows."""


def _digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def input_of(owner: External, getter: Callable[[Any, Any], Kept], name: Any = ()) -> Early:
    is_numbers = getter is keeping.watched and not is_pandas(owner.python_class, "DataFrame")
    is_short = (
        is_numbers and owner.sample.size <= _MOST_PARAMETERS and owner.sample.dtype.kind == "f"
    )
    return Early(_digest(owner.leaf, getter.__name__, name), getter, name, (owner,), is_short)


def notes(cx: Trace) -> dict[Any, Any]:
    """For the whole trace. They are taken back if a part of it is."""
    return cx.b.root.computed


def note_origin(cx: Trace, subject: Any, origin: Any) -> None:
    """That the real call would give what an atom, an External or a Labelled stands for."""
    if origin:
        notes(cx).setdefault((Early, subject), origin)


def origin_of(cx: Trace, subject: Any) -> Any:
    return notes(cx).get((Early, subject))


def early(cx: Trace, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Early:
    """The call, not yet made. The function must be pure. Raises NotEarly."""
    operands: list[Early | External] = []
    arguments = _template(cx, (args, kwargs), operands)
    parts = (x.digest if isinstance(x, Early) else x.leaf for x in operands)
    digest = _digest(function, arguments, *parts)
    is_volatile = any(x.is_volatile if isinstance(x, Early) else _is_float(x) for x in operands)
    return Early(digest, None, (function, arguments), tuple(operands), is_volatile)


def _is_float(x: External) -> bool:
    return isinstance(x.sample, float | np.floating)


def if_early(cx: Trace, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Early | None:
    try:
        return early(cx, function, *args, **kwargs)
    except NotEarly:
        return None


def _template(cx: Trace, x: Any, operands: list[Early | External]) -> Any:
    if isinstance(x, Container) and (leaf := _unchanged_leaf(cx, x)) is not None:
        operands.append(cx.inputs.external(leaf))
        return Slot(len(operands) - 1)
    if isinstance(x, List | Dict) and x.kind in (list, dict):
        held = contents_of(cx, x)
        x = list(held) if isinstance(held, tuple) else held if isinstance(held, dict) else x
    if isinstance(x, slice):
        return slice(*_template(cx, (x.start, x.stop, x.step), operands))
    if type(x) in (tuple, list):
        return type(x)(_template(cx, item, operands) for item in x)
    if type(x) is dict:
        return {key: _template(cx, item, operands) for key, item in x.items()}
    if callable(x) and re.search(r"\b(random|time)\b", fallback.module_of(x)):
        raise NotEarly
    if isinstance(x, Staged | Atom):
        x = as_operand(cx, x)
    if isinstance(x, Early | External):
        operands.append(x)
        return Slot(len(operands) - 1)
    return x


def _unchanged_leaf(cx: Trace, x: Container) -> int | None:
    """That of a long list or dict of numbers or strings, if the caller gave it as it is."""
    leaf, held = cx.inputs.leaf_of.get(x), cx.load(x)
    if leaf is None or isinstance(held, tuple | dict) or held is not cx.inputs.initial.get(x):
        return None
    real = cx.inputs.leaves.values[leaf]
    items = real.values() if isinstance(real, dict) else real
    return leaf if x.kind in (list, dict) and all(map(np.isscalar, items)) else None


# For other kinds of value, what `as_operand` gives. `opening.py` adds those of series and frames.
CONVERTERS: list[Callable[[Trace, Any], Any]] = []


def as_operand(cx: Trace, x: Any) -> Any:
    """An Early, a constant, or an External whose `repr` tells all about it."""
    for convert in CONVERTERS:
        if (found := convert(cx, x)) is not None:
            return found
    match x:
        case Early():
            return x
        case Real(None, rows):
            return early(cx, index_of, rows)
        case Real(whole, rows):
            return as_operand(cx, whole) if rows is None else early(cx, taken, whole, rows)
        case Deferred():
            return early(cx, *x.real_call(cx))
        case Row(table, position):
            return early(cx, row_of, table, position)
        case External():
            return as_input(cx, x)
        case Coded(_, Array() as codes):
            return origin_of(cx, (x.dtype, memory.read(cx, codes))) or _of_atom(cx, codes)
        case Coded(_, Scalar() as code) if origin_of(cx, (x.dtype, code.atom)):
            return origin_of(cx, (x.dtype, code.atom))
        case Scalar() if x.python_class is int:
            return _of_int(cx, x.atom)
        case Array() | Scalar():
            found = _of_atom(cx, x)
            return early(cx, x.python_class, found) if isinstance(x, Scalar) else found
    if isinstance(x, Atom):
        return _of_int(cx, x) if isinstance(x, Size) else _of_atom(cx, x)
    raise NotEarly


def _note_read(cx: Trace, x: External) -> None:
    """So that a host call which changes it is noticed. See Note [The prelude]."""
    if id(x.sample) in cx.strategy.volatile:
        raise NotEarly
    note_release(cx)
    cx.log.preludes.append(Entry("", None, [x.sample], []))


def as_input(cx: Trace, x: External) -> Any:
    if origin := origin_of(cx, x):
        return origin
    kind = x.python_class
    if package_of(kind) in DATA_PACKAGES:
        _note_read(cx, x)
    if is_pandas(kind, "Index"):
        return input_of(x, keeping.watched_index)
    if is_pandas(kind, "Series", "DataFrame"):
        return input_of(x, keeping.watched)
    if issubclass(kind, _PLAIN) or is_pandas(kind, *_PLAIN_IN_PANDAS):
        return x
    if package_of(kind) in DATA_PACKAGES:
        return input_of(x, keeping.unwatched)
    raise NotEarly


def _of_atom(cx: Trace, x: Any) -> Any:
    atom = x if isinstance(x, Atom) else as_atom(cx, x)
    if found := origin_of(cx, atom):
        return found
    if known(atom) is not None and not atom.type.shape:
        return known(atom)
    leaf = cx.inputs.params.get(getattr(atom, "variable", atom))  # type: ignore[arg-type]
    if not isinstance(leaf, int):
        raise NotEarly
    given = cx.inputs.external(leaf)
    return input_of(given, keeping.watched) if isinstance(given.sample, np.ndarray) else given


def _of_int(cx: Trace, size: Any) -> Any:
    """A sum of arguments and lengths is worked out at each call, so it needs no guard."""
    if not isinstance(size, Size):
        raise NotEarly
    if found := origin_of(cx, size):
        return early(cx, int, found)
    terms = []
    for var, factor in size.terms:
        if isinstance(place := cx.inputs.params.get(var), tuple):
            arrays = [i for i, x in enumerate(cx.inputs.leaves.values) if isinstance(x, np.ndarray)]
            if len(arrays) != len(cx.inputs.shapes):
                raise NotEarly
            terms.append(
                (input_of(cx.inputs.external(arrays[place[0]]), _length, place[1]), factor)
            )
        elif place is None and cx.evaluate(size) is not None:
            return cx.constant(size, "An int")
        else:
            terms.append((_of_atom(cx, var.atom), factor))
    return early(cx, _affine, size.offset, terms) if terms else size.offset


def _length(array: np.ndarray, axis: int) -> Kept:
    return keeping.kept_number(measure(array, axis))


def _affine(offset: int, terms: list[tuple[int, int]]) -> int:
    return offset + sum(int(x) * factor for x, factor in terms)


def _release(_: None, __: str) -> str:
    return f"{pandas().__version__} {copies_on_write()}" if "pandas" in sys.modules else ""


def note_release(cx: Trace) -> None:
    cx.inputs.read(None, _release, "the release of pandas")


def leave_if_early(cx: Trace, *operands: Any) -> None:
    """For what pandas would do more exactly."""
    if if_early(cx, tuple, operands):
        raise Unsupported


def is_steady(cx: Trace, *operands: Any) -> bool:
    call = if_early(cx, tuple, operands)
    return bool(call and not call.is_volatile)


def leave_if_steady(cx: Trace, *operands: Any) -> None:
    """For slow work on data, as sorting is. pandas's result is kept from call to call."""
    if is_steady(cx, *operands):
        raise Unsupported
