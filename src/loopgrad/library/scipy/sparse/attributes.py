"""A sparse matrix's attributes, and how one that compiled code has made becomes a real one."""

from __future__ import annotations

import inspect
from functools import partial
from typing import Any

import numpy as np

from .... import ops
from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.control.branches import choose
from ....frontend.host import fallback
from ....frontend.host.fallback.lending import Lender
from ....frontend.inputs import reads
from ....frontend.kinds.instances import Objects
from ....frontend.objects.attributes import set_attribute
from ....frontend.objects.classes import host_method, on_host
from ....frontend.outputs.results import Outputs
from ....frontend.registry import helper, intrinsic, intrinsic_property
from ....frontend.state import Trace, behaviour
from ....frontend.state.behaviours import behaviour_of_made
from ....frontend.state.recipes import Applied, Recipe, RecipeWriter
from ....frontend.values import Array, External, Instance, Items, Opaque, Partial, Value, kind_of
from ....ir import CompileError
from ...compile_time import marked
from . import indexing, patterns
from .making import known
from .methods import FAMILIES, in_scipy, method
from .moving import moved, sample, trial, without_ghosts
from .patterns import FORMATS, NO_GUISE, format_of
from .storage import (
    LeftToScipy,
    Stored,
    as_value,
    dtype_of,
    is_sparse,
    is_table,
    leave_all_to_scipy,
    may_vary,
    renewed,
    shape_of,
    stored,
)

_ARRAYS = ("data", "indices", "indptr", "offsets", "coords", "row", "col")
_LEFT_TO_SCIPY = """__eq__ __ne__ __lt__ __le__ __gt__ __ge__ __rtruediv__ __round__ __len__
__bool__"""
_OF_DICTS = "clear fromkeys get items keys pop popitem setdefault update values __ior__ __or__"


def _in_scipy(cx: Trace, matrix: Value, name: str) -> Value:
    if isinstance(matrix, Instance):
        return on_host(cx, getattr, matrix, name)
    return fallback.attribute(cx, matrix, name)  # type: ignore[arg-type]


def _property(name: str, get: Any) -> None:
    def run(cx: Trace, matrix: Value) -> Value:
        try:
            if is_sparse(matrix):
                return get(cx, matrix)
        except LeftToScipy:
            pass
        return _in_scipy(cx, matrix, name)

    intrinsic_property(*((family, name) for family in FAMILIES))(run)


def _count(layout: Any, shape: Any, data: Any, places: Any) -> Any:
    if layout != "dia":
        return len(data) if layout == "coo" else int(places[1][-1])
    ends = np.minimum(shape[0] + places[0].astype(np.int64), min(data.shape[1], shape[1]))
    return int(np.sum(np.maximum(ends - np.maximum(places[0], 0), 0)))


def _nnz(cx: Trace, matrix: Value) -> Value:
    a = without_ghosts(cx, stored(cx, matrix))
    return cx.call(_count, a.layout, a.shape, a.data, a.places)


def _transposed(matrix: Any, _: str = "") -> Any:
    return matrix.T


def _transposed_diagonals(shape: Any, data: Any, offsets: Any) -> Any:
    """Each entry moves from the place of its column to that of its row."""
    period = max(*shape, 1)
    padded = np.zeros((len(data), period), data.dtype)
    padded[:, : data.shape[1]] = data[:, :period]
    return np.take_along_axis(
        padded, (np.arange(shape[0]) + offsets[:, None]) % period, 1
    ), -offsets


def _transposed_guise(format: Any, rows: Any, columns: Any) -> Any:
    """CSR and CSC, the first two formats, change places."""
    return 3 - format if 1 <= format <= 2 else format, columns, rows


@method("transpose")
def transpose(cx: Trace, matrix: Value, axes: Value = None, copy: Value = False) -> Value:
    a = stored(cx, matrix)
    if axes is not None or len(a.shape) != 2:
        raise LeftToScipy
    if a.layout == "dia" and a.guise == NO_GUISE:
        data, offsets = cx.unpack(cx.call(_transposed_diagonals, a.shape, a.data, *a.places))
        return as_value(cx, Stored(a.kind, a.shape[::-1], data, (offsets,)))  # type: ignore[arg-type]
    if a.is_table and isinstance(matrix, External) and not cx.backend.calls_python:
        return cx.inputs.read(matrix, _transposed, "")
    if a.layout == "dia" or a.is_table:
        return as_value(cx, moved(cx, _transposed, [a], shape=a.shape[::-1]))
    places = a.places[::-1] if a.layout == "coo" else a.places
    made = a._replace(kind=type(trial(_transposed, sample(a))), shape=a.shape[::-1], places=places)
    if a.guise != NO_GUISE:  # Blocks would be copied, and other entries shared.
        data = memory.overlapping_copy(cx, a.data, as_atom(cx, a.data))
        made = made._replace(data=data, guise=cx.call(_transposed_guise, *a.guise))  # type: ignore[arg-type]
    return as_value(cx, renewed(cx, made) if known(copy) else made)


def _part(name: str, cx: Trace, matrix: Value) -> Value:
    a = stored(cx, matrix)
    if a.is_table:
        raise LeftToScipy
    part = cx.attribute(a.data, name)
    return as_value(cx, renewed(cx, a)._replace(data=part))  # type: ignore[arg-type]


_property("shape", shape_of)
_property("dtype", dtype_of)
_property("ndim", lambda cx, matrix: len(shape_of(cx, matrix)))
_property("nnz", _nnz)
_property("size", _nnz)
_property("T", transpose)
_property("real", partial(_part, "real"))
_property("imag", partial(_part, "imag"))


def _left_to_scipy(cx: Trace, *args: Value) -> Value:
    raise LeftToScipy


method(*_LEFT_TO_SCIPY.split())(_left_to_scipy)
method(*_OF_DICTS.split(), families=())(_left_to_scipy)


@intrinsic("scipy.sparse.issparse")
def issparse(cx: Trace, x: Value) -> bool:
    from scipy import sparse

    return issubclass(kind_of(x), sparse.spmatrix | sparse.sparray)


@intrinsic("scipy.sparse._sputils.is_pydata_spmatrix")
def _is_pydatas(cx: Trace, x: Value) -> bool:
    """SciPy's operators ask this of all that they multiply."""
    return kind_of(x).__module__.startswith("sparse.")


# Its arrays.


def _with_lost_slopes(kept: Any, data: Any, ghosts: Any) -> Any:
    """What the program makes of the entries might have depended on those that were zero."""
    if len(data) and not len(kept):
        raise CompileError(
            "Every entry of this sparse matrix is zero, so its `data` is empty and has no slope.",
            "Use `.toarray()`, `.sum()` or `.multiply` instead.",
        )
    lost = np.sum(np.where(ghosts, data, 0)) * np.nan
    return marked(ops.ADDING_SLOPE, kept, np.full_like(kept, lost))


def _own_arrays(cx: Trace, matrix: Instance, needs_data: bool) -> dict[str, Any]:
    if is_table(matrix):
        leave_all_to_scipy(cx)
    a = stored(cx, matrix)
    if a.guise != NO_GUISE:
        if not may_vary(cx, a.data):
            leave_all_to_scipy(cx)
        problem = "This sparse matrix is in blocks. Convert it with `.tocsr()` to use its arrays."
        cx.require(ops.apply(cx.b, "equal", as_atom(cx, a.guise[0]), 0), CompileError, problem)
    real = without_ghosts(cx, a)
    if a.ghosts and needs_data:
        data: Any = cx.call(_with_lost_slopes, real.data, a.data, a.ghosts)
        indexing.replace(cx, matrix, a, real._replace(data=data), False)
        real = stored(cx, matrix)
    elif a.ghosts:
        for index in real.places:
            index.cell.is_writeable = None
    found = {"data": real.data, **patterns.named_places(a.layout, real.places)}
    if a.layout == "coo":
        found |= dict(zip(("col", "row"), real.places[::-1], strict=False))
    return found


@intrinsic(*((family, "__setattr__") for family in FAMILIES))
def set_own(cx: Trace, matrix: Value, name: str, value: Value) -> None:
    if isinstance(matrix, Opaque):
        cx.call(host_method(matrix, "__setattr__"), name, value)
    elif isinstance(matrix, Instance):
        if name != "data" or not isinstance(value, Array):
            leave_all_to_scipy(cx)
        if value != _own_arrays(cx, matrix, True)[name]:
            containers.contents.set_field(cx, matrix, name, value)
    elif name != "data" or value != cx.attribute(matrix, name):
        set_attribute(cx, matrix, name, value)


def _real_table(kind: type, shape: tuple, dtype: np.dtype, entries: dict) -> Any:
    places = np.divmod(np.array(list(entries), np.int64), max(shape[1], 1))
    data = np.array(list(entries.values()), dtype)
    return patterns.sound_matrix(kind, shape, NO_GUISE, places, data, data == 0)


@behaviour_of_made("scipy", *(f"{x}_{family}" for x in FORMATS for family in ("matrix", "array")))
class Matrices(Objects[Instance]):
    def other_attribute(self, name: str) -> Value:
        cx, matrix = self.cx, self.value
        if name == "format":
            options = [lambda x=x: x for x in (format_of(self.kind), *FORMATS)]
            guise: Any = containers.fields(cx, matrix).get("guise", NO_GUISE)
            return options[0]() if guise == NO_GUISE else choose(cx, as_atom(cx, guise[0]), options)
        if name in (*_ARRAYS, "rows") and name in (own := _own_arrays(cx, matrix, name == "data")):
            return own[name]
        if inspect.isroutine(getattr(self.kind, name, None)):
            return Partial(helper(in_scipy), (matrix, name))
        return _in_scipy(cx, matrix, name) if hasattr(self.kind(np.eye(1)), name) else reads.Missing

    def delete_item(self, index: Value) -> None:
        leave_all_to_scipy(self.cx)

    def contains(self, item: Value) -> Any:
        return leave_all_to_scipy(self.cx)

    def items(self) -> Items:
        return behaviour(self.cx, on_host(self.cx, list, self.value)).items()

    def iterate(self) -> Items:
        return self.items()

    def recipe(self, writer: RecipeWriter) -> Recipe:
        cx, own = self.cx, containers.fields(self.cx, self.value)
        # What Python changes in a matrix is taken back only from its own arrays.
        if isinstance(writer, Lender) and own.get("guise") != NO_GUISE:
            leave_all_to_scipy(cx)
        if is_table(self.value):
            return Applied(
                _real_table, writer.recipe((self.kind, own["_shape"], own["dtype"], own["entries"]))
            )
        a = stored(cx, self.value)
        parts = a.kind, a.shape, a.guise, a.places, a.data, own["ghosts"]
        make = patterns.real_matrix if isinstance(writer, Outputs) else patterns.sound_matrix
        return Applied(make, writer.recipe(parts))
