"""The operator `is`."""

from __future__ import annotations

import abc
import enum
import operator

import numpy as np

from ... import ops
from ...ir import FALSE, FLOAT, TRUE, Atom, constant
from .. import host, linked
from ..arrays.conversion import as_atom, is_sequence
from ..arrays.placement import Placed
from ..control.branches import each_case
from ..host.handles import handle_of
from ..inputs.long_lists import Originals
from ..inputs.parameters import Inputs
from ..linked.closures import StoredFunction
from ..state import Trace
from ..state.places import Pooled
from ..values import (
    Array,
    Cell,
    Closure,
    Container,
    Exception_,
    External,
    Iterator_,
    Maybe,
    Message,
    Mixed,
    Opaque,
    Overlap,
    Partial,
    Reference,
    Scalar,
    Staged,
    Transformed,
    Value,
    is_number,
    is_object,
    kind_of,
    scalar,
)

# What only the host can tell from an Opaque.
_HOSTED = {Opaque, External, type, abc.ABCMeta}
_TRUTHS = (bool, np.bool_)
_SINGULAR = (Container, External, Opaque, Closure, Partial, Transformed, Iterator_, Exception_)


def is_same(cx: Trace, left: Value, right: Value) -> Atom:
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Maybe) and other is None:
            return ops.apply(cx.b, "invert", one.is_present)
        if isinstance(one, Scalar) and isinstance(other, _TRUTHS) and kind_of(one) is type(other):
            return ops.apply(cx.b, "equal", one.atom, other)
    left, right = (linked.opened(cx, linked.followed(cx, cx.usable(x))) for x in (left, right))
    if isinstance(left, Reference) and isinstance(right, Reference) and left.kind is right.kind:
        if issubclass(left.kind, StoredFunction):
            cx.refuse("`is` is not supported for the functions in linked objects.", "Store a flag.")
        return ops.apply(cx.b, "equal", left.row, right.row)
    if any(
        isinstance(x, Maybe) and (is_object(x.value) or isinstance(x.value, Mixed))
        for x in (left, right)
    ):
        return as_atom(cx, each_case(cx, lambda *x: scalar(is_same(cx, *x)), left, right))
    if isinstance(left, Reference) or isinstance(right, Reference):
        return FALSE  # Whatever else it might be is a reference too.
    if (same := _by_address(cx, left, right)) is not None:
        return same
    if isinstance(left, Array) and isinstance(right, Array) and not (left.view or right.view):
        held = cx.load(left.cell), cx.load(right.cell)
        may_be_view = left != right and any(isinstance(x, Placed) and x.is_view for x in held)
        if left.cell.aliases.get(right.cell) is not Overlap.PART and not may_be_view:
            _note_sources(cx.inputs, left.cell, right.cell)
            return ops.apply(cx.b, "equal", left.cell.identity, right.cell.identity)
    elif isinstance(left, Container) and isinstance(right, Container):
        ours, theirs = cx.load(left), cx.load(right)
        if isinstance(ours, Pooled) and isinstance(theirs, Pooled) and ours.pool == theirs.pool:
            return ops.apply(cx.b, "equal", ours.index, theirs.index)
        if left is not right and (left.is_frozen or right.is_frozen):
            cx.refuse(
                "`is` is not supported for the lists in a long list.", "Compare their positions."
            )
        return ops.apply(cx.b, "equal", left.identity, right.identity)
    elif isinstance(left, External) and isinstance(right, External):
        return TRUE if left == right else FALSE
    elif Opaque in (type(left), type(right)) and {type(left), type(right)} <= _HOSTED:
        answer = host.call(cx, operator.is_, (left, right), {}, host.TRUTH, is_routine=True)
        return as_atom(cx, answer)
    elif left is not right and all(isinstance(x, Partial | Transformed) for x in (left, right)):
        pass  # each is taken apart, and made anew
    elif kind_of(left) is kind_of(right) and Message in (type(left), type(right)):
        pass  # Python may or may not have made them one object
    elif isinstance(left, Maybe) or isinstance(right, Maybe):
        pass
    elif kind_of(left) is not kind_of(right) or (_is_singular(left) and _is_singular(right)):
        return TRUE if left is right else FALSE
    cx.refuse("`is` is not supported for these values.", "Compare with `==`, or with `is None`.")


def _is_singular(x: Value) -> bool:
    """Whether one object is always one value, and two are two."""
    if isinstance(x, Staged):
        return isinstance(x, _SINGULAR)
    return isinstance(x, (*_TRUTHS, enum.Enum)) or not (is_number(x) or is_sequence(x))


def _note_sources(inputs: Inputs, *cells: Cell) -> None:
    """An array in a long list that the caller gave has another identity outside that list."""
    given = {x for cell in cells for x in (cell, *cell.aliases) if x in inputs.leaf_of}
    inputs.compares_given_items |= len(given) > 1 and any(x.holds_items for x in given)


def _by_address(cx: Trace, left: Value, right: Value) -> Atom | None:
    """For an object in a long list that the caller gave, and one that it gave in another way."""
    held = [cx.load(x) if isinstance(x, Container) else x for x in (left, right)]
    pools = [x.pool for x in held if isinstance(x, Pooled) and x.pool.originals is not None]
    if not pools or len(set(pools)) < len(pools) or kind_of(left) is not kind_of(right):
        return None
    addresses = [_address(cx, x, absent) for x, absent in ((left, -1.0), (right, -2.0))]
    return ops.apply(cx.b, "equal", *addresses)


def _address(cx: Trace, value: Value, absent: float) -> Atom:
    """`absent` stands for that of an object that compiled code made."""
    inputs = cx.inputs
    if not isinstance(value, Container):
        return handle_of(cx.inputs, value)
    if (leaf := inputs.leaf_of.get(value)) is not None:
        return handle_of(cx.inputs, inputs.external(leaf))
    held = cx.load(value)
    if not isinstance(held, Pooled) or (leaf := held.pool.originals) is None:
        return constant(absent, FLOAT)
    originals = inputs.external(leaf)
    table = as_atom(cx, inputs.read(originals, _addresses, absent))
    return ops.read(cx.b, table, (ops.size(cx.b, "minimum", held.index, table.type.shape[0] - 1),))


def _addresses(originals: Originals, absent: float) -> np.ndarray:
    return np.array([*map(id, originals.items), absent], float)
