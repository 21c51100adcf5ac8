"""The Python side of a call from machine code to a Python function."""

from __future__ import annotations

import ctypes
import struct
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from .... import ops
from ....frontend.host import locks
from ....ir import INT
from ...fourier_routines import Filling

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


class Site(NamedTuple):
    """A place in a program that calls Python: see HostCall. Each value is a dtype and a rank.

    Its message has a word for each scalar, and for each array its address and its lengths.
    """

    function: ops.HostFunction | None
    sent: list[tuple[np.dtype, int]]
    received: list[tuple[np.dtype, int]]


class _Handler:
    def __init__(self, site: Site) -> None:
        self.function = site.function
        dtypes: list[np.dtype] = []
        # For each value, what makes it, and from which word or words of the message.
        readers: list[tuple[Any, int | slice]] = []
        for dtype, rank in (*site.sent, *(x for x in site.received if x[1])):
            if rank:
                view = lru_cache(_REMEMBERED)(partial(_array_at, dtype))
                readers.append((view, slice(len(dtypes), len(dtypes) + 1 + rank)))
            else:
                readers.append((dtype.type, len(dtypes)))
            dtypes += [INT] * (1 + rank) if rank else [dtype]
        self.operands, self.places = readers[: len(site.sent)], readers[len(site.sent) :]
        self.sent = layout(dtypes)
        self.received = layout(dtype for dtype, rank in site.received if not rank)
        self.prepared = lru_cache(_REMEMBERED)(self._prepared)
        self.has_scalars = self.received.size > 0

    def _prepared(self, function: Filling, words: Sequence[Any]) -> Callable[[], Any]:
        return function.prepare(*(make(words[part]) for make, part in self.operands + self.places))

    def serve(self, address: int) -> None:
        function, words = self.function, self.sent.unpack_from(_MEMORY, address - _START)
        if isinstance(function, Filling):
            self.prepared(function, words)()
            return
        if not function:
            arrays = vars(_pending).pop("arrays")
        else:
            operands = [make(words[part]) for make, part in self.operands]
            if function.measured:
                arrays = ops.HOST.evaluate(operands, function)
            else:
                arrays = function.run(operands)
            if self.has_scalars:
                scalars = arrays
                if self.places or function.measured:
                    scalars = [x for x in arrays if not _is_array(x)]
                    arrays = list(filter(_is_array, arrays))
                self.received.pack_into(_MEMORY, address - _START, *scalars)
            if function.measured:
                _pending.arrays = arrays
        for i, (make, part) in enumerate(self.places):
            make(words[part])[...] = arrays[i]


def _is_array(x: Any) -> bool:
    return isinstance(x, np.ndarray) and x.ndim > 0


def _array_at(dtype: np.dtype, words: Sequence[int]) -> np.ndarray:
    address, *shape = words
    if not all(shape):
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, _MEMORY, address - _START)


class Server:
    def __init__(self, sites: Sequence[Site], draws: bool) -> None:
        self._handlers, self._draws = list(map(_Handler, sites)), draws

    def __call__(self, number: int, address: int) -> bool:
        """Returns whether the call succeeded. No exception may pass through machine code."""
        try:
            handler = self._handlers[number]
            # During a harmless call, our other threads may be drawing.
            lends = self._draws and not (handler.function and handler.function.is_harmless)
            if held := locks.OF_CALL.get(None) if lends else None:
                held.release()
            handler.serve(address)
            if held:
                held.acquire()
        except BaseException as error:
            _pending.error = error
            return False
        return True


def take_error() -> BaseException:
    # With none, the loop was told to stop: see interrupts.py.
    return vars(_pending).pop("error", None) or KeyboardInterrupt()
