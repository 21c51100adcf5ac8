"""Sets. One whose members depend on data is hashed: see Note [Hash tables]."""

from __future__ import annotations

from ... import ops
from ...ir import FALSE, TRUE, ZERO, Atom, Size, as_size
from .. import containers
from ..containers import packing
from ..containers.contents import contents_of
from ..containers.tables import index
from ..inputs.constant_sets import Members
from ..objects.iteration import in_order
from ..objects.lookups import KEYS, Table
from ..state import behaviour, behaviour_of
from ..values import Items, Set, Value, is_static
from .dicts import Keyed


@behaviour_of(Set)
class Sets(Keyed[Set]):
    @property
    def constants(self) -> Members | None:
        held = contents_of(self.cx, self.value)
        return held if isinstance(held, Members) else None

    def contains(self, item: Value) -> Atom:
        cx, table, members = self.cx, self.table, self.constants
        table.require_hashable(item := table.as_key(item))
        if members is not None:
            if is_static(item):
                return TRUE if item in members.real else FALSE
            listed = tuple(members.real)
            if len(listed) <= containers.SHORT or not packing.pack(cx, listed):
                return behaviour(cx, listed).contains(item)
            table = Table(cx, containers.new(cx, set, table.load()))
        return table.has(table.entry_of(item))

    def items(self) -> Items:
        cx, b = self.cx, self.cx.b
        if (members := self.constants) is not None:
            cx.loops.iterated.append(self.value)
            return behaviour(cx, in_order(cx.inputs, members.real)).iterate()  # type: ignore[return-value]
        tables = self.table.load()
        order = index.used_slots(b, tables)

        def entry_at(position: Size) -> Size:
            if position == ZERO:  # If only this is asked for, the order is dead code.
                slot = index.next_used_slot(b, self.table.load(), ZERO)
            else:
                slot = as_size(ops.read(b, order, (position,)))
            return index.pair_at(b, self.table.load().slots, slot)[1]

        return self.table.items(entry_at, KEYS)
