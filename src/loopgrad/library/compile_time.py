"""What functions that are written in NumPy can ask of the compiler."""

from __future__ import annotations

import importlib
from typing import Any

from numpy.lib import NumpyVersion

from .. import ops
from ..frontend import host
from ..frontend.arrays import memory
from ..frontend.arrays.broadcasting import broadcast_together
from ..frontend.arrays.conversion import as_atom, as_index
from ..frontend.registry import helper, intrinsic
from ..frontend.state import Trace
from ..frontend.values import Value, is_python_number, scalar
from ..ir import Atom


@helper
def fixed(cx: Trace, value: Value, what: str = "An option of this function") -> Value:
    """As a constant, even if it is an int argument of the compiled function."""
    return cx.constant(value, what)


def flag(option: Value) -> bool:
    return bool(fixed(option))


def is_fixed(length: Any) -> bool:
    """Whether the length is known at compile time."""
    return isinstance(length, int)


@intrinsic(is_fixed)
def _is_fixed(cx: Trace, length: Value) -> bool:
    return isinstance(length, int)


@helper
def is_settled(cx: Trace, condition: Value) -> bool:
    """Whether it holds, if the arguments decide that and data does not."""
    return bool(cx.settle(as_atom(cx, condition)))


@helper
def is_on_device(cx: Trace) -> bool:
    return cx.backend.is_on_device


@helper
def is_native(cx: Trace) -> bool:
    return cx.backend.is_native


@helper
def bound(cx: Trace, length: Value) -> int:
    """The most that a length can be."""
    return as_index(cx, length).high


@helper
def derivative_order(cx: Trace) -> int:
    """How many derivatives may be taken of the code that asks."""
    return cx.enclosing.derivative_depth


def is_released(package: str, release: str) -> bool:
    """Or a later one. Where releases of NumPy or SciPy differ, the installed one is followed."""
    return NumpyVersion(importlib.import_module(package).__version__) >= f"{release}.dev0"


@helper
def has_release(cx: Trace, package: str, release: str) -> bool:
    return is_released(package, release)


@helper
def refuse(cx: Trace, problem: str, rewrite: str) -> None:
    cx.refuse(problem, rewrite)


@helper
def vendor(cx: Trace, function: Value, results_like: Value, *args: Value) -> Value:
    """A Python function that only computes, run on the host. It has no derivative.

    `results_like` gives the types of its results. It must not write to its arguments or keep them.
    """
    return host.call(cx, function, args, {}, host.form_of(cx, results_like), is_routine=True)


@helper
def marked(cx: Trace, marker: Any, x: Value, *others: Value, param: Any = None) -> Value:
    """One of the operations of `ops/scalars/markers.py`. Complex values are marked part by part."""
    b, first = cx.b, as_atom(cx, x)
    dtype = first.type.dtype if marker is ops.WITH_SLOPE else None
    # Equal lengths may be different symbols.
    first, *atoms = broadcast_together(
        cx, [first, *(as_atom(cx, other, dtype) for other in others)]
    )
    rest = [ops.real_parts(b, atom) for atom in atoms]
    parts = [
        b.emit(marker, (part, *(own[i % len(own)] for own in rest)), param)
        for i, part in enumerate(ops.real_parts(b, first))
    ]
    return _like(cx, x, ops.join(b, *parts) if parts[1:] else parts[0])


@helper
def held(cx: Trace, x: Value) -> Value:
    """An array or a number, taken as a constant by every derivative."""
    return (
        _like(cx, x, ops.apply(cx.b, "stop_gradient", as_atom(cx, x)))
        if cx.enclosing.derivative_depth
        else x
    )


def _like(cx: Trace, x: Value, atom: Atom) -> Value:
    return scalar(atom, True) if is_python_number(x) else memory.result(cx, atom, x)


def with_slope_of(formula: Any, value: Any) -> Any:
    """`value`, with the derivatives of a formula for it that is slower or rounds otherwise."""
    return marked(ops.WITH_SLOPE, value, formula)


def with_newton_slopes(solution: Any, step: Any) -> Any:
    """A solution that has no derivative, with those of the equation that `step` is Newton's for.

    Steps from there change nothing, but each doubles the number of derivatives that are right.
    """
    x = solution
    for _ in tuple(range(derivative_order().bit_length())):
        x = step(x)
    return with_slope_of(x, solution) if derivative_order() else solution
