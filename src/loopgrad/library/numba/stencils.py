"""Functions under `stencil`, whose indices are relative to each element in turn."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...frontend.arrays.conversion import dtype_of
from ...frontend.interp.inlining import positional
from ...frontend.objects.subscripts import get_item
from ...frontend.operators.operators import operate
from ...frontend.registry import helper
from ...frontend.state import Behaviour, Trace, behaviour_of
from ...frontend.values import Array, External, Staged, Value, is_static
from ..broadcast_loops import for_each
from .dialect import dialect_of


@dataclass(frozen=True)
class Centred(Staged):
    array: Array
    centre: tuple[Value, ...]
    # Each index that has been asked for.
    offsets: list[tuple] = field(compare=False)


@behaviour_of(Centred)
class CentredArrays(Behaviour[Centred]):
    def get_item(self, index: Value) -> Value:
        cx, x = self.cx, self.value
        x.offsets.append(offsets := index if isinstance(index, tuple) else (index,))

        def moved(offset: Value, by: Value) -> Value:
            if isinstance(offset, slice):
                return slice(moved(offset.start, by), moved(offset.stop, by))
            return operate(cx, ast.Add, offset, by)

        if len(offsets) != len(x.centre):
            cx.fail(ValueError, "Stencil index does not match array dimensionality.")
        return get_item(cx, x.array, tuple(map(moved, offsets, x.centre)))


def _python_of(stencil: Any, _: str) -> Any:
    return stencil.kernel_ir.func_id.func


def _options_of(stencil: Any, _: str) -> str:
    return repr(stencil.options)


def call(cx: Trace, stencil: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    function, options = cx.inputs.read(stencil, _python_of, ""), stencil.sample.options
    cx.inputs.read(stencil, _options_of, "")
    named = {name: x for name, x in kwargs.items() if name != "out"}
    args = positional(cx, function, args, named)
    names, standard = function.sample.__code__.co_varnames, options.get("standard_indexing", ())
    dialect, offsets = dialect_of(cx, {}), list[tuple]()

    @helper
    def kernel(cx: Trace, centre: Any) -> Value:
        given = [
            Centred(x, centre, offsets) if isinstance(x, Array) and name not in standard else x
            for name, x in zip(names, args, strict=False)
        ]
        return dialect.run(cx, function, tuple(given), {})

    with cx.b.inside() as unused, cx.at(unused, dict(cx.heap)):
        dtype = dtype_of(cx, cx.call(kernel, cx.call(_any_index, args[0])))
    reach = options.get("neighborhood")
    if reach is None and not is_static(tuple(offsets)):
        cx.fail(ValueError, "stencil kernel index is not constant, 'neighborhood' option required")
    reach = reach or [(min(along), max(along)) for along in zip(*offsets, strict=True)]
    margins = tuple((max(-int(low), 0), max(int(high), 0)) for low, high in reach)
    border = options.get("cval")
    return cx.call(
        _swept, kernel, cx.attribute(args[0], "shape"), dtype, margins, border, kwargs.get("out")
    )


def _any_index(array: Any) -> Any:
    return (np.count_nonzero(array),) * array.ndim


def _swept(kernel: Any, shape: Any, dtype: Any, margins: Any, border: Any, out: Any) -> Any:
    if out is None:
        out = np.full(shape, 0 if border is None else border, dtype)
    elif border is not None:
        out[...] = border

    def visit(index: Any) -> None:
        centre = tuple([i + margin[0] for i, margin in zip(index, margins, strict=True)])
        out[centre] = kernel(centre)

    for_each([n - sum(margin) for n, margin in zip(shape, margins, strict=True)], visit)
    return out
