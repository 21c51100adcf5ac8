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
from ....frontend.inputs import reads
from ....frontend.kinds.instances import Objects
from ....frontend.objects.classes import host_method, on_host
from ....frontend.state import Trace
from ....frontend.state.behaviours import behaviour_of_made
from ....frontend.state.recipes import Applied, Recipe, RecipeWriter
from ....frontend.values import Array, Instance, Partial, Value, is_number, is_static
from .storage import leave_all_to_scipy

_TO_ARRAYS = (np.asarray, np.array, np.ascontiguousarray, np.ravel)
_ENTRYWISE = "add sub truediv"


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
    return NotImplemented


registry.OVERRIDES.append(_override)


def _operate(name: str, cx: Trace, matrix: Value, *others: Value) -> Value:
    own = name.strip("_").removeprefix("r")
    is_scaling = own == "mul" and is_number(others[0])
    is_entrywise = is_scaling or own in ("neg", *_ENTRYWISE.split())
    if not (is_made(matrix) and is_entrywise and all(map(_is_plain, others))):
        return cx.call(host_method(matrix, name), *others)
    operands = [array_in(cx, x) for x in (matrix, *others)][:: -1 if name[2] == "r" else 1]
    return _matrix(cx, cx.call(getattr(operator, own), *operands))


for _name in (
    *(f"{r}{x}" for x in f"{_ENTRYWISE} mul matmul pow".split() for r in ("", "r")),
    *"neg abs eq ne lt le gt ge getitem len bool float".split(),  # noqa: SIM905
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
        leave_all_to_scipy(self.cx)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        return Applied(np.asmatrix, writer.recipe((array_in(self.cx, self.value),)))


def _as_matrix(cx: Trace, method: Value, /, *args: Value, **kwargs: Value) -> Value:
    return _matrix(cx, cx.call(method, *args, **kwargs))
