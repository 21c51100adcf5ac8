"""Making and seeding random generators.

Note [Draws]
Every draw is made by NumPy's own code from the generator's own state, so the numbers are NumPy's.
Where NumPy exports the C function, machine code calls it. Anything else, and any parameter that
NumPy might reject, goes to the generator's method in Python.
"""

from __future__ import annotations

import ctypes
import importlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ... import ops
from ...frontend import host
from ...frontend.arrays import memory
from ...frontend.arrays.broadcasting import broadcast_shape
from ...frontend.arrays.conversion import as_atom, as_index
from ...frontend.containers.trees import Tree
from ...frontend.host import journal, locks
from ...frontend.host.handles import handle_of
from ...frontend.host.materialising import Materialiser
from ...frontend.registry import helper, intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import External, Opaque, Value, is_number, kind_of, object_at, scalar
from ...ir import FLOAT, INT, Atom, Builder
from ..arguments import shape_argument

GENERATOR, LEGACY = "numpy.random.Generator", "numpy.random.RandomState"
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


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


def _bits_of(rng: Any) -> Any:
    if isinstance(rng, np.random.RandomState):
        return rng._bit_generator
    return getattr(rng, "bit_generator", rng)


def _state_of(rng: Any, _: str = "") -> np.int64:
    """The `bitgen_t *` of NumPy's C interface."""
    journal.note_generator(bits := _bits_of(rng))
    return np.int64(bits.ctypes.bit_generator.value)


def _hold(values: Sequence[Any]) -> list[Any]:
    journal.note_generator(bits := _bits_of(object_at(values[0])))
    locks.hold(bits.lock)
    return []


def _lock(b: Builder, handle: Atom) -> None:
    """Once, and outside every loop."""
    if (_hold, handle) not in b.root.computed:
        b.root.computed[_hold, handle] = handle
        with b.inside(b.root):
            ops.call_host(b, ops.HOST, "a generator's lock", _hold, [handle], [])


@helper
def state_of(cx: Trace, rng: Value) -> Value:
    if isinstance(rng, External):
        _lock(cx.b, handle_of(cx.inputs, rng))
        return cx.inputs.read(rng, _state_of, "")
    if isinstance(rng, Opaque) and rng.state is not None:
        return scalar(rng.state)
    form = host.returning(np.int64, INT)
    return host.call(cx, _state_of, (rng,), {}, form, is_routine=True)


@cache
def _exported() -> ctypes.CDLL:
    return ctypes.CDLL(importlib.import_module(locks.DRAWS).__file__)


@helper
def in_c(cx: Trace, name: str, result: Any, *args: Value) -> Value:
    """A call of NumPy's C function `random_<name>`. The arguments must have its types."""
    atoms, dtype, symbol = [as_atom(cx, x) for x in args], np.dtype(result), f"random_{name}"
    types = map(np.ctypeslib.as_ctypes_type, (dtype, *(x.type.dtype for x in atoms)))
    function = ctypes.CFUNCTYPE(*types)((symbol, _exported()))

    def run(values: Sequence[Any]) -> list[Any]:
        (own := locks.Locks()).wanted = locks.OF_CALL.get().wanted
        try:
            own.acquire()
            return [dtype.type(function(*values))]
        finally:
            own.release()

    native = (locks.DRAWS, symbol)
    return scalar(ops.call_host(cx.b, ops.HOST, name, run, atoms, [(dtype, ())], native)[0])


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


def _with_state(cx: Trace, made: Value) -> Value:
    """Asked for once, where a generator is made, so that a loop of draws stays out of Python."""
    assert isinstance(made, Opaque)
    if not isinstance(made.sample, np.random.Generator | np.random.RandomState):
        return made
    return replace(made, state=as_atom(cx, cx.call(state_of, made)))


def _constructor(name: str) -> None:
    def make(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        function = getattr(np.random, name)
        if name == "default_rng" and len(args) == 1 and kind_of(args[0]) is np.random.Generator:
            return args[0]
        for x in (*args, *kwargs.values()):
            if isinstance(x, External) and isinstance(_bits_of(x.sample), np.random.BitGenerator):
                _lock(cx.b, handle_of(cx.inputs, x))
        sample = np.random.default_rng(0) if name == "Generator" else function(0)
        return _with_state(cx, host.call(cx, function, args, kwargs, host.opaque(sample)))

    intrinsic(f"numpy.random.{name}")(make)


for _name in ("default_rng", "Generator", "RandomState", "SeedSequence", *_BIT_GENERATORS):
    _constructor(_name)


@intrinsic((GENERATOR, "spawn"), ("numpy.random.SeedSequence", "spawn"))
def spawn(cx: Trace, parent: Value, n_children: Value) -> Value:
    kind: Any = kind_of(parent)
    count = cx.constant(as_index(cx, n_children), "The number of children")
    sample = np.random.default_rng(0) if issubclass(kind, np.random.Generator) else kind(0)
    form = Tree(list, (host.opaque(sample),) * count)
    children = host.call(cx, kind.spawn, (parent, count), {}, form)
    return cx.call(list, tuple(_with_state(cx, child) for child in cx.unpack(children)))


def _state_changer(name: str) -> None:
    def function(cx: Trace, /, *args: Value, **kwargs: Value) -> None:
        host.call(cx, getattr(np.random, name), args, kwargs, host.NOTHING)

    def method(cx: Trace, rng: Value, /, *args: Value, **kwargs: Value) -> None:
        cx.call(in_python, rng, name, None, *args, **kwargs)

    intrinsic(f"numpy.random.{name}")(function)
    intrinsic((LEGACY, name))(method)


_state_changer("seed")
_state_changer("set_state")


@draws("bytes")
@helper
def bytes_(cx: Trace, rng: Value, length: Value) -> Value:
    method = cx.run_now(getattr, kind_of(rng), "bytes")
    return host.call(cx, method, (rng, length), {}, host.opaque(b""))


@intrinsic("numpy.random.set_bit_generator")
def set_bit_generator(cx: Trace, bitgen: Value) -> None:
    cx.refuse("Compiled code cannot replace `np.random`'s bit generator.", "Do it before the call.")
