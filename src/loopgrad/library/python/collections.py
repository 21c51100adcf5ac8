"""`deque`, `defaultdict` and `Counter`, as stand-ins that hold a list or a dict; named tuples."""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from ...frontend.registry import intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value, kind_of, retuple
from ..arguments import integer
from ..compile_time import refuse
from ..stand_ins import stand_in, with_methods


@with_methods
class Holder:
    """A stand-in for a collection, whose items are those of `data`."""

    data: Any

    def __len__(self) -> int:
        return len(self.data)

    def __contains__(self, item: Any) -> bool:
        return item in self.data

    def __iter__(self) -> Any:
        return iter(self.data)


@with_methods
class _Deque(Holder):
    STANDS_FOR, REAL_CLASS = "deque", collections.deque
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
        for item in self.data[:] if items is self else items:
            self.append(item)

    def pop(self) -> Any:
        return self.data.pop()

    def popleft(self) -> Any:
        return self.data.pop(0)

    def clear(self) -> None:
        self.data.clear()

    def __getitem__(self, position: Any) -> Any:
        return self.data[integer(position)]

    def __setitem__(self, position: Any, item: Any) -> None:
        self.data[integer(position)] = item

    def __delitem__(self, position: Any) -> None:
        del self.data[integer(position)]

    def __array__(self) -> Any:
        return np.array(self.data)


@written_in_numpy(collections.deque)
def deque(iterable: Any = (), maxlen: Any = None) -> Any:
    if maxlen is not None and maxlen < 0:
        raise ValueError("maxlen must be non-negative")
    data = list(iterable)
    data = data if maxlen is None else data[max(len(data) - maxlen, 0) :]
    return stand_in(_Deque, data=data, maxlen=maxlen)


@with_methods
class _DefaultDict(Holder):
    STANDS_FOR = "defaultdict"
    REAL_CLASS: type = collections.defaultdict
    default_factory: Any

    def __getitem__(self, key: Any) -> Any:
        if key not in self.data and self.default_factory is not None:
            self.data[key] = self.default_factory()
        return self.data[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.data[key]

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
    return stand_in(_DefaultDict, data=dict(source), default_factory=default_factory)


@with_methods
class _Counter(_DefaultDict):
    STANDS_FOR, REAL_CLASS = "Counter", collections.Counter

    def __getitem__(self, key: Any) -> Any:
        return self.data.get(key, 0)

    def __delitem__(self, key: Any) -> None:
        self.data.pop(key, 0)

    def update(self, items: Any) -> None:
        if hasattr(items, "keys"):
            refuse(
                "A Counter can be updated only with items to count.", "Add the counts in a loop."
            )
        for item in items:
            self[item] += 1

    def total(self) -> Any:
        return sum(self.data.values())

    def most_common(self, n: Any = None) -> Any:
        ranked = sorted(self.data.items(), key=lambda pair: pair[1], reverse=True)
        return ranked if n is None else ranked[: max(n, 0)]


@written_in_numpy(collections.Counter)
def counter(iterable: Any = (), /) -> Any:
    made = stand_in(_Counter, data={}, default_factory=None)
    made.update(iterable)
    return made


@intrinsic((tuple, "_replace"))
def replace_fields(cx: Trace, record: tuple, /, **changes: Value) -> Value:
    names = cx.run_now(getattr, kind_of(record), "_fields")
    if unknown := changes.keys() - set(names):
        cx.run_now(retuple(record, names)._replace, **dict.fromkeys(unknown))  # type: ignore[attr-defined]
    return retuple(record, map(changes.get, names, record))
