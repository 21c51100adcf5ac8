"""Typed lists, typed dicts and `jitclass` instances that are passed in, and what is put in them."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any

import numpy as np

from ...frontend.inputs.copies import COPIED
from .classes import stand_in_for
from .types import Spec, dtype_for, typed

# For more items than this, compiling a function that fetches them all soon pays.
_MANY = 500


class NumbaCopies:
    def __init__(self) -> None:
        self._plain: dict[int, Any] = {}
        # By a copy's id: itself, the original, and what the copy held at first.
        self._taken: dict[int, tuple[Any, Any, Any]] = {}
        self._waiting: list[tuple[Any, Any]] = []

    def declared(self, x: Any) -> Spec | None:
        return None if _is_instance(x) else Spec(x._numba_type_ if x._typed else None)

    def plain(self, x: Any) -> Any:
        copy = self._copy_of(x)
        while self._waiting:  # and not recursion, since a chain of instances may be long
            self._fill(*self._waiting.pop())
        return copy

    def _copy_of(self, x: Any) -> Any:
        if type(x).__module__ not in COPIED:
            return tuple(map(self._copy_of, x)) if type(x) is tuple else x
        if (address := _address(x)) not in self._plain:
            copy: Any
            if _is_instance(x):
                copy = object.__new__(stand_in_for(x._numba_type_))
            else:
                copy = {} if hasattr(x, "keys") else []
            self._plain[address] = copy
            self._waiting.append((copy, x))
        return self._plain[address]

    def _fill(self, copy: Any, x: Any) -> None:
        if _is_instance(x):
            for name, kind in x._numba_type_.struct.items():
                vars(copy)[name] = _numbers(self._copy_of(getattr(x, name)), kind)
        elif isinstance(copy, dict) and x:
            keys, values = _in_bulk()[1](x) if len(x) > _MANY else (x.keys(), x.values())
            own = x._numba_type_
            pairs = self._items(keys, own.key_type), self._items(values, own.value_type)
            copy.update(zip(*pairs, strict=True))
        elif x:
            copy += self._items(_in_bulk()[0](x) if len(x) > _MANY else x, x._dtype)
        self._taken[id(copy)] = copy, x, _contents(copy).copy()

    def _items(self, items: Any, kind: Any) -> list[Any]:
        if (dtype := dtype_for(kind)) is None:
            return [self._copy_of(x) for x in items]
        return list(
            items if dtype.name in ("float64", "int64", "bool") else np.array(list(items), dtype)
        )

    def put_back(self) -> None:
        for copy, x, before in self._taken.values():
            now = _contents(copy)
            if _is_instance(x):
                for name, kind in x._numba_type_.struct.items():
                    if now[name] is not before[name]:
                        setattr(x, name, typed(self.restored(now[name]), kind))
            elif list(map(id, _parts(now))) != list(map(id, _parts(before))):
                new = typed(self._with_originals(now), x._numba_type_ if x._typed else None)
                x.clear() if x else None
                x.update(new) if isinstance(copy, dict) else x.extend(new)

    def restored(self, result: Any) -> Any:
        if id(result) in self._taken:
            return self._taken[id(result)][1]
        return self._with_originals(result) if type(result) is tuple else result

    def _with_originals(self, held: Any) -> Any:
        if isinstance(held, dict):
            return {key: self.restored(x) for key, x in held.items()}
        return type(held)(map(self.restored, held))


def _is_instance(x: Any) -> bool:
    return hasattr(getattr(type(x), "_numba_type_", None), "struct")


def _address(x: Any) -> int:
    """Python gets a new object for the same memory each time that it asks."""
    if _is_instance(x):
        return importlib.import_module("numba.experimental.jitclass._box").box_get_dataptr(x)
    return x._opaque.data if x._typed else id(x)


def _numbers(x: Any, kind: Any) -> Any:
    dtype = dtype_for(kind)
    return x if dtype is None else dtype.type(x)


def _contents(copy: Any) -> Any:
    return copy if isinstance(copy, list | dict) else vars(copy)


def _parts(held: Any) -> Any:
    return [*held, *held.values()] if isinstance(held, dict) else held


@cache
def _in_bulk() -> tuple[Any, Any]:
    from numba import njit

    return njit(lambda x: list(x)), njit(lambda x: (list(x.keys()), list(x.values())))


for _module in ("typed.typedlist", "typed.typeddict", "experimental.jitclass.boxing"):
    COPIED[f"numba.{_module}"] = NumbaCopies
