"""The Python side of a call from machine code to a Python function."""

from __future__ import annotations

import ctypes
import struct
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np

from .... import ops
from ....frontend import locks
from ....ir import INT
from ...fourier_routines import Filling
from ...loop_ir.expressions import Buffer, Expr
from ...loop_ir.statements import HostCall

# A call's exception, or its arrays while the program makes room for them.
_pending = threading.local()
# A loop sends the same few buffers again and again.
_REMEMBERED = 4
# All of memory as one buffer. NumPy would take one that starts at zero for no buffer.
_START = 16
_MEMORY: Any = (ctypes.c_char * 2**62).from_address(_START)


def layout(dtypes: Iterable[np.dtype]) -> struct.Struct:
    """Each value at the start of a word of its own."""
    return struct.Struct("".join(f"{dtype.char}{8 - dtype.itemsize}x" for dtype in dtypes))


class _Site:
    """A message has a word for each scalar, and for each array its address and its lengths."""

    def __init__(self, call: HostCall) -> None:
        self.call = call
        self.arrays = [place for place in call.received if isinstance(place, Buffer)]
        self.sent = layout(
            dtype
            for x in (*call.sent, *self.arrays)
            for dtype in ([x.dtype] if isinstance(x, Expr) else [INT] * (1 + len(x.shape)))
        )
        self.received = layout(x.dtype for x in call.received if isinstance(x, Expr))
        self.operands = _readers(call.sent, 0)
        self.places = _readers(self.arrays, sum(map(_word_count, call.sent)))
        self.prepared = lru_cache(_REMEMBERED)(self._prepared)
        self.has_scalars = self.received.size > 0

    def _prepared(self, function: Filling, words: Sequence[Any]) -> Callable[[], Any]:
        return function.prepare(*(make(words[part]) for make, part in self.operands + self.places))

    def serve(self, address: int) -> None:
        function, words = self.call.function, self.sent.unpack_from(_MEMORY, address - _START)
        if isinstance(function, Filling):
            self.prepared(function, words)()
            return
        if not function:
            arrays = vars(_pending).pop("arrays")
        else:
            operands = [make(words[part]) for make, part in self.operands]
            arrays = (
                ops.HOST.evaluate(operands, function)
                if function.measured
                else function.run(operands)
            )
            if self.has_scalars:
                scalars = arrays
                if self.arrays or function.measured:
                    scalars = [x for x in arrays if not _is_array(x)]
                    arrays = list(filter(_is_array, arrays))
                self.received.pack_into(_MEMORY, address - _START, *scalars)
            if function.measured:
                _pending.arrays = arrays
        for i, (make, part) in enumerate(self.places):
            make(words[part])[...] = arrays[i]


def _is_array(x: Any) -> bool:
    return isinstance(x, np.ndarray) and x.ndim > 0


def _word_count(place: Expr | Buffer) -> int:
    return 1 if isinstance(place, Expr) else 1 + len(place.shape)


def _readers(places: Iterable[Expr | Buffer], start: int) -> list[tuple[Any, Any]]:
    """For each, what makes its value, and from which word or words of the message."""
    readers: list[tuple[Any, Any]] = []
    for place in places:
        stop = start + _word_count(place)
        if isinstance(place, Expr):
            readers.append((place.dtype.type, start))
        else:
            view = lru_cache(_REMEMBERED)(partial(_array_at, place.storage.type.dtype))
            readers.append((view, slice(start, stop)))
        start = stop
    return readers


def _array_at(dtype: np.dtype, words: Sequence[int]) -> np.ndarray:
    address, *shape = words
    return (
        np.ndarray(shape, dtype, _MEMORY, address - _START)
        if all(shape)
        else np.empty(shape, dtype)
    )


class Server:
    def __init__(self, calls: Sequence[HostCall], draws: bool) -> None:
        self._sites, self._draws = [_Site(call) for call in calls], draws

    def __call__(self, number: int, address: int) -> bool:
        """Returns whether the call succeeded. No exception may pass through machine code."""
        try:
            if held := locks.OF_CALL.get(None) if self._draws else None:
                held.release()
            self._sites[number].serve(address)
            if held:
                held.acquire()
        except BaseException as error:
            _pending.error = error
            return False
        return True


def take_error() -> BaseException:
    # With none, the loop was told to stop: see interrupts.ll.
    return vars(_pending).pop("error", None) or KeyboardInterrupt()
