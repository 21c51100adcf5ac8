"""Calls a function of `scipy.optimize` on the host, and takes the fields that it is asked for."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from ...frontend.registry import helper
from ...frontend.state import Trace
from ..calling import compiled, run_solver, some


def _module() -> Any:
    return importlib.import_module("scipy.optimize")


@helper
def in_scipy(cx: Trace, name: str) -> Any:
    return getattr(_module(), name)


def called(name: str, like: Any, prints: Any = False, /, **given: Any) -> Any:
    """`like` has the form of what it returns."""
    return run_solver(_call, like, name, given, name=f"scipy.optimize.{name}", prints=prints)


def _call(name: str, given: dict[str, Any]) -> Any:
    return getattr(_module(), name)(**given)


def fields_of(name: str, like: Any, prints: Any = False, /, **given: Any) -> Any:
    """For a function that gives an `OptimizeResult`: that, and a dict like `like` of its fields."""
    form = (some(in_scipy("OptimizeResult")), like)
    label = f"scipy.optimize.{name}"
    return run_solver(_fields, form, name, tuple(like), given, name=label, prints=prints)


def _fields(name: str, keys: tuple[str, ...], given: dict[str, Any]) -> Any:
    real = _call(name, given)
    return real, {key: real[key] for key in keys}


def outcome() -> Any:
    return {"success": True, "message": some(str)}


def as_args(args: Any) -> Any:
    return args if isinstance(args, tuple) else (args,)


def on_vectors(f: Any, args: Any, x: Any) -> Any:
    """For a function that gives an array. Anything else, such as a method's name, is kept."""
    return compiled(lambda x: as_array(f(x, *args)), x) if callable(f) else f


def as_array(x: Any) -> Any:
    """A pair is of a value and its derivative, unless it holds numbers."""
    is_pair = isinstance(x, tuple) and len(x) == 2 and isinstance(x[1], list | np.ndarray)
    if is_pair and np.ndim(x[1]) > np.ndim(x[0]):
        return np.asarray(x[0])[()], np.asarray(x[1])
    return np.asarray(x) if isinstance(x, list | tuple) else x
