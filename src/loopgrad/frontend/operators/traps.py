"""NumPy's floating-point errors, where the program has asked for them to raise.

A ufunc's error is told from its values, as IEEE 754 defines it. What happens inside NumPy's other
functions cannot be told, so one that makes an infinity or a NaN raises a CompileError, unless it is
plain arithmetic such as a sum.
"""

from __future__ import annotations

import operator
import warnings
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from ... import ops
from ...ir import FALSE, Atom, CompileError
from .. import containers
from ..arrays import memory
from ..arrays.conversion import as_atom, dtype_of
from ..containers import settings
from ..containers.columns import Numbers
from ..containers.settings import ERRORS, FILTERS, Changes
from ..inputs.parameters import FLOAT_ERROR
from ..registry import helper
from ..state import Retrace, Trace
from ..values import Array, ListOrTuple, Value, is_number, sample_of

# In the order in which NumPy looks for them.
_WORDS = {
    "divide": "divide by zero",
    "over": "overflow",
    "under": "underflow",
    "invalid": "invalid value",
}
# The operand whose being 0 makes a pole. The others have no infinity but at their poles.
_DIVISORS = {"divide": 1, "floor_divide": 1, "remainder": 1, "fmod": 1, "reciprocal": 0, "power": 0}
_ONLY_POLES = ("log", "log2", "log10", "log1p", "arctanh")
_MAY_UNDERFLOW = ("multiply", "divide", "power", "square", "reciprocal", "exp", "exp2")
# These are plain arithmetic, and NumPy looks for errors in them.
_ARITHMETIC = ("sum", "prod", "cumsum", "cumprod", "mean", "var", "std", "diff", "matmul", "dot")
_IGNORING = Changes(np.seterr, (tuple((kind, "ignore") for kind in _WORDS),))
_UNKNOWN = (
    "An infinity or a NaN is made where floating-point errors raise, and NumPy may or may not raise"
    " for it. Leave the setting out, and test the results with `np.isfinite`."
)


def begin(cx: Trace) -> None:
    """A function that is traced once for many calls could not tell which of them must raise."""
    if _UNKNOWN not in cx.strategy.decided:
        cx.strategy.decided.add(_UNKNOWN)
        cx.strategy.avoids_sharing = True
        raise Retrace


def may_raise(cx: Trace) -> bool:
    return _UNKNOWN in cx.strategy.decided and cx.is_in_users_code


def _changes(cx: Trace, name: str) -> Changes | None:
    if not isinstance(changes := settings.changes_to(cx, name), Changes | None):
        cx.refuse("Whether floating-point errors raise depends on data.", "Use a `with` block.")
    return changes


def _exceptions(cx: Trace, operation: str) -> dict[str, tuple[type[Exception], str]]:
    """For each kind of error that raises."""
    errors, filters = _changes(cx, ERRORS), _changes(cx, FILTERS)
    actions = settings.usual_errors(cx) | dict(*errors.calls if errors else ())
    found: dict[str, tuple[type[Exception], str]] = {}
    for kind, words in _WORDS.items():
        message = f"{words} encountered in {operation}"
        if actions[kind] == "raise":
            found[kind] = FloatingPointError, message
        elif actions[kind] == "warn" and filters and _is_made_error(cx, filters, message):
            found[kind] = RuntimeWarning, message
    return found


def _is_made_error(cx: Trace, filters: Changes, message: str) -> bool:
    module, where = sample_of(cx.frames[-1].function).__module__ or "", cx.b.location
    with warnings.catch_warnings(action="ignore"):
        settings.make(filters)
        try:
            warnings.warn_explicit(message, RuntimeWarning, "", where.line if where else 0, module)
        except RuntimeWarning:
            return True
    return False


def _has_error(kind: str, name: str, where: Any, result: Any, *operands: Any) -> Any:
    is_pole = operands[_divisor(name)] == 0 if _divisor(name) >= 0 else name in _ONLY_POLES
    if result.dtype.kind != "f":
        return np.any(where & is_pole & (kind == "divide"))
    if kind == "invalid":
        holds = np.isnan(result)
    elif kind == "under":
        holds = (abs(result) < np.finfo(result.dtype).tiny) & (name in _MAY_UNDERFLOW)
    else:
        holds = np.isinf(result) & (is_pole == (kind == "divide"))
    for x in operands:
        holds = holds & (x == x if kind == "invalid" else np.isfinite(x))
        holds = holds & (x != 0) if kind == "under" else holds
    return np.any(where & holds)


_divisor = helper(lambda cx, name: _DIVISORS.get(name, -1), "divisor")


def check_ufunc(cx: Trace, name: str, where: Atom, result: Atom, operands: Sequence[Atom]) -> None:
    values = [memory.result(cx, x) for x in (where, result, *operands)]
    for kind, (exception, message) in _exceptions(cx, name).items():
        if result.type.dtype.kind == "c":
            return check_call(cx, name, values[2:], values[1])
        has_error = as_atom(cx, cx.call(_has_error, kind, name, *values))
        _raise_unless(cx, ops.apply(cx.b, "invert", has_error), exception, message)


def _raise_unless(cx: Trace, is_sound: Atom, exception: type[Exception], message: str) -> None:
    is_caught = issubclass(exception, cx.handlers.caught) and is_sound != FALSE
    if not is_caught or cx.provides_for(FLOAT_ERROR, is_sound):
        cx.require(is_sound, exception, message)


def are_set(cx: Trace) -> bool:
    return may_raise(cx) and bool(_exceptions(cx, "a function"))


def check_call(cx: Trace, name: str, given: Sequence[Value], result: Value) -> None:
    """An error leaves a NaN where no argument had one, or an infinity where all were finite."""

    def any_is(test: np.ufunc, values: Sequence[Value]) -> ops.Term:
        found = (as_atom(cx, cx.call(np.any, cx.call(test, x))) for x in _inexact(cx, values))
        return reduce(operator.or_, (ops.Term(cx.b, x) for x in found), ops.Term(cx.b, FALSE))

    exceptions, is_arithmetic = _exceptions(cx, name), name in _ARITHMETIC
    if not _inexact(cx, [result]):
        return
    with settings.scope(cx, ERRORS):
        settings.change(cx, ERRORS, _IGNORING)
        has_nan, has_infinity = any_is(np.isnan, given), any_is(np.isinf, given)
        makes_nan = any_is(np.isnan, [result]) & ~has_nan
        makes_infinity = any_is(np.isinf, [result]) & ~(has_nan | has_infinity)
    causes = ("over",) if is_arithmetic and name not in ("var", "std") else ("over", "divide")
    for kinds, is_met in ((causes, makes_infinity), (("invalid",), makes_nan)):
        if is_arithmetic and exceptions.keys() >= set(kinds):
            _raise_unless(cx, (~is_met).atom, *exceptions[kinds[0]])
        elif not exceptions.keys().isdisjoint(kinds):
            cx.require((~is_met).atom, CompileError, _UNKNOWN)


def _inexact(cx: Trace, values: Sequence[Value]) -> list[Value]:
    found: list[Value] = []
    for x in values:
        if isinstance(x, ListOrTuple):
            held = containers.held_by(cx, x)
            found += (
                _inexact(cx, held) if isinstance(held, tuple) else [x] * isinstance(held, Numbers)
            )
        elif (isinstance(x, Array) or is_number(x)) and dtype_of(cx, x).kind in "fc":
            found.append(x)
    return found
