"""Objects that compiled code only passes on.

Note [Handles]
An object that the compiler cannot look into travels through the program as its address. That is
held in a float, so that a derivative which passes through the object is seen, and refused. Objects
that host calls make are kept alive until the compiled call ends.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from ...ir import Atom, Failure
from ..inputs.parameters import Inputs
from ..inputs.reads import address_of
from ..values import External, Opaque, Value, object_at
from . import journal, locks

_alive: ContextVar[list[Any]] = ContextVar("alive")


def keeping_objects(call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Makes a call that calls Python, or draws."""
    token, outer = _alive.set([]), locks.OF_CALL.set(own := locks.Locks())
    try:
        return call(*args, **kwargs)
    finally:
        own.release()
        locks.OF_CALL.reset(outer)
        _alive.reset(token)


def kept(x: Any) -> np.float64:
    """The handle of an object that a host call made."""
    _alive.get().append(x)
    if journal.CURRENT.get() and locks.bits_of(x):
        journal.note_generator(x)
    return np.float64(id(x))


def raising(kind: type[BaseException]) -> Failure:
    """For a check whose value is the handle of the exception to raise."""
    return Failure(kind, lambda values: object_at(values[0]))


def handle_of(inputs: Inputs, value: Value) -> Atom:
    assert isinstance(value, External | Opaque)
    return value.handle if isinstance(value, Opaque) else inputs.read(value, address_of, "").atom
