"""The `np.matrix` that a sparse matrix gives as its sums and its dense copy.

Programs soon make an array of it. Python runs whatever else they do with it.
"""

from __future__ import annotations

import inspect
import operator
from functools import partial
from typing import Any

import numpy as np

from ....frontend import containers, registry
from ....frontend.arrays.conversion import is_integer
from ....frontend.inputs import reads
from ....frontend.kinds.instances import Objects
from ....frontend.objects.classes import host_method, on_host
from ....frontend.state import Trace, behaviour
from ....frontend.state.behaviours import behaviour_of_made
from ....frontend.state.recipes import Applied, Recipe, RecipeWriter
from ....frontend.values import Array, Instance, Partial, Value, is_number, is_static, kind_of
from .storage import leave_all_to_scipy

_TO_ARRAYS = (np.asarray, np.array, np.ascontiguousarray, np.ravel, np.shape, np.linalg.eigvalsh)
_ENTRYWISE = "add sub truediv floordiv mod and or xor"
_COMPARISONS = "eq ne lt le gt ge"


def is_made(value: Value) -> bool:
    return isinstance(value, Instance) and value.kind is np.matrix


def array_in(cx: Trace, value: Value) -> Any:
    return containers.fields(cx, value)["A"] if is_made(value) else value  # type: ignore[arg-type]


def _matrix(cx: Trace, array: Value) -> Value:
    return containers.new(cx, np.matrix, {"A": cx.call(np.atleast_2d, array)})


def _is_plain(x: Value) -> bool:
    return is_made(x) or is_number(x) or (isinstance(x, Array) and len(x.shape) <= 2)


def _override(cx: Trace, function: Any, version: Any, args: tuple, kwargs: dict) -> Any:
    if not (args and any(map(is_made, args)) and is_static(function)):
        return NotImplemented
    opened = [array_in(cx, x) for x in args]
    if any(function is x for x in _TO_ARRAYS) and not kwargs.get("subok"):
        return cx.call(function, *opened, **kwargs)
    is_entrywise = isinstance(function, np.ufunc) and function.nout == 1 and not function.signature
    if is_entrywise and len(args) == function.nin and not kwargs and all(map(_is_plain, args)):
        return _matrix(cx, cx.call(function, *opened))
    if function is np.linalg.solve and len(args) == 2 and not is_made(args[1]):
        return cx.call(function, *opened)
    # Our version would give an array where NumPy's may give a matrix.
    is_numpys = version is not function and getattr(function, "__module__", "").startswith("numpy")
    return on_host(cx, function, *args, **kwargs) if is_numpys else NotImplemented


registry.add_override(_override, rank=7)


def _operate(name: str, cx: Trace, matrix: Value, *others: Value) -> Value:
    own = name.strip("_").removeprefix("r")
    is_scaling = own == "mul" and is_number(others[0])
    key = others[0] if own == "getitem" and isinstance(others[0], tuple) else ()
    is_entry = len(key) == 2 and all(is_integer(cx, x) and kind_of(x) is not bool for x in key)
    if is_made(matrix) and is_entry:
        return cx.call(operator.getitem, array_in(cx, matrix), key)
    is_as_for_arrays = is_scaling or own in f"neg matmul {_ENTRYWISE} {_COMPARISONS}".split()
    if not (is_made(matrix) and is_as_for_arrays and all(map(_is_plain, others))):
        return cx.call(host_method(matrix, name), *others)
    operands = [array_in(cx, x) for x in (matrix, *others)][:: -1 if name[2] == "r" else 1]
    return _matrix(cx, cx.call(getattr(operator, f"__{own}__"), *operands))


def _in_place(name: str, cx: Trace, matrix: Value, other: Value) -> Value:
    if not is_made(matrix):
        return cx.call(host_method(matrix, f"__i{name}__"), other)
    if not (is_number(other) if name == "mul" else name in _ENTRYWISE.split() and _is_plain(other)):
        leave_all_to_scipy(cx)
    cx.call(getattr(operator, f"i{name}"), array_in(cx, matrix), array_in(cx, other))
    return matrix


for _name in f"{_ENTRYWISE} mul matmul pow".split():
    registry.intrinsic((np.matrix, f"__i{_name}__"))(partial(_in_place, _name))


for _name in (
    *(f"{r}{x}" for x in f"{_ENTRYWISE} mul matmul pow".split() for r in ("", "r")),
    *f"neg pos abs invert {_COMPARISONS} getitem len bool float".split(),
):
    registry.intrinsic((np.matrix, f"__{_name}__"))(partial(_operate, f"__{_name}__"))


@behaviour_of_made("numpy", "matrix")
class DenseMatrices(Objects[Instance]):
    def attribute(self, name: str) -> Value:
        cx, array = self.cx, array_in(self.cx, self.value)
        if name in ("shape", "ndim", "size", "dtype"):
            return cx.attribute(array, name)
        if name in ("A", "A1"):
            return array if name == "A" else cx.call(np.ravel, array)
        if name == "T":
            return _matrix(cx, cx.attribute(array, name))
        if name in ("ravel", "flatten", "copy"):
            return Partial(registry.helper(_as_matrix), (cx.attribute(array, name),))
        if name in ("fill", "sort", "put", "resize"):
            leave_all_to_scipy(cx)
        if inspect.isroutine(getattr(np.matrix, name, None)):
            return host_method(self.value, name)
        return on_host(cx, getattr, self.value, name) if hasattr(np.matrix, name) else reads.Missing

    def set_item(self, index: Value, item: Value) -> None:
        cx, is_tuple = self.cx, isinstance(index, tuple)
        key = tuple(array_in(cx, x) for x in index) if is_tuple else array_in(cx, index)  # type: ignore[union-attr]
        behaviour(cx, array_in(cx, self.value)).set_item(key, array_in(cx, item))

    def recipe(self, writer: RecipeWriter) -> Recipe:
        return Applied(np.asmatrix, writer.recipe((array_in(self.cx, self.value),)))


def _as_matrix(cx: Trace, method: Value, /, *args: Value, **kwargs: Value) -> Value:
    return _matrix(cx, cx.call(method, *args, **kwargs))
