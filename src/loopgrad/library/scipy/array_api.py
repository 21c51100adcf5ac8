"""SciPy's layer over array libraries, answered for NumPy. Much of its own source then compiles."""

from __future__ import annotations

import typing
from types import FunctionType
from typing import Any

import numpy as np

from ...frontend.registry import add_override, written_in_numpy
from ...frontend.state import Trace
from ..compile_time import refuse
from ..stand_ins import stand_in, with_methods

_LAYER = "scipy._lib._array_api"
_OTHERS = """is_cupy is_torch is_jax is_dask is_marray is_array_api_strict
is_lazy_array is_cupy_array is_torch_array is_jax_array is_dask_array"""


@written_in_numpy(f"{_LAYER}.array_namespace", "scipy.signal.windows._windows._namespace")
def array_namespace(*arrays: Any, **options: Any) -> Any:
    return np


@written_in_numpy(f"{_LAYER}.is_numpy")
def is_numpy(xp: Any) -> bool:
    return True


@written_in_numpy(*(f"{_LAYER}.{name}" for name in _OTHERS.split()))
def is_of_another_library(x: Any) -> bool:
    return False


@written_in_numpy(f"{_LAYER}.xp_size")
def size(x: Any) -> Any:
    return x.size


@written_in_numpy(f"{_LAYER}.xp_device")
def device(x: Any, /) -> str:
    return "cpu"


@with_methods
class _Update:
    STANDS_FOR = "xpx.at"
    array: Any
    index: Any

    def __getitem__(self, index: Any) -> Any:
        return _at(self.array, index)

    def set(self, value: Any, /, copy: Any = None, xp: Any = None) -> Any:
        array = self._target(copy)
        array[self.index] = value
        return array

    def _target(self, copy: Any) -> Any:
        is_own = isinstance(self.array, np.ndarray) and not copy and self.array.flags.writeable
        return self.array if is_own else np.array(self.array)


def _at(x: Any, idx: Any = None, /) -> Any:
    return stand_in(_Update, array=x, index=idx)


def _apply_where(cond: Any, args: Any, f1: Any, f2: Any = None, /, **options: Any) -> Any:
    args = args if isinstance(args, tuple) else (args,)
    if options.get("kwargs"):
        refuse("`kwargs` is not supported here.", "Pass them by position.")
    return np.where(cond, f1(*args), options["fill_value"] if f2 is None else f2(*args))


_EXTRAS: dict[str, Any] = {"at": _at, "apply_where": _apply_where}


def _override(cx: Trace, function: Any, _: Any, args: tuple, kwargs: dict) -> Any:
    """These have no dotted name that is the same in each release."""
    if not (isinstance(function, type | FunctionType) and function.__name__ in _EXTRAS):
        return NotImplemented
    is_extra = ".array_api_extra." in function.__module__
    return cx.call(_EXTRAS[function.__name__], *args, **kwargs) if is_extra else NotImplemented


add_override(_override, rank=6)


@written_in_numpy(typing.cast)
def cast(typ: Any, val: Any) -> Any:
    return val
