"""Dicts. One whose keys depend on data is hashed: see Note [Hash tables]."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from ... import ops
from ...ir import FALSE, ONE, TRUE, ZERO, Atom, Size
from .. import containers
from ..arrays.conversion import as_atom, as_index
from ..containers.contents import contents_of, is_evaluable, set_field
from ..containers.tables import building
from ..containers.tables.given import MOST_ENTRIES
from ..containers.tables.index import Tables
from ..control.branches import branch, each_case, truth_of
from ..inputs import reads
from ..inputs.parameters import Shut
from ..objects.iteration import with_same_keys
from ..objects.lookups import KEYS, VALUES, Table, require_key
from ..objects.subscripts import get_item
from ..state import Behaviour, Trace, behaviour, behaviour_of
from ..state.places import Pooled, TablePool
from ..values import (
    Absent,
    Choice,
    Container,
    Dict,
    Items,
    List,
    OrDefault,
    Scalar,
    Set,
    Value,
    are_alike,
    is_static,
    scalar,
)

K = TypeVar("K", bound=Container)


class Keyed(Behaviour[K]):
    """What dicts and sets share."""

    def __init__(self, cx: Trace, value: K) -> None:
        super().__init__(cx, value)
        self.table = Table(cx, value)

    @property
    def is_hashed(self) -> bool:
        return isinstance(contents_of(self.cx, self.value), Tables)

    def truth(self) -> Atom:
        return ops.apply(self.cx.b, "less", ZERO, containers.count(self.cx, self.value))

    def length(self) -> Value:
        return scalar(containers.count(self.cx, self.value), True)

    def moved_to(self, pool: TablePool) -> Pooled:
        return building.moved(self.cx, pool, contents_of(self.cx, self.value))


@behaviour_of(Dict)
class Dicts(Keyed[Dict]):
    @property
    def _fields(self) -> dict[Any, Value]:
        return containers.fields(self.cx, self.value)

    def _given(self, key: Value) -> Value:
        """The value or Missing, if it can be read without the rest of the dict. Else UNBOUND."""
        inputs = self.cx.inputs
        is_shut = isinstance(self.cx.load(self.value), Shut) and self.value in inputs.leaf_of
        if not (is_shut and type(key) is str):
            return Absent.UNBOUND
        return inputs.read(inputs.external(inputs.leaf_of[self.value]), reads.entry, key)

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
        if not is_fixed and len(self._fields) > MOST_ENTRIES:  # It was given, and is not alike.
            self.table.refuse_unlike()
        return is_fixed

    def _is_own_choice(self, key: Value) -> bool:
        """Whether it is one of the constant keys, whose values then need not be alike."""
        if not isinstance(key, Choice) or self.is_hashed:
            return False
        return self.cx.strategy.avoids_packing or all(x in self._fields for x in key.options)

    def _position(self, key: Value) -> Size:
        """The key's entry, or a negative number. Constant keys are few, and searched in order."""
        cx = self.cx
        if self.is_hashed:
            return self.table.entry_of(key)
        self.table.require_hashable(key)
        return as_index(cx, cx.call(_search, containers.new_list(cx, self._fields), key))

    def get_item(self, key: Value) -> Value:
        if self.value.factory is not None:
            return self.get_or_set(key, lambda: self.cx.call(self.value.factory))
        return self.get(key, 0) if self.kind is Counter else self._stored(key)

    def get(self, key: Value, default: Value) -> Value:
        cx, key = self.cx, self.table.as_key(key)
        if self._is_own_choice(key):
            return each_case(cx, lambda known: self.get(known, default), key)
        is_there, found = self.contains(key), partial(self._stored, key)
        is_collection = isinstance(default, List | Dict | Set) or are_alike(default, ())
        if is_collection and truth_of(cx.b, is_there) is None:
            value = cx.usable(branch(cx, is_there, found, lambda: Absent.IRRELEVANT))
            if isinstance(value, Container):
                return OrDefault(ops.size(cx.b, "select", is_there, ZERO, ONE), (value, default))
        return branch(cx, is_there, found, lambda: default)

    def get_or_set(self, key: Value, make: Callable[[], Value]) -> Value:
        cx, key = self.cx, self.table.as_key(key, is_new=True)
        if self._is_own_choice(key):
            return each_case(cx, lambda known: self.get_or_set(known, make), key)
        if not self._is_fixed(key):
            return self.table.part(self.table.ensure(key, lambda: self._settled(make())), VALUES)
        if containers.key(cx, key) not in self._fields:
            self.set_item(key, make())
        return self._stored(key)

    def _settled(self, value: Value) -> Value:
        return each_case(self.cx, lambda x: x, value) if isinstance(value, OrDefault) else value

    def _stored(self, key: Value) -> Value:
        cx, key = self.cx, self.table.as_key(key)
        if (given := self._given(key)) is not Absent.UNBOUND:
            return cx.rethrow(KeyError(key)) if given is reads.Missing else given
        if self._is_own_choice(key):
            return each_case(cx, self._stored, key)
        if self._is_fixed(key):
            return cx.run_now(operator.getitem, self._fields, containers.key(cx, key))
        position = self._position(key)
        cx.call(require_key, scalar(self.table.has(position)), key)
        if self.is_hashed:
            return self.table.part(position, VALUES)
        return get_item(cx, containers.new_list(cx, self._fields.values()), scalar(position, True))

    def set_item(self, key: Value, value: Value) -> None:
        cx, key, value = self.cx, self.table.as_key(key, is_new=True), self._settled(value)
        if self._is_own_choice(key):
            each_case(cx, lambda known: self.set_item(known, value), key)
        elif self._is_fixed(key):
            set_field(cx, self.value, containers.key(cx, key), value)
        else:
            self.table.put(key, value)

    def delete_item(self, key: Value) -> None:
        self.cx.call(self.attribute("pop"), key, *[0] * (self.kind is Counter))

    def remove(self, key: Value) -> None:
        """A key that is there."""
        cx, key = self.cx, self.table.as_key(key)
        if self._is_fixed(key):
            entries = dict(self._fields)
            del entries[containers.key(cx, key)]
            containers.store(cx, self.value, entries)
        else:
            self.table.remove(key)

    def move(self, key: Value, is_newest: bool) -> None:
        """A key that is there."""
        cx, key = self.cx, self.table.as_key(key)
        if self._is_fixed(key):
            key, pairs = containers.key(cx, key), self._fields.items()
            in_order = sorted(pairs, key=lambda pair: (pair[0] == key) == is_newest)
            containers.store(cx, self.value, dict(in_order))
        else:
            self.table.move(key, is_newest)

    def contains(self, key: Value) -> Atom:
        cx, key = self.cx, self.table.as_key(key)
        if (given := self._given(key)) is not Absent.UNBOUND:
            return FALSE if given is reads.Missing else TRUE
        if self._is_own_choice(key):
            return as_atom(cx, each_case(cx, lambda known: scalar(self.contains(known)), key))
        if self._is_fixed(key):
            return TRUE if containers.key(cx, key) in self._fields else FALSE
        return self.table.has(self._position(key))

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
    for position, key in enumerate(keys):
        if (key,) == (wanted,):
            return position
    return -1
