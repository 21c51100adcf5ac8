"""Draws inside Numba's functions, which come from generators of Numba's own.

Machine code calls Numba's for the standard laws, so that a location and a scale have derivatives.
Python makes any other call, of a function that Numba compiles for it.
"""

from __future__ import annotations

import ctypes
import importlib
import random
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ... import ops
from ...frontend.arrays.conversion import as_atom
from ...frontend.host import journal
from ...frontend.objects.classes import on_host
from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Partial, Value, sample_of, scalar
from ...ir import FLOAT, INT, ZERO

# By symbol: its signature, and a function for Numba to compile. None of these can raise.
_IN_C: dict[str, tuple[str, Any]] = {
    "numba_random": ("f8()", lambda: np.random.random()),
    "numba_normal": ("f8()", lambda: np.random.standard_normal()),
    "numba_exponential": ("f8()", lambda: np.random.standard_exponential()),
    "numba_randint": ("i8(i8, i8)", lambda low, high: np.random.randint(low, high)),
    "numba_seed": ("i8(i8)", lambda seed: (np.random.seed(seed), 0)[1]),
    "numba_python_random": ("f8()", lambda: random.random()),
    "numba_python_normal": ("f8()", lambda: random.gauss(0.0, 1.0)),
    "numba_python_randint": ("i8(i8, i8)", lambda low, high: random.randrange(low, high)),
    "numba_python_seed": ("i8(i8)", lambda seed: (random.seed(seed), 0)[1]),
}


@cache
def _compiled(symbol: str) -> Any:
    from numba import cfunc

    signature, function = _IN_C[symbol]
    return cfunc(signature)(function)


def c_function(symbol: str) -> int:
    """The linker asks for this."""
    return _compiled(symbol).address


def _through_ctypes(symbol: str, dtype: np.dtype, values: Sequence[Any]) -> list[Any]:
    return [dtype.type(_compiled(symbol).ctypes(*map(ctypes.c_int64, values)))]


class _Generators:
    """This thread's two, whose state is put back if the call must start again."""

    # Of an index, 624 words, a flag, a spare normal and another flag.
    _BYTES = 2516

    def _addresses(self) -> list[int]:
        helpers = importlib.import_module("numba._helperlib")
        return [helpers.rnd_get_np_state_ptr(), helpers.rnd_get_py_state_ptr()]

    @property
    def state(self) -> list[bytes]:
        return [ctypes.string_at(address, self._BYTES) for address in self._addresses()]

    @state.setter
    def state(self, states: list[bytes]) -> None:
        for address, state in zip(self._addresses(), states, strict=True):
            ctypes.memmove(address, state, self._BYTES)


_GENERATORS = _Generators()


def _note_generators(_: Sequence[Any]) -> list[Any]:
    journal.note_generator(_GENERATORS)
    return []


@helper
def _drawn(cx: Trace, name: str, *args: Value) -> Value:
    if (_note_generators,) not in cx.b.root.computed:
        cx.b.root.computed[_note_generators,] = ZERO
        with cx.b.inside(cx.b.root):
            ops.call_host(cx.b, ops.HOST, "Numba's generators", _note_generators, [], [])
    symbol, dtype = f"numba_{name}", INT if args else FLOAT
    atoms, run = [as_atom(cx, x, INT) for x in args], partial(_through_ctypes, symbol, dtype)
    native = __name__, symbol
    return scalar(ops.call_host(cx.b, ops.HOST, name, run, atoms, [(dtype, ())], native)[0])


def _filled(name: str, size: Any, *args: Any) -> Any:
    if size is None:
        return _drawn(name, *args)
    out = np.empty(size, np.int64 if args else np.float64)
    flat = out.reshape(-1)
    for i in range(len(flat)):
        flat[i] = _drawn(name, *args)
    return out


def _integers(name: str, low: Any, high: Any = None, size: Any = None) -> Any:
    low, high = (0, low) if high is None else (low, high)
    if high <= low:
        raise ValueError("empty range for randrange()")
    return _filled(name, size, low, high)


def _seed(name: str, seed: Any) -> None:
    _drawn(name, seed)


def _normal(loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    return loc + scale * _filled("normal", size)


def _uniform(low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return low + (high - low) * _filled("random", size)


def _shuffle(x: Any) -> None:
    for i in range(len(x) - 1, 0, -1):
        j = _drawn("randint", 0, i + 1)
        x[i], x[j] = x[j].copy(), x[i].copy()


def _permutation(x: Any) -> Any:
    _shuffle(shuffled := x.copy() if np.ndim(x) else np.arange(x))
    return shuffled


_OF_NUMPY: dict[str, Any] = {
    **dict.fromkeys(
        ("random", "random_sample", "ranf", "sample"), lambda size=None: _filled("random", size)
    ),
    "rand": lambda *shape: _filled("random", shape or None),
    "randn": lambda *shape: _filled("normal", shape or None),
    "standard_normal": lambda size=None: _filled("normal", size),
    "standard_exponential": lambda size=None: _filled("exponential", size),
    "exponential": lambda scale=1.0, size=None: scale * _filled("exponential", size),
    "lognormal": lambda mean=0.0, sigma=1.0, size=None: np.exp(_normal(mean, sigma, size)),
    "shuffle": _shuffle,
    "permutation": _permutation,
    "normal": _normal,
    "uniform": _uniform,
    "randint": Partial(_integers, ("randint",)),
    "seed": Partial(_seed, ("seed",)),
}
_OF_PYTHON: dict[str, Any] = {
    "random": lambda: _drawn("python_random"),
    "uniform": lambda a, b: a + (b - a) * _drawn("python_random"),
    **dict.fromkeys(
        ("gauss", "normalvariate"), lambda mu, sigma: mu + sigma * _drawn("python_normal")
    ),
    "randint": lambda a, b: _integers("python_randint", a, b + 1),
    "seed": Partial(_seed, ("python_seed",)),
}


def call(cx: Trace, function: Value, args: tuple, kwargs: dict[str, Value]) -> Value:
    """NotImplemented unless it is a function of `np.random` or of `random`."""
    match function:
        case Partial(method, (owner,)) if sample_of(owner) is random._inst:
            function = getattr(random, getattr(sample_of(method), "__name__", ""), None)
    name = getattr(sample_of(function), "__name__", "")
    for module, versions in ((np.random, _OF_NUMPY), (random, _OF_PYTHON)):
        if name and vars(module).get(name) is (real := sample_of(function)):
            if cx.backend.is_on_device:
                cx.refuse("Numba's generators serve only the CPU.", "Pass the draws in.")
            if name in versions:
                return cx.call(versions[name], *args, **kwargs)
            caller = cx.inputs.constant(_caller_of(real, len(args), tuple(kwargs)))
            return on_host(cx, caller, *args, *kwargs.values())
    return NotImplemented


@cache
def _caller_of(function: Any, count: int, keywords: tuple[str, ...]) -> Any:
    """It takes so many arguments, and then the keywords' values."""
    from numba import njit

    names = [f"x{i}" for i in range(count)]
    taken, passed = [*names, *keywords], [*names, *(f"{x}={x}" for x in keywords)]
    caller = eval(f"lambda {', '.join(taken)}: draw({', '.join(passed)})", {"draw": function})
    caller.__module__, caller.__qualname__ = "numba.random", function.__name__
    return njit(caller)
