"""How a trace holds a sparse matrix, and how it reads one from outside.

One that compiled code has made is an Instance of SciPy's own class, with SciPy's own attributes.
A LIL or DOK matrix has a dict instead, from the flat index of each entry to its value.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from ....frontend import containers, host
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.registry import helper
from ....frontend.state import Retrace, Trace
from ....frontend.values import (
    Array,
    External,
    Instance,
    Maybe,
    Opaque,
    Value,
    is_supported,
    kind_of,
    sample_of,
    scalar,
)
from ....ir import Var
from ....transforms.autodiff import is_floating
from . import patterns
from .patterns import FORMATS, LAYOUTS, NO_GUISE, PLACES, Pattern, format_of, sibling

# Among what is volatile, it says that SciPy itself must make every matrix.
_ALL_MATRICES = "scipy.sparse"


class Stored(NamedTuple):
    kind: type
    shape: tuple
    data: Array
    places: tuple
    guise: tuple = NO_GUISE
    # Which entries SciPy would not store. See Note [Sparse matrices].
    ghosts: Array | None = None

    @property
    def format(self) -> str:
        return format_of(self.kind)

    @property
    def layout(self) -> str:
        return "dense" if issubclass(self.kind, np.ndarray) else LAYOUTS[self.format]

    @property
    def is_table(self) -> bool:
        return self.format in ("lil", "dok")

    @property
    def pattern(self) -> Pattern:
        return Pattern(self.kind, self.shape, self.guise, self.places, lengths(self.data))


class LeftToScipy(Exception):
    """The operation that is being traced must be a host call."""


def lengths(x: Array) -> tuple:
    return tuple(scalar(n, True) for n in x.shape)


def is_sparse(value: Value) -> bool:
    """Whether it is a matrix that `stored` can read."""
    kind = kind_of(value)
    if not isinstance(value, Instance | External | Opaque) or format_of(kind) not in FORMATS:
        return False
    if not kind.__module__.startswith("scipy.sparse."):
        return False
    sample = sample_of(value)
    return isinstance(value, Instance) or (is_supported(sample.dtype) and sample.ndim <= 2)


def is_table(value: Value) -> bool:
    return format_of(kind_of(value)) in ("lil", "dok")


def leave_all_to_scipy(cx: Trace) -> None:
    """For what only a real object can do, such as to be changed through its lists of rows."""
    if _ALL_MATRICES in cx.strategy.volatile:
        cx.refuse("This use of a sparse matrix is not supported.", "Do it outside.")
    cx.strategy.volatile.add(_ALL_MATRICES)
    raise Retrace


def may_vary(cx: Trace, *arrays: Value) -> bool:
    """Whether a derivative may pass through them, as far as the code so far shows."""
    if not (cx.enclosing.derivative_depth or cx.enclosing.in_linear_rule):
        return False
    pending, seen = [as_atom(cx, x) for x in arrays], set()
    while pending:
        x = pending.pop()
        if isinstance(x, Var) and is_floating(x) and x not in seen and x not in cx.inputs.params:
            if x.op is None:
                return True
            seen.add(x)
            pending += () if x.op.primitive.name == "stop_gradient" else x.op.uses
    return False


# Reading.


def _outline(matrix: Any, _: str = "") -> np.ndarray:
    """An array of no elements, whose lengths are then fixed or symbolic as any array's are."""
    return np.empty((*matrix.shape, 0), matrix.dtype)


def _arrays(matrix: Any, _: str = "") -> tuple:
    return patterns.arrays_of(matrix, LAYOUTS[matrix.format])


def _guise(matrix: Any, _: str = "") -> tuple:
    return tuple(map(np.int64, patterns.guise_of(matrix, "csr")))


def fetch(cx: Trace, real: Value, getter: Any) -> Any:
    """What `getter` gives for an object from outside, or from a host call."""
    if isinstance(real, External):
        return cx.inputs.read(real, getter, "")
    form = host.form_of_sample(getter(sample_of(real), ""))
    return host.call(cx, getter, (real, ""), {}, form, name="scipy.sparse")


def shape_of(cx: Trace, matrix: Value) -> tuple:
    if isinstance(matrix, Instance):
        return containers.fields(cx, matrix)["_shape"]  # type: ignore[return-value]
    return lengths(fetch(cx, matrix, _outline))[:-1]


def dtype_of(cx: Trace, matrix: Value) -> np.dtype:
    if not isinstance(matrix, Instance):
        return fetch(cx, matrix, _outline).dtype
    own: Any = containers.fields(cx, matrix)
    return own["dtype"] if is_table(matrix) else own["data"].dtype


def stored(cx: Trace, matrix: Value) -> Stored:
    kind, shape = kind_of(matrix), shape_of(cx, matrix)
    layout = LAYOUTS[format := format_of(kind)]
    own: Any = containers.fields(cx, matrix) if isinstance(matrix, Instance) else {}
    if "entries" in own:
        places, data = cx.unpack(cx.call(_listed, own["entries"], shape, own["dtype"]))
        ghosts = cx.call(np.equal, data, 0) if may_vary(cx, data) else None
        return Stored(kind, shape, data, places, NO_GUISE, ghosts)  # type: ignore[arg-type]
    if isinstance(matrix, External) and format == layout:
        own = {name: cx.attribute(matrix, name) for name in ("data", *PLACES[layout])}
    if not own:
        places, data = fetch(cx, matrix, _arrays)
        if format != "bsr":
            return Stored(kind, shape, data, places)
        return Stored(sibling(kind, layout), shape, data, places, fetch(cx, matrix, _guise))
    places = own["coords"] if layout == "coo" else tuple(own[name] for name in PLACES[layout])
    if isinstance(ghosts := own.get("ghosts"), Maybe):
        ghosts = cx.call(_or_none_at_all, ghosts, own["data"])
    guise = own.get("guise", NO_GUISE)
    return Stored(kind, shape, own["data"], tuple(cx.unpack(places)), guise, ghosts)  # type: ignore[arg-type]


def _or_none_at_all(ghosts: Any, data: Any) -> Any:
    return np.zeros(data.shape, bool) if ghosts is None else ghosts.copy()


def _listed(entries: Any, shape: Any, dtype: Any) -> Any:
    keys = np.array(list(entries), np.int64)
    places = (keys // shape[1]).astype(np.int32), (keys % shape[1]).astype(np.int32)
    return places, np.array(list(entries.values()), dtype)


@helper
def parts(cx: Trace, matrix: Value) -> Value:
    """Its layout, its shape, its entries and their places."""
    a = stored(cx, matrix)
    return a.layout, a.shape, a.data, a.places


# Making.


def _tabled(width: Any, rows: Any, columns: Any, data: Any) -> Any:
    entries = {}
    for i, j, value in zip(rows, columns, data, strict=True):
        entries[int(i) * width + int(j)] = value
    return entries


def fields_of(cx: Trace, a: Stored) -> dict[str, Value]:
    if not a.is_table:
        own = {"data": a.data, "guise": a.guise, "ghosts": a.ghosts}
        return {"_shape": a.shape, **patterns.named_places(a.layout, a.places), **own}
    if len(a.shape) != 2 or a.guise != NO_GUISE:
        raise LeftToScipy
    entries = cx.call(_tabled, a.shape[1], *a.places, a.data)
    return {"_shape": a.shape, "entries": entries, "dtype": a.data.dtype}


def instance(cx: Trace, a: Stored) -> Value:
    return containers.new(cx, a.kind, fields_of(cx, a))


def as_value(cx: Trace, a: Stored) -> Value:
    if _ALL_MATRICES in cx.strategy.volatile:
        raise LeftToScipy
    if a.layout != "dense":
        return instance(cx, a)
    return a.data if a.kind is np.ndarray else containers.new(cx, np.matrix, {"A": a.data})


def renewed(cx: Trace, a: Stored, data: Value = None) -> Stored:
    """A matrix of the same pattern that shares no array with it."""

    def copy(x: Any) -> Array:
        return memory.new_array(cx, as_atom(cx, x))

    return a._replace(data=copy(data or a.data), places=tuple(map(copy, a.places)))


@helper
def from_parts(cx: Trace, kind: type, shape: tuple, data: Array, *places: Value) -> Value:
    """A matrix of these very arrays, which nothing checks."""
    return instance(cx, Stored(kind, shape, data, places))
