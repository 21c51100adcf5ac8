"""Arithmetic between compiled values and Polars's columns or xarray's arrays."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...frontend.arrays import memory
from ...frontend.arrays.broadcasting import conform
from ...frontend.arrays.conversion import as_atom
from ...frontend.registry import package_of
from ...frontend.state import Trace
from ...frontend.values import Array, External, is_number, is_static, kind_of
from ...ir import Atom
from .data.building import called, computed
from .data.early import as_operand, if_early
from .data.reading import Fact, fact, read_only, seen
from .data.records import Deferred, Early, Unsupported
from .data.table import attempt
from .methods.reductions import REDUCTIONS

_OPERATORS = "add sub mul truediv pow"
_UFUNCS = {"__neg__": np.negative, "__abs__": np.absolute}
_UFUNCS_OF_POLARS = {
    name: getattr(np, name) for name in ("abs", "exp", "log", "log1p", "sqrt", "tanh")
}


@dataclass(frozen=True)
class Computed(Deferred):
    """A column or an array of floats that the program has worked out."""

    kind: type
    data: Atom
    # The names of its axes. A column's one axis has none.
    dims: tuple
    # The real objects that it comes from, which have its name and its coordinates.
    sources: tuple[Early, ...]

    @property
    def python_class(self) -> type:
        return self.kind

    def real_call(self, cx: Trace) -> tuple:
        return _real, self.data, self.dims, self.sources


def _real(data: np.ndarray, dims: tuple, sources: tuple) -> Any:
    if dims == (None,):
        return type(sources[0])(sources[0].name, data)
    coords = {name: c for x in sources for name, c in x.coords.items() if set(c.dims) <= set(dims)}
    name = sources[0].name if len({x.name for x in sources}) == 1 else None
    return type(sources[0])(np.array(data), coords, dims, name)


def is_other_array(x: Any) -> bool:
    kind = kind_of(x)
    return (package_of(kind), kind.__name__) in (("polars", "Series"), ("xarray", "DataArray"))


def _parts(x: Any) -> tuple | None:
    """Its numbers and the names of its axes."""
    if getattr(x, "null_count", int)():
        return None
    array = x.to_numpy()
    is_plain = array.dtype == float or (array.dtype.kind in "biu" and array.ndim)
    return (read_only(array), Fact(getattr(x, "dims", (None,)))) if is_plain else None


def _opened(cx: Trace, x: Any) -> Computed:
    if isinstance(x, Computed):
        return x
    if not (is_other_array(x) and if_early(cx, type, x)):
        raise Unsupported
    if not (parts := seen(cx, source := as_operand(cx, x), _parts)):
        raise Unsupported
    return Computed(kind_of(x), as_atom(cx, parts[0]), parts[1].value, (source,))


def _need_no_alignment(*arrays: Any) -> bool:
    indexes: dict[Any, Any] = {}
    return all(
        indexes.setdefault(name, index).equals(index)
        for x in arrays
        for name, index in x.indexes.items()
    )


def _along(cx: Trace, x: Computed, dims: tuple) -> Atom:
    """With an axis for each of these, in their order."""
    moved = computed(
        cx, np.transpose, x.data, tuple(x.dims.index(name) for name in dims if name in x.dims)
    )
    return computed(
        cx, np.expand_dims, moved, tuple(i for i, name in enumerate(dims) if name not in x.dims)
    )


def applied(cx: Trace, function: Any, operands: tuple) -> Computed:
    """Element by element. What has only real operands is left to its package."""
    if all(is_static(x) or isinstance(x, External) for x in operands):
        raise Unsupported
    own = {
        i: _opened(cx, x)
        for i, x in enumerate(operands)
        if not (is_number(x) or isinstance(x, Array))
    }
    dims = tuple(dict.fromkeys(name for x in own.values() for name in x.dims))
    sources = tuple(dict.fromkeys(source for x in own.values() for source in x.sources))
    if len({x.kind for x in own.values()}) > 1 or (
        dims != (None,) and sources[1:] and not fact(cx, _need_no_alignment, *sources)
    ):
        raise Unsupported
    data = computed(
        cx, function, *(_along(cx, own[i], dims) if i in own else x for i, x in enumerate(operands))
    )
    if data.type.dtype != float or data.type.rank != len(dims):
        raise Unsupported
    for x in own.values() if dims != (None,) else ():
        lengths = tuple(data.type.shape[dims.index(name)] for name in x.dims)
        conform(cx, x.data, lengths, "cannot align dimensions with conflicting sizes")
    return Computed(next(iter(own.values())).kind, data, dims, sources)


def _reduced(cx: Trace, x: Computed, name: str, dim: Any = None) -> Any:
    """xarray skips NaN, and Polars does not."""
    if x.dims == (None,):
        return cx.call(float, called(cx, getattr(np, name), x.data))
    if dim is not None and dim not in x.dims:
        raise Unsupported
    data = computed(cx, REDUCTIONS[name], x.data, None if dim is None else x.dims.index(dim), True)
    return replace(x, data=data, dims=tuple(own for own in x.dims if dim not in (None, own)))


def method_of_other(cx: Trace, x: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    bare = name.strip("_")
    is_swapped = bare.startswith("r")
    if bare[is_swapped:] in _OPERATORS.split() and len(args) == 1 and not kwargs:
        return applied(
            cx, getattr(operator, bare[is_swapped:]), (*args, x) if is_swapped else (x, *args)
        )
    if not isinstance(x, Computed):
        raise Unsupported
    if name in ("sum", "mean"):
        return attempt(_reduced, cx, x, name, *args, **kwargs)
    ufunc = _UFUNCS.get(name) or _UFUNCS_OF_POLARS.get(name)
    if (
        args
        or kwargs
        or not (ufunc or name in ("to_numpy", "values", "item", "__float__", "__len__"))
    ):
        raise Unsupported
    if ufunc:
        return applied(cx, ufunc, (x,))
    array = memory.new_array(cx, x.data, in_c_order=False)
    array.cell.is_writeable = None
    return (
        array
        if name in ("to_numpy", "values")
        else cx.call(len, array)
        if name == "__len__"
        else cx.call(cx.attribute(array, "item"))
    )
