"""Pickles only what is sure to mean the same in another process, and refuses the rest.

The user's classes and modules go by their numbers among the fingerprints. loopgrad's own closures,
which make results and exceptions, go by value.
"""

from __future__ import annotations

import importlib
import marshal
import pickle
from functools import partial, reduce
from types import (
    BuiltinMethodType,
    CellType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
)
from typing import IO, Any

import numpy as np

from ... import ops
from ...frontend.inputs.boxes import Box, box_for
from ...frontend.registry import is_trusted
from ...frontend.state import Trace
from ...frontend.values import External
from ...ir import Block, Builder, Primitive, Var
from .fingerprints import Fingerprints, Unstorable, public_name

_BY_VALUE = (np.ndarray, np.generic, np.dtype, slice, range, complex, partial, type(...))


class Pickler(pickle.Pickler):
    def __init__(self, file: IO[bytes], prints: Fingerprints) -> None:
        super().__init__(file, protocol=4)
        self._numbers = prints.numbers

    def persistent_id(self, x: Any) -> int | None:
        return self._numbers.get(id(x))

    def reducer_override(self, x: Any) -> Any:
        kind = type(x)
        if kind is Var:
            op = x.op if x.op and isinstance(x.op.primitive, ops.Elementwise) else None
            return Var, (x.type, x.name), (None, {"low": x.low, "high": x.high, "op": op})
        if isinstance(x, tuple):
            return _tuple, (kind, tuple(x))
        if kind is type and x.__base__ is Box:
            return box_for, (x.form,)
        if isinstance(x, dict) and not x and kind.__module__.startswith("scipy."):
            return kind, ()  # The likeness of a solver's result.
        if kind is Block and not (x.ops or x.results):
            return Block, (x.params, (), ())
        if isinstance(x, Primitive):
            return _primitive, (x.name,) if _primitive(x.name) is x else _refuse(x)
        if isinstance(x, ModuleType) and is_trusted(x.__name__):
            return _find, (x.__name__, "")
        if callable(x) and (name := public_name(x)):
            return NotImplemented if x is _find or isinstance(x, type) else (_find, name)
        if kind is FunctionType and _is_ours(home := x.__globals__["__name__"]):
            cells = [cell.cell_contents for cell in x.__closure__ or ()]
            state = cells, x.__defaults__, x.__kwdefaults__
            return _function, (marshal.dumps(x.__code__), home), state, None, None, _fill
        owner = type(x.__self__) if kind in (MethodType, BuiltinMethodType) else object
        if owner is str or _is_ours(owner.__module__):
            return getattr, (x.__self__, x.__name__)
        is_plain = isinstance(x, (*_BY_VALUE, MethodDescriptorType)) or _is_builtin_error(x)
        is_own = _is_ours(kind.__module__) and not isinstance(x, Trace | Block | Builder | External)
        return NotImplemented if is_plain or is_own or x is type(None) else _refuse(x)


class Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], prints: Fingerprints) -> None:
        super().__init__(file)
        self._objects = prints.objects

    def persistent_load(self, number: int) -> Any:
        return self._objects[number]


def _refuse(x: Any) -> Any:
    raise Unstorable(f"it holds {getattr(x, '__qualname__', None) or f'a {type(x).__name__}'}")


def _is_ours(module: str) -> bool:
    return module.startswith("loopgrad.")


def _is_builtin_error(x: Any) -> bool:
    return isinstance(x, BaseException) and type(x).__module__ == "builtins"


def _find(module: str, path: str) -> Any:
    return reduce(getattr, filter(None, path.split(".")), importlib.import_module(module))


def _tuple(kind: type[tuple], items: tuple) -> tuple:
    return tuple.__new__(kind, items)


def _primitive(name: str) -> Any:
    return ops.SCALAR_OPS.get(name) or getattr(ops, name.upper(), None)


def _function(code: bytes, module: str) -> FunctionType:
    loaded = marshal.loads(code)
    cells = tuple(CellType() for _ in loaded.co_freevars)
    return FunctionType(loaded, vars(importlib.import_module(module)), None, None, cells)


def _fill(function: FunctionType, state: tuple) -> None:
    contents, function.__defaults__, function.__kwdefaults__ = state
    for cell, content in zip(function.__closure__ or (), contents, strict=True):
        cell.cell_contents = content
