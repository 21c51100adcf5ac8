"""`inspect.getfullargspec`, with which classes list their own options."""

from __future__ import annotations

import inspect
from types import FunctionType

from ...frontend import containers
from ...frontend.inputs import reads
from ...frontend.registry import intrinsic
from ...frontend.state import Trace
from ...frontend.values import Binding, Conflict, External, Partial, Value, retuple
from ...ir import CompileError


@intrinsic(inspect.getfullargspec)
def getfullargspec(cx: Trace, func: Value) -> Value:
    if isinstance(func, Partial) and isinstance(func.keywords, Binding):
        func = func.function  # The object of a bound method is listed too.
    if not (isinstance(func, External) and isinstance(func.sample, FunctionType)):
        cx.refuse("`getfullargspec` needs a function from outside the call.", "Call it outside.")
    spec = inspect.getfullargspec(func.sample)
    defaults, keyword_defaults = (
        cx.inputs.read(func, reads.attribute, name) for name in ("__defaults__", "__kwdefaults__")
    )
    annotations = Conflict(CompileError("Annotations cannot be read here.", "Read them outside."))
    names, keywords = (containers.new_list(cx, x) for x in (spec.args, spec.kwonlyargs))
    return retuple(
        spec, (names, spec.varargs, spec.varkw, defaults, keywords, keyword_defaults, annotations)
    )
