"""The way through for a function of NumPy's or SciPy's that the library lacks.

It is inlined from its Python source if that compiles, run now if its arguments are constants, and
else called on the host. The form of its result is found by trying it on made-up values.
"""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np

from ...ir import ZERO
from ..arrays import memory
from ..arrays.broadcasting import broadcast_shape
from ..containers import trees
from ..encoded.parts import shape_of
from ..inputs import reads
from ..inputs.codes import names_the_present
from ..inputs.reads import ByIdentity
from ..state import Trace
from ..state.behaviours import refuse_call
from ..values import Array, External, Opaque, Scalar, Value, is_static, kind_of, sample_of
from . import calls
from .forms import NOTHING, TRUTH, form_of_sample
from .materialising import Materialiser
from .trials import Trial

_UNTRIED = ("numpy.lib._npyio_impl", "numpy._core._ufunc_config", "numpy.testing", "scipy.io")
_UNTRIED_NAMES = (
    "fromfile",
    "set_printoptions",
    "printoptions",
    "memmap",
    ".info",
    "seterr",
    "sleep",
)
# The host gets copies, in C order. These would answer for those, always or unless they are alike.
_ABOUT_ADDRESSES = ("shares_memory", "may_share_memory", "byte_bounds")
_ABOUT_LAYOUT = ("as_strided", "isfortran", "nditer", "nested_iters")
# The methods of loggers and files that are called for their effect, and what each returns. They
# need no trial and no warning.
_LOGGING = "debug info warning warn error exception critical log setLevel"
_REPORTING = {
    **{("logging", name): NOTHING for name in _LOGGING.split()},
    **{("_io", name): NOTHING for name in ("writelines", "flush", "close")},
    ("logging", "isEnabledFor"): TRUTH,
    ("_io", "write"): form_of_sample(0),
}


def module_of(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    if isinstance(function, np.ufunc):
        return "numpy" if getattr(np, function.__name__, None) is function else "scipy.special"
    return getattr(function, "__module__", None) or type(owner or function).__module__


def name_of(function: Value) -> str:
    target = sample_of(function)
    name = getattr(target, "__qualname__", None) or getattr(
        target, "__name__", type(target).__name__
    )
    public = [p for p in module_of(target).split(".") if not p.startswith("_") and p != "builtins"]
    return ".".join([*public, name])


def is_foreign(function: Value) -> bool:
    is_function = is_static(function) and callable(function)
    return is_function and module_of(function).partition(".")[0] in ("numpy", "scipy", "time")


def source_of(function: Any) -> FunctionType | None:
    """The Python behind a function, if it has any."""
    inner = getattr(function, "_implementation", function)
    is_python = type(inner) is FunctionType and not module_of(inner).startswith("scipy.sparse")
    return inner if is_python and _can_be_tried(function) else None


def _can_be_tried(function: Any) -> bool:
    """Not if it reads or writes files, or changes settings."""
    home = getattr(inspect.unwrap(function), "__globals__", {}).get("__name__", module_of(function))
    return not (home.startswith(_UNTRIED) or name_of(function).endswith(_UNTRIED_NAMES))


def call_method(owner: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    return getattr(owner, name)(*args, **kwargs)


def call_on_host(cx: Trace, function: Any, args: tuple, kwargs: dict[str, Value]) -> Value:
    is_method = function is call_method
    name = name_of(function)
    if is_method:
        name = f"{name_of(kind_of(args[0]))}.{args[2 if args[1] == '__getattribute__' else 1]}"
    module = kind_of(args[0]).__module__ if is_method else module_of(function)
    if is_method and (form := _REPORTING.get((module, args[1]))):
        return calls.call(cx, function, args, kwargs, form, name=name)
    is_known = module.partition(".")[0] in ("numpy", "scipy", "time") or isinstance(args[0], Opaque)
    if not is_known or not _can_be_tried(function):
        refuse_call(cx, name)
    is_pure = not any(word in name for word in ("random", "rvs", "time."))
    is_pure &= not names_the_present(args)
    if is_pure and (constants := _as_constants(cx, (args, tuple(kwargs.items())))):
        result = cx.run_now(function, *constants[0], **dict(constants[1]))
        if not any(leaf.sample is not None for leaf in form_of_sample(result).leaves):
            held = cx.inputs.read(None, reads.held, ByIdentity(result))
            tree, atoms = trees.flatten(cx, held)
            return _with_layout(cx, tree.build(cx, atoms))
    passed = Materialiser(cx, copies=False)
    recipe = passed.callable_for((args, tuple(kwargs.items())))
    is_laid_out_anew = any(x.view or x.cell.strides != "C" for x in passed.arrays.values())
    if name.endswith(_ABOUT_ADDRESSES + _ABOUT_LAYOUT * is_laid_out_anew):
        cx.refuse(f"`{name}` depends on where an array lies in memory.", "Call it outside.")
    callers = [x for x in passed.objects.values() if isinstance(x, External)]
    for value in callers:
        if not is_foreign(type(value.sample)):
            cx.refuse(
                f"`{name}` runs under Python, and cannot be given your own"
                f" {kind_of(value).__name__}.",
                "Make the whole call through `lg.callback`, or write the algorithm as a loop.",
            )
    trial = Trial(name, function, passed, recipe)
    form = trial.form()
    # It copies the trial's read-only arrays, and perhaps not the real ones.
    if function is np.require:
        trial.shares_with += passed.arrays.values()
    is_plain = form.kind == "leaf" and form.detail.sample is None
    if isinstance(function, np.ufunc) and function.signature is None and is_plain:
        shape = broadcast_shape(cx, [shape_of(cx, x) for x in args[: function.nin]])
        form = replace(form, detail=form.detail._replace(promise=(form.detail.promise[0], shape)))
    may_keep = is_method and (form == NOTHING or args[1].startswith("__i"))
    if may_keep or form == NOTHING:
        cx.log.changed_on_host |= {x.leaf: (name, cx.b.location) for x in callers[:1]}
    result = calls.call(
        cx, function, args, kwargs, form, name=name, is_guess=True, may_keep=may_keep
    )
    result = _with_layout(cx, _with_sharing(cx, result, trial.shares_with))
    if may_keep and isinstance(args[0], Opaque) and args[0].kept:
        memory.modify(cx, args[0].kept, lambda x: x)  # the method may write to it
    if not (is_method and kind_of(args[0]).__module__ == "builtins"):
        cx.log.host_calls.setdefault(name, cx.b.location)
    return result


def _with_sharing(cx: Trace, result: Value, sources: Sequence[Value]) -> Value:
    """The host works on copies, so a write on either side of shared memory must be refused."""
    arrays = (x if isinstance(x, Array) else getattr(x, "kept", None) for x in sources)
    cells = [array.cell for array in arrays if array]
    if isinstance(result, Opaque) and cells:
        kept = memory.new_array(cx, ZERO)
        for cell in cells:
            memory.overlap(kept.cell, cell)
        return replace(result, kept=kept)
    for new in trees.arrays(cx, result) if sources else ():
        for cell in cells:
            memory.overlap(new.cell, cell)
        if not all(isinstance(x, Array) for x in sources):
            new.cell.is_writeable = None
    return result


def _with_layout(cx: Trace, result: Value) -> Value:
    """SciPy's matrices are often in Fortran's order, which decides whether `ravel` copies."""
    for array in trees.arrays(cx, result):
        if len(array.shape) > 1:
            array.cell.strides = None
    return result


def _as_constants(cx: Trace, value: Value) -> Any:
    """A tuple of what is constant, or is an int argument, as Python has it. Else None."""

    def is_known(x: Value) -> bool:
        if isinstance(x, tuple):
            return all(map(is_known, x))
        return is_static(x) or (
            isinstance(x, Scalar) and kind_of(x) is int and cx.evaluate(x.atom) is not None
        )

    return cx.constant(value, "An argument") if is_known(value) else None
