"""The Python side of a call from machine code to a Python function."""

from __future__ import annotations

import ctypes
import struct
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ... import ops
from ...ir import INT
from .expressions import Buffer, Expr
from .statements import HostCall

# A call's exception, or its arrays while the program makes room for them.
_pending = threading.local()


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
        self.message = ctypes.c_char * max(self.sent.size, self.received.size)

    def serve(self, address: int) -> None:
        call, message = self.call, self.message.from_address(address)
        words = iter(self.sent.unpack_from(message))
        if call.function:
            results = ops.HOST.evaluate([_value(x, words) for x in call.sent], call.function)
            is_array = [isinstance(x, np.ndarray) and x.ndim > 0 for x in results]
            pairs = list(zip(results, is_array, strict=True))
            self.received.pack_into(message, 0, *(x for x, flag in pairs if not flag))
            _pending.arrays = [x for x, flag in pairs if flag]
        if self.arrays:
            for buffer, array in zip(self.arrays, vars(_pending).pop("arrays"), strict=True):
                _value(buffer, words)[...] = array


def _value(place: Expr | Buffer, words: Iterator[Any]) -> Any:
    if isinstance(place, Expr):
        return place.dtype.type(next(words))
    address, shape, dtype = (
        next(words),
        [next(words) for _ in place.shape],
        place.storage.type.dtype,
    )
    if not all(shape):
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, _Memory.from_address(address))


# One type for buffers of every size, since ctypes makes a class for each length.
_Memory: Any = ctypes.c_char * 2**56


class Server:
    def __init__(self, calls: Sequence[HostCall]) -> None:
        self._sites = [_Site(call) for call in calls]

    def __call__(self, number: int, address: int) -> bool:
        """Returns whether the call succeeded. No exception may pass through machine code."""
        try:
            self._sites[number].serve(address)
        except BaseException as error:
            _pending.error = error
            return False
        return True


def take_error() -> BaseException:
    # ctypes drops an interrupt that arrives as the server is being entered.
    return vars(_pending).pop("error", None) or KeyboardInterrupt()
