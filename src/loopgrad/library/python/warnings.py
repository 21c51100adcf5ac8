"""`warnings`."""

from __future__ import annotations

import warnings

from ...frontend import host
from ...frontend.registry import intrinsic
from ...frontend.state import Trace
from ...frontend.values import Value


@intrinsic(warnings.warn)
def warn(cx: Trace, message: Value, category: Value = None, stacklevel: Value = 1) -> None:
    if category is RuntimeWarning and cx.is_in_listed_source:
        return  # Of a mean of nothing, say. Like floating-point warnings, these are not given.
    where = cx.b.location
    place = (where.file, where.line) if where else ("", 0)
    arguments = (message, category or UserWarning, *place)
    host.call(cx, warnings.warn_explicit, arguments, {}, host.NOTHING, name="warnings.warn")


@intrinsic(warnings.simplefilter, warnings.filterwarnings)
def filter_warnings(cx: Trace, action: Value, *args: Value, **kwargs: Value) -> None:
    """Compiled code gives none of NumPy's warnings, so there are none to ignore."""
    if action != "ignore":
        cx.refuse("Warnings can only be ignored in compiled code.", "Set the filter outside.")
