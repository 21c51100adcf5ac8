"""Arrays. Their methods and properties are in `library/numpy/`."""

from __future__ import annotations

from functools import partial

import numpy as np

from ... import ops
from ...ir import ZERO, Atom
from ..arrays import indexing, memory
from ..arrays.conversion import as_bool
from ..objects.classes import host_method
from ..objects.iteration import row
from ..operators.operators import truth
from ..operators.ufuncs import apply_ufunc
from ..state import Behaviour, Trace, behaviour, behaviour_of
from ..values import Array, Items, Value
from .instances import fail_unsized


def is_element(cx: Trace, item: Value, group: Value) -> Atom:
    return truth(cx, cx.call(np.any, apply_ufunc(cx, np.equal, (group, item))))


@behaviour_of(Array)
class NumPyArrays(Behaviour[Array]):
    def attribute(self, name: str) -> Value:
        giver = self.cx.inputs.givers.get(self.value)
        if giver and not hasattr(giver.sample, "__dlpack__") and hasattr(giver.sample, name):
            return behaviour(self.cx, giver).attribute(name)
        return super().attribute(name)

    def other_attribute(self, name: str) -> Value:
        is_left = name in ("byteswap", "dump", "dumps", "getfield", "tobytes", "tofile")
        return host_method(self.value, name) if is_left else super().other_attribute(name)

    def get_item(self, index: Value) -> Value:
        return indexing.get_item(self.cx, self.value, index)

    def set_item(self, index: Value, item: Value) -> None:
        indexing.set_item(self.cx, self.value, index, item)

    def truth(self) -> Atom:
        cx, b, shape = self.cx, self.cx.b, self.value.shape
        only = ops.apply(b, "equal", ops.times(b, *shape), 1)
        message = "The truth value of an array without exactly one element is ambiguous."
        cx.require(only, ValueError, f"{message} Use a.any() or a.all()")
        return as_bool(b, ops.read(b, memory.read(cx, self.value), (ZERO,) * len(shape)))

    def contains(self, item: Value) -> Atom:
        return is_element(self.cx, item, self.value)

    def length(self) -> Value:
        return super().length() if self.value.shape else fail_unsized(self)

    def items(self) -> Items:
        if not self.value.shape:
            self.fail("is not iterable")
        return Items(self.value.shape[0], partial(row, self.cx, self.value), True)
