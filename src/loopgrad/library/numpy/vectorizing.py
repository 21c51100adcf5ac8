"""`np.vectorize` and `np.frompyfunc`, which call a function on Python's own numbers."""

from __future__ import annotations

import gc
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...frontend import containers, registry
from ...frontend.arrays.conversion import as_atom, dtype_of
from ...frontend.registry import helper, intrinsic, written_in_numpy
from ...frontend.state import Behaviour, Trace, behaviour, behaviour_of
from ...frontend.state.recipes import Converted, Recipe, RecipeWriter
from ...frontend.values import Array, Items, Partial, Staged, Value, is_number, sample_of
from ...ir import Atom, CompileError
from ..broadcast_loops import (
    accumulated,
    crossed,
    for_each,
    mapped,
    note_lengths,
    reduced,
    shape_for,
    store_each,
    with_cores,
)
from ..compile_time import refuse
from ..stand_ins import stand_in, with_methods

_TRUNCATED = (
    "`np.vectorize` takes its dtype from the first result, which may have been an int, and would"
    " then truncate the others. Give it `otypes=[float]`."
)


@intrinsic(np.vectorize)
def vectorize(
    cx: Trace,
    pyfunc: Value = None,
    otypes: Value = None,
    doc: Value = None,
    excluded: Value = None,
    cache: Value = False,
    signature: Value = None,
) -> Value:
    if pyfunc is None:
        options = {"otypes": otypes, "excluded": excluded, "cache": cache, "signature": signature}
        return Partial(np.vectorize, (), tuple(options.items()))
    kinds = otypes if isinstance(otypes, str | None) else list(map(sample_of, cx.unpack(otypes)))
    model = cx.run_now(np.vectorize, abs, kinds, signature=signature)
    cores = model._in_and_out_core_dims
    fields = {
        "pyfunc": pyfunc,
        "otypes": model.otypes and tuple(model.otypes),
        "excluded": () if excluded is None else cx.constant(tuple(cx.unpack(excluded)), "It"),
        "cache": cache,
        "_in_and_out_core_dims": cores and tuple(map(tuple, cores)),
    }
    return containers.new(cx, np.vectorize, fields)


@written_in_numpy((np.vectorize, "__call__"))
def _call_vectorized(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    given = dict(enumerate(args)) | kwargs
    places = tuple([place for place in given if place not in self.excluded])

    def function(*values: Any) -> Any:
        own = given | dict(zip(places, values, strict=True))
        return self.pyfunc(*[own[i] for i in range(len(args))], **{x: own[x] for x in kwargs})

    arrays = tuple([np.asarray(given[place]) for place in places])
    dtypes = None if self.otypes is None else _of_numbers(tuple(self.otypes))
    if self._in_and_out_core_dims is not None:
        outs = _over_cores(function, dtypes, arrays, *self._in_and_out_core_dims)
    elif not arrays:
        return function()
    elif dtypes is None:
        outs = _typed_by_first(function, arrays, self.cache)
    else:
        outs = mapped(partial(_on_items, function), dtypes, *arrays)
    return outs if len(outs) > 1 else outs[0]


def _on_items(function: Any, *values: Any) -> Any:
    return function(*[x.item() for x in values])


def _of_numbers(dtypes: Any) -> Any:
    for dtype in dtypes:
        if np.dtype(dtype).kind not in "biufc":
            refuse("A vectorized function must return numbers.", "Use a list comprehension.")
    return dtypes


def _dtypes_of(results: Any) -> Any:
    return _of_numbers(tuple([np.asarray(x).dtype for x in _several(results)]))


def _several(results: Any) -> Any:
    return results if isinstance(results, tuple) else (results,)


_promotions = helper(lambda cx: cx.log.promotions)


def _typed_by_first(function: Any, arrays: Any, is_cached: Any) -> Any:
    """Unless its result is cached, NumPy calls the function twice for the first element."""
    if any([a.size == 0 for a in arrays]):
        raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
    before = _promotions()
    first = function(*[a[(0,) * a.ndim] for a in arrays])
    may_be_int, is_fresh = _promotions() > before, [is_cached]

    def element(*values: Any) -> Any:
        if is_cached and is_fresh[0]:
            is_fresh[0] = False
            return first
        return _on_items(function, *values)

    outs = mapped(element, _dtypes_of(first), *arrays)
    for out in outs if may_be_int else ():
        if out.dtype.kind == "f" and out.flat[0] % 1 == 0 and np.any(out % 1 != 0):
            raise CompileError(_TRUNCATED)
    return outs


def _over_cores(function: Any, dtypes: Any, arrays: Any, takes: Any, gives: Any) -> Any:
    if len(arrays) != len(takes):
        raise TypeError("wrong number of positional arguments")
    loop, lengths, arrays = with_cores(arrays, takes)
    if 0 in loop:
        if dtypes is None:
            raise ValueError("cannot call `vectorize` on size 0 inputs unless `otypes` is set")
        return _empty(loop, gives, lengths, dtypes)
    start = (0,) * len(loop)
    first = function(*[a[start] for a in arrays])
    if len(_several(first)) != len(gives):
        raise ValueError("wrong number of outputs from pyfunc")
    for i in tuple(range(len(gives))):
        note_lengths(lengths, gives[i], np.shape(_several(first)[i]))
    outs = _empty(loop, gives, lengths, dtypes or _dtypes_of(first))
    store_each(outs, start, first)

    def visit(index: Any) -> None:
        if index != start:
            store_each(outs, index, function(*[a[index] for a in arrays]))

    for_each(loop, visit)
    return outs


def _empty(loop: Any, cores: Any, lengths: Any, dtypes: Any) -> Any:
    pairs = zip(cores, dtypes, strict=True)
    return tuple([np.empty(shape_for(loop, names, lengths), dtype) for names, dtype in pairs])


@dataclass(frozen=True)
class Boxed(Staged):
    """An array of objects that are all numbers of one type. It is only read, or converted."""

    numbers: Array
    python_class = np.ndarray


@helper
def _as_objects(cx: Trace, numbers: Value) -> Value:
    if isinstance(numbers, Array) and numbers.shape:
        return Boxed(numbers)
    return cx.call(cx.attribute(numbers, "item"))


@behaviour_of(Boxed)
class BoxedNumbers(Behaviour[Boxed]):
    def attribute(self, name: str) -> Value:
        if name not in ("astype", "tolist", "shape", "ndim", "size"):
            self.as_atom(None)
        return self.cx.attribute(self.value.numbers, name)

    def get_item(self, index: Value) -> Value:
        return self.cx.call(_as_objects, behaviour(self.cx, self.value.numbers).get_item(index))

    def items(self) -> Items:
        own = behaviour(self.cx, self.value.numbers).items()
        return Items(own.length, lambda i: self.cx.call(_as_objects, own.at(i)), True)

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        if dtype is None:
            self.cx.refuse(
                "`np.frompyfunc` gives an array of objects, which must be converted.",
                "Convert it first, with `.astype(float)`.",
            )
        return as_atom(self.cx, self.value.numbers, dtype)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        slot = writer.slot(as_atom(self.cx, self.value.numbers))
        return Converted(partial(np.array, dtype=object), slot)


@helper
def _result_dtypes(cx: Trace, function: Value, *operands: Value) -> Value:
    """Found by tracing a call that is never made."""
    with cx.b.inside() as unused, cx.at(unused, dict(cx.heap)):
        elements = [cx.call(_any_element, x) for x in operands]
        found = _several(cx.call(_on_items, function, *elements))
        if not all(map(is_number, found)):
            cx.refuse("The function of `np.frompyfunc` must return numbers.", "Use a loop.")
        return tuple(dtype_of(cx, x) for x in found)


def _any_element(x: Any) -> Any:
    return np.append(np.asarray(x), np.zeros(1, np.asarray(x).dtype)).max()


_unboxed = helper(lambda cx, x: x.numbers if isinstance(x, Boxed) else x)


@with_methods
class _PythonUfunc:
    STANDS_FOR = "ufunc"
    function: Any
    nin: int
    identity: Any

    def __call__(self, /, *args: Any) -> Any:
        if len(args) != self.nin:
            refuse("`out` is not supported for `np.frompyfunc`.", "Assign the result.")
        outs = tuple([_as_objects(x) for x in self._numbers(*[_unboxed(x) for x in args])])
        return outs if len(outs) > 1 else outs[0]

    def _numbers(self, *operands: Any) -> Any:
        dtypes = _result_dtypes(self.function, *operands)
        return mapped(partial(_on_items, self.function), dtypes, *operands)

    def _combined(self, x: Any, y: Any) -> Any:
        return self._numbers(x, y)[0][()]

    def _widened(self, array: Any) -> Any:
        array = np.asarray(_unboxed(array))
        return array.astype(np.result_type(array, *_result_dtypes(self.function, array, array)))

    def outer(self, a: Any, b: Any, /) -> Any:
        return crossed(self, _unboxed(a), _unboxed(b))

    def reduce(self, array: Any, axis: Any = 0, dtype: Any = None) -> Any:
        array = self._widened(array)
        if self.identity is not None and array.size == 0:
            raise CompileError("`np.frompyfunc` cannot reduce an empty array in compiled code.")
        return _as_objects(reduced(self._combined, array, axis))

    def accumulate(self, array: Any, axis: Any = 0, dtype: Any = None) -> Any:
        return _as_objects(accumulated(self._combined, self._widened(array), axis))


@written_in_numpy(np.frompyfunc)
def frompyfunc(function: Any, /, nin: Any, nout: Any, *, identity: Any = None) -> Any:
    return stand_in(_PythonUfunc, function=function, nin=nin, nout=nout, identity=identity)


def _made_outside(cx: Trace, function: Value, version: Any, args: tuple, kwargs: dict) -> Value:
    """A call of such a ufunc, or of one of its methods."""
    ufunc, name = function, "__call__"
    if not isinstance(ufunc, np.ufunc) and args and isinstance(args[0], np.ufunc):
        methods = ("outer", "reduce", "accumulate")
        name = next((x for x in methods if registry.METHODS.get((np.ufunc, x)) is function), "")
        ufunc, args = args[0], args[1:]
    if not (name and isinstance(ufunc, np.ufunc) and ufunc.__name__.endswith(" (vectorized)")):
        return NotImplemented
    # NumPy shows the function only to the garbage collector.
    inner = cx.inputs.constant(next(filter(callable, gc.get_referents(ufunc))))
    own = cx.call(frompyfunc, inner, ufunc.nin, ufunc.nout, identity=ufunc.identity)
    return cx.call(cx.attribute(own, name), *args, **kwargs)


registry.add_override(_made_outside, rank=5)
