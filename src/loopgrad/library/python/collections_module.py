"""`collections.deque` and `defaultdict`, as stand-ins that hold a list or a dict."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from ...frontend import containers
from ...frontend.registry import helper, written_in_numpy
from ...frontend.trace import Trace
from ...frontend.values import Value


@helper
def _made(cx: Trace, kind: type, **fields: Value) -> Value:
    return containers.new(cx, kind, fields)


class _Deque:
    STANDS_FOR = "deque"
    data: list[Any]
    maxlen: Any

    def append(self, item: Any) -> None:
        self.data.append(item)
        if self.maxlen is not None and len(self.data) > self.maxlen:
            self.data.pop(0)

    def appendleft(self, item: Any) -> None:
        self.data.insert(0, item)
        if self.maxlen is not None and len(self.data) > self.maxlen:
            self.data.pop()

    def extend(self, items: Any) -> None:
        for item in items:
            self.append(item)

    def pop(self) -> Any:
        return self.data.pop()

    def popleft(self) -> Any:
        return self.data.pop(0)

    def clear(self) -> None:
        self.data.clear()

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, position: Any) -> Any:
        return self.data[position]

    def __setitem__(self, position: Any, item: Any) -> None:
        self.data[position] = item

    def __contains__(self, item: Any) -> bool:
        return item in self.data

    def __iter__(self) -> Any:
        return iter(self.data)

    def __array__(self) -> Any:
        return np.array(self.data)


@written_in_numpy(collections.deque)
def deque(iterable: Any = (), maxlen: Any = None) -> Any:
    if maxlen is not None and maxlen < 0:
        raise ValueError("maxlen must be non-negative")
    data = list(iterable)
    return _made(
        _Deque, data=data if maxlen is None else data[max(len(data) - maxlen, 0) :], maxlen=maxlen
    )


class _DefaultDict:
    STANDS_FOR = "defaultdict"
    data: dict[Any, Any]
    default_factory: Any

    def __getitem__(self, key: Any) -> Any:
        if key not in self.data and self.default_factory is not None:
            self.data[key] = self.default_factory()
        return self.data[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[key] = value

    def __contains__(self, key: Any) -> bool:
        return key in self.data

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Any:
        return iter(self.data)

    def get(self, key: Any, default: Any = None) -> Any:
        return self.data.get(key, default)

    def keys(self) -> Any:
        return self.data.keys()

    def values(self) -> Any:
        return self.data.values()

    def items(self) -> Any:
        return self.data.items()


@written_in_numpy(collections.defaultdict)
def defaultdict(default_factory: Any = None, source: Any = (), /) -> Any:
    return _made(_DefaultDict, data=dict(source), default_factory=default_factory)


for _kind in (_Deque, _DefaultDict):
    for _name, _method in vars(_kind).items():
        if callable(_method):
            written_in_numpy((_kind, _name))(_method)
