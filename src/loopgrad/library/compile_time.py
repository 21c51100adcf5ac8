"""What functions that are written in NumPy can ask of the compiler."""

from __future__ import annotations

import importlib

from numpy.lib import NumpyVersion

from ..frontend.conversion import as_atom
from ..frontend.registry import helper
from ..frontend.trace import Trace
from ..frontend.values import Value


@helper
def fixed(cx: Trace, value: Value, what: str = "An option of this function") -> Value:
    """As a constant, even if it is an int argument of the compiled function."""
    return cx.constant(value, what)


def flag(option: Value) -> bool:
    return bool(fixed(option))


@helper
def is_settled(cx: Trace, condition: Value) -> bool:
    """Whether it holds, if the arguments decide that and data does not."""
    return bool(cx.settle(as_atom(cx, condition)))


@helper
def is_on_device(cx: Trace) -> bool:
    return cx.is_on_device


@helper
def derivative_order(cx: Trace) -> int:
    """How many derivatives may be taken of the code that asks."""
    return cx.derivative_depth


def is_released(package: str, release: str) -> bool:
    """Or a later one. Where releases of NumPy or SciPy differ, the installed one is followed."""
    return NumpyVersion(importlib.import_module(package).__version__) >= f"{release}.dev0"


@helper
def has_release(cx: Trace, package: str, release: str) -> bool:
    return is_released(package, release)
