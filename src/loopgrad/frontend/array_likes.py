"""Objects that are not NumPy's arrays, but can hand one over."""

from __future__ import annotations

import array
import sys
from functools import lru_cache
from typing import Any

import numpy as np

from ..ir import CompileError

_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
# A class with one of these gives its own meaning to NumPy's functions, as pandas does to NaN.
_OVERRIDES = ("__array_ufunc__", "__array_function__", "__array_wrap__", "sum", "mean")
# A class with none of these can only be meant as the array that it hands over.
_BEHAVIOURS = (
    *_OVERRIDES,
    "__getitem__",
    "__iter__",
    "__call__",
    "__add__",
    "__mul__",
    "__matmul__",
)


def is_array(x: Any) -> bool:
    """NumPy's, or JAX's, which may be on a device and is only read. Others are handed over."""
    if isinstance(x, np.ndarray):
        return True
    jax_array = getattr(sys.modules.get("jax"), "Array", ())
    return isinstance(x, jax_array) and isinstance(getattr(x, "dtype", None), np.dtype)


def offers_array(kind: type) -> bool:
    return issubclass(kind, array.array | memoryview) or any(hasattr(kind, x) for x in _PROTOCOLS)


def has_own_meaning(kind: type) -> bool:
    return any(hasattr(kind, name) for name in _OVERRIDES)


@lru_cache(256)
def stands_for_array(kind: Any) -> bool:
    """Whether compiled code takes it for the array itself."""
    is_bare = not any(name in vars(base) for base in kind.__mro__ for name in _BEHAVIOURS)
    return hasattr(kind, "__dlpack__") or (offers_array(kind) and is_bare)


def handed_over(x: Any, _: Any = None) -> np.ndarray:
    """With no copy, where the object allows. It is a new object, so it is a leaf of its own."""
    try:
        return (np.from_dlpack(x) if hasattr(type(x), "__dlpack__") else np.asarray(x)).view()
    except (BufferError, RuntimeError, TypeError) as error:
        raise CompileError(
            f"A {type(x).__name__} cannot be taken as a NumPy array: {error}",
            "Move it to the CPU and detach it, or use `lg.to_torch`.",
        ) from None
