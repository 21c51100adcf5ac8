"""Real arrays of strings, to their handles and back. See Note [Texts] in containers/texts.py."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from ...ir import INT, CompileError
from .long_lists import handles_of, strings_at

# Bytes are held as the string that has a character for each, and so has their order.
BYTES = "latin-1"
# Interning takes twenty times as long as seeing that an array is as it was. So the last few arrays
# are remembered, if they are no larger than this.
_MOST_BYTES = 2**25

NOT_ALL_STRINGS = (
    "An array of objects holds something other than `str`.",
    "Give missing labels a name, as with `fillna('')`, and convert numbers with `.astype`.",
)


class _Handles(np.ndarray):
    """Keeps its strings alive."""

    strings: Any


class _Seen(NamedTuple):
    dtype: np.dtype
    contents: bytes
    # An array of objects has their addresses for its contents, which this keeps from being reused.
    objects: np.ndarray | None
    handles: np.ndarray
    strings: Any


_recent: deque[_Seen] = deque(maxlen=8)


def holds_only_strings(x: np.ndarray) -> bool:
    return x.dtype.kind != "O" or set(map(type, x.flat)) <= {str}


def handles_for(x: np.ndarray) -> np.ndarray:
    """A new array."""
    contents = x.tobytes()
    seen = next((s for s in tuple(_recent) if s.dtype == x.dtype and s.contents == contents), None)
    if seen is None:
        objects = x.copy() if x.dtype.hasobject else None
        seen = _Seen(x.dtype, contents, objects, *handles_of(_strings_in(x)))
        if len(contents) <= _MOST_BYTES:
            _recent.appendleft(seen)
    handles = _Handles(x.shape, INT)
    handles[...], handles.strings = seen.handles.reshape(x.shape), seen.strings
    return np.asarray(handles)


def _strings_in(x: np.ndarray) -> list[str]:
    if not holds_only_strings(x):
        raise CompileError(*NOT_ALL_STRINGS)
    items = x.ravel().tolist()
    return [item.decode(BYTES) for item in items] if x.dtype.kind == "S" else items


def labels_at(handles: np.ndarray, dtype: np.dtype) -> np.ndarray:
    distinct = np.unique(handles)
    strings: list[Any] = strings_at(distinct)
    items = [string.encode(BYTES) for string in strings] if dtype.kind == "S" else strings
    return (
        np.array(items, dtype).take(distinct.searchsorted(handles.ravel())).reshape(handles.shape)
    )


def ranked(handles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The place of each string among the distinct ones, and those, in order."""
    distinct = np.unique(handles)
    order = np.argsort(np.array(strings_at(distinct), object))
    return np.argsort(order)[np.searchsorted(distinct, handles)], distinct[order]
