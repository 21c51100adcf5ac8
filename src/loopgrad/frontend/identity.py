"""The operator `is`."""

from __future__ import annotations

import abc
import enum
import operator

from .. import ops
from ..ir import FALSE, TRUE, Atom
from . import host
from .conversion import as_atom, is_sequence
from .trace import Trace
from .values import (
    Array,
    Container,
    External,
    Maybe,
    Opaque,
    Overlap,
    Partial,
    Pooled,
    Scalar,
    Transformed,
    Value,
    is_number,
    kind_of,
)

# What only the host can tell from an Opaque.
_HOSTED = {Opaque, External, type, abc.ABCMeta}


def is_same(cx: Trace, left: Value, right: Value) -> Atom:
    for one, other in ((left, right), (right, left)):
        if isinstance(one, Maybe) and other is None:
            return ops.apply(cx.b, "invert", one.is_present)
        if isinstance(one, Scalar) and kind_of(one) is bool and isinstance(other, bool):
            return ops.apply(cx.b, "equal", one.atom, other)
    left, right = cx.usable(left), cx.usable(right)
    if isinstance(left, Array) and isinstance(right, Array) and not (left.view or right.view):
        if left.cell.aliases.get(right.cell) is not Overlap.PART:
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
        same = host.call(cx, operator.is_, (left, right), {}, host.TRUTH, is_routine=True)
        return as_atom(cx, same)
    elif left is not right and all(isinstance(x, Partial | Transformed) for x in (left, right)):
        pass  # each is taken apart, and made anew
    elif not any(isinstance(x, Maybe) for x in (left, right)):
        is_singular = isinstance(left, bool | Container | enum.Enum) or not (
            is_number(left) or is_sequence(left)
        )
        if kind_of(left) is not kind_of(right) or (is_singular and not isinstance(left, Array)):
            return TRUE if left is right else FALSE
    cx.refuse("`is` is not supported for these values.", "Compare with `==`, or with `is None`.")
