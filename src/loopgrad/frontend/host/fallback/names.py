"""Where a real function comes from, and whether its source is worth compiling."""

from __future__ import annotations

from types import FunctionType
from typing import Any

import numpy as np

from ...registry import NEVER_INLINED, is_users
from ...values import Value, is_static, sample_of
from .natures import Nature, nature_of

# CPython's flags. A class that Python code has made has the first, and not the second.
_IS_HEAP_TYPE, _IS_IMMUTABLE = 1 << 9, 1 << 8


def module_of(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    if isinstance(function, np.ufunc):
        return "numpy" if getattr(np, function.__name__, None) is function else "scipy.special"
    kind = owner if isinstance(owner, type) else type(function if owner is None else owner)
    kind = getattr(function, "__objclass__", kind)
    return getattr(function, "__module__", None) or kind.__module__


def name_of(function: Value, separator: str = ".") -> str:
    """`separator` comes between the names of a class and its method."""
    target = sample_of(function)
    name = getattr(target, "__qualname__", None) or getattr(
        target, "__name__", type(target).__name__
    )
    first, *rest = module_of(target).split(".")
    public = [first.lstrip("_"), *(part for part in rest if not part.startswith("_"))]
    return ".".join([*public[first == "builtins" :], name.replace(".", separator)])


def is_foreign(function: Value) -> bool:
    is_function = is_static(function) and callable(function)
    return is_function and module_of(function).partition(".")[0] in ("numpy", "scipy")


def is_never_inlined(function: Any) -> bool:
    """Of a real function or class."""
    if not isinstance(function, type) or issubclass(function, BaseException | tuple):
        home = getattr(function, "__globals__", {}).get("__name__", "")
        return home.partition(".")[0] in NEVER_INLINED
    is_in_c = not function.__flags__ & _IS_HEAP_TYPE or function.__flags__ & _IS_IMMUTABLE
    return not is_users(function) or bool(is_in_c)


def source_of(function: Any) -> FunctionType | None:
    """The Python behind a function of NumPy's or SciPy's, if that is worth compiling."""
    inner = getattr(function, "_implementation", function)
    is_python = type(inner) is FunctionType and not module_of(inner).startswith("scipy.sparse")
    return inner if is_python and only_computes(function) else None


def only_computes(function: Any) -> bool:
    """Of a function of NumPy's or SciPy's. Not if it touches files, or changes settings."""
    return nature_of(name_of(function, ":"), (), False) in (Nature.COMPUTES, Nature.CHANGES)
