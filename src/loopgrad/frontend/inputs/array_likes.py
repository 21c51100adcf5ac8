"""Objects that are not NumPy's arrays, but can hand one over."""

from __future__ import annotations

import array
import sys
from functools import lru_cache
from typing import Any

import numpy as np

from ...ir import CompileError
from ..registry import DATA_PACKAGES, package_of

_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
# A class with one of these gives its own meaning to NumPy's functions.
_OVERRIDES = ("__array_ufunc__", "__array_function__", "__array_wrap__", "sum", "mean")
# NumPy's functions that leave the work to their first argument's method, with that method's name.
DELEGATED = {np.amax: "max", np.amin: "min", np.around: "round"} | {
    getattr(np, name): name
    for name in (
        *("all", "any", "argmax", "argmin", "argpartition", "argsort", "choose", "clip"),
        *("compress", "cumprod", "cumsum", "max", "mean", "min", "nonzero", "prod", "put"),
        *("repeat", "reshape", "round", "searchsorted", "squeeze", "std", "sum", "swapaxes"),
        *("take", "transpose", "var"),
    )
}
# A class with none of these can only be meant as the array that it hands over.
_BEHAVIOURS = (
    *_OVERRIDES,
    *DELEGATED.values(),
    "__getitem__",
    "__iter__",
    "__call__",
    "__add__",
    "__mul__",
    "__matmul__",
)
_VIEW_AND_ARGUMENT = 2


def is_array(x: Any) -> bool:
    """NumPy's, or JAX's, which may be on a device and is only read. Others are handed over."""
    if isinstance(x, np.ndarray):
        return True
    jax_array = getattr(sys.modules.get("jax"), "Array", ())
    return isinstance(x, jax_array) and isinstance(getattr(x, "dtype", None), np.dtype)


def is_subclassed(x: Any) -> bool:
    """Whether it is an array whose operations are not ndarray's."""
    return isinstance(x, np.ndarray) and type(x) not in (np.ndarray, np.memmap)


def plain_array(x: Any) -> np.ndarray:
    """As `np.asarray`, which would drop a mask or a unit without a word."""
    if is_subclassed(x):
        raise TypeError(f"a {type(x).__name__} is not supported: convert it to a plain array")
    return np.asarray(x)


def offers_array(kind: type) -> bool:
    return issubclass(kind, array.array | memoryview) or any(hasattr(kind, x) for x in _PROTOCOLS)


def _means_what_numpy_does(kind: type) -> bool:
    return kind is np.ndarray or hasattr(kind, "IS_DIVIDED")


def has_own_meaning(kind: type) -> bool:
    return not _means_what_numpy_does(kind) and any(hasattr(kind, name) for name in _OVERRIDES)


def takes_over(kind: type, function: Any) -> bool:
    """Whether this function of NumPy's would call a method of the class instead."""
    name = next((name for key, name in DELEGATED.items() if key is function), "")
    is_known = _means_what_numpy_does(kind) or package_of(kind) in DATA_PACKAGES
    is_known |= name in ("sum", "mean") and kind.__module__.startswith("scipy.sparse.")
    return not is_known and callable(getattr(kind, name, None))


@lru_cache(256)
def stands_for_array(kind: Any) -> bool:
    """Whether compiled code takes it for the array itself."""
    if issubclass(kind, np.generic):  # Newer scalars have DLPack, and a subclass's own arithmetic.
        return False
    is_bare = not any(name in vars(base) for base in kind.__mro__ for name in _BEHAVIOURS)
    return hasattr(kind, "__dlpack__") or (offers_array(kind) and is_bare)


def handed_over(x: Any, _: Any = None) -> tuple[np.ndarray, bool]:
    """Its array, as a view so that it is a leaf of its own, and whether that was made for us."""
    try:
        if hasattr(x, "is_neg") and x.is_neg():
            raise BufferError("DLPack drops PyTorch's pending negation, so call `resolve_neg`")
        view = (np.from_dlpack(x) if hasattr(type(x), "__dlpack__") else np.asarray(x)).view()
    except (BufferError, RuntimeError, TypeError) as error:
        raise CompileError(
            f"A {type(x).__name__} cannot be taken as a NumPy array: {error}",
            "Move it to the CPU and detach it, or use `lg.to_torch`.",
        ) from None
    return view, is_sole_holder(view)


def announce_write(giver: Any) -> None:
    """PyTorch counts a tensor's writes, to tell that one that a gradient needs has changed."""
    if isinstance(giver, getattr(torch := sys.modules.get("torch"), "Tensor", ())):
        torch.autograd.graph.increment_version(giver)  # type: ignore[union-attr]


def is_sole_holder(view: np.ndarray) -> bool:
    """Asking twice and comparing would also tell, but may read a whole file again."""
    while isinstance(view.base, np.ndarray) and sys.getrefcount(view.base) == _VIEW_AND_ARGUMENT:
        view = view.base
    return view.base is None
