"""`deque`, `defaultdict`, `Counter` and `set`, as stand-ins that hold a list or a dict.

`REAL_CLASS` is what `isinstance` and its kin take each for.
"""

from __future__ import annotations

import collections
from typing import Any

import numpy as np

from ...frontend import containers
from ...frontend.registry import helper, written_in_numpy
from ...frontend.trace import Trace
from ...frontend.values import Value, is_static, kind_of
from ..arguments import integer, refuse
from .containers import take_over


@helper
def _made(cx: Trace, kind: type, **fields: Value) -> Value:
    return containers.new(cx, kind, fields)


class _Deque:
    STANDS_FOR, REAL_CLASS = "deque", collections.deque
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
        for item in self.data[:] if items is self else items:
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
        return self.data[integer(position)]

    def __setitem__(self, position: Any, item: Any) -> None:
        self.data[integer(position)] = item

    def __delitem__(self, position: Any) -> None:
        del self.data[integer(position)]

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
    REAL_CLASS: type = collections.defaultdict
    data: dict[Any, Any]
    default_factory: Any

    def __getitem__(self, key: Any) -> Any:
        if key not in self.data and self.default_factory is not None:
            self.data[key] = self.default_factory()
        return self.data[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.data[key] = value

    def __delitem__(self, key: Any) -> None:
        del self.data[key]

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
    made = _made(_Counter, data={}, default_factory=None)
    made.update(iterable)
    return made


class Members:
    """A set. It is not in Python's order, so it may be searched and sorted, but not looped over."""

    STANDS_FOR, REAL_CLASS = "set", set
    data: list[Any]

    def add(self, item: Any) -> None:
        if isinstance(item, (list, dict, set, np.ndarray)):
            raise TypeError("a set's members must be hashable")
        if item not in self.data:
            self.data.append(item)

    def update(self, items: Any) -> None:
        for item in items:
            self.add(item)

    def remove(self, item: Any) -> None:
        if item not in self.data:
            raise KeyError(item)
        self.data.remove(item)

    def discard(self, item: Any) -> None:
        if item in self.data:
            self.data.remove(item)

    def __contains__(self, item: Any) -> bool:
        return item in self.data

    def __len__(self) -> int:
        return len(self.data)

    def __or__(self, other: Any) -> Any:
        return set_(self.data + _members(other))

    def __ior__(self, other: Any) -> Any:
        self.update(_members(other))
        return self

    def __and__(self, other: Any) -> Any:
        return set_([item for item in _members(other) if item in self])

    def __sub__(self, other: Any) -> Any:
        others = _members(other)
        return set_([item for item in self.data if item not in others])

    def __isub__(self, other: Any) -> Any:
        take_over(self.data, (self - other).data)
        return self

    def __iand__(self, other: Any) -> Any:
        take_over(self.data, (self & other).data)
        return self

    def __le__(self, other: Any) -> Any:
        return len(self - other) == 0

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, (set, frozenset)) and len(self) == len(other) and self <= other

    def __ne__(self, other: Any) -> Any:
        return not self == other

    def __iter__(self) -> Any:
        return iter(_in_pythons_order(self.data))


@helper
def is_stand_in_set(cx: Trace, value: Value) -> bool:
    return kind_of(value) is Members


def _members(other: Any) -> Any:
    if not isinstance(other, (set, frozenset)):
        refuse("This operator is not supported for a set and another thing.", "Make it a set.")
    return other.data[:] if is_stand_in_set(other) else list(frozenset(other))


@helper
def _in_pythons_order(cx: Trace, members: Value) -> Value:
    held = cx.load(members)
    if not (isinstance(held, tuple) and is_static(held)):
        cx.refuse(
            "The order of a set's members cannot be followed here.",
            "Go through `sorted(...)` of it.",
        )
    return tuple(set(held))


@written_in_numpy(set)
def set_(iterable: Any = (), /) -> Any:
    made = _made(Members, data=[])
    made.update(iterable)
    return made


for _kind in (_Deque, _DefaultDict, _Counter, Members):
    for _name, _method in vars(_kind).items():
        if callable(_method):
            written_in_numpy((_kind, _name))(_method)
