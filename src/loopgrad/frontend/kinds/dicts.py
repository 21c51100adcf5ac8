"""Dicts. One whose keys depend on data is hashed: see Note [Hash tables]."""

from __future__ import annotations

import operator
from typing import Any

from ... import ops
from ...ir import FALSE, TRUE, ZERO, Atom, Size
from .. import containers
from ..arrays.conversion import as_atom
from ..containers.contents import contents_of, is_evaluable, set_field
from ..containers.tables.index import Tables
from ..control.branches import each_case
from ..objects.iteration import with_same_keys
from ..objects.lookups import KEYS, VALUES, Table
from ..objects.subscripts import get_item
from ..state import Behaviour, Trace, behaviour, behaviour_of
from ..values import Choice, Dict, Items, Scalar, Value, is_static, scalar


@behaviour_of(Dict)
class Dicts(Behaviour[Dict]):
    def __init__(self, cx: Trace, value: Dict) -> None:
        super().__init__(cx, value)
        self.table = Table(cx, value)

    @property
    def is_hashed(self) -> bool:
        return isinstance(contents_of(self.cx, self.value), Tables)

    @property
    def _fields(self) -> dict[Any, Value]:
        return containers.fields(self.cx, self.value)

    def _is_fixed(self, key: Value) -> bool:
        """Whether the key can be looked up at compile time."""
        cx = self.cx
        if self.is_hashed:
            return False
        for part in key if isinstance(key, tuple) else (key,):
            if isinstance(part, Scalar) and cx.strategy.avoids_packing:
                cx.unroll_for(part.atom)
        is_fixed = _is_known(cx, key)
        cx.strategy.has_packed |= not is_fixed
        return is_fixed

    def _is_own_choice(self, key: Value) -> bool:
        """Whether it is one of the constant keys, whose values then need not be alike."""
        if self.is_hashed or not isinstance(key, Choice):
            return False
        return self.cx.strategy.avoids_packing or all(x in self._fields for x in key.options)

    def _position(self, key: Value) -> Size:
        """The key's entry, or a negative number. Constant keys are few, and searched in order."""
        cx = self.cx
        if self.is_hashed:
            return self.table.entry_of(key)
        return as_atom(cx, cx.call(_search, containers.new_list(cx, self._fields), key))  # type: ignore[return-value]

    def get_item(self, key: Value) -> Value:
        cx, key = self.cx, self.table.as_key(key)
        if self._is_own_choice(key):
            return each_case(cx, self.get_item, key)
        if self._is_fixed(key):
            return cx.run_now(operator.getitem, self._fields, containers.key(cx, key))
        position = self._position(key)
        cx.call(_require_key, scalar(self.table.has(position)), key)
        if self.is_hashed:
            return self.table.part(position, VALUES)
        return get_item(cx, containers.new_list(cx, self._fields.values()), scalar(position, True))

    def set_item(self, key: Value, value: Value) -> None:
        cx, key = self.cx, self.table.as_key(key)
        if self._is_own_choice(key):
            each_case(cx, lambda known: self.set_item(known, value), key)
        elif self._is_fixed(key):
            set_field(cx, self.value, containers.key(cx, key), value)
        else:
            self.table.put(key, value)

    def delete_item(self, key: Value) -> None:
        self.cx.call(self.attribute("pop"), key)

    def remove(self, key: Value) -> None:
        """A key that is there."""
        cx, key = self.cx, self.table.as_key(key)
        if self._is_fixed(key):
            entries = dict(self._fields)
            del entries[containers.key(cx, key)]
            containers.store(cx, self.value, entries)
        else:
            self.table.store(self.table.load())
            self.table.remove(self.table.find(key))

    def truth(self) -> Atom:
        return ops.apply(self.cx.b, "less", ZERO, containers.count(self.cx, self.value))

    def contains(self, key: Value) -> Atom:
        cx, key = self.cx, self.table.as_key(key)
        if self._is_own_choice(key):
            return as_atom(cx, each_case(cx, lambda known: scalar(self.contains(known)), key))
        if self._is_fixed(key):
            return TRUE if containers.key(cx, key) in self._fields else FALSE
        return self.table.has(self._position(key))

    def length(self) -> Value:
        return scalar(containers.count(self.cx, self.value), True)

    def items(self) -> Items:
        cx, mapping = self.cx, self.value
        if self.is_hashed:
            return self.view(KEYS)
        cx.loops.iterated.append(mapping)
        keys = containers.new_list(cx, self._fields)
        return with_same_keys(cx, mapping, behaviour(cx, keys).items())

    def view(self, *parts: int) -> Items:
        """The keys, the values, or both."""
        cx, mapping, table = self.cx, self.value, self.table
        if self.is_hashed:
            return table.items(table.oldest_first(), *parts)

        def at(position: Size) -> Value:
            if self.is_hashed:  # by the loop itself
                return self.view(*parts).at(position)
            pair = list(self._fields.items())[position.offset]
            return cx.usable(pair if parts[1:] else pair[parts[0]])

        cx.loops.iterated.append(mapping)
        return with_same_keys(cx, mapping, Items(containers.count(cx, mapping), at, False))


def _is_known(cx: Trace, key: Value) -> bool:
    """Whether it is a constant, once the scalar arguments are."""
    if isinstance(key, tuple):
        return all(_is_known(cx, part) for part in key)
    return is_evaluable(cx, key) if isinstance(key, Scalar) else is_static(key)


def _search(keys: Any, wanted: Any) -> Any:
    hash(wanted)
    for position, key in enumerate(keys):
        if (key,) == (wanted,):
            return position
    return -1


def _require_key(is_there: Any, key: Any) -> None:
    if not is_there:
        raise KeyError(key)
