"""How compiled code reaches a random generator's state, and draws from it.

Note [Draws]
Every draw is made from the generator's own state, and is the number that NumPy would give. Where
NumPy exports the C function, machine code calls it, or takes its usual short way itself. Anything
else goes to the generator's method in Python.
"""

from __future__ import annotations

import ctypes
import importlib
import struct
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ... import ops
from ...frontend import host
from ...frontend.arrays import memory
from ...frontend.arrays.broadcasting import broadcast_shape
from ...frontend.arrays.conversion import as_atom
from ...frontend.host import journal, locks
from ...frontend.host.handles import handle_of
from ...frontend.host.materialising import Materialiser
from ...frontend.registry import helper, intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import External, Value, is_number, is_static, kind_of, object_at, scalar
from ...ir import FLOAT, INT, Block, as_size
from ..arguments import shape_argument

GENERATOR, LEGACY = "numpy.random.Generator", "numpy.random.RandomState"
# Those of a `bitgen_t`: a state, and four functions of it.
_BITGEN_BYTES = 40


@helper
def is_legacy(cx: Trace, rng: Value) -> bool:
    return issubclass(kind_of(rng), np.random.RandomState)


def _global_state(*_: Any) -> Any:
    return np.random.mtrand._rand


def draws(name: str, *classes: str) -> Callable[[Any], Any]:
    """Stand in for this method of both classes, or of these, and for `np.random`'s function."""

    def register(version: Any) -> Any:
        def from_global_state(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
            return cx.call(version, cx.inputs.read(None, _global_state, ""), *args, **kwargs)

        owners = classes or (GENERATOR, LEGACY)
        written_in_numpy(*((owner, name) for owner in owners))(version)
        if LEGACY in owners:
            intrinsic(f"numpy.random.{name}")(from_global_state)
        return version

    return register


def _hold(values: Sequence[Any]) -> list[Any]:
    journal.note_generator(rng := object_at(values[0]))
    locks.hold(rng, [locks.bits_of(rng).lock])
    return []


def lock(cx: Trace, rng: Value) -> None:
    """If it is the caller's. Once, and outside every loop."""
    if not isinstance(rng, External):
        return
    b, handle = cx.b, handle_of(cx.inputs, rng)
    if (_hold, handle) not in b.root.computed:
        b.root.computed[_hold, handle] = handle
        is_held = as_atom(cx, cx.inputs.read(rng, locks.is_held, ""))
        with b.inside(b.root):
            with b.inside() as scope:
                ops.call_host(b, ops.HOST, locks.HOLD, _hold, [handle], [])
            is_free = ops.apply(b, "equal", is_held, 0)
            ops.branch(b, is_free, scope.finish(()), Block((), (), ()))


@cache
def offset_of_state(kind: Any) -> int:
    """Where an object of this class keeps its copy of its bit generator's `bitgen_t`."""
    rng = kind(bits := np.random.PCG64(0))
    bitgen = ctypes.string_at(bits.ctypes.bit_generator.value or 0, _BITGEN_BYTES)
    offset = ctypes.string_at(id(rng), kind.__basicsize__).index(bitgen)
    if kind is np.random.RandomState:
        rng.set_state(rng.get_state(legacy=False) | {"has_gauss": 1, "gauss": 0.5})
        spare = ctypes.string_at(id(rng) + offset + locks.SPARE_NORMAL_AT, 16)
        assert struct.unpack("id", spare) == (1, 0.5), "RandomState has another layout"
    return offset


@helper
def state_of(cx: Trace, rng: Value) -> Value:
    """The `bitgen_t *` of NumPy's C interface."""
    lock(cx, rng := cx.inputs.constant(rng) if is_static(rng) else rng)
    kind = np.random.RandomState if cx.call(is_legacy, rng) else np.random.Generator
    return scalar(as_size(ops.cast(cx.b, handle_of(cx.inputs, rng), INT)) + offset_of_state(kind))


@cache
def _function(name: str, result: np.dtype, *params: np.dtype) -> Any:
    library = ctypes.CDLL(importlib.import_module(locks.DRAWS).__file__)
    types = map(np.ctypeslib.as_ctypes_type, (result, INT, *params))
    return ctypes.CFUNCTYPE(*types)((f"random_{name}", library))


def _through_ctypes(name: str, dtype: np.dtype, state: Any, *params: Any) -> Any:
    if name.startswith("legacy_"):
        rng = object_at(state - offset_of_state(np.random.RandomState))
        return dtype.type(getattr(rng, name.removeprefix("legacy_"))(*params))
    if name == "binomial":
        room = (ctypes.c_double * locks.BINOMIAL_WORDS)()
        params = (*params, np.int64(ctypes.addressof(room)))
    function = _function(name, dtype, *(x.dtype for x in params))
    (own := locks.Locks()).wanted = locks.OF_CALL.get().wanted
    try:
        own.acquire()
        return dtype.type(function(state, *params))
    finally:
        own.release()


def _run(name: str, dtype: np.dtype, is_vector: bool, values: Sequence[Any]) -> list[Any]:
    if not is_vector:
        return [_through_ctypes(name, dtype, *values)]
    state, *params, count = values
    if name == "partners":
        places = np.arange(count)[::-1]
        return [np.array([_through_ctypes("interval", INT, state, i) for i in places][::-1], INT)]
    return [np.array([_through_ctypes(name, dtype, state, *params) for _ in range(count)], dtype)]


@helper
def in_c(cx: Trace, name: str, result: Any, *args: Value, count: Value = None) -> Value:
    """A call of NumPy's C function `random_<name>`, or a vector of `count` calls.

    The arguments must have its types.
    """
    shape, dtype = () if count is None else shape_argument(cx, count), np.dtype(result)
    atoms, run = [*(as_atom(cx, x) for x in args), *shape], partial(_run, name, dtype, bool(shape))
    native = locks.DRAWS, name
    (x,) = ops.call_host(cx.b, ops.HOST, name, run, atoms, [(dtype, shape)], native, ops.Draw)
    return memory.new_array(cx, x) if shape else scalar(x)


@helper
def in_python(
    cx: Trace, rng: Value, name: str, like: Value, /, *args: Value, **named: Value
) -> Value:
    """A call of the generator's method, whose result has the type of `like`."""
    method = getattr(kind_of(rng), name)
    is_simple = kind_of(like) is float and all(x is None or is_number(x) for x in args)
    if named or cx.handlers.caught or not is_simple:
        return host.call(cx, method, (rng, *args), named, host.form_of(cx, like), name=name)
    # One float from numbers is worth a shorter way there and back.
    passed = Materialiser(cx)
    recipes = [passed.callable_for(x) for x in (rng, *args)]

    def run(values: Sequence[Any]) -> list[Any]:
        draw = partial(method, *[recipe(values) for recipe in recipes])
        return [np.float64(journal.once(name, draw))]

    return scalar(ops.call_host(cx.b, ops.HOST, name, run, passed.atoms, [(FLOAT, ())])[0], True)


@helper
def drawn_like(cx: Trace, size: Value, dtype: Any, *params: Value) -> Value:
    """A value of the type that a draw has."""
    if size is not None:
        shape = shape_argument(cx, size)
    else:
        shapes = [as_atom(cx, p).type.shape for p in params if not is_number(p)]
        if not (shape := broadcast_shape(cx, [(), *shapes])):
            return np.dtype(dtype).type(0).item()
    return cx.call(np.empty, tuple(scalar(length, True) for length in shape), dtype)


@helper
def is_direct(cx: Trace, like: Value) -> bool:
    """Whether to call C for each element. Only machine code does that faster than NumPy."""
    return is_number(like) or cx.backend.is_native


@helper
def require_c_order(cx: Trace, array: Value) -> None:
    """NumPy draws in the order of memory."""
    if not memory.has_c_order(array):
        cx.refuse("Draws can fill only an array in C order.", "Draw a new array, and assign it.")
